import { groupBy } from "../../util/collections.js";
import { UsageError } from "../../util/errors.js";
import { plural } from "../../util/words.js";
import { type Clone, openClone } from "./clone.js";
import { type Change, readChanges } from "./history.js";
import { type Located, locate } from "./locate.js";
import { findPairs, MAX_FIX_LINES, type Pair } from "./pairs.js";
import { parseSince } from "./since.js";

/** With a limit, only this many changes are read at first, and then four times as many until it is reached. */
const FIRST_WINDOW = 1000;
const SHORT_HASH = 12;

export interface MinedCase extends Located {
  /** The pull request's number where the history shows one, else a short hash. */
  pr: string;
  repo: string;
  title: string;
}

export interface MineOptions {
  /** Leaves out the changes that landed before this date. */
  since?: string;
  limit?: number;
  signal: AbortSignal;
  /** Counts changes. The total grows if a limit needs more of the history. */
  onProgress?: (done: number, total: number) => void;
}

/** The changes on the default branch whose lines a later fix mended, newest first. */
export async function mine(dir: string, options: MineOptions): Promise<MinedCase[]> {
  const { signal } = options;
  const since = options.since === undefined ? undefined : parseSince(options.since);
  const clone = await openClone(dir);
  // Closing the store ends its git processes.
  const stop = (): void => void clone.store.close().catch(() => {});
  signal.addEventListener("abort", stop);
  try {
    signal.throwIfAborted();
    return await findCases(clone, since, options);
  } finally {
    signal.removeEventListener("abort", stop);
    await clone.store.close();
    signal.throwIfAborted();
  }
}

async function findCases(clone: Clone, since: Date | undefined, options: MineOptions): Promise<MinedCase[]> {
  const { limit = Number.POSITIVE_INFINITY, onProgress } = options;
  const history = await readChanges(clone.branch.commit, clone.store.options);
  const nameOf = namer(history);
  const isRecent = ({ landed }: Change): boolean => !since || landed >= since;
  // Dates need not be in order, and no step may be skipped.
  const changes = history.slice(0, history.findLastIndex(isRecent) + 1);
  for (let size = Math.max(FIRST_WINDOW, limit), read = 0; ; size *= 4) {
    const window = changes.slice(0, size);
    const report = (done: number): void => onProgress?.(read + done, read + window.length);
    const { pairs, fixes } = await findPairs(window.toReversed(), clone, report);
    const byChange: Map<Change, Pair[]> = groupBy(pairs, ({ change }) => change);
    const cases: MinedCase[] = [];
    for (const change of window.filter(isRecent)) {
      const own = byChange.get(change);
      const located = own && (await locate(change, own, clone.store));
      if (located) cases.push({ pr: nameOf(change), repo: clone.dir, title: change.title, ...located });
      if (cases.length === limit) return cases;
    }
    read += window.length;
    if (window.length < changes.length) continue;
    if (cases.length > 0) return cases;
    throw nothingFound(clone, changes.length, fixes, options.since);
  }
}

/** A number can come twice, as in a history that was imported. The oldest keeps it, so that names never change. */
function namer(history: readonly Change[]): (change: Change) => string {
  const oldest = new Map(history.map((change) => [change.number, change]));
  return (change) => (oldest.get(change.number) === change && change.number) || change.head.slice(0, SHORT_HASH);
}

function nothingFound({ branch }: Clone, changes: number, fixes: number, since: string | undefined): UsageError {
  const where = `${plural(changes, "change")} on ${branch.name}${since === undefined ? "" : ` since ${since}`}`;
  const cause =
    fixes === 0
      ? `Found no fixes in the ${where}: no title has a word such as "fix", "bug" or "regression".`
      : `Found ${plural(fixes, "fix", "fixes")} in the ${where}, but none that changes up to ${MAX_FIX_LINES} lines ` +
        "of source code and leads back to one earlier change of a size that can be reviewed.";
  const remedy = since === undefined ? "Pass --repo with a longer history" : "Pass an earlier --since";
  return new UsageError(`${cause} ${remedy}, or write cases for \`crosscheck eval\` yourself.`);
}
