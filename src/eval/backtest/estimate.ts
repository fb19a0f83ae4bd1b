import { chooseWorkload } from "../../review/carry/coverage.js";
import type { Context } from "../../review/context.js";
import { assumedPriceNotes } from "../../review/conversation/prices.js";
import { everyModel } from "../../review/plan.js";
import type { Usage } from "../../review/report.js";
import { allocate, estimateConversation } from "../../review/scope/allocation.js";
import { addUsage, estimateTokens } from "../../review/usage.js";
import { unique } from "../../util/collections.js";
import type { Case } from "../cases.js";
import { type Harness, rolesOf, runCases } from "../run-cases.js";
import { FIXED_TOKENS, wholeChange } from "./whole-change.js";

/** A typical case, for estimates. */
const TYPICAL = { rulings: 4, rulingTokens: 8000, fixTokens: 1500, matchTokens: 4000 };

interface CostEstimate {
  /** The cases that could be opened. The others will fail at no cost. */
  cases: number;
  usage: Usage;
  notes: string[];
}

/** What a backtest costs if every case has a bug, and nothing is cached or kept. No model is called. */
export async function estimateBacktest(cases: readonly Case[], harness: Harness): Promise<CostEstimate> {
  const runs = await runCases(cases, harness, async (labelled, work) => ({
    result: await work((context) => estimateCase(labelled, context)),
  }));
  const opened = runs.flatMap(({ result }) => result ?? []);
  return {
    cases: opened.length,
    usage: addUsage(...opened.map(({ usage }) => usage)),
    notes: unique(opened.flatMap(({ notes }) => notes)),
  };
}

async function estimateCase({ fixedBy, issues }: Case, context: Context): Promise<Omit<CostEstimate, "cases">> {
  const { snapshot, plan } = context;
  const { scorer, baseline } = rolesOf(plan);
  const opening = FIXED_TOKENS + estimateTokens(await wholeChange(context, baseline));
  const fixes = issues.length > 0 ? [] : (fixedBy ?? []);
  const usage = addUsage(
    ...fixes.map(() => estimateConversation(scorer, opening + TYPICAL.fixTokens)),
    allocate(snapshot, plan, await chooseWorkload(snapshot, plan, {})).estimate,
    ...Array.from({ length: TYPICAL.rulings }, () => estimateConversation(scorer, TYPICAL.rulingTokens)),
    estimateConversation(baseline, opening),
    estimateConversation(scorer, TYPICAL.matchTokens, 1),
  );
  return { usage, notes: assumedPriceNotes(everyModel(plan)) };
}
