import { remember, unique } from "../../util/collections.js";
import type { Context } from "../context.js";
import { groupBriefing, reviewInstruction, showSurroundings } from "../conversation/briefing.js";
import type { Outcome } from "../conversation/conversation.js";
import { clipped, hasBothRoles, rolePrompt } from "../conversation/prompts.js";
import { FAILURES, type FailureKind } from "../failures.js";
import type { Lens, Model } from "../plan.js";
import type { Overview, Run } from "../report.js";
import type { Allocation, Unit } from "../scope/allocation.js";
import { type Group, groupPaths, halve } from "../scope/groups.js";
import { addUsage } from "../usage.js";
import type { LensRun } from "../verdict/conclude.js";
import { type CheckedAnswer, type Claim, checkAnswer } from "./claims.js";

const MAX_OVERVIEW_CHARS = 700;

export interface PanelResult {
  runs: LensRun[];
  sweep?: Run;
  overview?: Overview;
  /** The files that the sweep opened. */
  sweepRead: string[];
  claims: Claim[];
  briefings: Briefing[];
}

/** The start of a conversation that a model has finished, which its provider is likely to have cached. */
export interface Briefing {
  model: string;
  group: Group;
  prefix: string;
}

interface Attempt {
  model: Model;
  group: Group;
  outcome: Outcome<CheckedAnswer>;
  /** Its briefing, unless that showed only what is new since an earlier review. */
  prefix?: string;
  /** It failed, and other attempts took over its files. */
  replaced?: boolean;
}

/** Runs every model through every lens, and the auditor's blind sweep, all at once. */
export async function runPanel(context: Context, allocation: Allocation): Promise<PanelResult> {
  const { plan, emit } = context;
  const { lenses, files } = allocation;
  const isSwept =
    [...allocation.units, ...allocation.omitted].some(({ lens }) => !lens) || allocation.skipped.length > 0;
  const sweeper = isSwept ? plan.auditors[0] : undefined;
  emit({
    type: "started",
    models: plan.panel.map(({ id }) => id),
    lenses: lenses.map(({ name, title, emoji }) => ({ name, title, emoji })),
    sweeper: sweeper?.id,
    files: files.length,
  });
  const attempt = unitReviewer(context);
  const started = allocation.units.map((unit) => ({ unit, attempts: attempt(unit) }));

  async function finish(model: Model, lens?: Lens): Promise<{ run: Run; claims: Claim[]; attempts: Attempt[] }> {
    const mine = (unit: Unit): boolean => unit.lens === lens && unit.model.id === model.id;
    const attempts = (await Promise.all(started.filter(({ unit }) => mine(unit)).map((each) => each.attempts))).flat();
    const run = summarise(model, attempts, allocation.omitted.filter(mine), allocation);
    const claims = attempts.flatMap((each) => claimsOf(each, context, lens && { lens, seat: model }));
    const cited = claims.filter((claim) => claim.cited);
    emit(lens ? { type: "reviewed", lens: lens.name, run, claims: cited } : { type: "swept", run, claims: cited });

    return { run, claims, attempts };
  }

  const seats = plan.panel.flatMap((model) => lenses.map((lens) => ({ model, lens })));
  const [reviews, sweep] = await Promise.all([
    Promise.all(seats.map(async ({ model, lens }) => ({ lens: lens.name, ...(await finish(model, lens)) }))),
    sweeper && finish(sweeper),
  ]);
  const finished = sweep ? [...reviews, sweep] : reviews;
  return {
    runs: reviews.map(({ run, lens }) => ({ ...run, lens })),
    sweep: sweep?.run,
    overview: overviewOf(sweep?.attempts ?? [], context.snapshot.head),
    sweepRead: sweep?.attempts.flatMap(({ outcome }) => outcome.filesRead) ?? [],
    claims: finished.flatMap(({ claims }) => claims),
    briefings: finished
      .flatMap(({ attempts }) => attempts)
      .flatMap(({ model, group, prefix, outcome }) =>
        prefix && outcome.status === "done" && hasBothRoles(model, plan) ? { model: model.id, group, prefix } : [],
      ),
  };
}

