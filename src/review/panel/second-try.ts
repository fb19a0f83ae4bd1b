import { linesOverlap } from "../citations/citations.js";
import { squeeze } from "../citations/quotes.js";
import { cluster } from "../consensus/cluster.js";
import { textOf } from "../consensus/similarity.js";
import type { CheckedAnswer, CheckedClaim } from "./claims.js";

type Matcher = (earlier: CheckedClaim, later: CheckedClaim) => boolean;

const alike = (a: string, b: string): boolean => a !== "" && squeeze(a).toLowerCase() === squeeze(b).toLowerCase();
const sameWords: Matcher = (a, b) => alike(a.title, b.title) || alike(a.body, b.body);
const samePlace: Matcher = (a, b) => a.path === b.path && linesOverlap(a, b);
const sameDefect: Matcher = (...pair) => {
  const remarks = pair.map((place, at) => ({ place, text: textOf(place), reply: String(at) }));
  return cluster(remarks).length === 1;
};

/** The strictest tests come first, so that a weak one cannot take another claim's partner. */
const MATCHERS: readonly Matcher[] = [
  (a, b) => sameWords(a, b) && samePlace(a, b),
  (a, b) => !a.cited && sameWords(a, b),
  // Two valid claims count as one only on strong evidence, since one of them is then dropped.
  (a, b) => a.cited && b.cited && samePlace(a, b) && sameDefect(a, b),
  (a, b) => !b.cited && sameWords(a, b),
  (a, b) => !a.cited && (alike(a.quote, b.quote) || samePlace(a, b)),
];

/** Both replies as one. Valid claims of the first stand, corrections replace faulty ones, and nothing is dropped. */
export function combine(first: CheckedAnswer, second: CheckedAnswer): CheckedAnswer {
  const unpaired = new Set(second.claims);
  const partners = new Map<CheckedClaim, CheckedClaim>();
  for (const matches of MATCHERS) {
    for (const earlier of first.claims.filter((each) => !partners.has(each))) {
      const later = [...unpaired].find((each) => matches(earlier, each));
      if (later && unpaired.delete(later)) partners.set(earlier, later);
    }
  }
  const stands = first.claims.some(({ cited }) => cited);
  return {
    summary: (stands && first.summary) || second.summary,
    overview: second.overview ?? first.overview,
    claims: [...first.claims.map((each) => (each.cited ? each : (partners.get(each) ?? each))), ...unpaired],
  };
}
