import { allocate } from "./allocation.js";
import { withoutRuling } from "./audit.js";
import type { Claim } from "./claims.js";
import { compareDoubtful } from "./compare.js";
import { conclude } from "./conclude.js";
import { merge, mergeClaims } from "./consensus.js";
import type { Context } from "./context.js";
import { describeWork } from "./draft.js";
import { HeadStart } from "./head-start.js";
import { identify, type Judged, matchCases } from "./identity.js";
import { checkIntent, intentFindings } from "./intent.js";
import { runPanel } from "./panel.js";
import { recall } from "./recall.js";
import type { Report } from "./report.js";
import { type Settled, settleAll } from "./settle.js";
import type { PrState } from "./state.js";
import { addUsage } from "./usage.js";
import { byPriority } from "./verdict.js";
import { chooseWorkload } from "./workload.js";

/** The pipeline: panel, citations, consensus, audit, verdict. A model's failure is part of its result. */
export async function runReview(context: Context, prior: PrState): Promise<Report> {
  const started = performance.now();
  const { snapshot, plan } = context;
  const [workload, recalled] = await Promise.all([
    chooseWorkload(snapshot, plan, prior),
    recall(snapshot, prior.report, plan.request.afresh),
  ]);
  const audit = async (claims: readonly Claim[]): Promise<Settled[]> => {
    const candidates = mergeClaims(
      claims.filter(({ cited }) => cited),
      plan,
    );
    const sweeper = claims.find(({ seat }) => !seat)?.model ?? plan.auditors[0]?.id;
    const cases = matchCases(candidates, recalled, await compareDoubtful(context, candidates, recalled));
    return settleAll(context, cases, sweeper);
  };

  const allocation = allocate(snapshot, plan, workload);
  const early = new HeadStart(audit);
  const [panel, intent] = await Promise.all([
    runPanel(context, allocation, (claims) => early.add(claims)).finally(() => early.stop()),
    checkIntent(context, prior.report?.intent, workload.standing !== undefined),
  ]);
  const settled = await audit(panel.claims);

  const findings = [
    ...settled.map(({ finding }) => finding),
    ...intentFindings(context, intent, prior.report?.findings ?? []),
    ...rejected(context, panel.claims),
  ];
  return conclude({
    ...describeWork(context, workload, allocation, panel),
    findings: identify(findings.sort(byPriority), prior.numbered),
    intent,
    audit: { filesRead: [...panel.sweepRead, ...settled.flatMap(({ filesRead }) => filesRead)] },
    usage: context.spent(),
    durationMs: Math.round(performance.now() - started),
  });
}

/** Looks again at what the pull request promises, and leaves the review of its code as it is. */
export async function reviseIntent(context: Context, report: Report, numbered: number): Promise<Report> {
  const intent = await checkIntent(context, report.intent, true);
  const findings = [
    ...report.findings.filter(({ issue }) => issue === undefined),
    ...intentFindings(context, intent, report.findings),
  ];
  return conclude({
    ...report,
    intent,
    findings: identify(findings, numbered),
    usage: addUsage(report.usage, context.spent()),
  });
}

function rejected({ snapshot, plan }: Context, claims: readonly Claim[]): Judged[] {
  const candidates = claims.flatMap((claim) => (claim.cited ? [] : (merge([claim], plan) ?? [])));
  return candidates.map((candidate) => withoutRuling(candidate, "rejected", snapshot.head));
}
