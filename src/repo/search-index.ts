import { mkdtemp, writeFile } from "node:fs/promises";
import path from "node:path";
import { LIMITS } from "../limits.js";
import { askGit, type GitOptions, git } from "./git.js";
import { type Entry, isFile, type ObjectStore } from "./objects.js";

/** What `git grep --cached` searches with `options`. */
export interface SearchIndex {
  options: GitOptions;
  files: ReadonlyMap<string, Entry>;
}

/**
 * A git index of the files that `read_file` would show. Hidden files are never searched, so that not even the
 * time that a pattern takes can tell of them. Text that git takes for binary, such as UTF-16, is there as UTF-8.
 */
export async function buildSearchIndex(
  store: ObjectStore,
  commit: string,
  visible: (path: string) => boolean,
): Promise<SearchIndex> {
  const candidates = [...(await store.tree(commit))].filter(([name, entry]) => isFile(entry) && visible(name));
  const sizes = await store.sizes(candidates.map(([, entry]) => entry));
  const files = new Map(candidates.filter((_, at) => (sizes[at] ?? 0) <= LIMITS.fileBytes));

  const listing = await askGit(["grep", "--cached", "-I", "-l", "-z", "-e", ""], await store.index(files));
  const plain = new Set(listing?.split("\0"));
  const folder = await mkdtemp(path.join(store.scratchDir, "decoded-"));
  const decoded: string[] = [];
  for (const [name, entry] of files) {
    if (plain.has(name)) continue;
    const content = await store.read(entry);
    files.delete(name);
    if (content.kind !== "text") continue;
    await writeFile(path.join(folder, String(decoded.length)), content.lines.map((line) => `${line}\n`).join(""));
    decoded.push(name);
  }

  const input = decoded.map((_, at) => `${path.join(folder, String(at))}\n`).join("");
  const ids = input && (await git(["hash-object", "-w", "--no-filters", "--stdin-paths"], { ...store.options, input }));
  for (const [at, id] of ids.split("\n").entries()) if (decoded[at]) files.set(decoded[at], { mode: "100644", id });
  return { options: await store.index(files), files };
}
