import { hashOf } from "../hash.js";
import type { Candidate } from "./consensus.js";
import { squeeze } from "./quotes.js";
import type { Recalled } from "./recall.js";
import type { Finding } from "./report.js";
import { cosine, vectorise } from "./similarity.js";
import { isUpheld } from "./verdict.js";

/** On the same code a little common wording is enough; where the code has changed, it takes much more. */
const SAME_CODE_WORDING = 0.2;
const CHANGED_CODE_WORDING = 0.4;

/** A finding to settle: raised now, known from before, or both. */
export type Case = { candidate: Candidate; before?: Recalled } | { candidate?: undefined; before: Recalled };

export type Judged = Omit<Finding, "id"> & { id?: string };

/** Pairs what the panel says now with what it said before, by code and defect: models reword, and lines move. */
export function matchCases(candidates: readonly Candidate[], recalled: readonly Recalled[]): Case[] {
  const texts = [...candidates, ...recalled.map(({ finding }) => finding)].map(
    ({ title, body }) => `${title}\n${body}`,
  );
  const vectors = recalled.length > 0 ? vectorise(texts) : [];
  const pairs = candidates.flatMap((candidate, index) =>
    recalled.flatMap((before, at) => {
      if (before.finding.path !== candidate.path) return [];
      const wording = cosine(vectors[index] ?? new Map(), vectors[candidates.length + at] ?? new Map());
      const score = likeness(candidate, before.finding, wording);
      return score > 0 ? { candidate, before, score } : [];
    }),
  );
  const matched = new Map<Candidate, Recalled>();
  const taken = new Set<Recalled>();
  for (const { candidate, before } of pairs.sort((a, b) => b.score - a.score)) {
    if (matched.has(candidate) || taken.has(before)) continue;
    matched.set(candidate, before);
    taken.add(before);
  }
  return [
    ...candidates.map((candidate) => ({ candidate, before: matched.get(candidate) })),
    ...recalled.filter((before) => !taken.has(before)).map((before) => ({ before })),
  ];
}

function likeness(candidate: Candidate, before: Finding, wording: number): number {
  const placed = before.commit === undefined && before.state !== "fixed";
  const overlaps =
    candidate.side === before.side && candidate.line <= before.endLine && before.line <= candidate.endLine;
  if (placed ? overlaps : squeeze(candidate.quote) === squeeze(before.quote)) {
    // A graver claim in other words may be another defect, which an old dismissal must not swallow.
    const sameKind =
      candidate.lenses.some((lens) => before.lenses.includes(lens)) &&
      candidate.severity >= (before.audit?.proposedSeverity ?? before.severity);
    return wording >= SAME_CODE_WORDING || sameKind ? 1 + wording : 0;
  }
  // The same mistake in two places is two findings, so one whose code is still there matches only next to it.
  const near = !placed || Math.abs(candidate.line - before.line) <= 5;
  return near && wording >= CHANGED_CODE_WORDING ? wording : 0;
}

/** Gives new findings an id made from their code, and a number once they stand. */
export function identify(findings: readonly Judged[], numbered: number): Finding[] {
  const taken = new Set(findings.map(({ id }) => id));
  const fresh = (finding: Judged, attempt = 0): string => {
    const id = hashOf([finding.path, finding.side, squeeze(finding.quote), attempt], 10);
    if (taken.has(id)) return fresh(finding, attempt + 1);
    taken.add(id);
    return id;
  };
  let last = Math.max(numbered, ...findings.map(({ number = 0 }) => number));
  return findings.map(({ id, number, ...finding }) => ({
    id: id ?? fresh(finding),
    number: number ?? (isUpheld(finding) && !finding.preExisting ? ++last : undefined),
    ...finding,
  }));
}
