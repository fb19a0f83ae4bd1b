import type { Located } from "./citations.js";
import { squeeze } from "./quotes.js";

const MAX_LINES = 15;

function indentOf(line = ""): string {
  return /^[ \t]*/.exec(line)?.[0] ?? "";
}

/**
 * Turns a model's suggestion into the exact replacement for the cited lines, or drops it. GitHub replaces whole
 * lines at head, so a suggestion for part of a line, or for deleted lines, would destroy code.
 */
export function fitSuggestion(
  suggestion: string,
  quote: string,
  { citation, wholeLines }: Located,
): string | undefined {
  if (!wholeLines || citation.side === "base") return undefined;
  const text = suggestion.replace(/\r\n/g, "\n").replace(/^```\w*\n([\s\S]*)\n```\s*$/, "$1");
  const rows = text.replace(/^\n+/, "").trimEnd().split("\n");
  // Models send "" for "no suggestion" far more often than for "delete these lines".
  if (!text.trim() || Math.max(rows.length, wholeLines.length) > MAX_LINES) return undefined;
  // A model that copied line numbers or markers into its quote may have put them in here too.
  if (squeeze(quote) !== squeeze(citation.quote) && rows.some((row) => /^\s*(\d+\s|[+-])/.test(row))) return undefined;

  const fitted = restoreIndent(rows, indentOf(wholeLines[0]), quote).join("\n");
  return fitted === wholeLines.join("\n") ? undefined : fitted;
}

/** A model that trimmed its quote has trimmed its suggestion alike: either the first line, or all of them. */
function restoreIndent(rows: readonly string[], indent: string, quote: string): readonly string[] {
  const [first = "", ...rest] = rows;
  if (indentOf(first) || indentOf(quote)) return rows;
  const opensBlock = /[{([:]$/.test(first.trimEnd()) && indentOf(rest[0]).length <= indent.length;
  const onlyFirst = !opensBlock && rest.every((row) => !row.trim() || row.startsWith(indent));
  return rows.map((row, index) => (row.trim() && (index === 0 || !onlyFirst) ? indent + row : row));
}
