import { compareText, remember } from "../../util/collections.js";
import { cosine, type Vector, vectorise } from "./similarity.js";

// docs/benchmarks.md says how to measure a change to these numbers.
const THRESHOLD = 0.28;
/** Within one reply, only a near repeat is the same finding: its author listed the two apart. */
const REPEAT_THRESHOLD = 0.9;
const SHORT_TERMS = 20;
const LONG_FACTOR = 0.6;
const FAR_FACTOR = 0.75;
/** The gap at which half of the discount for distance applies. */
const HALFWAY_LINES = 5;

interface Place {
  path: string;
  side?: string;
  line?: number;
  endLine?: number;
}

export interface Remark {
  text: string;
  place?: Place;
  /** Names the reply that it came in. */
  reply?: string;
}

interface Item<T extends Remark = Remark> {
  index: number;
  remark: T;
  vector: Vector;
}

interface Group<T extends Remark> {
  index: number;
  members: Item<T>[];
  /** The mean affinity with each other group, by that group's index. */
  links: Float64Array;
}

/**
 * Groups remarks about one defect, by average linkage over their wording. Place can only lower a score:
 * different defects often share lines. Each group starts with its most typical member.
 */
export function cluster<T extends Remark>(remarks: readonly T[]): T[][] {
  // Ties go to the earlier remark, so the order must come from the content.
  const items = remarks
    .map((remark) => ({ remark, key: keyOf(remark) }))
    .sort((a, b) => compareText(a.key, b.key))
    .map(({ remark }, index) => ({ index, remark, vector: vectorise(remark.text) }));
  return agglomerate(items).map(typicalFirst);
}

function keyOf({ text, place, reply }: Remark): string {
  return JSON.stringify([place?.path, place?.line, place?.endLine, place?.side, text, reply]);
}

/** How alike two remarks are, or -Infinity where they must stay apart. */
function affinity({ remark: a, vector: first }: Item, { remark: b, vector: second }: Item, wording: number): number {
  if (a.place && b.place && a.place.path !== b.place.path) return -Infinity;
  const lines = a.place && b.place ? gap(a.place, b.place) : 0;
  if (a.reply !== undefined && a.reply === b.reply && (lines > 0 || wording < REPEAT_THRESHOLD)) return -Infinity;
  // Long texts about the same code share many words even when their defects differ.
  const forLength = Math.max(LONG_FACTOR, Math.min(1, Math.sqrt(SHORT_TERMS / Math.min(first.size, second.size))));
  const forDistance = 1 - ((1 - FAR_FACTOR) * lines) / (lines + HALFWAY_LINES);
  return wording * forLength * forDistance;
}

function gap(a: Place, b: Place): number {
  if (a.line === undefined || b.line === undefined) return 0;
  return Math.max(a.line - (b.endLine ?? b.line), b.line - (a.endLine ?? a.line), a.side === b.side ? 0 : 1);
}

/** The nearest-neighbour chain algorithm: the same groups as merging the best pair first, in quadratic time. */
function agglomerate<T extends Remark>(items: readonly Item<T>[]): Item<T>[][] {
  const open = new Set(startGroups(items));
  const closed: Item<T>[][] = [];
  const chain: Group<T>[] = [];
  for (;;) {
    const group = chain.pop() ?? open.values().next().value;
    if (!group) return closed;
    const previous = chain.at(-1);
    const next = nearest(group, open, previous);
    if (!next) {
      open.delete(group);
      closed.push(group.members);
    } else if (next === previous) {
      open.delete(group);
      mergeGroups(next, group, open);
      chain.pop();
    } else {
      chain.push(group, next);
    }
  }
}

function startGroups<T extends Remark>(items: readonly Item<T>[]): Group<T>[] {
  const groups: Group<T>[] = [];
  const byTerm = new Map<string, { index: number; weight: number }[]>();
  for (const item of items) {
    // The cosine with each earlier item, from only the terms that the two share.
    const cosines = new Float64Array(item.index);
    for (const [term, weight] of item.vector) {
      const earlier = remember(byTerm, term, () => []);
      for (const other of earlier) cosines[other.index] = (cosines[other.index] ?? 0) + weight * other.weight;
      earlier.push({ index: item.index, weight });
    }
    const group = { index: item.index, members: [item], links: new Float64Array(items.length) };
    for (const other of groups)
      link(group, other, affinity(item, items[other.index] ?? item, cosines[other.index] ?? 0));
    groups.push(group);
  }
  return groups;
}

/** A tie goes to `previous`, or the chain could run in a circle. */
function nearest<T extends Remark>(group: Group<T>, open: Set<Group<T>>, previous?: Group<T>): Group<T> | undefined {
  let [best, score] = [previous, previous ? linkOf(group, previous) : THRESHOLD];
  for (const other of open) {
    if (other !== group && linkOf(group, other) > score) [best, score] = [other, linkOf(group, other)];
  }
  return best;
}

function mergeGroups<T extends Remark>(kept: Group<T>, gone: Group<T>, open: Set<Group<T>>): void {
  const share = gone.members.length / (kept.members.length + gone.members.length);
  for (const other of open) {
    const [a, b] = [linkOf(kept, other), linkOf(gone, other)];
    // Rounding must not lift a mean above both of its parts: the chain relies on that.
    link(kept, other, Math.min(a * (1 - share) + b * share, Math.max(a, b)));
  }
  kept.members.push(...gone.members);
}

function linkOf(a: Group<Remark>, b: Group<Remark>): number {
  return a.links[b.index] ?? 0;
}

function link(a: Group<Remark>, b: Group<Remark>, score: number): void {
  a.links[b.index] = score;
  b.links[a.index] = score;
}

function typicalFirst<T extends Remark>(members: readonly Item<T>[]): T[] {
  const centre = new Map<string, number>();
  for (const [term, weight] of members.flatMap(({ vector }) => [...vector])) {
    centre.set(term, (centre.get(term) ?? 0) + weight);
  }
  return members
    .map((item) => ({ ...item, score: Math.round(cosine(item.vector, centre) * 1e9) }))
    .sort((a, b) => b.score - a.score || a.index - b.index)
    .map(({ remark }) => remark);
}
