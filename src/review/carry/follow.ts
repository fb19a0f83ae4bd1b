import { enclosingBlock } from "../../repo/blocks.js";
import type { Edit } from "../../repo/diff.js";
import type { Snapshot } from "../../repo/snapshot.js";
import { hashOf } from "../../util/hash.js";
import { ownTurn } from "../../util/turns.js";
import {
  type Lines,
  locate,
  locateOnSide,
  movedTo,
  placeInFile,
  shownLines,
  textLines,
  type Use,
} from "../citations/citations.js";
import { findQuote, squeeze } from "../citations/quotes.js";
import type { Citation } from "../report.js";

/** Following cited code from one head to the next. */

const MAX_BLOCK_LINES = 120;

/**
 * Where the cited code is now, even in another file. If it is nowhere, the citation names the `commit` that has it.
 * `from` is the review that it was made in.
 */
export async function follow<T extends Citation>(
  snapshot: Snapshot,
  cited: T,
  from: Record<Citation["side"], string>,
  use: Use,
): Promise<T> {
  // No push changes a published version.
  if (cited.package) return cited;
  const commit = cited.commit ?? from[cited.side];
  const oldPath = cited.basePath ?? cited.path;
  const pushed = cited.side === "head" ? await snapshot.since(commit) : undefined;
  await ownTurn();
  const renamed = [...(pushed?.files ?? []), ...(pushed?.hiddenFiles ?? [])].find(
    ({ basePath }) => basePath === oldPath,
  );
  const path = (renamed ?? snapshot.changed(cited.path) ?? snapshot.changed(oldPath) ?? cited).path;
  // The base side has no edits to follow, and neither has a commit that is gone. Those are found by their quote.
  const now = snapshot.hides(path)
    ? undefined
    : pushed
      ? await throughEdits(snapshot, pushed, cited, oldPath)
      : await locateOnSide(snapshot, { ...cited, path }, use);
  if (now) return movedTo(cited, now);
  return { ...cited, path, basePath: path === oldPath ? undefined : oldPath, commit };
}

/** Lines that no edit touched are shifted, and not searched for: an identical line elsewhere would hide a fix. */
async function throughEdits(
  snapshot: Snapshot,
  pushed: Snapshot,
  cited: Citation,
  path: string,
): Promise<Citation | undefined> {
  const { side, quote, indent } = cited;
  const { line, endLine } = shownLines(cited);
  const file = pushed.files.find(({ basePath }) => basePath === path);
  const shifted = async (to: string, by: number): Promise<Citation> => {
    const place = placeInFile(await snapshot.read(side, to), { line: line + by, endLine: endLine + by });
    return { path: to, side, ...place, quote, indent };
  };
  if (!file) return shifted(path, 0);
  const edits = (await pushed.diff(file))?.edits;
  if (edits && file.head && !edits.some((edit) => touches(edit.baseStart, edit.baseCount, cited))) {
    const above = edits.findLast(({ baseStart }) => baseStart <= line);
    const shift = above ? above.headStart + above.headCount - above.baseStart - above.baseCount : 0;
    return shifted(file.path, shift);
  }
  for (const other of [file, ...pushed.files.filter((each) => each !== file && snapshot.changed(each.path))]) {
    const diff = await pushed.diff(other);
    const span = diff && findQuote(diff.head, quote, line, (lines) => isWritten(diff.edits, lines));
    if (span) return (await locate(snapshot, { ...span, path: other.path }, "evidence"))?.citation;
  }
  return undefined;
}

/** An insertion, which has no lines on that side, counts only between two of the given lines. */
function touches(start: number, count: number, lines: Lines): boolean {
  const { line, endLine } = shownLines(lines);
  return start <= endLine && start + count > line;
}

export function isWritten(edits: readonly Edit[], lines: Lines): boolean {
  return edits.some(({ headStart, headCount }) => headCount > 0 && touches(headStart, headCount, lines));
}

/** Whether the change itself writes, or deletes, the cited lines. */
export async function isInChange(snapshot: Snapshot, cited: Citation): Promise<boolean> {
  if (cited.commit) return false;
  return cited.side === "base" || isWritten(await editsIn(snapshot, cited.path), cited);
}

export async function editsIn(snapshot: Snapshot, path: string): Promise<readonly Edit[]> {
  const file = snapshot.changed(path);
  return (file && (await snapshot.diff(file)))?.edits ?? [];
}

/** A hash of the function around the cited code, whatever its place and white space. */
export async function blockOf(snapshot: Snapshot, cited: Citation): Promise<string> {
  const { side, path, commit } = cited;
  const { line, endLine } = shownLines(cited);
  // For deleted code, any edit of the file may be meant to bring it back.
  if (side === "base" || commit) return hashOf((await snapshot.entry("head", path))?.id ?? "", 8);
  const lines = textLines(await snapshot.read(side, path));
  const { start = line, end = endLine } = enclosingBlock(lines, line, MAX_BLOCK_LINES) ?? {};
  return hashOf(squeeze(lines.slice(start - 1, Math.max(end, endLine)).join("")), 8);
}
