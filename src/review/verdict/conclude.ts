import { unique } from "../../util/collections.js";
import type { Finding, Report, Run, Verdict } from "../report.js";
import type { Reviewed, ReviewState } from "../state.js";
import { addUsage } from "../usage.js";
import { reportAudit } from "./audit-report.js";
import { assessCompleteness } from "./completeness.js";
import { byPriority, decideVerdict } from "./verdict.js";

export type LensRun = Run & { lens: string };

/** A report without the parts that follow from the rest. */
export interface Draft extends Omit<Report, "verdict" | "complete" | "shortfalls" | "models" | "reviews" | "audit"> {
  reviews: LensRun[];
  audit: { filesRead: string[] };
}

export function raisedIn(finding: Finding, run: { model: string; lens: string }): boolean {
  return finding.raisedBy.some(({ model, lens }) => model === run.model && lens === run.lens);
}

/** The latest review, with the findings as they stand now. So a dismissal needs no model to restate the verdict. */
export function reportOf(state: Reviewed): Report;
export function reportOf(state: ReviewState): Report | undefined;
export function reportOf({ review, findings }: ReviewState): Report | undefined {
  return review && conclude({ ...review, findings: findings.map(({ history: _history, ...finding }) => finding) });
}

/** Works out every verdict. */
export function conclude(draft: Draft): Report {
  const { version, base, head, reviews, skipped } = draft;
  const findings = draft.findings.toSorted(byPriority);
  const completeness = assessCompleteness(draft);
  const verdict = decideVerdict(findings, completeness.complete);
  const verdictOf = (own: readonly LensRun[]): Verdict =>
    decideVerdict(
      findings.filter((finding) => own.some((run) => raisedIn(finding, run))),
      !skipped.some(({ incomplete }) => incomplete) && own.every((run) => run.unreviewed.length === 0),
    );
  const models = unique(reviews.map(({ model }) => model)).map((model) => {
    const own = reviews.filter((run) => run.model === model);
    const durationMs = Math.max(...own.map((run) => run.durationMs));
    return { model, verdict: verdictOf(own), durationMs, usage: addUsage(...own.map((run) => run.usage)) };
  });
  return {
    // First, so that the JSON opens with the decision.
    ...{ version, base, head, verdict, ...completeness },
    ...draft,
    verdict,
    ...completeness,
    models,
    reviews: reviews.map((run) => ({ ...run, verdict: verdictOf([run]) })),
    findings,
    audit: reportAudit({ ...draft, ...completeness, findings }),
  };
}
