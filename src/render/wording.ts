import { fileOf } from "../review/citations/citations.js";
import { FAILURES, type FailureKind } from "../review/failures.js";
import type { Finished } from "../review/progress.js";
import type {
  Audit,
  Citation,
  CitedRule,
  Finding,
  LensReview,
  Proof,
  Report,
  Severity,
  Verdict,
} from "../review/report.js";
import type { CrossChecked } from "../review/tasks/outside-claims.js";
import { isNewFromAuditor, isUnderAudit } from "../review/verdict/audit-report.js";
import { isBlocking, isDoubtful, isStanding, isUpheld } from "../review/verdict/verdict.js";
import { groupBy, unique } from "../util/collections.js";
import { capitalise, listed, plural } from "../util/words.js";

/** The words that every format shares, as plain text. */

const MAX_PLACES = 10;

export const VERDICT_WORDS: Readonly<Record<Verdict, string>> = {
  blocking: "Blocking issues",
  minor: "Minor issues",
  incomplete: "Review incomplete",
  clean: "No material issues found",
};

const SEVERITY_WORDS: Readonly<Record<Severity, string>> = {
  P0: "critical",
  P1: "serious",
  P2: "moderate",
  P3: "minor",
};

export function severityLabel(severity: Severity): string {
  return `${severity} (${SEVERITY_WORDS[severity]})`;
}

type HeadlineFacts = Pick<Report, "verdict" | "complete" | "shortfalls" | "skipped" | "credentials" | "findings">;

/** The verdict, its caveats, and what no model read. */
export function headline(report: HeadlineFacts, advisory = false): string {
  const { length } = report.credentials ?? [];
  const added = length > 0 && `adds ${length === 1 ? "a credential" : plural(length, "credential")}`;
  const exempt = report.skipped.filter(({ incomplete, kind }) => !incomplete && kind !== "unchanged");
  const kinds = [...groupBy(exempt, ({ kind }) => kind)].map(([kind, files]) =>
    plural(files.length, kind === "submodule" ? kind : `${kind ?? "skipped"} file`),
  );
  const waived = [...groupBy(waivedBlockers(report), ({ state, decision }) => `${state} by ${decision?.by}`)].map(
    ([how, findings]) => `${plural(findings.length, "blocking finding")} ${how}`,
  );
  return [
    verdictText(report, advisory),
    ...severeButNotBlocking(report),
    ...waived,
    added,
    kinds.length > 0 && `left out: ${kinds.join(", ")}`,
  ]
    .filter(Boolean)
    .join("; ");
}

/** What would block if nobody had dismissed or deferred it. Whoever approves the pull request must see that. */
export function waivedBlockers({ findings }: Pick<Report, "findings">): Finding[] {
  return findings.filter((finding) => finding.decision && isBlocking({ ...finding, state: "open" }));
}

/** A P0 or P1 that was there before. It is not this change's, but the judge may be wrong about that. */
export function isSeverePreExisting(finding: Finding): boolean {
  return finding.preExisting && isUpheld(finding) && finding.state === "open" && finding.severity <= "P1";
}

/** The verdict alone would pass these off as minor, or as nothing. */
function severeButNotBlocking({ findings }: HeadlineFacts): string[] {
  const doubtful = findings.filter((finding) => isStanding(finding) && isDoubtful(finding) && finding.severity <= "P1");
  const kinds = groupBy(
    [...doubtful, ...findings.filter(isSeverePreExisting)],
    ({ preExisting, severity }) => `${preExisting ? "pre-existing" : "unresolved"} ${severity}`,
  );
  return [...kinds].map(([kind, { length }]) => plural(length, kind));
}

function verdictText({ verdict, complete, shortfalls, findings }: HeadlineFacts, advisory: boolean): string {
  const scope = verdict === "clean" && findings.some(isSeverePreExisting) ? " in this change" : "";
  const effect = advisory && verdict === "blocking" ? " (advisory: merge not blocked)" : "";
  const [words, gaps] = [VERDICT_WORDS[verdict] + scope + effect, shortfalls.join(", ")];
  if (!gaps) return words;
  if (verdict === "incomplete") return `${words}: ${gaps}`;
  if (gaps === "Nothing to review" && verdict === "clean") return gaps;
  return `${words}; ${complete ? "" : "incomplete: "}${gaps}`;
}

