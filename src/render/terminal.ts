import { compareWording, isOneDefect } from "../review/carry/identity.js";
import { textOf } from "../review/consensus/similarity.js";
import { asDiff } from "../review/proof/edits.js";
import type { Audit, Finding, MergedClaim, Proof, Report, Severity, Verdict } from "../review/report.js";
import type { CrossChecked } from "../review/tasks/outside-claims.js";
import { isUnderAudit } from "../review/verdict/audit-report.js";
import { isDisputed, isDoubtful, isStanding } from "../review/verdict/verdict.js";
import { groupBy } from "../util/collections.js";
import { capitalise, plural } from "../util/words.js";
import { oneLine, plainText } from "./literal.js";
import { type Paint, type Style, wrap } from "./paint.js";
import { assertionOf, proofWords } from "./proof-wording.js";
import { duration, spending } from "./units.js";
import {
  auditHeadline,
  auditLabel,
  credentialNotice,
  crossCheckHeadline,
  crossCheckLabel,
  dedent,
  failuresOf,
  findingLabel,
  headline,
  isSeverePreExisting,
  panelSize,
  placeOf,
  placeOfRule,
  rejectedNote,
  reviewLabel,
  revision,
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
  const setAside = report.findings.filter((finding) => isUnderAudit(finding) && !isStanding(finding));
  const asked = report.files.length > 0;
  const since = report.since && (asked ? "only what changed since the last review" : "nothing new to review");
  const facts = [plural(standing.length, "finding"), panelSize(report), revision(report), since].filter(Boolean);
  const credentials = credentialNotice(report, oneLine);
  const sections = [
    [
      paint("bold", paint(VERDICT_STYLE[report.verdict], `Crosscheck: ${headline(report)}`)),
      paint("dim", facts.join(" · ")),
    ],
    credentials ? wrap(`! ${credentials}`, width).map((row) => paint("red", row)) : [],
    failuresOf(report).flatMap(({ who, advice }) =>
      wrap(`! ${who()}: ${advice}`, width).map((row) => paint("magenta", row)),
    ),
    [...standing.filter(isDoubtful), ...setAside.filter(isSeverePreExisting)].map((finding) =>
      showCaveat(finding, paint),
    ),
    ...standing.map((finding, index) => showFinding(finding, `${finding.number ?? index + 1}.`, report, terminal)),
    ...setAside.map((finding) => showSetAside(finding, report, terminal)),
    showClosed(report, paint),
    showIntent(report, terminal),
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
  const { severity } = finding;
  const [code, replacement] = dedent(finding, finding.suggestion);
  const painted = (style: Style, text: string, gutter: string): string[] =>
    codeRows(text, gutter).map((row) => paint(style, row));
  return [
    paint("bold", `${number} ${paint(SEVERITY_STYLE[severity], severity)} ${oneLine(finding.title)}`),
    `${INDENT}${paint("cyan", oneLine(placeOf(finding)))} · votes: ${votesOf(finding, report)} · ${findingLabel(finding)}`,
    "",
    ...(replacement === undefined
      ? codeRows(code, "│")
      : [...painted("red", code, "-"), ...painted("green", replacement, "+")]),
    "",
    ...paragraph(finding.body, width),
    ...(finding.rule
      ? ["", ...paragraph(oneLine(`The rule, in ${placeOfRule(finding.rule)}: ${finding.rule.quote}`), width)]
      : []),
    ...showProof(finding, terminal),
    ...showRuling(finding, terminal),
    ...showMerged(finding, terminal),
  ];
}

/** One line under the headline, for a finding that the verdict understates. Its details follow with the rest. */
function showCaveat(finding: Finding, paint: Paint): string {
  const { preExisting, severity, title } = finding;
  const label = paint("bold", preExisting ? "Pre-existing:" : "Unresolved:");
  return `${label} ${paint(SEVERITY_STYLE[severity], severity)} ${oneLine(title)} · ${oneLine(placeOf(finding))}`;
}

/** A terminal has no folds, so a claim that repeats an earlier one is left out. */
function showMerged(finding: Finding, { paint, width }: Terminal): string[] {
  const said: MergedClaim[] = [finding];
  for (const claim of finding.claims ?? []) {
    const repeats = (earlier: MergedClaim): boolean =>
      isOneDefect(compareWording(textOf(claim), textOf(earlier), finding.quote), false);
    if (!said.some(repeats)) said.push(claim);
  }
  return said.slice(1).flatMap(({ severity, title, body }) => {
    const rows = paragraph(oneLine(`Merged into this finding: ${severity} ${title} · ${body}`), width);
    return ["", ...rows.map((row) => paint("dim", row))];
  });
}

function showSetAside(finding: Finding, report: Report, terminal: Terminal): string[] {
  const label = isDisputed(finding) ? `Disputed, ruled ${finding.status}` : auditLabel(finding);
  return [
    `${terminal.paint("bold", `${label}:`)} ${oneLine(finding.title)}`,
    `${INDENT}${oneLine(placeOf(finding))} · votes: ${votesOf(finding, report)}`,
    ...(isSeverePreExisting(finding) ? ["", ...paragraph(finding.body, terminal.width)] : []),
    ...showRuling(finding, terminal),
    ...showMerged(finding, terminal),
  ];
}

/** What earlier runs on this branch raised: fixed by the latest edits, or dismissed. */
function showClosed({ findings, head }: Report, paint: Paint): string[] {
  return findings
    .filter(({ number, fixedIn, decision }) => number !== undefined && (fixedIn === head || decision))
    .map(({ state, number, severity, title }) => {
      const label = paint(state === "fixed" ? "green" : "dim", `${capitalise(state)}:`);
      return `${label} ${number}. ${severity} ${oneLine(title)}`;
    });
}

function showRuling({ audit }: { audit?: Audit }, { paint, width }: Terminal): string[] {
  if (!audit) return [];
  const rows = [
    ...paragraph(
      [`Ruling by ${audit.model}:`, unsupportedNote(audit), audit.reasoning].filter(Boolean).join(" "),
      width,
    ),
    ...(audit.evidence.length > 0
      ? paragraph(`Evidence: ${oneLine(audit.evidence.map(placeOf).join(", "))}`, width)
      : []),
  ];
  return ["", ...rows.map((row) => paint("dim", row))];
}

function showProof({ proof }: { proof?: Proof }, { paint, width }: Terminal): string[] {
  if (!proof) return [];
  const words = ["", ...paragraph(proofWords(proof, oneLine), width)];
  const { status, test, command = "", edits = [] } = proof;
  if (status !== "proven") return words;
  const diffRow = (row: string): string => paint(row.startsWith("-") ? "red" : "green", INDENT + row);
  return [
    ...words,
    ...codeRows(assertionOf(proof), "✗").map((row) => paint("red", row)),
    "",
    ...(test
      ? [
          `${INDENT}The test, ${oneLine(test.path)}:`,
          ...codeRows(test.content.trimEnd(), "│").map((row) => paint("dim", row)),
        ]
      : []),
    `${INDENT}$ ${oneLine(command)}`,
    ...edits.flatMap((edit) => [
      "",
      `${INDENT}The fix, in ${oneLine(edit.path)}:`,
      ...plainText(asDiff(edit)).split("\n").map(diffRow),
    ]),
  ];
}

function showIntent({ intent }: Report, { paint, width }: Terminal): string[] {
  const rows = intent?.criteria.flatMap(({ status, text }) => paragraph(`${status}: ${oneLine(text)}`, width)) ?? [];
  return rows.length > 0 ? [paint("bold", "Does it do what it says?"), ...rows] : [];
}

export function renderCrossCheck(claims: readonly CrossChecked[], terminal: Terminal): string {
  const { paint } = terminal;
  const entries = claims.map((claim) => [
    `${paint("bold", `${crossCheckLabel(claim)}:`)} ${oneLine(claim.title)}`,
    INDENT + oneLine([claim.citation && placeOf(claim.citation), `from ${claim.source}`].filter(Boolean).join(" · ")),
    ...showProof(claim, terminal),
    ...showRuling(claim, terminal),
  ]);
  return `${[paint("bold", crossCheckHeadline(claims)), ...entries.map((rows) => rows.join("\n"))].join("\n\n")}\n`;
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
          `${INDENT}${review.lens.padEnd(longest)}  ${paint(VERDICT_STYLE[review.verdict], reviewLabel(review))}${review.answeredBy ? `, answered by ${review.answeredBy}` : ""}`,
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
