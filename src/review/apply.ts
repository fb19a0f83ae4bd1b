import { groupBy } from "../collections.js";
import { splitLines } from "../repo/text.js";
import { findQuote } from "./quotes.js";
import type { Finding } from "./report.js";
import { isStanding } from "./verdict.js";

export interface Applied {
  /** The new text of each file that changed. */
  files: Map<string, string>;
  applied: Finding[];
  skipped: { finding: Finding; reason: string }[];
}

/** A file's text, or why it must be left alone. */
export type Editable = { text: string } | { reason: string };

export function withSuggestions(findings: readonly Finding[]): Finding[] {
  return findings.filter(
    (finding) => isStanding(finding) && finding.status === "confirmed" && finding.suggestion !== undefined,
  );
}

/** Puts each suggestion in place of its quoted lines, where those are still exactly as they were reviewed. */
export async function applySuggestions(
  findings: readonly Finding[],
  read: (path: string) => Promise<Editable>,
): Promise<Applied> {
  const result: Applied = { files: new Map(), applied: [], skipped: [] };
  for (const [path, inFile] of groupBy(findings, (finding) => finding.path)) {
    const file = await read(path);
    if ("reason" in file) {
      result.skipped.push(...inFile.map((finding) => ({ finding, reason: file.reason })));
      continue;
    }
    const bom = file.text.startsWith("\ufeff") ? "\ufeff" : "";
    const text = file.text.slice(bom.length);
    const lines = splitLines(text);
    const edits: { line: number; endLine: number; suggestion: string }[] = [];
    for (const finding of inFile) {
      const span = findExactly(lines, finding);
      const overlaps = span && edits.some((edit) => edit.line <= span.endLine && span.line <= edit.endLine);
      if (span && !overlaps) {
        edits.push({ ...span, suggestion: finding.suggestion ?? "" });
        result.applied.push(finding);
      } else
        result.skipped.push({
          finding,
          reason: span ? "it overlaps another suggestion" : "the code no longer matches",
        });
    }
    if (edits.length > 0) result.files.set(path, bom + splice(text, edits));
  }
  return result;
}

/** Code that has moved is followed only if there is no second place that it could be. */
function findExactly(
  lines: readonly string[],
  { quote, line, indent = "" }: Finding,
): { line: number; endLine: number } | undefined {
  const span = findQuote(lines, quote, line);
  if (!span?.startsLine || !span.endsLine || span.quote !== quote) return undefined;
  // The suggestion was written for this depth.
  if (/^[ \t]*/.exec(lines[span.line - 1] ?? "")?.[0] !== indent) return undefined;
  return span.line === line || !findQuote(lines, quote, line, (other) => other.line !== span.line) ? span : undefined;
}

/** Keeps each line's own ending, and a missing final newline. */
function splice(text: string, edits: readonly { line: number; endLine: number; suggestion: string }[]): string {
  const rows = text.split(/(?<=\n)/);
  for (const { line, endLine, suggestion } of edits.toSorted((a, b) => b.line - a.line)) {
    const ending = /\r?\n$/.exec(rows[endLine - 1] ?? "")?.[0] ?? "";
    const between = ending || (text.includes("\r\n") ? "\r\n" : "\n");
    rows.splice(line - 1, endLine - line + 1, suggestion.split("\n").join(between) + ending);
  }
  return rows.join("");
}
