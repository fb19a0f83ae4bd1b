import type { ChangedFile, Side } from "../../repo/diff.js";
import type { Content } from "../../repo/objects.js";
import { PackageError, type Snapshot } from "../../repo/snapshot.js";
import { unique } from "../../util/collections.js";
import type { Citation } from "../report.js";
import { resolvePath } from "./paths.js";
import { byNearness, findQuote, type Span, unfence } from "./quotes.js";

/** Takes one space with it, so that a diff marker after the number lands in the first column. */
const LINE_NUMBER = /^\s*L?\d+(?:\s*[:|→] ?|\s|$)/;
/** The first column is tried first: further in, a sign may be code, as in a YAML list. */
const MARKERS = [/^([+-])/, /^\s*([+-])/];
const DIFF_NOTE = /^(?:@@ |\\ No newline)/;

/** A place as a model gave it. */
export interface Cited {
  path: string;
  line: number;
  quote: string;
  side?: Side;
  cell?: Citation["cell"];
  package?: string;
}

export interface Located {
  citation: Citation;
  /** The cited lines, if the quote covers them from end to end. A notebook has none: its lines are JSON. */
  wholeLines?: readonly string[];
  /** Every line of the file, on the citation's side. */
  fileLines: readonly string[];
}

export type Use = "finding" | "evidence";

type Match = Span & { side: Side };
type Finder = (side: Side, rows: readonly string[]) => Match | undefined;

/**
 * Looks a quote up at head, else at base. A finding may cite the base side only where the change deletes a line,
 * since the rest of it is at head too; evidence may cite any of it.
 */
export async function locate(snapshot: Snapshot, cited: Cited, use: Use): Promise<Located | undefined> {
  const written = await resolvePath(snapshot, cited.path);
  if (written === undefined) return undefined;
  const near = cited.cell?.line ?? cited.line;
  const file = snapshot.changed(written);
  const path = file?.path ?? written;
  const [head, base, diff] = await Promise.all([
    snapshot.read("head", path),
    file && snapshot.read("base", path),
    file && snapshot.diff(file),
  ]);
  const lines = { head: textLines(head), base: textLines(base) };
  const touchesDeleted = ({ line, endLine }: Span): boolean =>
    diff?.edits.some(
      ({ baseStart, baseCount }) => baseCount > 0 && line < baseStart + baseCount && endLine >= baseStart,
    ) ?? false;
  const finder =
    (allowed: (span: Span) => boolean): Finder =>
    (side, rows) => {
      const anywhere = side === "head" || use === "evidence";
      const fits = (span: Span): boolean => allowed(span) && (anywhere || touchesDeleted(span));
      const span = findQuote(lines[side], rows.join("\n"), near, fits);
      return span && { ...span, side };
    };
  const inLine = finder(() => true);
  // Numbers and markers stand before a line. Dropping them elsewhere would let `500: "Gone"` pass for `410: "Gone"`.
  const fromLineStart = finder((span) => span.startsLine);

  const [found] = [...asWritten(cited, inLine), ...undecorated(cited, fromLineStart)].sort(byNearness(near));
  if (!found) return undefined;
  const { side, line, endLine, quote } = found;
  const renamed = side === "base" && file && file.basePath !== path;
  const place = placeInFile(side === "head" ? head : base, { line, endLine });
  const indent = /^[ \t]+/.exec(lines[side][line - 1] ?? "")?.[0];
  return {
    citation: {
      path,
      ...(renamed && { basePath: file.basePath }),
      side,
      ...place,
      quote,
      ...(indent && { indent }),
    },
    wholeLines: !place.cell && found.startsLine && found.endsLine ? lines[side].slice(line - 1, endLine) : undefined,
    fileLines: lines[side],
  };
}

/** The same, but a match on the other side does not count. */
export async function locateOnSide(
  snapshot: Snapshot,
  cited: Cited & { side: Side },
  use: Use,
): Promise<Citation | undefined> {
  const found = (await locate(snapshot, cited, use))?.citation;
  return found?.side === cited.side ? found : undefined;
}

/** Keeps the quotes that exist: in a dependency, in the repository, or among the lines that `pushes` deleted. */
export async function checkEvidence(
  snapshot: Snapshot,
  offered: readonly Cited[],
  pushes: readonly Snapshot[] = [],
): Promise<Citation[]> {
  const located = offered.map(
    async (cited) =>
      (await locateInPackage(snapshot, cited)) ??
      (await locate(snapshot, cited, "evidence"))?.citation ??
      locateDeleted(pushes, cited),
  );
  return (await Promise.all(located)).flatMap((citation) => citation ?? []);
}

/** Looks evidence up in the dependency that it names, at the version pinned on its side, else on the other. */
async function locateInPackage({ packages }: Snapshot, cited: Cited): Promise<Citation | undefined> {
  if (!packages || !cited.package) return undefined;
  for (const side of cited.side === "base" ? (["base", "head"] as const) : (["head", "base"] as const)) {
    try {
      const { label, files } = await packages.open(side, cited.package);
      const found = await locate(files, cited, "evidence");
      if (found) return { ...found.citation, side, package: label };
    } catch (error) {
      if (!(error instanceof PackageError)) throw error;
    }
  }
  return undefined;
}