/** Names places, and never a value. Each place is passed through `show`. */
export function credentialNotice({ credentials = [] }: HeadlineFacts, show: (place: string) => string): string | false {
  const places = credentials.slice(0, MAX_PLACES).map(({ path, line }) => show(line ? `${path}:${line}` : path));
  const rest = credentials.length > MAX_PLACES ? [`${credentials.length - MAX_PLACES} more places`] : [];
  return (
    places.length > 0 &&
    `This change adds what looks like a credential, in ${listed([...places, ...rest])}. No model was shown it. If it is real, revoke it: deleting it leaves it in the history.`
  );
}

/** The standing findings that a reader sees without opening anything. */
export function isProminent(finding: Omit<Finding, "id">, minSeverity: Severity = "P3"): boolean {
  return isStanding(finding) && finding.severity <= minSeverity;
}

export function panelSize({ models, lenses }: Pick<Report, "lenses"> & { models: readonly unknown[] }): string {
  return `${plural(models.length, "model")} × ${plural(lenses.length, "lens", "lenses")}`;
}

export function revision({ head, uncommitted }: Pick<Report, "head" | "uncommitted">): string {
  return uncommitted ? "uncommitted work" : `commit ${head.slice(0, 7)}`;
}

export function placeOf(citation: Citation): string {
  return `${fileOf(citation)}:${citation.line}${whenOf(citation)}`;
}

export function placeOfRule({ path, line }: CitedRule): string {
  return line ? `${path}:${line}` : path;
}

/** Says so when the cited code is not at head, and names a notebook's cell. */
export function whenOf({ side, commit, cell }: Citation): string {
  const when = commit ? `as of ${commit.slice(0, 7)}` : side === "base" && "before the change";
  const facts = [cell && `cell ${cell.number}`, when].filter(Boolean);
  return facts.length > 0 ? ` (${facts.join(", ")})` : "";
}

export function votesOf(
  { models, sweep, issue }: Pick<Finding, "models" | "sweep" | "issue">,
  report: { models: readonly unknown[] },
): string {
  if (models.length === 0) return issue === undefined ? "new from the auditor" : "intent check";
  return `${models.length} of ${Math.max(models.length, report.models.length)}${sweep ? " + auditor" : ""}`;
}

/** A finding that was judged by a family that raised it is never called "Confirmed". */
export function auditLabel({ status, audit, auditError, preExisting }: Omit<Finding, "id">): string {
  if (status === "unaudited") return `Unaudited (${FAILURES[auditError ?? "internal"].label})`;
  const selfChecked = audit?.independent === false;
  if (status === "confirmed" && audit?.foundBlind && !preExisting) return "Found blind and self-checked";
  const label =
    status === "confirmed" && selfChecked
      ? "Self-checked"
      : capitalise(status) + (selfChecked ? " (self-checked)" : "");
  return preExisting ? `${label}, but pre-existing` : label;
}

/** The strongest thing that is known of a finding. */
export function findingLabel(finding: Omit<Finding, "id">): string {
  return withProof(auditLabel(finding), isStanding(finding) ? finding.proof : undefined);
}

function withProof(label: string, proof: Proof | undefined): string {
  if (proof?.status === "proven") return proof.stale ? `Proven at ${proof.head.slice(0, 7)}` : "Proven";
  return proof?.status === "not_reproduced" ? `${label}, not reproduced` : label;
}

export function reviewLabel({ status, verdict, errorKind, unreviewed }: LensReview): string {
  const standing =
    verdict === "blocking" || verdict === "minor" ? `; ${VERDICT_WORDS[verdict].toLowerCase()} so far` : "";
  if (status === "failed") return `Failed (${FAILURES[errorKind ?? "internal"].label})${standing}`;
  return unreviewed.length > 0
    ? `${VERDICT_WORDS[verdict]} (${plural(unreviewed.length, "file")} left out)`
    : VERDICT_WORDS[verdict];
}

export function auditHeadline({ audit, findings }: Report): string {
  const fromPanel = findings.filter((finding) => isUnderAudit(finding) && !isNewFromAuditor(finding));
  const kindOf = (finding: Finding): string => {
    if (finding.preExisting) return "pre-existing";
    return finding.status === "confirmed" && !finding.audit?.independent ? "self-checked" : finding.status;
  };
  const counts = [...groupBy(fromPanel, kindOf)].map(([kind, alike]) => `${alike.length} ${kind}`);
  const added = findings.filter(isNewFromAuditor).length;
  const tally = [...counts, ...(added > 0 ? [`${added} new`] : [])].join(", ");
  const none = findings.some(({ state }) => state !== "open") ? "No open findings" : "No findings";
  return `Audit: ${audit.position ?? "no position"}. ${tally || `${none} to rule on`}`;
}

