import type { Side } from "../repo/diff.js";
import type { Snapshot } from "../repo/snapshot.js";
import { resolvePath } from "./paths.js";
import { findQuote, type Span } from "./quotes.js";
import type { Citation } from "./report.js";

const LINE_NUMBER = /^\s*L?\d+(?:\s*[:|→]|\s|$)/;
const MARKER = /^\s*([+-])/;

/** A place as a model gave it. */
export interface Cited {
  path: string;
  line: number;
  quote: string;
  side?: Side;
}

export interface Located {
  citation: Citation;
  /** The cited lines, if the quote covers them from end to end. */
  wholeLines?: readonly string[];
}

type Finder = (side: Side, quote: string) => Span | undefined;

/**
 * Looks a quote up at head, else at base. A finding may cite the base side only where the change deletes a line,
 * since the rest of it is at head too; evidence may cite any of it.
 */
export async function locate(
  snapshot: Snapshot,
  cited: Cited,
  use: "finding" | "evidence",
): Promise<Located | undefined> {
  const written = await resolvePath(snapshot, cited.path);
  if (written === undefined) return undefined;
  const file = snapshot.changed(written);
  const path = file?.path ?? written;
  const [head, base, diff] = await Promise.all([
    snapshot.read("head", path),
    file && snapshot.read("base", path),
    file && snapshot.diff(file),
  ]);
  const lines = { head: head?.kind === "text" ? head.lines : [], base: base?.kind === "text" ? base.lines : [] };
  const touchesDeleted = (line: number, endLine: number): boolean =>
    diff?.edits.some(
      ({ baseStart, baseCount }) => baseCount > 0 && line < baseStart + baseCount && endLine >= baseStart,
    ) ?? false;
  const find: Finder = (side, quote) =>
    findQuote(lines[side], quote, cited.line, side === "base" && use === "finding" ? touchesDeleted : undefined);

  const found = search(cited, find);
  if (!found) return undefined;
  const { side, line, endLine, quote, wholeLines } = found;
  const renamed = side === "base" && file && file.basePath !== path;
  return {
    citation: { path, ...(renamed && { basePath: file.basePath }), side, line, endLine, quote },
    wholeLines: wholeLines ? lines[side].slice(line - 1, endLine) : undefined,
  };
}

/** Tries the quote as written first, since code can itself start with a number or a sign. */
function search(cited: Cited, find: Finder): (Span & { side: Side }) | undefined {
  const on = (side: Side, rows: readonly string[]): (Span & { side: Side }) | undefined => {
    const span = find(side, rows.join("\n"));
    return span && { ...span, side };
  };
  const either = (rows: readonly string[], first: Side): (Span & { side: Side }) | undefined =>
    on(first, rows) ?? on(first === "head" ? "base" : "head", rows);

  const written = cited.quote.split("\n");
  const unfenced = cited.quote.replace(/^\s*```\w*\n|\n```\s*$/g, "").replace(/^`([^`]+)`$/, "$1");
  const bare = unfenced.split("\n").filter((row) => !row.startsWith("@@ "));
  const readings = [written, bare, bare.map((row) => row.replace(LINE_NUMBER, ""))];
  for (const rows of readings) {
    const found = either(rows, cited.side ?? "head");
    if (found) return found;
  }
  for (const rows of readings.slice(1)) {
    const has = (marker: string): boolean => rows.some((row) => MARKER.exec(row)?.[1] === marker);
    const without = (marker: string): string[] =>
      rows.filter((row) => MARKER.exec(row)?.[1] !== marker).map((row) => row.replace(MARKER, ""));
    if (has("+") && has("-")) {
      // A quoted hunk makes two claims, and both must be true.
      const [after, before] = [on("head", without("-")), on("base", without("+"))];
      if (after && before) return cited.side === "base" ? before : after;
    } else {
      const found = either(without(""), has("-") ? "base" : (cited.side ?? "head"));
      if (found) return found;
    }
  }
  return undefined;
}