/** Looks a quote up among the lines that a push has deleted. They may be neither at head nor at base. */
export async function locateDeleted(pushes: readonly Snapshot[], cited: Cited): Promise<Citation | undefined> {
  for (const pushed of pushes) {
    const found = await locateOnSide(pushed, { ...cited, side: "base" }, "finding");
    if (found) return { ...found, side: "head", commit: pushed.base };
  }
  return undefined;
}

/** For a quote that is not in the file that it names: its place, if these files have it exactly once. */
export async function relocate(
  snapshot: Snapshot,
  files: readonly ChangedFile[],
  cited: Cited,
): Promise<Located | undefined> {
  // Most files lack the quote's longest word, and need no index.
  const [word] = (unfence(cited.quote).match(/[\p{L}_]+/gu) ?? []).sort((a, b) => b.length - a.length);
  if (!word) return undefined;
  let only: Located | undefined;
  for (const file of files) {
    const diff = await snapshot.diff(file);
    if (![diff?.head, diff?.base].some((lines) => lines?.some((line) => line.includes(word)))) continue;
    const from = (line: number): Promise<Located | undefined> =>
      locate(snapshot, { ...cited, path: file.path, line }, "finding");
    const [first, last] = await Promise.all([from(1), from(Number.MAX_SAFE_INTEGER)]);
    if (!first || !last) continue;
    if (only || shownLines(first.citation).line !== shownLines(last.citation).line) return undefined;
    only = first;
  }
  return only;
}

/** The cited file's name, after its package's if it is in a dependency. */
export function fileOf(cited: Pick<Citation, "path" | "package">): string {
  return cited.package ? `${cited.package}/${cited.path}` : cited.path;
}

export type Lines = Pick<Citation, "line" | "endLine" | "cell">;

export function textLines(content: Content | undefined): readonly string[] {
  return content?.kind === "text" ? content.lines : [];
}

/** Clears the optional fields of the old place, which the new one may lack. */
export function movedTo<T extends Citation>(cited: T, place: Citation): T {
  return { ...cited, basePath: undefined, commit: undefined, indent: undefined, cell: undefined, ...place };
}

/** Links, comments and SARIF need the file's own lines, which in a notebook are not those that models see. */
export function placeInFile(content: Content | undefined, shown: Lines): Lines {
  const origins = content?.kind === "text" ? content.origins : undefined;
  const [first, last] = [origins?.[shown.line - 1], origins?.[shown.endLine - 1]];
  if (!first || !last) return shown;
  const [line, endLine] = [Math.min(first.line, last.line), Math.max(first.line, last.line)];
  return { line, endLine, cell: { number: first.cell, ...shown } };
}

/** A citation's lines as models and `Snapshot.read` number them. */
export function shownLines(citation: Lines): Lines {
  return citation.cell ?? citation;
}

export function linesOverlap(a: Lines, b: Lines): boolean {
  return a.line <= b.endLine && b.line <= a.endLine;
}

export function overlaps(a: Citation, b: Citation): boolean {
  return fileOf(a) === fileOf(b) && a.side === b.side && linesOverlap(shownLines(a), shownLines(b));
}

function onEitherSide(find: Finder, rows: readonly string[], first: Side = "head"): Match | undefined {
  return find(first, rows) ?? find(first === "head" ? "base" : "head", rows);
}

/** Code can itself start with a number, a sign or a backtick. */
function asWritten({ quote, side }: Cited, find: Finder): Match[] {
  const readings = unique([quote, unfence(quote), quote.trim().replace(/^`([^`]+)`$/, "$1")]);
  return readings.flatMap((reading) => onEitherSide(find, [reading], side) ?? []);
}

/** Reads the quote as copied from a numbered listing, a diff, or a numbered diff. */
function undecorated({ quote, side }: Cited, find: Finder): Match[] {
  const rows = unfence(quote)
    .split(/\r?\n/)
    .filter((row) => row.trim() && !DIFF_NOTE.test(row));
  const numbered = rows.every((row) => LINE_NUMBER.test(row));
  const readings = numbered ? [rows, rows.map((row) => row.replace(LINE_NUMBER, ""))] : [rows];
  return readings
    .flatMap((each) => [
      onEitherSide(find, each, side),
      ...MARKERS.map((marker) => findAsDiff(each, marker, find, side)),
    ])
    .filter((match) => match !== undefined);
}

function findAsDiff(rows: readonly string[], marker: RegExp, find: Finder, side?: Side): Match | undefined {
  const signs = rows.map((row) => marker.exec(row)?.[1]);
  const without = (sign: string): string[] =>
    rows.filter((_, at) => signs[at] !== sign).map((row) => row.replace(marker, ""));
  const [adds, deletes] = [signs.includes("+"), signs.includes("-")];
  if (!deletes) return adds ? onEitherSide(find, without("-"), side) : undefined;
  if (!adds) return onEitherSide(find, without("+"), "base");
  // A quoted hunk makes two claims, and both must be true.
  const [after, before] = [find("head", without("-")), find("base", without("+"))];
  return after && before && (side === "base" ? before : after);
}
