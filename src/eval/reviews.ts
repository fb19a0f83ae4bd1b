import { mergeClaims } from "../review/consensus/consensus.js";
import type { Report, Usage } from "../review/report.js";
import { addUsage } from "../review/usage.js";
import { isStanding, votes } from "../review/verdict/verdict.js";
import { groupBy, sum } from "../util/collections.js";
import type { Case, Issue } from "./cases.js";
import { type MatchedStage, matchStages } from "./match.js";
import { type CaseStatus, type CaseWork, type Harness, type Measured, rolesOf, runCases } from "./run-cases.js";
import { byScope, catches, type Match, type Scope, type Score, score } from "./scores.js";
import {
  inParallel,
  modelStages,
  type Review,
  reviewInStages,
  type Spent,
  type Stage,
  shortfallOf,
  stage,
} from "./stages.js";

interface Reviewed {
  report: Report;
  /** Absent if the review fell short. */
  matched?: { stages: MatchedStage[]; usage: Usage };
}

export interface StageResult extends Spent {
  name: string;
  scores: Record<Scope, Score>;
  matched: (Omit<Match, "issues"> & { pr: string; issues: Issue[] })[];
  unmatched: (Omit<Match, "issues"> & { pr: string })[];
  misses: (Issue & { pr: string })[];
}

export interface ReviewEvaluation {
  mode: "reviews";
  matcher: { model: string; usage: Usage };
  /** Over the cases that are `done`. */
  stages: StageResult[];
  cases: (CaseStatus & { report?: Report })[];
}

export async function evaluateReviews(cases: readonly Case[], harness: Harness): Promise<ReviewEvaluation> {
  const runs = await runCases(cases, harness, reviewCase);
  const stages = runs.flatMap(({ labelled: { pr }, result }) =>
    (result?.matched?.stages ?? []).map((each) => ({ ...each, pr })),
  );
  const usage = addUsage(...runs.flatMap(({ result }) => result?.matched?.usage ?? []));
  return {
    mode: "reviews",
    matcher: { model: rolesOf(harness.reviewer.settings).scorer.id, usage },
    stages: [...groupBy(stages, ({ name }) => name)].map(([name, samples]) => summarise(name, samples)),
    cases: runs.map(({ ending, result }) => ({ ...ending, report: result?.report })),
  };
}

async function reviewCase({ issues }: Case, work: CaseWork): Promise<Measured<Reviewed>> {
  const { report, stages } = await reviewInStages(work, stagesOf);
  const problem = shortfallOf(report);
  return { result: { report, matched: problem ? undefined : await matchStages(work, stages, issues) }, problem };
}

function stagesOf(review: Review): Stage[] {
  const { report, claims, plan, beforeAudit, whole } = review;
  const alone = modelStages(review);
  const pooled = alone.flatMap(({ findings }) => findings);
  const ofPanel = claims.filter(({ seat }) => seat !== undefined);
  const consensus = mergeClaims(ofPanel, plan);
  const agreed = consensus.filter((finding) => votes(finding) >= 2);
  const panel = inParallel(report.models);
  return [
    ...alone,
    stage("union", pooled, panel),
    stage("consensus", consensus, panel),
    stage("two votes", agreed, panel),
    ...(plan.auditors.length > 0 ? [stage("with sweep", mergeClaims(claims, plan), beforeAudit)] : []),
    stage("audited", report.findings.filter(isStanding), whole),
  ];
}

function summarise(name: string, samples: readonly (MatchedStage & { pr: string })[]): StageResult {
  const findings = samples.flatMap(({ pr, findings: own, issues }) =>
    own.map((finding) => ({ pr, ...finding, issues: issues.filter((_, index) => finding.issues.includes(index)) })),
  );
  return {
    name,
    scores: byScope((includes) => score(samples, includes)),
    usage: addUsage(...samples.map(({ usage }) => usage)),
    durationMs: sum(samples.map(({ durationMs }) => durationMs)),
    matched: findings.filter(({ issues }) => issues.length > 0),
    unmatched: findings.flatMap(({ issues, ...finding }) => (issues.length > 0 ? [] : finding)),
    misses: samples.flatMap((sample) =>
      sample.issues.flatMap((issue, index) => (catches(sample, index) ? [] : { pr: sample.pr, ...issue })),
    ),
  };
}
