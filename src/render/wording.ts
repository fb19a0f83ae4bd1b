import { groupBy, unique } from "../collections.js";
import { isNewFromAuditor } from "../review/audit-report.js";
import { FAILURES, type FailureKind } from "../review/failures.js";
import type { Finished } from "../review/progress.js";
import type { Citation, Finding, LensReview, Report, Severity, Usage, Verdict } from "../review/report.js";
import { totalTokens } from "../review/usage.js";
import { isDoubtful, isStanding } from "../review/verdict.js";
import { capitalise, plural } from "../words.js";

/** The words that every format shares, as plain text. */

export const VERDICT_WORDS: Readonly<Record<Verdict, string>> = {
  blocking: "Blocking issues",
  minor: "Minor issues",
  incomplete: "Review incomplete",
  clean: "No material issues found",
};

/** The decision, and whatever it falls short of. */
export function headline({
  verdict,
  complete,
  shortfalls,
}: Pick<Report, "verdict" | "complete" | "shortfalls">): string {
  const [words, admitted] = [VERDICT_WORDS[verdict], shortfalls.join(", ")];
  if (!admitted) return words;
  if (verdict === "incomplete") return `${words}: ${admitted}`;
  if (admitted === "Nothing to review" && verdict === "clean") return admitted;
  return `${words}; ${complete ? "" : "incomplete: "}${admitted}`;
}

/** The standing findings that a reader sees without opening anything. */
export function isProminent(finding: Finding, minSeverity: Severity): boolean {
  return isStanding(finding) && !isDoubtful(finding) && finding.severity <= minSeverity;
}

export function panelSize({ models, lenses }: Pick<Report, "lenses"> & { models: readonly unknown[] }): string {
  return `${plural(models.length, "model")} × ${plural(lenses.length, "lens", "lenses")}`;
}

export function revision({ head, uncommitted }: Pick<Report, "head" | "uncommitted">): string {
  return uncommitted ? "uncommitted work" : `commit ${head.slice(0, 7)}`;
}

export function placeOf({ path, side, line }: Citation): string {
  return `${path}:${line}${side === "base" ? " (before the change)" : ""}`;
}

export function votesOf(finding: Finding, report: Report): string {
  if (finding.models.length === 0) return "new from the auditor";
  return `${finding.models.length} of ${report.models.length}${finding.sweep ? " + auditor" : ""}`;
}

/** A finding's own family vouching for it is never called "Confirmed". */
export function auditLabel({ status, audit, auditError, preExisting }: Finding): string {
  if (status === "unaudited") return `Unaudited (${FAILURES[auditError ?? "internal"].label})`;
  const selfChecked = audit?.independent === false;
  const label =
    status === "confirmed" && selfChecked
      ? "Self-checked"
      : capitalise(status) + (selfChecked ? " (self-checked)" : "");
  return preExisting ? `${label}, but pre-existing` : label;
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
  const fromPanel = findings.filter((finding) => !isNewFromAuditor(finding) && finding.status !== "rejected");
  const kindOf = (finding: Finding): string => {
    if (finding.preExisting) return "pre-existing";
    return finding.status === "confirmed" && !finding.audit?.independent ? "self-checked" : finding.status;
  };
  const counts = [...groupBy(fromPanel, kindOf)].map(([kind, alike]) => `${alike.length} ${kind}`);
  const added = findings.filter(isNewFromAuditor).length;
  const tally = [...counts, ...(added > 0 ? [`${added} new`] : [])].join(", ");
  return `Audit: ${audit.position ?? "no position"}. ${tally || "No findings to rule on"}`;
}

export function rejectedNote({ findings }: Pick<Report, "findings">): string | undefined {
  const count = findings.filter(({ status }) => status === "rejected").length;
  return count > 0
    ? `${plural(count, "finding was", "findings were")} discarded for quoting code that is not there.`
    : undefined;
}

export function unsupportedNote({ audit }: Finding): string | undefined {
  return audit?.unsupportedRuling && `The judge said "${audit.unsupportedRuling}", but cited no code that exists.`;
}

/** Each kind of failure once, with the models that it hit. */
export function failuresOf({
  reviews,
  sweep,
  findings,
}: Report): { models: string[]; audit: boolean; advice: string }[] {
  const hits: { kind?: FailureKind; model?: string }[] = [
    ...[...reviews, ...(sweep ? [sweep] : [])].map(({ errorKind, model }) => ({ kind: errorKind, model })),
    ...findings.map(({ auditError }) => ({ kind: auditError })),
  ];
  return [...groupBy(hits, ({ kind }) => kind)].flatMap(([kind, alike]) => {
    const models = unique(alike.flatMap(({ model }) => model ?? []));
    return kind ? { models, audit: alike.some(({ model }) => !model), advice: FAILURES[kind].advice } : [];
  });
}

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return ms < 9950 ? `${(ms / 1000).toFixed(1)}s` : `${seconds}s`;
  return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

export function tokenCount(tokens: number): string {
  if (tokens >= 999_500) return `${(tokens / 1e6).toFixed(1)}M`;
  return tokens >= 1000 ? `${Math.round(tokens / 1000)}k` : String(tokens);
}

export function money(usd: number | null): string {
  if (usd === null) return "cost unknown";
  return usd > 0 && usd < 0.005 ? "under $0.01" : `$${usd.toFixed(2)}`;
}

export function spending(usage: Usage): string {
  const cached = Math.round((100 * usage.cachedTokens) / Math.max(1, usage.promptTokens));
  return `${usage.estimated ? "about " : ""}${tokenCount(totalTokens(usage))} tokens, ${cached}% cached · ${money(usage.cost)}`;
}

/** A quote starts at its first character, so its later lines carry indentation that the first has lost. */
export function dedent(quote: string): string {
  const [first = "", ...rest] = quote.split("\n");
  const indents = rest.filter((row) => row.trim()).map((row) => row.length - row.trimStart().length);
  const least = Math.min(...indents);
  // Under a line that opens a block, with nothing that closes it, the rest belongs one level in.
  const nested = /[{([:]$/.test(first.trimEnd()) && least > 0 && least === indents[0];
  return [first, ...rest.map((row) => (nested && row ? "  " : "") + row.slice(least))].join("\n");
}

/** How one conversation ended, before anything is audited. */
export function progressLabel({ run, claims }: Finished): string {
  if (run.errorKind) return `failed (${FAILURES[run.errorKind].label})`;
  return claims.length > 0 ? `${claims.length} to audit` : "nothing found";
}
