import { createHash } from "node:crypto";
import type { ChangedFile, Edit } from "../../../src/repo/diff.js";
import type { Content } from "../../../src/repo/objects.js";
import type { Entry } from "../../../src/repo/trees.js";
import type { Files } from "./code.js";
import { changesBetween, hunksOf, linesOf } from "./diffs.js";
import type { Git } from "./world.js";

/** A repository in memory, with stand-ins for the exports of `repo/mirror` and `repo/diff` that start git. */

const sha1 = (text: string) => createHash("sha1").update(text).digest("hex");

/** Histories are played one at a time. */
let current: MemoryGit;

export function memoryGit(): Git {
  current = new MemoryGit();
  return current;
}

/** Serves as the object store too. */
class MemoryGit implements Git {
  readonly url = "memory:";
  readonly mirrorDir = "";
  readonly branches = new Map<string, string>();
  readonly #commits = new Map<string, Files>();
  readonly #ids = new Map<string, string>();
  readonly #blobs = new Map<string, string>();

  commit(files: Files) {
    const id = sha1(`commit ${this.#commits.size}`);
    this.#commits.set(id, files);
    return id;
  }

  setBranch(name: string, commit: string) {
    this.branches.set(name, commit);
  }

  remove() {}

  entry(text: string): Entry {
    const id = this.#ids.get(text) ?? sha1(text);
    this.#ids.set(text, id);
    this.#blobs.set(id, text);
    return { mode: "100644", id };
  }

  changes(base: string, head: string) {
    return changesBetween(must(this.#commits, base), must(this.#commits, head));
  }

  preload() {}

  async tree(commit: string, only?: RegExp) {
    const files = [...must(this.#commits, commit)].filter(([path]) => only?.test(path) ?? true);
    return new Map(files.sort().map(([path, text]) => [path, this.entry(text)]));
  }

  async size({ id }: Entry) {
    return must(this.#blobs, id).length;
  }

  sizes(entries: readonly Entry[]) {
    return Promise.all(entries.map((entry) => this.size(entry)));
  }

  async read({ id }: Entry): Promise<Content> {
    const text = must(this.#blobs, id);
    return { kind: "text", lines: linesOf(text), encoding: "utf-8", bytes: text.length };
  }

  async close() {}
}

function must<T>(map: ReadonlyMap<string, T>, key: string) {
  const value = map.get(key);
  if (value === undefined) throw new Error(`The repository has no ${key}`);
  return value;
}

export class Mirror {
  async tips(branches: readonly string[]) {
    return new Map(branches.map((branch) => [branch, must(current.branches, branch)]));
  }

  async fetchCommits() {}

  async open() {
    return current;
  }
}

export async function listChangedFiles(git: MemoryGit, base: string, head: string): Promise<ChangedFile[]> {
  const entry = (text?: string) => (text === undefined ? undefined : git.entry(text));
  return git
    .changes(base, head)
    .map(({ path, basePath, before, after }) => ({ path, basePath, base: entry(before), head: entry(after) }));
}

export async function readEdits(git: MemoryGit, base: string, head: string) {
  const edits = new Map<string, Edit[]>();
  for (const change of git.changes(base, head)) {
    if (!change.before || !change.after) continue;
    edits.set(
      `${git.entry(change.before).id}..${git.entry(change.after).id}`,
      hunksOf(change, 0).map(({ oldStart, oldLines, newStart, newLines }) => ({
        baseStart: oldStart,
        baseCount: oldLines,
        headStart: newStart,
        headCount: newLines,
      })),
    );
  }
  return edits;
}