/** Reviews one unit. A group that overflows is split again; a model that fails hands over to its fallback. */
function unitReviewer(context: Context): (unit: Unit) => Promise<Attempt[]> {
  const { snapshot, plan, ask } = context;
  const prefixes = new Map<Group, Map<Model, string>>();

  return async function attempt(unit: Unit): Promise<Attempt[]> {
    const { model, lens, group, batch } = unit;
    const byModel = remember(prefixes, group, () => new Map());
    const prefix = remember(byModel, model, () => groupBriefing(snapshot, plan, model, group, batch.incremental));
    const places = group.map(({ file, text }) => ({
      path: file.path,
      line: Number(/^(\d+) [+-]/m.exec(text)?.[1] ?? 1),
    }));
    const outcome = await ask<CheckedAnswer>({
      task: lens ? "review" : "sweep",
      lens: lens?.name,
      model: model.id,
      system: rolePrompt("review", model, plan),
      prefix,
      instruction: reviewInstruction(batch.lenses.length > 0 ? { ...plan, lenses: batch.lenses } : plan, lens),
      surroundings: (maxChars) => showSurroundings(snapshot, places, maxChars),
      read: (reply, kept) => checkAnswer(context, batch.pushes, reply, kept),
    });
    const next = outcome.status === "failed" ? retriesOf(unit, outcome.failure.kind) : [];
    const later = await Promise.all(next.map(attempt));
    return [
      { model, group, outcome, replaced: next.length > 0, ...(!batch.incremental && { prefix }) },
      ...later.flat(),
    ];
  };
}

/** A sweep that was shown only a push would describe only that. Of several groups, the first is the riskiest. */
function overviewOf(attempts: readonly Attempt[], head: string): Overview | undefined {
  return attempts.flatMap(({ model, prefix, outcome }) => {
    const text = prefix && outcome.status === "done" && outcome.answer.overview;
    return text ? { text: clipped(text, MAX_OVERVIEW_CHARS), model: model.id, head } : [];
  })[0];
}

function retriesOf(unit: Unit, failure: FailureKind): Unit[] {
  const halves = failure === "overflow" || failure === "truncated" ? halve(unit.group) : undefined;
  if (halves) return halves.map((group) => ({ ...unit, group }));
  return unit.model.fallback && failure !== "budget" ? [{ ...unit, model: unit.model.fallback }] : [];
}

function claimsOf({ model, outcome }: Attempt, { plan }: Context, review?: { lens: Lens; seat: Model }): Claim[] {
  return (outcome.answer?.claims ?? []).map((claim) => {
    const lens = review?.lens ?? plan.lenses.find(({ name }) => name === claim.lens?.toLowerCase());
    return { ...claim, lens: lens?.name, model: model.id, seat: review?.seat.id };
  });
}

function summarise(seat: Model, attempts: readonly Attempt[], omitted: readonly Unit[], allocation: Allocation): Run {
  const done = attempts.filter(({ outcome }) => outcome.status === "done");
  const failed = attempts.flatMap(({ outcome, group, replaced }) =>
    outcome.status === "failed" && !replaced ? [{ group, kind: outcome.failure.kind }] : [],
  );
  const neverAsked = attempts.length === 0 && omitted.length + allocation.skipped.length > 0;
  const errorKind = failed[0]?.kind ?? (neverAsked ? "budget" : undefined);
  return {
    model: seat.id,
    status: errorKind ? "failed" : "done",
    summary: unique(done.map(({ outcome }) => outcome.answer?.summary ?? ""))
      .join(" ")
      .trim(),
    ...(errorKind && { error: FAILURES[errorKind].advice, errorKind }),
    answeredBy: done.find(({ model }) => model !== seat)?.model.id,
    unreviewed: unique([...failed, ...omitted].flatMap(({ group }) => groupPaths(group))),
    durationMs: Math.max(0, ...attempts.map(({ outcome }) => outcome.durationMs)),
    usage: addUsage(...attempts.map(({ outcome }) => outcome.usage)),
  };
}
