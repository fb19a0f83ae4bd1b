import { compareText, unique } from "../../util/collections.js";
import { capitalise, listed, plural } from "../../util/words.js";
import type { AuditReport, Finding } from "../report.js";
import type { Completeness } from "./completeness.js";
import type { Draft } from "./conclude.js";
import { isDisputed, isOverruled, isStanding } from "./verdict.js";

/** Sums the audit up from its rulings. No model is asked how sure it is. */
export function reportAudit(draft: Draft & Completeness): AuditReport {
  const { findings: all, sweep } = draft;
  const findings = all.filter(isUnderAudit);
  const sweeper = sweep?.status === "done" ? [sweep.answeredBy ?? sweep.model] : [];
  return {
    position: position(findings, sweeper.length > 0, draft.complete),
    ...confidence(draft, sweeper.length > 0),
    models: unique([...sweeper, ...findings.flatMap(({ audit }) => audit?.model ?? [])]),
    filesRead: unique(draft.audit.filesRead).sort(compareText),
    priorities: all.filter(isStanding).map(({ id }) => id),
  };
}

/** The findings about code that the audit report covers. */
export function isUnderAudit({ state, status, issue }: Finding): boolean {
  return state === "open" && status !== "rejected" && issue === undefined;
}

export function isNewFromAuditor(finding: Finding): boolean {
  return finding.sweep && finding.models.length === 0 && isStanding(finding);
}

function position(findings: readonly Finding[], swept: boolean, complete: boolean): AuditReport["position"] {
  const ruled = findings.filter((finding) => finding.models.length > 0 && finding.audit && !finding.auditError);
  const added = findings.some(isNewFromAuditor);
  // Without rulings, the audit can only agree that there is nothing to find, which takes a complete review.
  if (ruled.length === 0 && !(swept && complete)) return null;
  if (ruled.length === 0) return added ? "disagrees" : "agrees";
  if (ruled.every(isOverruled)) return "disagrees";
  return !added && ruled.every(({ status }) => status === "confirmed") ? "agrees" : "partly agrees";
}

function confidence(draft: Draft & Completeness, swept: boolean): Pick<AuditReport, "confidence" | "confidenceReason"> {
  const { complete, shortfalls } = draft;
  if (!complete) return { confidence: "low", confidenceReason: `The review is incomplete: ${shortfalls.join(", ")}.` };
  const ruled = draft.findings.filter((finding) => isUnderAudit(finding) && finding.audit);
  const unresolved = ruled.filter(({ status }) => status === "unresolved").length;
  const selfChecked = ruled.filter(({ audit }) => !audit?.independent).length;
  const disputed = ruled.filter(isDisputed).length;
  const doubts = [
    ...shortfalls,
    [...draft.reviews, draft.sweep].some((run) => run?.answeredBy) && "a fallback stood in for a model that failed",
    !swept && "no auditor swept for missed issues",
    unresolved > 0 && `${plural(unresolved, "finding is", "findings are")} unresolved`,
    selfChecked > 0 && `${plural(selfChecked, "finding")} had no independent judge`,
    disputed > 0 && `the judge overruled several votes on ${plural(disputed, "finding")}`,
  ].filter((doubt) => typeof doubt === "string");

  if (doubts.length > 0) {
    const level = unresolved * 2 > ruled.length ? "low" : "medium";
    return { confidence: level, confidenceReason: `${capitalise(listed(doubts))}.` };
  }
  const noRulings = draft.findings.length > 0 ? "no finding is left to rule on" : "nobody found anything";
  const rulings = ruled.length > 0 ? "every ruling is independent and cites code that exists" : noRulings;
  return { confidence: "high", confidenceReason: `${workDone(draft)}, and ${rulings}.` };
}

/** Tells what this run reviewed apart from what earlier runs did. */
function workDone({ head, since, files, only }: Draft): string {
  if (only) return `Every model and the sweep ran ${listed(only)}, the other lenses stand from the earlier review`;
  if (!since) return "Every model finished every lens, the auditor swept the change";
  const commit = since.slice(0, 7);
  const news = since === head ? "what was not yet reviewed" : `what changed since ${commit}`;
  return files.length > 0
    ? `Every model and the sweep covered ${news}, the rest was reviewed before`
    : `The diff was completely reviewed at ${commit}`;
}
