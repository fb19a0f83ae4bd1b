import type { Located } from "./citations.js";
import { squeeze, unfence } from "./quotes.js";

const MAX_LINES = 15;
const MAX_CHARS = 4000;
const BRACKETS = ["()", "[]", "{}"];
const DECORATED = /^\s*(?:L?\d+[\s:|→]|[+-])/;
/** Stands for what the model was not shown: bytes that could not be decoded, or a secret. */
const PLACEHOLDER = /[\ufffd\p{Surrogate}]|\[redacted\]/u;
/** Rows that are not code, unless the lines that they replace look the same. */
const NOT_CODE = [
  /^\+/,
  /^-/,
  /^@@ /,
  /^L?\d+[\s:|→]/,
  /^`/,
  // Code left out: `...`, `// ... as before`, `# rest unchanged`.
  /^(?:\/\/|\/\*|#|<!--)(?:\s*(?:\.{3}|…)|.*\b(?:unchanged|existing code|rest of)\b)|(?:^|\s)(?:\.{3}|…)(?:\s|$)/i,
  // Advice: a sentence.
  /^\p{Lu}\p{Ll}+ (?:\S+ )*(?:\S+\.$|\p{Ll}+ \p{Ll}+(?: |$))/u,
];

/**
 * Turns a model's suggestion into the exact replacement for the cited lines, or drops it. GitHub replaces whole
 * lines at head, and a lost suggestion costs less than a broken one, so every doubt drops it.
 */
export function fitSuggestion(suggestion: string, quote: string, located: Located): string | undefined {
  const { citation, wholeLines } = located;
  if (!wholeLines || citation.side === "base" || suggestion.length > MAX_CHARS) return undefined;
  if ([suggestion, ...wholeLines].some((text) => PLACEHOLDER.test(text))) return undefined;
  const written = rowsOf(suggestion);
  // Models send "" for "no suggestion" far more often than for "delete these lines".
  if (written.length === 0 || Math.max(written.length, wholeLines.length) > MAX_LINES) return undefined;
  // A model that copied line numbers or markers into its quote may have put them in here too.
  if (squeeze(unfence(quote)) !== squeeze(citation.quote) && written.some((row) => DECORATED.test(row))) {
    return undefined;
  }

  // A first row that is in the file as it stands, further out, begins a rewrite of the enclosing block.
  const [first = ""] = written;
  if (indentOf(first) !== indentOf(wholeLines[0]) && located.fileLines.includes(first)) return undefined;

  const rows = indented(written, rowsOf(quote), wholeLines);
  if (!rows || !isCode(rows, wholeLines) || !keepsBrackets(rows, wholeLines)) return undefined;
  if (repeatsNeighbours(rows, wholeLines, located)) return undefined;
  const fitted = rows.join("\n");
  return fitted === wholeLines.join("\n").trimEnd() ? undefined : fitted;
}

function rowsOf(text: string): string[] {
  const rows = unfence(text).trimEnd().split(/\r?\n/);
  const first = rows.findIndex((row) => row.trim());
  return first < 0 ? [] : rows.slice(first);
}

function indentOf(line = ""): string {
  return /^[ \t]*/.exec(line)?.[0] ?? "";
}

/** The rows at the depth of the lines that they replace, if that can be told. */
function indented(
  rows: readonly string[],
  quoted: readonly string[],
  lines: readonly string[],
): readonly string[] | undefined {
  const indent = indentOf(lines[0]);
  const style = lines.map(indentOf).find(Boolean)?.[0];
  if (style && rows.some((row) => row.trim() && indentOf(row) && !row.startsWith(style))) return undefined;
  if (indentOf(rows[0]) === indent) return rows;
  if (indentOf(rows[0])) {
    const fixesIndent = indentOf(quoted[0]) === indent && squeeze(rows.join("")) === squeeze(lines.join(""));
    return fixesIndent ? rows : undefined;
  }
  const onlyFirst = lostOnlyFirstIndent(rows, indent);
  return rows.map((row, at) => (row.trim() && (at === 0 || !onlyFirst) ? indent + row : row));
}

/** A model trims either the start of its text, or every line of it. */
function lostOnlyFirstIndent(rows: readonly string[], indent: string): boolean {
  const [first = "", ...rest] = rows.filter((row) => row.trim());
  const opensBlock = /[{([:]\s*(?:(?:#|\/\/).*)?$|^- \S+:/.test(first);
  if (opensBlock && indentOf(rest[0]).length <= indent.length) return false;
  // A closing bracket may rightly stand further out than the first line.
  return rest.every((row) => row.startsWith(indent) || /^\s+[)\]}]/.test(row));
}

function isCode(rows: readonly string[], lines: readonly string[]): boolean {
  const looks = (pattern: RegExp, texts: readonly string[]): boolean =>
    texts.some((text) => pattern.test(text.trim().slice(0, 300)));
  return NOT_CODE.every((pattern) => !looks(pattern, rows) || looks(pattern, lines));
}

/** A replacement that opens or closes more than the lines did was written for other lines. */
function keepsBrackets(rows: readonly string[], lines: readonly string[]): boolean {
  const depth = (text: string, [open = "", close = ""]: string): number =>
    text.split(open).length - text.split(close).length;
  return BRACKETS.every((pair) => depth(rows.join(""), pair) === depth(lines.join(""), pair));
}

/** Context that a model adds around its fix would be in the file twice. */
function repeatsNeighbours(
  rows: readonly string[],
  lines: readonly string[],
  { citation, fileLines }: Located,
): boolean {
  const filled = (texts: readonly string[]): string[] => texts.map((text) => text.trimEnd()).filter(Boolean);
  const before = filled(fileLines.slice(0, citation.line - 1));
  const after = filled(fileLines.slice(citation.endLine));
  const overlap = (first: readonly string[], second: readonly string[]): boolean =>
    rows.some((_, at) => first.slice(-at - 1).join("\n") === second.slice(0, at + 1).join("\n"));
  const [fresh, old] = [filled(rows), filled(lines)];
  return (overlap(before, fresh) && !overlap(before, old)) || (overlap(fresh, after) && !overlap(old, after));
}
