import type { Snapshot } from "../../repo/snapshot.js";
import { remember, unique } from "../../util/collections.js";
import { plural } from "../../util/words.js";
import type { Batch, Workload } from "../carry/coverage.js";
import { overheadTokens, roomFor } from "../conversation/briefing.js";
import { PANEL_SHARE } from "../conversation/meter.js";
import { chargeFor } from "../conversation/prices.js";
import type { Lens, Model, Plan } from "../plan.js";
import type { Skipped, Usage } from "../report.js";
import { addSpend, addUsage, NO_SPEND, NO_USAGE, SPEND_UNITS } from "../usage.js";
import { type Group, groupPaths, groupTokens, makeGroups, pack } from "./groups.js";

/** A typical conversation, for estimates. */
const TYPICAL = { calls: 3, toolTokensPerCall: 2500, replyTokensPerCall: 700 };

/** One conversation's worth of work. Without a lens it is the auditor's sweep. */
export interface Unit {
  model: Model;
  lens?: Lens;
  group: Group;
  batch: Batch;
}

export interface Allocation {
  /** The files that some model will see whole. */
  files: string[];
  lenses: readonly Lens[];
  /** In the order in which to start them: if the budget runs out early, the most files have been seen. */
  units: Unit[];
  /** Work that the budget has no room for. */
  omitted: Unit[];
  skipped: Skipped[];
  notes: string[];
  /** For the panel and the sweep. The audit's cost depends on what they find. */
  estimate: Usage;
}

/** One model on one group, through all of its lenses. */
interface Assignment {
  model: Model;
  group: Group;
  units: Unit[];
  estimate: Usage;
  /** The least that it can take: one call per conversation. */
  least: Usage;
}

/** Decides who reviews what. Every group gets one model, riskiest first, before any gets a second. */
export function allocate(snapshot: Snapshot, plan: Plan, workload: Workload): Allocation {
  const { batches } = workload;
  const lenses = plan.lenses.filter((lens) => batches.some((batch) => batch.lenses.includes(lens)));
  const overheads = new Map<string, number>();
  const overhead = (model: Model, sweep: boolean): number =>
    remember(overheads, `${sweep} ${model.id}`, () => overheadTokens(snapshot, plan, model, sweep));

  const leastRoom = Math.min(...plan.panel.map((model) => roomFor(model, overhead(model, false))));
  const waiting = new Map<Group, Assignment[]>();
  const sweeps: Assignment[] = [];
  for (const batch of batches) {
    for (const group of makeGroups(batch.parts, batch.diffs, leastRoom)) {
      waiting.set(
        group,
        plan.panel.map((model) => assign({ model, group, batch }, batch.lenses, overhead(model, false))),
      );
      const model = batch.sweep && plan.auditors[0];
      if (model) sweeps.push(assign({ model, group, batch }, [undefined], overhead(model, true)));
    }
  }
  const groups = [...waiting.keys()];

  const taken: Assignment[] = [];
  let estimate = NO_USAGE;
  let charged = NO_SPEND;
  const take = (candidate: Assignment): boolean => {
    // A tight budget is better spent on brief conversations than not at all.
    const needed = addSpend(
      charged,
      chargeFor(candidate.model, taken.length === 0 ? candidate.least : candidate.estimate),
    );
    if (SPEND_UNITS.some((unit) => needed[unit] > plan.budget[unit] * PANEL_SHARE)) return false;
    charged = addSpend(charged, chargeFor(candidate.model, candidate.estimate));
    estimate = addUsage(estimate, candidate.estimate);
    taken.push(candidate);
    return true;
  };
  const takeOneEach = (among: readonly Group[]): Group[] =>
    among.filter((group) => {
      const queue = waiting.get(group) ?? [];
      const index = queue.findIndex(take);
      if (index >= 0) queue.splice(index, 1);
      return index >= 0;
    });

  const covered = takeOneEach(groups);
  const isCovered = new Set(covered);
  const unswept = sweeps.filter((sweep) => isCovered.has(sweep.group) && !take(sweep));
  for (let round = 1; round < plan.panel.length; round++) takeOneEach(covered);

  const unassigned = covered.flatMap((group) => waiting.get(group) ?? []).filter(({ units }) => units.length > 0);
  const leftOut = unique([
    ...groups.filter((group) => !isCovered.has(group)).flatMap(groupPaths),
    ...workload.beyondBudget,
  ]);
  const missing = new Set(leftOut);
  return {
    files: unique(batches.flatMap(({ parts }) => parts.map(({ file }) => file.path))).filter(
      (path) => !missing.has(path),
    ),
    lenses,
    units: taken.flatMap(({ units }) => units),
    omitted: [...unassigned, ...unswept].flatMap(({ units }) => units),
    skipped: leftOut.map((path) => ({ path, reason: "over the review's budget", incomplete: true })),
    notes: describe(unassigned, unswept, leftOut),
    estimate: { ...estimate, estimated: true },
  };
}

function assign({ model, group, batch }: Unit, lenses: readonly (Lens | undefined)[], overhead: number): Assignment {
  const units = pack(group, roomFor(model, overhead)).flatMap((part) =>
    lenses.map((lens) => ({ model, lens, batch, group: part })),
  );
  const cost = (calls: number): Usage =>
    addUsage(...units.map((unit) => estimateConversation(model, overhead + groupTokens(unit.group), calls)));
  return { model, group, units, estimate: cost(TYPICAL.calls), least: cost(1) };
}

/** Assumes no caching, so that it errs on the expensive side. */
export function estimateConversation(model: Model, opening: number, calls = TYPICAL.calls): Usage {
  const each = Array.from({ length: calls }, (_, turn) => {
    const promptTokens = opening + turn * TYPICAL.toolTokensPerCall;
    const tokens = { promptTokens, cachedTokens: 0, completionTokens: TYPICAL.replyTokensPerCall };
    return { ...tokens, calls: 1, cost: model.price(tokens), estimated: true };
  });
  return addUsage(...each);
}

function describe(
  unassigned: readonly Assignment[],
  unswept: readonly Assignment[],
  leftOut: readonly string[],
): string[] {
  const files = (assignments: readonly Assignment[]): number =>
    unique(assignments.flatMap(({ group }) => groupPaths(group))).length;
  const steps: [number, string][] = [
    [files(unassigned), "went to fewer models than the whole panel"],
    [files(unswept), "had no sweep by the auditor"],
    [leftOut.length, "went unreviewed; the riskiest files came first"],
  ];
  return steps.flatMap(([count, step]) =>
    count > 0 ? `To stay within the budget, ${plural(count, "file")} ${step}.` : [],
  );
}
