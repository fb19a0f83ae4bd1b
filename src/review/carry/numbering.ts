import { hashOf } from "../../util/hash.js";
import { squeeze } from "../citations/quotes.js";
import type { ReviewState, Unnumbered } from "../state.js";
import { byPriority, isUpheld } from "../verdict/verdict.js";

/** Gives new findings an id made from their code, and a number once they stand. */
export function identify(
  unsorted: readonly Unnumbered[],
  numbered: number,
): Pick<ReviewState, "findings" | "numbered"> {
  const findings = unsorted.toSorted(byPriority);
  const taken = new Set(findings.map(({ id }) => id));
  const attempts = new Map<string, number>();
  const fresh = ({ path, side, quote }: Unnumbered): string => {
    const code = [path, side, squeeze(quote)];
    for (let attempt = attempts.get(code.join()) ?? 0; ; attempt++) {
      const id = hashOf([...code, attempt], 10);
      if (taken.has(id)) continue;
      taken.add(id);
      attempts.set(code.join(), attempt + 1);
      return id;
    }
  };
  let last = Math.max(numbered, ...findings.map(({ number = 0 }) => number));
  const identified = findings.map(({ id, number, ...finding }) => ({
    id: id ?? fresh(finding),
    number: number ?? (isUpheld(finding) && !finding.preExisting ? ++last : undefined),
    ...finding,
  }));
  return { findings: identified, numbered: last };
}
