import { failuresOf } from "../render/wording.js";
import { mergeClaims } from "../review/consensus/consensus.js";
import type { Context } from "../review/context.js";
import type { Claim } from "../review/panel/claims.js";
import { runReview } from "../review/pipeline.js";
import type { Plan } from "../review/plan.js";
import type { Finding, Report, Usage } from "../review/report.js";
import { EMPTY_STATE } from "../review/state.js";
import { addUsage } from "../review/usage.js";
import { reportOf } from "../review/verdict/conclude.js";
import { unique } from "../util/collections.js";
import type { CaseWork } from "./run-cases.js";

/** A finding's place and words, with nothing that tells its stage or status. */
export type FindingText = Pick<Finding, "path" | "line" | "title" | "body">;

export interface Spent {
  usage: Usage;
  /** The longest chain of conversations. Unlike a clock, it is the same when replayed, and leaves out queues. */
  durationMs: number;
}

export interface Stage extends Spent {
  name: string;
  findings: FindingText[];
}

/** One finished review, from which the findings of each stage are worked out. */
export interface Review {
  report: Report;
  plan: Plan;
  /** Those that passed the citation check. */
  claims: readonly Claim[];
  beforeAudit: Spent;
  whole: Spent;
}

/** Reviews a case once, and works out what each stage of that review would have reported. */
export function reviewInStages(
  work: CaseWork,
  stagesOf: (review: Review) => Stage[],
): Promise<{ report: Report; stages: Stage[] }> {
  return work(async (context) => {
    const claims: Claim[] = [];
    const emit: Context["emit"] = (event) => {
      context.emit(event);
      if (event.type !== "reviewed" && event.type !== "swept") return;
      const { model } = event.run;
      const seat = event.type === "reviewed" ? model : undefined;
      claims.push(...event.claims.map((claim) => ({ ...claim, model, seat })));
    };
    let rulingMs = 0;
    const ask: Context["ask"] = async (question) => {
      const outcome = await context.ask(question);
      if (question.task === "ruling") rulingMs = Math.max(rulingMs, outcome.durationMs);
      return outcome;
    };
    const report = reportOf(await runReview({ ...context, ask, emit }, EMPTY_STATE));
    const beforeAudit = inParallel(report.sweep ? [...report.models, report.sweep] : report.models);
    const whole = { usage: report.usage, durationMs: beforeAudit.durationMs + rulingMs };
    return { report, stages: stagesOf({ report, plan: context.plan, claims, beforeAudit, whole }) };
  });
}

/** Stricter than `complete`: where others made up for a model, its own score would count its failure as silence. */
export function shortfallOf(report: Report): string | undefined {
  if (report.shortfalls.length === 0) return undefined;
  const causes = failuresOf(report).map(({ who, advice }) => `${who()}: ${advice}`);
  return [`${report.shortfalls.join(", ")}.`, ...unique(causes)].join(" ");
}

/** What each panel model would have reported alone. */
export function modelStages({ report, claims, plan }: Review): Stage[] {
  return report.models.map((run) => {
    const own = claims.filter(({ seat }) => seat === run.model);
    return stage(run.model, mergeClaims(own, plan), run);
  });
}

export function stage(name: string, findings: readonly FindingText[], { usage, durationMs }: Spent): Stage {
  return { name, findings: findings.map(textOf), usage, durationMs };
}

export function textOf({ path, line, title, body }: FindingText): FindingText {
  return { path, line, title, body };
}

export function inParallel(runs: readonly Spent[]): Spent {
  return {
    usage: addUsage(...runs.map(({ usage }) => usage)),
    durationMs: Math.max(0, ...runs.map(({ durationMs }) => durationMs)),
  };
}
