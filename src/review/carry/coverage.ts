import { READS_AT_ONCE, weighLines } from "../../repo/objects.js";
import type { FileDiff, Snapshot } from "../../repo/snapshot.js";
import { groupBy, remember, unique } from "../../util/collections.js";
import { hashOf } from "../../util/hash.js";
import { LIMITS } from "../../util/limits.js";
import { ownTurn } from "../../util/turns.js";
import type { PanelResult } from "../panel/panel.js";
import type { Lens, Plan } from "../plan.js";
import { byRelation, groupTokens, type Part, partsOf } from "../scope/groups.js";
import type { Coverage, FileCoverage } from "../state.js";
import { missedBy } from "../verdict/completeness.js";

/** Coverage records which version of each file has been reviewed. The panel is shown only what it lacks. */

/** Diffs that need the same lenses. */
export interface Batch {
  parts: Part[];
  /** The whole files of the riskiest parts, to find the code around them. */
  diffs: FileDiff[];
  lenses: readonly Lens[];
  sweep: boolean;
  /** These are not the whole change, since the rest of it has been reviewed. */
  incremental: boolean;
  /** Where a diff starts at an earlier head, so that the lines which it deletes can be cited. */
  pushes: Snapshot[];
}

export interface Workload {
  batches: Batch[];
  /** The files that need a review, and come after all that the budget could pay for. Their diffs are not kept. */
  beyondBudget: string[];
  /** Each file's record before the batches are done. */
  pending: Coverage;
  /** The records that the last review left. */
  before: Coverage;
  /** An earlier head that this review goes on from. */
  since?: string;
  /** Every file is as it was when it was last reviewed. */
  sameDiff: boolean;
}

/** One lens, or without one the sweep. */
interface Pass {
  key: string;
  lens?: Lens;
}

/** A diff, and the passes that have yet to see it. */
interface DueDiff {
  diff: FileDiff;
  passes: readonly Pass[];
  /** Set where `diff` starts at a reviewed version, and not at base. */
  pushed?: Snapshot;
  /** The same passes get the file's whole diff too, and no conversation should have both. */
  ownBatch?: boolean;
}

/** The same as models will see it. The whole `diff` is kept only while there is memory for it. */
interface DueParts extends Omit<DueDiff, "diff"> {
  parts: Part[];
  diff?: FileDiff;
}

export async function chooseWorkload(snapshot: Snapshot, plan: Plan, coverage: Coverage): Promise<Workload> {
  const { afresh, lenses: named } = plan.request;
  const passes = passesOf(plan);
  const isRedone = ({ lens }: Pass): boolean => afresh && (!named || !lens || named.includes(lens.name));
  const records = new Map(Object.entries(coverage));
  // A file that is skipped now keeps its record, for when it no longer is.
  const pending = new Map([...records].filter(([path]) => hasEdits(snapshot, path) || snapshot.hides(path)));
  let since: string | undefined;
  let sameDiff = true;
  const ruleHashes = new Map<string, string>();

  async function forChanged(diff: FileDiff): Promise<DueDiff[]> {
    const now = versionOf(snapshot, plan, diff, ruleHashes);
    const old = records.get(diff.file.path);
    const isValid = old?.rules === now.rules && now.models.every((model) => old.models.includes(model));
    const done = isValid ? old.passes.filter((key) => !passes.some((pass) => pass.key === key && isRedone(pass))) : [];
    const isSame = old?.patch === now.patch;
    const delta = !isSame && old?.base === now.base && (await deltaSince(snapshot, old, diff.file.path));
    const missing = passes.filter(({ key }) => !done.includes(key) || !(isSame || delta));
    pending.set(diff.file.path, { ...now, passes: isSame ? done : [] });
    sameDiff &&= isSame;
    if (missing.length < passes.length && !named) since = old?.head;
    if (!delta) return [{ diff, passes: missing }];
    // Lines that the change added and has since removed, such as a check, are in no other diff.
    const ownBatch = missing.length === passes.length && revertsOwnLines(delta.diff, diff);
    return [
      { diff, passes: missing },
      { ...delta, passes: passes.filter((pass) => ownBatch || !missing.includes(pass)), ownBatch },
    ];
  }

  /** The rest of the change may rely on edits that have been reverted, such as a check. */
  async function forReverted([path, old]: [string, FileCoverage]): Promise<DueDiff[]> {
    if (hasEdits(snapshot, path) || snapshot.hides(path)) return [];
    sameDiff = false;
    const isReverted = !(afresh && !named) && old.base === ((await snapshot.entry("base", path))?.id ?? "");
    const delta = isReverted && (await deltaSince(snapshot, old, path));
    if (!delta) return [];
    pending.set(path, { ...old, passes: [] });
    since = old.head;
    return [{ ...delta, passes }];
  }

  const beyondBudget: string[] = [];
  const room = { budget: plan.budget.tokens, tokens: LIMITS.diffTokens, bytes: LIMITS.cacheBytes / 2 };
  function withinLimits(needs: readonly DueDiff[]): DueParts[] {
    const due = needs.filter((need) => need.passes.length > 0);
    if (due[0] && Math.min(room.budget, room.tokens) <= 0) {
      beyondBudget.push(due[0].diff.file.path);
      return [];
    }
    return due.map(({ diff, ...need }) => {
      const parts = partsOf(diff);
      const bytes = weighLines(diff.base) + weighLines(diff.head);
      const fits = bytes <= room.bytes;
      room.tokens -= groupTokens(parts);
      room.budget -= groupTokens(parts) * Math.max(1, need.passes.filter(({ lens }) => lens).length);
      if (fits) room.bytes -= bytes;
      return { ...need, parts, diff: fits ? diff : undefined };
    });
  }

  // A few files at a time, so that only what a model may be shown stays in memory.
  const ranked = byRelation(plan.files.map((file, at) => ({ file, at })));
  const kept: DueParts[][] = [];
  for (let from = 0; from < ranked.length; from += READS_AT_ONCE) {
    const some = ranked.slice(from, from + READS_AT_ONCE);
    const diffs = await Promise.all(some.map(({ file }) => snapshot.diff(file)));
    for (const [index, { at }] of some.entries()) {
      const diff = diffs[index];
      if (diff) kept[at] = withinLimits(await forChanged(diff));
      await ownTurn();
    }
  }
  const changed = kept.filter(Boolean).length;
  for (const record of records) kept.push(withinLimits(await forReverted(record)));

  const batchOf = (each: DueParts): string => [Boolean(each.ownBatch), ...each.passes.map(({ key }) => key)].join();
  const isRest = (alike: readonly DueParts[]): boolean => alike.length + beyondBudget.length < changed;
  const batches = [...groupBy(kept.flat(), batchOf).values()].map((alike) => ({
    parts: alike.flatMap(({ parts }) => parts),
    diffs: alike.flatMap(({ diff }) => diff ?? []),
    lenses: alike[0]?.passes.flatMap(({ lens }) => lens ?? []) ?? [],
    sweep: alike[0]?.passes.some(({ lens }) => !lens) ?? false,
    incremental: isRest(alike) || alike.some(({ pushed }) => pushed),
    pushes: unique(alike.flatMap(({ pushed }) => pushed ?? [])),
  }));
  return { batches, beyondBudget, pending: Object.fromEntries(pending), before: coverage, since, sameDiff };
}

