import { isUtf8 } from "node:buffer";
import { MASK } from "../../secrets/mask.js";
import { groupBy } from "../../util/collections.js";
import { findQuote } from "../citations/quotes.js";
import { applyEdits, type Editable, type Edited } from "../proof/edits.js";
import type { Finding, Proof } from "../report.js";
import { isStanding } from "../verdict/verdict.js";

const BOM = "\xef\xbb\xbf";
/** A byte order mark, or a zero in every other byte. */
const UTF_16 = /^(?:\xff\xfe|\xfe\xff)|(?:\0[^\0]){4}/;

interface Edit {
  line: number;
  endLine: number;
  suggestion: string;
}

interface Applied {
  /** The new content of each file that changed. */
  files: Map<string, Buffer>;
  applied: Finding[];
  skipped: { finding: Finding; reason: string }[];
}

type Read = (path: string) => Promise<Editable>;

/** A proof whose fix was seen to pass at this head. */
export function provenFix({ proof }: Finding): Proof | undefined {
  return proof?.status === "proven" && proof.edits && !proof.stale ? proof : undefined;
}

export function withFixes(findings: readonly Finding[]): Finding[] {
  const isSuggested = ({ status, suggestion }: Finding): boolean => status === "confirmed" && suggestion !== undefined;
  return findings.filter((finding) => isStanding(finding) && (provenFix(finding) || isSuggested(finding)));
}

/** Applies each finding's proven fix together with its test, or else its suggestion. */
export async function applyFixes(findings: readonly Finding[], read: Read): Promise<Applied> {
  const result: Applied = { files: new Map(), applied: [], skipped: [] };
  const readNewest: Read = async (path) => {
    const bytes = result.files.get(path);
    return bytes ? { bytes } : read(path);
  };
  for (const finding of findings) {
    const proof = provenFix(finding);
    const edited = proof && (await withTest(proof, readNewest));
    if (!edited) continue;
    if ("reason" in edited) result.skipped.push({ finding, reason: edited.reason });
    else {
      for (const [path, bytes] of edited.files) result.files.set(path, bytes);
      result.applied.push(finding);
    }
  }
  await applySuggestions(
    findings.filter((finding) => !provenFix(finding)),
    readNewest,
    result,
  );
  return result;
}

async function withTest({ edits = [], test }: Proof, read: Read): Promise<Edited> {
  const edited = await applyEdits(edits, read);
  if (!test || "reason" in edited) return edited;
  const { path, content } = test;
  if (content.includes(MASK)) return { path, reason: "its test holds the mask of a credential" };
  const place = await read(path);
  if (!("reason" in place && place.missing)) return { path, reason: "its test cannot be added as a new file" };
  return { files: edited.files.set(path, Buffer.from(content)) };
}

/** Puts each suggestion in place of its quoted lines, where those are still exactly as they were reviewed. */
async function applySuggestions(findings: readonly Finding[], read: Read, result: Applied): Promise<void> {
  for (const [path, inFile] of groupBy(findings, (finding) => finding.path)) {
    const file = await read(path);
    if ("reason" in file) {
      result.skipped.push(...inFile.map((finding) => ({ finding, reason: file.reason })));
      continue;
    }
    // Latin-1 gives each byte a character of its own, so whatever is not replaced is written back as it was.
    const raw = file.bytes.toString("latin1");
    const bom = raw.startsWith(BOM) ? BOM : "";
    const rows = raw.slice(bom.length).split(/(?<=\n)/);
    const lines = rows.map((row) => Buffer.from(row.replace(/\r?\n$/, ""), "latin1").toString());
    const edits: Edit[] = [];
    const plan = (finding: Finding): Edit | string => {
      if (UTF_16.test(raw)) return "its file is UTF-16";
      const span = findExactly(lines, finding);
      const { line, endLine } = span ?? finding;
      if (!isUtf8(Buffer.from(rows.slice(line - 1, endLine).join(""), "latin1")))
        return "its lines are not valid UTF-8";
      if (!span) return "the code no longer matches";
      const { suggestion = "" } = finding;
      if (/\P{ASCII}/u.test(suggestion) && !isUtf8(file.bytes))
        return "its suggestion is not ASCII, and its file is not UTF-8";
      if (edits.some((edit) => edit.line <= endLine && line <= edit.endLine)) return "it overlaps another suggestion";
      return { line, endLine, suggestion: Buffer.from(suggestion).toString("latin1") };
    };
    for (const finding of inFile) {
      const edit = plan(finding);
      if (typeof edit === "string") result.skipped.push({ finding, reason: edit });
      else {
        edits.push(edit);
        result.applied.push(finding);
      }
    }
    if (edits.length > 0) result.files.set(path, Buffer.from(bom + splice(rows, edits), "latin1"));
  }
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
function splice(original: readonly string[], edits: readonly Edit[]): string {
  const rows = [...original];
  for (const { line, endLine, suggestion } of edits.toSorted((a, b) => b.line - a.line)) {
    const ending = /\r?\n$/.exec(rows[endLine - 1] ?? "")?.[0] ?? "";
    const between = ending || (original.some((row) => row.endsWith("\r\n")) ? "\r\n" : "\n");
    rows.splice(line - 1, endLine - line + 1, suggestion.split("\n").join(between) + ending);
  }
  return rows.join("");
}
