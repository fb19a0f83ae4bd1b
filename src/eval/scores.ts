import { sum, unique } from "../util/collections.js";
import { type Issue, type Kind, kindOf } from "./cases.js";
import type { FindingText } from "./stages.js";

export type Scope = "all" | Kind;

export interface Share {
  hits: number;
  total: number;
}

/** `value` is null when there is nothing to count. */
export type Rate = Share & { value: number | null };

export interface Score {
  precision: Rate;
  recall: Rate;
  f1: number | null;
  /** Findings that match only issues for which another finding has the credit. */
  duplicates: number;
}

export interface Match extends FindingText {
  /** Indexes into the case's known issues. */
  issues: number[];
  /** As the matcher sees it. It counts only where there is no known issue to go by. */
  kind: Kind;
}

/** One stage's findings on one case. */
export interface Sample {
  findings: readonly Match[];
  issues: readonly Issue[];
}

export function catches({ findings }: Sample, issue: number): boolean {
  return findings.some(({ issues }) => issues.includes(issue));
}

export function byScope<T>(make: (includes: (kind: Kind) => boolean) => T): Record<Scope, T> {
  return {
    all: make(() => true),
    defect: make((kind) => kind === "defect"),
    other: make((kind) => kind === "other"),
  };
}

export function rate(hits: number, total: number): Rate {
  return { value: total > 0 ? hits / total : null, hits, total };
}

/** Wilson's 95% interval, which stays between 0 and 1 however few the samples are. */
export function interval({ hits, total }: Share): [low: number, high: number] | null {
  if (total === 0) return null;
  const z = 1.96;
  const centre = (hits + z ** 2 / 2) / (total + z ** 2);
  const reach = (z / (total + z ** 2)) * Math.sqrt((hits * (total - hits)) / total + z ** 2 / 4);
  return [Math.max(0, centre - reach), Math.min(1, centre + reach)];
}

/** The exact two-sided sign test: how often equally good reviewers would split their disagreements this unevenly. */
export function signTest(gained: number, lost: number): number {
  const total = gained + lost;
  let term = 0.5 ** total;
  let tail = 0;
  for (let count = 0; count <= Math.min(gained, lost); count++) {
    tail += term;
    term *= (total - count) / (count + 1);
  }
  return Math.min(1, 2 * tail);
}

/** Pools the counts of all cases. */
export function score(samples: readonly Sample[], includes: (kind: Kind) => boolean): Score {
  const counts = samples.map((sample) => count(sample, includes));
  const total = (key: keyof Counts): number => sum(counts.map((each) => each[key]));
  const precision = rate(total("credited"), total("matched") + total("unmatched"));
  const recall = rate(total("found"), total("known"));
  const [p, r] = [precision.value ?? 0, recall.value ?? 0];
  return {
    precision,
    recall,
    f1: precision.total + recall.total > 0 ? (2 * p * r) / (p + r) || 0 : null,
    duplicates: total("matched") - total("credited"),
  };
}

type Counts = Record<"known" | "found" | "matched" | "credited" | "unmatched", number>;

function count({ findings, issues }: Sample, includes: (kind: Kind) => boolean): Counts {
  const known = issues.flatMap((issue, index) => (includes(kindOf(issue)) ? [index] : []));
  const matched = findings
    .map((finding) => finding.issues.filter((index) => known.includes(index)))
    .filter((own) => own.length > 0);
  return {
    known: known.length,
    found: unique(matched.flat()).length,
    matched: matched.length,
    credited: countCredited(matched),
    unmatched: findings.filter((finding) => finding.issues.length === 0 && includes(finding.kind)).length,
  };
}

/** The most findings that can each have an issue to themselves, so that saying a thing twice earns nothing. */
function countCredited(findings: readonly (readonly number[])[]): number {
  const holders = new Map<number, readonly number[]>();
  const assign = (finding: readonly number[], tried: Set<number>): boolean =>
    finding.some((issue) => {
      if (tried.has(issue)) return false;
      tried.add(issue);
      const holder = holders.get(issue);
      if (holder && !assign(holder, tried)) return false;
      holders.set(issue, finding);
      return true;
    });
  return findings.filter((finding) => assign(finding, new Set())).length;
}