export function rejectedNote({ findings }: Pick<Report, "findings">): string | undefined {
  const rejected = findings.filter(({ status }) => status === "rejected");
  const reasonFor = ({ malformed, unknownRule }: Finding): string =>
    malformed ? "a missing or invalid field" : `quoting ${unknownRule ? "a rule" : "code"} that is not there`;
  const notes = [...groupBy(rejected, reasonFor)].map(([reason, { length }]) => {
    return `${plural(length, "finding was", "findings were")} discarded for ${reason}.`;
  });
  return notes.join(" ") || undefined;
}

export function unsupportedNote({ unsupportedRuling }: Audit): string | undefined {
  return unsupportedRuling && `The judge said "${unsupportedRuling}", but cited no code that exists.`;
}

export interface FailureLine {
  /** The models or stages that failed, with each model's name passed through `show`. */
  who(show?: (model: string) => string): string;
  advice: string;
}

/** Each kind of failure once. */
export function failuresOf({ reviews, sweep, findings, intent }: Report): FailureLine[] {
  const failures: { kind?: FailureKind; model?: string; stage?: string }[] = [
    ...[...reviews, ...(sweep ? [sweep] : [])].map(({ errorKind, model }) => ({ kind: errorKind, model })),
    ...findings.filter(({ decision }) => !decision).map(({ auditError }) => ({ kind: auditError, stage: "the audit" })),
    { kind: intent?.errorKind, stage: "the intent check" },
  ];
  return [...groupBy(failures, ({ kind }) => kind)].flatMap(([kind, alike]) => {
    const who = (show = (model: string): string => model): string => {
      const names = listed(unique(alike.map(({ model, stage = "" }) => (model ? show(model) : stage))));
      return alike[0]?.model ? names : capitalise(names);
    };
    return kind ? { who, advice: FAILURES[kind].advice } : [];
  });
}

/** Cited code, and any replacement for it, without the indentation that all of their lines share. */
export function dedent({ quote, indent = "" }: Citation, suggestion?: string): [code: string, replacement?: string] {
  const texts = [indent + quote, ...(suggestion === undefined ? [] : [suggestion])];
  const least = Math.min(...texts.flatMap((text) => [...text.matchAll(/^[ \t]*(?=\S)/gm)].map(([run]) => run.length)));
  const [code = "", replacement] = texts.map((text) => text.replace(/^[ \t]+/gm, (run) => run.slice(least)));
  return [code, replacement];
}

/** How one conversation ended, before anything is audited. */
export function progressLabel({ run, claims }: Finished): string {
  if (run.errorKind) return `failed (${FAILURES[run.errorKind].label})`;
  return claims.length > 0 ? `${claims.length} to audit` : "nothing found";
}

const CROSS_CHECK_WORDS: Readonly<Record<CrossChecked["outcome"], string>> = {
  confirmed: "confirmed",
  refuted: "refuted",
  fixed: "already fixed",
  immaterial: "true but immaterial",
  unresolved: "unresolved",
  unaudited: "not audited",
};

export function crossCheckLabel({ outcome, audit, auditError, proof }: CrossChecked): string {
  const caveat = auditError ? FAILURES[auditError].label : audit?.independent === false && "self-checked";
  const label = capitalise(CROSS_CHECK_WORDS[outcome]) + (caveat ? ` (${caveat})` : "");
  // A ruling that a proof contradicts stays in sight.
  return proof?.status === "proven" && outcome !== "confirmed"
    ? `Proven; ruled ${CROSS_CHECK_WORDS[outcome]}`
    : withProof(label, proof);
}

export function crossCheckHeadline(claims: readonly CrossChecked[]): string {
  const counts = Object.entries(CROSS_CHECK_WORDS).flatMap(([outcome, words]) => {
    const count = claims.filter((claim) => claim.outcome === outcome).length;
    return count > 0 ? `${count} ${words}` : [];
  });
  return `Crosscheck audit: ${counts.join(", ") || "no claims to check"}`;
}
