import { groupBy, sum, unique } from "../../util/collections.js";
import { Blame, type Origin } from "./blame.js";
import { type Clone, partialCloneError } from "./clone.js";
import { isSameCode, isStatement } from "./code.js";
import { findGenerated } from "./generated.js";
import type { Change } from "./history.js";
import { isFix, isRevert } from "./messages.js";
import { type FilePatch, type Hunk, readPatches } from "./patches.js";

/** Lines are those of product code, added or removed. */
export const MAX_FIX_LINES = 200;
const MAX_CHANGE_LINES = 2000;
const MAX_CHANGE_FILES = 100;
/** A fix often touches an older line in passing, such as a caller. */
const MIN_SHARE = 2 / 3;
const NEIGHBOUR_DISTANCE = 3;
/** A fix of a line that stood for this long mostly follows from what has changed around it since. */
const STALE = { ms: 365 * 24 * 60 * 60 * 1000, changes: 100 };
/** A mirror may leave out a few large files, and still serve. */
const MAX_MISSING_SHARE = 0.1;
const BATCH = 500;

export interface Pair {
  fix: Change;
  /** The files that held the blamed lines at the time of the fix. */
  paths: string[];
  change: Change;
  lines: Origin[];
}

interface Tracing {
  pairs: Pair[];
  /** How many changes read as fixes, traced or not. */
  fixes: number;
}

/** Pairs each fix with the change that wrote the lines that it mends. `changes` are oldest first. */
export async function findPairs(
  changes: readonly Change[],
  clone: Clone,
  onProgress: (done: number) => void,
): Promise<Tracing> {
  const blame = new Blame();
  const reviewable = new Map<Change, number>();
  const tracing: Tracing = { pairs: [], fixes: 0 };
  let [seen, missing] = [0, 0];
  for (let done = 0; done < changes.length; done += BATCH) {
    const batch = changes.slice(done, done + BATCH);
    const patches = await readPatches(batch, clone.store);
    const touched = patches.flatMap(({ files }) => files);
    seen += touched.length;
    missing += touched.filter(({ isMissing }) => isMissing).length;
    if (missing > seen * MAX_MISSING_SHARE) throw partialCloneError();
    const fixed = batch.flatMap((change, at) => (isFix(change) && patches[at]?.files) || []);
    const generated = await findGenerated(fixed, clone);
    for (const [at, change] of batch.entries()) {
      const { files = [], fileCount = 0 } = patches[at] ?? {};
      if (isFix(change)) {
        tracing.fixes++;
        const pair = trace(
          change,
          files.filter(({ path }) => !generated.has(path)),
          blame,
        );
        const position = pair && reviewable.get(pair.change);
        if (pair && position !== undefined && !isStale(pair, done + at - position)) tracing.pairs.push(pair);
      }
      const size = blame.apply(change, files);
      // A revert only puts back what others wrote.
      if (size <= MAX_CHANGE_LINES && fileCount <= MAX_CHANGE_FILES && !isRevert(change))
        reviewable.set(change, done + at);
    }
    onProgress(done + batch.length);
  }
  return tracing;
}

function isStale({ fix, change }: Pair, changesBetween: number): boolean {
  return changesBetween > STALE.changes && fix.landed.getTime() - change.landed.getTime() > STALE.ms;
}

function trace(fix: Change, files: readonly FilePatch[], blame: Blame): Pair | undefined {
  const hunks = files.flatMap(({ basePath, base, hunks = [] }) =>
    hunks
      .filter(({ removed, added }) => !isSameCode(removed, added))
      .map((hunk) => ({ ...hunk, path: basePath, base })),
  );
  if (sum(hunks.map(({ baseCount, headCount }) => baseCount + headCount)) > MAX_FIX_LINES) return undefined;
  const replaced = hunks.flatMap(({ path, baseStart, removed }) =>
    removed.flatMap((text, at) => (isStatement(text) ? [{ path, origin: blame.of(path, baseStart + at) }] : [])),
  );
  const beside = hunks
    .filter(({ base, added }) => base && added.some(isStatement))
    .flatMap((hunk) => neighbours(hunk, blame).map((origin) => ({ path: hunk.path, origin })));
  const suspects = replaced.length > 0 ? replaced : beside;
  for (const [change, own] of groupBy(suspects, ({ origin }) => origin?.change)) {
    // Neighbours are weaker evidence, so all of them must agree.
    if (!change || own.length < suspects.length * (replaced.length > 0 ? MIN_SHARE : 1)) continue;
    return {
      fix,
      change,
      paths: unique(own.map(({ path }) => path)),
      lines: own.flatMap(({ origin }) => origin ?? []),
    };
  }
  return undefined;
}

/** The nearest statements above and below a hunk. One that is older than what was read is undefined. */
function neighbours({ path, baseStart, baseCount }: Hunk & { path: string }, blame: Blame): (Origin | undefined)[] {
  const nearest = (from: number, step: number): (Origin | undefined)[] =>
    Array.from({ length: NEIGHBOUR_DISTANCE }, (_, at) => blame.of(path, from + at * step))
      .filter((origin) => origin?.isStatement !== false)
      .slice(0, 1);
  return [...nearest(baseStart - 1, -1), ...nearest(baseStart + baseCount, 1)];
}
