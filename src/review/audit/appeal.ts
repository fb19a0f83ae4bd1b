import { unique } from "../../util/collections.js";
import { basisOf } from "../carry/basis.js";
import { blockOf } from "../carry/follow.js";
import { identify } from "../carry/numbering.js";
import { fileOf, overlaps } from "../citations/citations.js";
import type { Context } from "../context.js";
import type { FailureKind } from "../failures.js";
import type { Audit, Citation } from "../report.js";
import { isRuleGone } from "../rules.js";
import type { Reviewed, ReviewState, TrackedFinding } from "../state.js";
import { isOverruled } from "../verdict/verdict.js";
import { sweeperOf } from "./judges.js";
import { asCandidate } from "./known.js";
import { adopt } from "./reconcile.js";
import { ruleOn } from "./ruling.js";

/** An argument from the code that a standing finding is false. */
export interface Objection {
  body: string;
  evidence: readonly Citation[];
}

type Appeal = { changes?: Partial<ReviewState> } & (
  | { outcome: "withdrawn" | "heard" }
  | { outcome: "upheld"; audit: Audit }
  | { outcome: "failed"; error: FailureKind }
);

/**
 * Puts an objection to a judge, who is not told who made it. Judges vary, so repeated replies must not buy new
 * rulings: an objection must cite code that the last ruling did not, and each function counts once until it changes.
 */
export async function appeal(
  context: Context,
  { review, findings, numbered }: Reviewed,
  known: TrackedFinding,
  objection: Objection,
  by: string,
): Promise<Appeal> {
  const { snapshot } = context;
  const weighed = [known, ...(known.audit?.evidence ?? [])];
  const fresh = objection.evidence.filter((cited) => !weighed.some((each) => overlaps(each, cited)));
  const blocks = await Promise.all(fresh.map((cited) => (cited.package ? fileOf(cited) : blockOf(snapshot, cited))));
  const { heard: before = [] } = known.history ?? {};
  if (blocks.every((block) => before.includes(block))) return { outcome: "heard" };

  const auditing = { ...context, sweeper: sweeperOf(review.sweep), briefings: [], filesRead: [] };
  const ruled = await ruleOn(auditing, asCandidate(known, context.plan), {
    objection,
    ruleGone: isRuleGone(context, known),
  });
  const { audit, auditError = "internal", history } = ruled.finding;
  if (!audit) return { outcome: "failed", error: auditError };
  const kept = { ...known, history: { ...known.history, heard: unique([...before, ...blocks]) } };
  const rest = findings.filter(({ id }) => id !== known.id);
  if (!isOverruled(ruled.finding)) return { outcome: "upheld", audit, changes: identify([...rest, kept], numbered) };
  // The judge was shown the objection's code, whether or not it went on to cite it.
  const basis = await basisOf(snapshot, [...(history?.basis?.files ?? []), ...objection.evidence.map(fileOf)]);
  const withdrawn = adopt(kept, {
    ...ruled.finding,
    audit: { ...audit, disputedBy: by },
    history: { ...history, basis },
  });
  return { outcome: "withdrawn", changes: identify([...rest, withdrawn], numbered) };
}