/** Adds what the panel has finished of these files. */
export function recordCoverage(
  snapshot: Snapshot,
  plan: Plan,
  { batches, pending, before }: Workload,
  files: readonly string[],
  panel: PanelResult,
): Coverage {
  const records = new Map(Object.entries(pending));
  const shown = new Set(files);
  const passes = passesOf(plan);
  for (const { key, lens } of passes) {
    const missed = new Set(lens ? missedBy(panel.runs, lens.name) : panel.sweep?.unreviewed);
    const asked = batches.filter((batch) => (lens ? batch.lenses.includes(lens) : batch.sweep));
    for (const { file } of asked.flatMap(({ parts }) => parts)) {
      const record = records.get(file.path);
      if (!record || !shown.has(file.path) || missed.has(file.path)) continue;
      records.set(file.path, { ...record, passes: unique([...record.passes, key]) });
    }
  }
  // Until some pass has read a new version, the next review starts from the old one, if it has the same base.
  for (const [path, old] of Object.entries(before)) {
    const record = records.get(path);
    const isUnread = record?.passes.length === 0 && record.patch !== old.patch;
    if (isUnread && record.base === old.base) records.set(path, { ...old, passes: [] });
  }
  // A file that has left the change needs its record only until its leaving has been reviewed.
  const isNeeded = ([path, record]: [string, FileCoverage]): boolean =>
    hasEdits(snapshot, path) || snapshot.hides(path) || record.passes.length < passes.length;
  return Object.fromEntries([...records].filter(isNeeded));
}

/** Whether a push deletes lines that are now on neither side of the change. */
function revertsOwnLines(push: FileDiff, { base, head }: FileDiff): boolean {
  const present = new Set([...base, ...head]);
  return push.base.some((line) => !present.has(line));
}

/** A file that is only renamed has no edits left to review, like one that has left the change. */
function hasEdits(snapshot: Snapshot, path: string): boolean {
  const file = snapshot.changed(path);
  return file?.path === path && file.base?.id !== file.head?.id;
}

function passesOf({ lenses, auditors, request }: Plan): Pass[] {
  return [
    ...lenses.map((lens) => ({ key: `${lens.name} ${hashOf(lens.instructions, 6)}`, lens })),
    ...auditors.slice(0, request.only ? 0 : 1).map(({ id }) => ({ key: `sweep by ${id}` })),
  ];
}

/** `hashes` caches the hash of each set of rules, since most files share theirs. */
function versionOf(
  snapshot: Snapshot,
  plan: Plan,
  diff: FileDiff,
  hashes: Map<string, string>,
): Omit<FileCoverage, "passes"> {
  const { path, base } = diff.file;
  const covering = plan.guidance.flatMap(({ appliesTo }, at) => (appliesTo(path) ? at : []));
  const rules = remember(hashes, covering.join(), () =>
    hashOf(
      covering.map((at) => plan.guidance[at]?.text),
      8,
    ),
  );
  const models = plan.panel.map(({ id }) => id);
  return { head: snapshot.head, base: base?.id ?? "", patch: patchOf(diff), rules, models };
}

/** The edits with one line around each and no line numbers, which a rebase shifts. */
function patchOf({ file, base, head, edits }: FileDiff): string {
  const hunks = edits.map(({ baseStart, baseCount, headStart, headCount }) => [
    base.slice(baseStart - 1, baseStart - 1 + baseCount),
    head.slice(headStart - 1, headStart - 1 + headCount),
    head[headStart - 2],
    head[headStart - 1 + headCount],
  ]);
  return hashOf([file.basePath, file.head?.mode, hunks], 20);
}

/** Undefined if the reviewed commit is gone, or the file has been renamed since. */
async function deltaSince(
  snapshot: Snapshot,
  { head }: FileCoverage,
  path: string,
): Promise<Omit<DueDiff, "passes"> | undefined> {
  const pushed = await snapshot.since(head);
  const file = pushed?.changed(path);
  const diff = file?.path === path && file.basePath === path ? await pushed?.diff(file) : undefined;
  return diff?.edits.length ? { diff, pushed } : undefined;
}
