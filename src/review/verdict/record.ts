import type { Snapshot } from "../../repo/snapshot.js";
import { compareText, unique } from "../../util/collections.js";
import type { Audited } from "../audit/audit.js";
import type { Workload } from "../carry/coverage.js";
import type { Context } from "../context.js";
import { assumedPriceNotes } from "../conversation/prices.js";
import { unseenNotes } from "../notes.js";
import type { PanelResult } from "../panel/panel.js";
import { everyModel } from "../plan.js";
import type { Intent, Overview, Run } from "../report.js";
import type { Allocation } from "../scope/allocation.js";
import type { ReviewRecord } from "../state.js";
import { NO_USAGE } from "../usage.js";

interface Work {
  workload: Workload;
  allocation: Allocation;
  panel: PanelResult;
  intent: Intent | undefined;
  audited: Audited;
  started: number;
}

/** Who reviewed what: this run's work, and the last review's for the lenses that had nothing new to see. */
export function recordReview(
  { snapshot, plan, ranOut, spent }: Context,
  last: ReviewRecord | undefined,
  { workload, allocation, panel, intent, audited, started }: Work,
): ReviewRecord {
  const reviewable = new Set(plan.files.map(({ path }) => path));
  const keep = <T extends Run>(run: T): T => ({
    ...run,
    usage: NO_USAGE,
    unreviewed: run.unreviewed.filter((path) => reviewable.has(path)),
  });
  const carried = reviewable.size > 0 ? last : undefined;
  const redone = allocation.lenses.map(({ name }) => name);
  const kept = carried?.reviews.filter(({ lens }) => !redone.includes(lens)).map(keep) ?? [];
  // A lens that a command once added is still shown while the diff is the one that it saw.
  const known = [...plan.lenses, ...((workload.sameDiff && last?.lenses) || [])];
  const lenses = known
    .filter(({ name }, index) => known.findIndex((lens) => lens.name === name) === index)
    .map(({ name, title, emoji }) => ({ name, title, emoji }));
  const runs = [...panel.runs, ...kept];
  const wasCut = allocation.notes.length > 0 || ranOut();
  return {
    version: 1,
    base: snapshot.base,
    head: snapshot.head,
    uncommitted: plan.uncommitted,
    setup: plan.setup,
    since: workload.since && (last?.head ?? workload.since),
    only: redone.length > 0 && redone.length < lenses.length ? redone : undefined,
    lenses,
    reviews: plan.panel.flatMap(({ id }) =>
      lenses.flatMap(({ name }) => runs.find((run) => run.model === id && run.lens === name) ?? []),
    ),
    sweep: panel.sweep ?? (carried?.sweep && plan.auditors.length > 0 ? keep(carried.sweep) : undefined),
    overview: panel.overview ?? keptOverview(snapshot, carried?.overview, workload),
    files: allocation.files,
    skipped: [...plan.skipped, ...allocation.skipped].sort((a, b) => compareText(a.path, b.path)),
    credentials: [...plan.credentials],
    notes: [
      ...plan.notes,
      ...allocation.notes,
      ...unseenNotes(snapshot, plan.submodules),
      ...(wasCut ? assumedPriceNotes(everyModel(plan)) : []),
    ],
    intent,
    audit: { filesRead: unique(audited.filesRead).sort(compareText) },
    usage: spent(),
    durationMs: Math.round(performance.now() - started),
  };
}

/** Kept after a push that builds on what it describes, but not one that takes a file out or replaces the change. */
function keptOverview(snapshot: Snapshot, last: Overview | undefined, workload: Workload): Overview | undefined {
  if (!last || workload.sameDiff) return last;
  const buildsOn = workload.since && Object.keys(workload.before).every((path) => snapshot.changed(path));
  return buildsOn ? { ...last, stale: true } : undefined;
}
