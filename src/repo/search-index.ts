import { mkdtemp, writeFile } from "node:fs/promises";
import path from "node:path";
import pLimit from "p-limit";
import { MAY_HOLD_SECRET } from "../secrets/detect.js";
import { eachInTurns, filterInTurns } from "../util/turns.js";
import { NOTEBOOK } from "./file-kinds.js";
import { GitError, type GitOptions, git } from "./git.js";
import { type MaskedFiles, sizeLimit } from "./masked-files.js";
import { isFile, READS_AT_ONCE } from "./objects.js";
import type { Entry } from "./trees.js";

/** What `git grep --cached` searches with `options`. */
export interface SearchIndex {
  options: GitOptions;
  files: ReadonlyMap<string, Entry>;
  unreadable: readonly string[];
}

/**
 * A git index of the files as `read_file` would show them. Hidden files and credentials are not in it, since a match,
 * or the time that a pattern takes, would tell of them. Text that git takes for binary, such as UTF-16, is UTF-8 there,
 * and a notebook is its cells.
 */
export async function buildSearchIndex(
  masked: MaskedFiles,
  commit: string,
  visible: (path: string) => boolean,
): Promise<SearchIndex> {
  const { store } = masked;
  const candidates = await filterInTurns(await store.tree(commit), ([name, entry]) => isFile(entry) && visible(name));
  const sizes = await store.sizes(candidates.map(([, entry]) => entry));
  const files = new Map<string, Entry>();
  await eachInTurns(
    candidates.entries(),
    ([at, [name, entry]]) => (sizes[at] ?? 0) <= sizeLimit(name) && files.set(name, entry),
  );
  const ordinary = await filterInTurns(files, ([name]) => !NOTEBOOK.test(name));
  const asStored = await store.index(ordinary);
  const plain = await plainFiles(asStored, masked.masker.known);

  const folder = await mkdtemp(path.join(store.scratchDir, "rewritten-"));
  const rewritten: string[] = [];
  const unreadable: string[] = [];
  const doubtful = await filterInTurns(files, ([name]) => !plain.has(name));
  await pLimit(READS_AT_ONCE).map(doubtful, async ([name, entry]) => {
    const shown = await masked.read(name, entry);
    const isPlain = shown.kind === "text" && shown.encoding === "utf-8" && !shown.origins;
    if (isPlain && shown === (await store.read(entry))) return;
    files.delete(name);
    if (shown.kind === "unreadable") unreadable.push(name);
    if (shown.kind !== "text") return;
    const file = path.join(folder, String(rewritten.push(name) - 1));
    await writeFile(file, shown.lines.map((line) => `${line}\n`).join(""));
  });
  const input = rewritten.map((_, at) => `${path.join(folder, String(at))}\n`).join("");
  const ids = input && (await git(["hash-object", "-w", "--no-filters", "--stdin-paths"], { ...store.options, input }));
  for (const [at, id] of ids.split("\n").entries()) if (rewritten[at]) files.set(rewritten[at], { mode: "100644", id });
  const isAsStored =
    rewritten.length === 0 && files.size === ordinary.length && ordinary.every(([name]) => files.has(name));
  return { options: isAsStored ? asStored : await store.index(files), files, unreadable: unreadable.sort() };
}

/** The text files that surely hold no credential. Git sorts these out far faster than they could be read. */
async function plainFiles(index: GitOptions, known: readonly string[]): Promise<Set<string>> {
  const input = `${[MAY_HOLD_SECRET, ...known.map((secret) => secret.replace(/[ -/:-@[-^`{-~]/g, "\\$&"))].join("|")}\n`;
  try {
    return new Set(
      (await git(["grep", "--cached", "-I", "-L", "-z", "-P", "-f", "-"], { ...index, input })).split("\0"),
    );
  } catch (error) {
    // Some builds of git lack -P. Every file is then read.
    if (error instanceof GitError) return new Set();
    throw error;
  }
}
