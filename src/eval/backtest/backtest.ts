import { auditLabel } from "../../render/wording.js";
import type { Report, Usage } from "../../review/report.js";
import { addUsage } from "../../review/usage.js";
import { unique } from "../../util/collections.js";
import type { Case, Issue } from "../cases.js";
import { keyOf, type MatchedStage, matchStages } from "../match.js";
import { type CaseStatus, type CaseWork, type Harness, type Measured, rolesOf, runCases } from "../run-cases.js";
import { catches } from "../scores.js";
import { reviewInStages, shortfallOf, stage, textOf } from "../stages.js";
import { type PlainFinding, reviewPlainly } from "./baseline.js";
import { type Label, labelCase } from "./label.js";
import { type StageScore, scoreStages } from "./score.js";
import { backtestStages, STAGE } from "./stages.js";

/** A known bug. `caughtBy` names stages, and is absent if the case was not scored. */
export interface Bug extends Issue {
  fix?: Label["fix"];
  caughtBy?: string[];
}

export interface ShownFinding extends PlainFinding {
  /** Indexes into the case's `bugs`. */
  bugs: number[];
}

export interface CaseResult extends CaseStatus, Pick<Case, "title" | "base" | "head"> {
  bugs: Bug[];
  /** The later commits that turned out to fix no defect of this change, and why. */
  notBugs: Pick<Label, "fix" | "text">[];
  findings?: (ShownFinding & { ruling: string; inSight: boolean })[];
  baseline?: ShownFinding[];
  report?: Report;
}

export interface Backtest {
  mode: "backtest";
  baselineModel: string;
  /** The model that labelled and matched, and what that cost on the cases that are `done`. */
  scorer: { model: string; usage: Usage };
  /** Over the cases that are `done` and have a bug. */
  stages: StageScore[];
  /** The bugs that were raised with a valid quote, and that the reader would not have seen. */
  folded: (Issue & { pr: string; cause: string })[];
  cases: CaseResult[];
}

interface Tested {
  shown: Omit<CaseResult, keyof CaseStatus | "base" | "head">;
  stages?: MatchedStage[];
  scoring: Usage[];
}

export async function backtest(cases: readonly Case[], harness: Harness): Promise<Backtest> {
  const runs = await runCases(cases, harness, (labelled, work) => testCase(labelled, work, harness));
  const results = runs.map(({ labelled: { title, base, head }, ending, result }): CaseResult => {
    return { ...ending, title, base, head, bugs: [], notBugs: [], ...result?.shown };
  });
  const done = runs.flatMap(({ ending, result }) => (ending.status === "done" && result) || []);
  const { scorer, baseline } = rolesOf(harness.reviewer.settings);
  return {
    mode: "backtest",
    baselineModel: baseline.id,
    scorer: { model: scorer.id, usage: addUsage(...done.flatMap(({ scoring }) => scoring)) },
    stages: scoreStages(done.flatMap(({ stages }) => (stages ? [stages] : []))),
    folded: results.flatMap(foldedIn),
    cases: results,
  };
}

async function testCase(labelled: Case, work: CaseWork, harness: Harness): Promise<Measured<Tested>> {
  const labels = labelled.issues.length > 0 ? [] : await labelCase(labelled, work, harness);
  const bugs: Bug[] = [
    ...labelled.issues,
    ...labels.flatMap(({ defect, usage: _usage, ...bug }) => (defect ? bug : [])),
  ];
  const notBugs = labels.flatMap(({ defect, fix, text }) => (defect ? [] : { fix, text }));
  const title = labelled.title ?? (await work(async ({ plan }) => plan.title));
  const known = { title, bugs, notBugs };
  const scoring = labels.map(({ usage }) => usage);
  if (bugs.length === 0) return { result: { shown: known, scoring } };

  const reviews = [reviewInStages(work, backtestStages), reviewPlainly(work)] as const;
  // If one fails, the other still ends and is kept before the repository closes.
  await Promise.allSettled(reviews);
  const [{ report, stages: own }, { answer: plain, ...spent }] = await Promise.all(reviews);
  const problem = shortfallOf(report);
  if (problem) return { result: { shown: { ...known, report }, scoring }, problem };

  const baseline = stage(STAGE.baseline, plain.findings, spent);
  const { stages, issuesOf, usage } = await matchStages(work, [baseline, ...own], bugs, report.findings);
  const inSight = own.find(({ name }) => name === STAGE.inSight)?.findings.map(keyOf) ?? [];
  const shown = {
    ...known,
    bugs: bugs.map((bug, index) => ({
      ...bug,
      caughtBy: stages.filter((each) => catches(each, index)).map(({ name }) => name),
    })),
    findings: report.findings.map((finding) => ({
      ...textOf(finding),
      severity: finding.severity,
      ruling: auditLabel(finding),
      inSight: inSight.includes(keyOf(finding)),
      bugs: issuesOf(finding),
    })),
    baseline: plain.findings.map((finding) => ({ ...finding, bugs: issuesOf(finding) })),
    report,
  };
  return { result: { shown, stages, scoring: [...scoring, usage] } };
}

function foldedIn({ pr, bugs, findings = [] }: CaseResult): Backtest["folded"] {
  return bugs.flatMap(({ caughtBy = [], fix: _fix, ...bug }, index) => {
    if (!caughtBy.includes(STAGE.cited) || caughtBy.includes(STAGE.inSight)) return [];
    const rulings = unique(findings.flatMap((finding) => (finding.bugs.includes(index) ? finding.ruling : [])));
    return { pr, ...bug, cause: rulings.join("; ") || "Merged into another finding, or reworded" };
  });
}
