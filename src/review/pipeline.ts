import { audit } from "./audit/audit.js";
import { chooseWorkload, recordCoverage } from "./carry/coverage.js";
import { identify } from "./carry/numbering.js";
import { type Resolutions, recall } from "./carry/recall.js";
import { rejectedClaims } from "./consensus/consensus.js";
import { mergeAndPair, withoutUnjudged } from "./consensus/limit.js";
import type { Context } from "./context.js";
import { runPanel } from "./panel/panel.js";
import { keepProofs, rerunProofs } from "./proof/rerun.js";
import { allocate } from "./scope/allocation.js";
import type { Reviewed, ReviewState } from "./state.js";
import { checkIntent, intentFindings } from "./tasks/intent.js";
import { recordReview } from "./verdict/record.js";

/** One review, from the state that the last one left to the state that this one leaves. A model's failure is part of it. */
export async function runReview(context: Context, prior: ReviewState, resolutions?: Resolutions): Promise<Reviewed> {
  const started = performance.now();
  const { snapshot, plan } = context;

  const known = await rerunProofs(context, await recall(snapshot, prior, resolutions));
  const workload = await chooseWorkload(snapshot, plan, prior.coverage);
  const allocation = allocate(snapshot, plan, workload);
  const [panel, intent] = await Promise.all([
    runPanel(context, allocation),
    checkIntent(context, prior.review?.intent, workload.sameDiff),
  ]);
  const { pairings, leftOut } = await mergeAndPair(context, panel.claims, known);
  const audited = await audit(context, pairings, panel);

  const findings = [
    ...keepProofs(audited.findings, known),
    ...intentFindings(context, intent, prior.findings),
    ...rejectedClaims(context, panel.claims),
  ];
  return {
    ...identify(findings, prior.numbered),
    // Any file's diff may have led to a claim that was left out, so none of them counts as covered.
    coverage: recordCoverage(snapshot, plan, workload, leftOut.length > 0 ? [] : allocation.files, panel),
    review: recordReview(context, prior.review, {
      workload,
      allocation: withoutUnjudged(allocation, leftOut),
      panel,
      intent,
      audited,
      started,
    }),
  };
}
