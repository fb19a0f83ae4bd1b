import { cosine, vectorise } from "./similarity.js";

const THRESHOLD = 0.16;
/** Within one reply, only a near repeat is the same finding: its author listed the two apart. */
const REPEAT_THRESHOLD = 0.75;
const NEAR_LINES = 3;
const FAR_FACTOR = 0.6;

export interface Place {
  path: string;
  side?: string;
  line: number;
  endLine: number;
}

export interface Remark {
  text: string;
  place?: Place;
  /** Names the reply that it came in. */
  reply?: string;
}

function gap(a: Place, b: Place): number {
  return Math.max(a.line - b.endLine, b.line - a.endLine, 0);
}

/** How alike two remarks are, or -Infinity where they must stay apart. */
function affinity(a: Remark, b: Remark, wording: number): number {
  const distance = a.place && b.place ? gap(a.place, b.place) : 0;
  if (a.place && b.place && a.place.path !== b.place.path) return -Infinity;
  if (a.reply !== undefined && a.reply === b.reply && (distance > 0 || wording < REPEAT_THRESHOLD)) return -Infinity;
  return distance <= NEAR_LINES ? wording : wording * FAR_FACTOR;
}

/**
 * Groups remarks about one defect, by average linkage over their wording. Place can only hold a merge back:
 * different defects often share lines. Each group starts with its most typical member.
 */
export function cluster<T extends Remark>(remarks: readonly T[]): T[][] {
  const vectors = vectorise(remarks.map(({ text }) => text));
  const pairs = remarks.map((a, i) =>
    remarks.map((b, j) => (i === j ? 0 : affinity(a, b, cosine(vectors[i] ?? new Map(), vectors[j] ?? new Map())))),
  );
  const groups = remarks.map((_, index) => ({ members: [index], totals: [...(pairs[index] ?? [])] }));

  for (;;) {
    let best = { score: THRESHOLD, from: -1, into: -1 };
    for (const [into, a] of groups.entries()) {
      for (let from = into + 1; from < groups.length; from++) {
        const score = (a.totals[from] ?? 0) / (a.members.length * (groups[from]?.members.length ?? 1));
        if (score > best.score) best = { score, from, into };
      }
    }
    const [kept, [gone]] = [groups[best.into], best.from < 0 ? [] : groups.splice(best.from, 1)];
    if (!kept || !gone) break;
    kept.members.push(...gone.members);
    kept.totals = kept.totals.map((total, index) => total + (gone.totals[index] ?? 0));
    for (const { totals } of groups)
      totals[best.into] = (totals[best.into] ?? 0) + (totals.splice(best.from, 1)[0] ?? 0);
  }

  return groups.map(({ members }) => {
    const centrality = (i: number): number => members.reduce((total, j) => total + (pairs[i]?.[j] ?? 0), 0);
    return members.toSorted((i, j) => centrality(j) - centrality(i) || i - j).flatMap((index) => remarks[index] ?? []);
  });
}
