import { groupBy } from "../collections.js";
import type { Finding, Report, Severity, Verdict } from "../review/report.js";
import { isDisputed, isStanding } from "../review/verdict.js";
import { listed, plural } from "../words.js";
import { oneLine, plainText } from "./literal.js";
import { type Paint, type Style, wrap } from "./paint.js";
import {
  auditHeadline,
  auditLabel,
  dedent,
  duration,
  failuresOf,
  headline,
  panelSize,
  placeOf,
  rejectedNote,
  reviewLabel,
  revision,
  spending,
  unsupportedNote,
  VERDICT_WORDS,
  votesOf,
} from "./wording.js";

const VERDICT_STYLE: Readonly<Record<Verdict, Style>> = {
  blocking: "red",
  minor: "yellow",
  incomplete: "magenta",
  clean: "green",
};
const SEVERITY_STYLE: Readonly<Record<Severity, Style>> = { P0: "red", P1: "red", P2: "yellow", P3: "cyan" };
const INDENT = "   ";
const MAX_NAMES = 50;

export interface Terminal {
  paint: Paint;
  width: number;
}

export function renderTerminal(report: Report, terminal: Terminal): string {
  const { paint, width } = terminal;
  const standing = report.findings.filter(isStanding);
  const setAside = report.findings.filter((finding) => !isStanding(finding) && finding.status !== "rejected");
  const asked = report.files.length > 0;
  const facts = [plural(standing.length, "finding"), panelSize(report), revision(report)];
  const sections = [
    [
      paint("bold", paint(VERDICT_STYLE[report.verdict], `Crosscheck: ${headline(report)}`)),
      paint("dim", facts.join(" · ")),
    ],
    failuresOf(report).flatMap(({ models, audit, advice }) =>
      wrap(`! ${listed([...models, ...(audit ? ["The audit"] : [])])}: ${advice}`, width).map((row) =>
        paint("magenta", row),
      ),
    ),
    ...standing.map((finding, index) => showFinding(finding, `${index + 1}.`, report, terminal)),
    ...setAside.map((finding) => showSetAside(finding, report, terminal)),
    asked ? showAudit(report, terminal) : [],
    asked ? showPanel(report, paint) : [],
    showSkipped(report, terminal),
    report.notes.flatMap((note) => wrap(oneLine(note), width)),
    [paint("dim", `${duration(report.durationMs)} · ${spending(report.usage)}`)],
  ];
  return `${sections.flatMap((rows) => (rows.length > 0 ? rows.join("\n") : [])).join("\n\n")}\n`;
}

function paragraph(text: string, width: number): string[] {
  return wrap(plainText(text), width - INDENT.length).map((row) => INDENT + row);
}

function codeRows(text: string, gutter: string): string[] {
  return plainText(text)
    .split("\n")
    .map((row) => `${INDENT}${gutter} ${row}`);
}

function showFinding(finding: Finding, number: string, report: Report, terminal: Terminal): string[] {
  const { paint, width } = terminal;
  const { severity, suggestion } = finding;
  const replacement = suggestion === undefined ? [] : codeRows(dedent(suggestion.trimStart()), "+");
  return [
    paint("bold", `${number} ${paint(SEVERITY_STYLE[severity], severity)} ${oneLine(finding.title)}`),
    `${INDENT}${paint("cyan", oneLine(placeOf(finding)))} · votes: ${votesOf(finding, report)} · ${auditLabel(finding)}`,
    "",
    ...codeRows(dedent(finding.quote), suggestion === undefined ? "│" : "-").map((row) =>
      suggestion === undefined ? row : paint("red", row),
    ),
    ...replacement.map((row) => paint("green", row)),
    "",
    ...paragraph(finding.body, width),
    ...showRuling(finding, terminal),
  ];
}

function showSetAside(finding: Finding, report: Report, terminal: Terminal): string[] {
  const label = isDisputed(finding) ? `Disputed, ruled ${finding.status}` : auditLabel(finding);
  return [
    `${terminal.paint("bold", `${label}:`)} ${oneLine(finding.title)}`,
    `${INDENT}${oneLine(placeOf(finding))} · votes: ${votesOf(finding, report)}`,
    ...showRuling(finding, terminal),
  ];
}

function showRuling(finding: Finding, { paint, width }: Terminal): string[] {
  const { audit } = finding;
  if (!audit) return [];
  const rows = [
    ...paragraph([`Judge ${audit.model}:`, unsupportedNote(finding), audit.reasoning].filter(Boolean).join(" "), width),
    ...(audit.evidence.length > 0
      ? paragraph(`Evidence: ${oneLine(audit.evidence.map(placeOf).join(", "))}`, width)
      : []),
  ];
  return rows.map((row) => paint("dim", row));
}

function showAudit(report: Report, { paint, width }: Terminal): string[] {
  const { confidence, confidenceReason, filesRead } = report.audit;
  const read = filesRead.length > 0 && `Files read: ${names(filesRead)}`;
  const details = [`Confidence ${confidence}. ${confidenceReason}`, rejectedNote(report), read];
  return [paint("bold", auditHeadline(report)), ...details.flatMap((text) => (text ? paragraph(text, width) : []))];
}

function showPanel({ models, reviews, lenses }: Report, paint: Paint): string[] {
  const longest = Math.max(...lenses.map(({ name }) => name.length));
  return models.flatMap(({ model, verdict, durationMs }) => [
    `${paint("bold", model)}: ${VERDICT_WORDS[verdict]} ${paint("dim", `(${duration(durationMs)})`)}`,
    ...reviews
      .filter((review) => review.model === model)
      .map(
        (review) =>
          `${INDENT}${review.lens.padEnd(longest)}  ${paint(VERDICT_STYLE[review.verdict], reviewLabel(review))}`,
      ),
  ]);
}

function showSkipped({ skipped }: Report, { paint, width }: Terminal): string[] {
  const rows = [...groupBy(skipped, ({ reason }) => reason)].flatMap(([reason, files]) =>
    paragraph(`${reason}: ${names(files.map(({ path }) => path))}`, width),
  );
  return rows.length > 0 ? [paint("bold", `Not reviewed (${plural(skipped.length, "file")})`), ...rows] : [];
}

function names(paths: readonly string[]): string {
  const rest = paths.length > MAX_NAMES ? [`and ${paths.length - MAX_NAMES} more`] : [];
  return [...paths.slice(0, MAX_NAMES).map(oneLine), ...rest].join(", ");
}
