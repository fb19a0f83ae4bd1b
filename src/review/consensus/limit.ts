import { compareText, groupBy } from "../../util/collections.js";
import { LIMITS } from "../../util/limits.js";
import { eachInTurns, ownTurn } from "../../util/turns.js";
import { plural } from "../../util/words.js";
import { type Pairing, pairUp } from "../carry/pairing.js";
import type { Context } from "../context.js";
import type { Claim } from "../panel/claims.js";
import type { Allocation } from "../scope/allocation.js";
import type { TrackedFinding } from "../state.js";
import { byUrgency, type Candidate, mergeClaims } from "./consensus.js";
import { textOf, vectorise } from "./similarity.js";

/** Comparing findings costs the square of their number, so only so many go on to the audit: the most severe. */

interface Paired {
  pairings: Pairing[];
  /** The file of each claim or candidate that there was no room for. */
  leftOut: string[];
}

/** Merges the claims into candidates, and pairs those with the known findings. */
export async function mergeAndPair(
  context: Context,
  claims: readonly Claim[],
  known: readonly TrackedFinding[],
): Promise<Paired> {
  const leftOut: { path: string }[][] = [];
  function upTo<T extends { path: string }>(most: number, all: readonly T[], order: (a: T, b: T) => number): T[] {
    const excess = all.toSorted(order).slice(Math.max(0, most));
    leftOut.push(excess);
    const dropped = new Set(excess);
    return all.filter((each) => !dropped.has(each));
  }

  const byFile = groupBy(
    claims.filter(({ cited }) => cited),
    ({ path }) => path,
  );
  const merged: Candidate[] = [];
  for (const path of [...byFile.keys()].sort(compareText)) {
    const compared = upTo(LIMITS.findings, byFile.get(path) ?? [], (a, b) => compareText(a.severity, b.severity));
    // Fills the cache in small steps, since merging cannot yield to the event loop.
    await eachInTurns(compared, (claim) => vectorise(textOf(claim)));
    await ownTurn();
    merged.push(...mergeClaims(compared, context.plan));
  }
  const pairings = await pairUp(context, upTo(LIMITS.findings, merged, byUrgency), known);
  const fresh = pairings.flatMap((each) => (each.known ? [] : (each.candidate ?? [])));
  const kept = new Set(upTo(LIMITS.findings - known.length, fresh, byUrgency));
  return {
    pairings: pairings.filter((each) => each.known || (each.candidate && kept.has(each.candidate))),
    leftOut: leftOut.flat().map(({ path }) => path),
  };
}

/** A file whose findings were not all judged has not been reviewed. */
export function withoutUnjudged(allocation: Allocation, leftOut: readonly string[]): Allocation {
  if (leftOut.length === 0) return allocation;
  const paths = new Set(leftOut);
  const reason = `some of its findings are over the limit of ${LIMITS.findings}`;
  return {
    ...allocation,
    files: allocation.files.filter((path) => !paths.has(path)),
    skipped: [
      ...allocation.skipped.filter(({ path }) => !paths.has(path)),
      ...[...paths].map((path) => ({ path, reason, incomplete: true })),
    ],
    notes: [
      ...allocation.notes,
      `Over the limit of ${LIMITS.findings} findings, so ${plural(leftOut.length, "claim")} went unjudged; the gravest came first. Split the change.`,
    ],
  };
}
