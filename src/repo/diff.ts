import { LimitError } from "../util/errors.js";
import { LIMITS } from "../util/limits.js";
import { ownTurn } from "../util/turns.js";
import { grouped } from "../util/words.js";
import { GitError, streamGit } from "./git.js";
import type { ObjectStore } from "./objects.js";
import { checkedPath, type Entry, listFiles } from "./trees.js";

export type Side = "head" | "base";

export interface ChangedFile {
  /** The path at head; for a deleted file, the path it had. */
  path: string;
  basePath: string;
  base?: Entry;
  head?: Entry;
}

/** Lines replaced by other lines. Starts count from 1; an empty range starts at the line that follows it. */
export interface Edit {
  baseStart: number;
  baseCount: number;
  headStart: number;
  headCount: number;
}

/** Pairing edited files costs the square of their number. Moves that keep the content or the name are found anyway. */
const MAX_RENAME_CANDIDATES = 1000;
const MAX_HEADER_CHARS = 200;
const MAX_EDITED_LINES = 2000;
/** Comparing can take the edited lines times all lines. */
const MAX_COMPARISONS = 40_000_000;
const DIFF_TREE = ["diff-tree", "-r", "--find-renames", `-l${MAX_RENAME_CANDIDATES}`, "--no-abbrev", "--full-index"];

export async function listChangedFiles(store: ObjectStore, base: string, head: string): Promise<ChangedFile[]> {
  const list = (...more: string[]): Promise<string> =>
    listFiles([...DIFF_TREE, ...more, "--raw", "-z", base, head], store.options);
  // Pairing edited files reads them, and fails if one is unreadable. Exact moves are known by their ids.
  const listing = await list().catch((error) =>
    error instanceof GitError ? list("--find-renames=100%") : Promise.reject(error),
  );
  const fields = listing.split("\0");
  const entry = (mode = "", id = ""): Entry | undefined => (mode === "000000" ? undefined : { mode, id });
  const files: ChangedFile[] = [];
  for (let at = 0; fields[at]; ) {
    if (files.length === LIMITS.touchedFiles)
      throw new LimitError(`The change touches over the limit of ${grouped(LIMITS.touchedFiles)} files. Split it.`);
    const [baseMode, headMode, baseId, headId, status] = (fields[at++] ?? "").slice(1).split(" ");
    const basePath = checkedPath(fields[at++] ?? "");
    const path = status?.startsWith("R") ? checkedPath(fields[at++] ?? "") : basePath;
    files.push({ path, basePath, base: entry(baseMode, baseId), head: entry(headMode, headId) });
  }
  return files;
}

/**
 * Git's edits for every modified text file, keyed by `baseId..headId`. Edits depend on the two blobs alone,
 * so no path has to be recovered from a patch header.
 */
export async function readEdits(store: ObjectStore, base: string, head: string): Promise<Map<string, Edit[]>> {
  const threshold = ["-c", `core.bigFileThreshold=${LIMITS.fileBytes}`];
  const patch = streamGit([...threshold, ...DIFF_TREE, "--diff-filter=MR", "-p", "-U0", base, head], store.options);
  const byBlobs = new Map<string, Edit[]>();
  let edits: Edit[] = [];
  let count = 0;
  for await (const line of patchLines(patch)) {
    const blobs = /^index (\w+\.\.\w+)/.exec(line)?.[1];
    if (blobs) {
      edits = [];
      byBlobs.set(blobs, edits);
    }
    const edit = parseHunkHeader(line);
    const last = edits.at(-1);
    if (!edit) continue;
    if (last && (edits.length >= LIMITS.hunks || count >= LIMITS.allHunks)) extend(last, edit);
    else {
      edits.push(edit);
      count++;
    }
  }
  return byBlobs;
}

/** The lines between the two then count as rewritten, so no change is lost. */
function extend(edit: Edit, next: Edit): void {
  edit.baseCount = next.baseStart + next.baseCount - edit.baseStart;
  edit.headCount = next.headStart + next.headCount - edit.headStart;
}

/** Splits at line feeds only: a carriage return inside a changed line must not start a forged header. */
async function* patchLines(patch: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of patch) {
    const lines = (rest + chunk.toString("latin1")).split("\n");
    // Only a line's start tells what it is, and one line can be megabytes long.
    rest = lines.pop()?.slice(0, MAX_HEADER_CHARS) ?? "";
    yield* lines.filter((line) => line[0] === "@" || line[0] === "i");
  }
}

export function parseHunkHeader(line: string): Edit | undefined {
  const match = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
  if (!match) return undefined;
  const [baseCount, headCount] = [Number(match[2] ?? 1), Number(match[4] ?? 1)];
  return {
    baseStart: Number(match[1]) + Number(baseCount === 0),
    baseCount,
    headStart: Number(match[3]) + Number(headCount === 0),
    headCount,
  };
}

export function replaceAll(baseCount: number, headCount: number): Edit[] {
  return baseCount + headCount === 0 ? [] : [{ baseStart: 1, baseCount, headStart: 1, headCount }];
}

/** For text that git takes for binary, such as UTF-16. */
export async function compareLines(base: readonly string[], head: readonly string[]): Promise<Edit[]> {
  const { diffArrays } = await import("diff");
  const maxEditLength = Math.min(MAX_EDITED_LINES, Math.ceil(MAX_COMPARISONS / (base.length + head.length + 1)));
  await ownTurn();
  const runs = diffArrays([...base], [...head], { maxEditLength });
  if (!runs) return replaceAll(base.length, head.length);
  const edits: Edit[] = [];
  let [baseStart, headStart] = [1, 1];
  for (const { added, removed, count } of runs) {
    const [baseCount, headCount] = [added ? 0 : count, removed ? 0 : count];
    if (added || removed) edits.push({ baseStart, baseCount, headStart, headCount });
    baseStart += baseCount;
    headStart += headCount;
  }
  return edits;
}
