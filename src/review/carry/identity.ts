import { linesOverlap } from "../citations/citations.js";
import { squeeze } from "../citations/quotes.js";
import type { Candidate } from "../consensus/consensus.js";
import { cosine, textOf, type Vector, vectorise } from "../consensus/similarity.js";
import type { Unnumbered } from "../state.js";

// docs/benchmarks.md says what these numbers get right and wrong.
/** Wording this alike is one defect, whatever else differs. */
const NEAR_REPEAT = 0.5;
/** How alike the words that are not the quoted code's own must be. */
const SAME_CODE_WORDING = 0.3;
const CHANGED_CODE_WORDING = 0.4;
/** Shorter texts share little even when they agree, so within one kind the threshold falls with their length. */
const FULL_TERMS = 20;
const NEAR_LINES = 5;

export interface Likeness {
  /** Orders pairs. Those on the same code come first. */
  score: number;
  /** They are one defect, going by their words. */
  same: boolean;
  /** They share their code but few words, so a model should be asked. */
  doubtful: boolean;
}

function isSameCode(candidate: Candidate, before: Unnumbered): boolean {
  if (candidate.side !== before.side) return false;
  if (before.commit) return squeeze(candidate.quote) === squeeze(before.quote);
  return linesOverlap(candidate, before);
}

function wordingOf(candidate: Candidate, before: Unnumbered): Wording {
  return compareWording(textOf(candidate), textOf(before), candidate.quote, before.quote);
}

/** For a known finding in the candidate's file, or one whose code is gone. */
export function compareFindings(candidate: Candidate, before: Unnumbered): Likeness {
  if (isSameCode(candidate, before)) {
    const wording = wordingOf(candidate, before);
    const same = isOneDefect(wording, isSameKind(candidate, before));
    return { score: 1 + wording.whole, same, doubtful: wording.whole < NEAR_REPEAT };
  }
  // The same mistake in two places is two findings, so one whose code is still there matches only next to it.
  const isFar = !before.commit && Math.abs(candidate.line - before.line) > NEAR_LINES;
  const score = isFar || candidate.side !== before.side ? 0 : wordingOf(candidate, before).whole;
  return {
    score,
    same: score >= (candidate.path === before.path ? CHANGED_CODE_WORDING : NEAR_REPEAT),
    doubtful: false,
  };
}

/** A more severe claim in other words may be another defect, which an old dismissal must not cover. */
function isSameKind({ lenses, severity }: Candidate, before: Unnumbered): boolean {
  const sameLens = lenses.length * before.lenses.length === 0 || lenses.some((lens) => before.lenses.includes(lens));
  return sameLens && severity >= (before.audit?.proposedSeverity ?? before.severity);
}

interface Wording {
  whole: number;
  /** Without the quoted code's own words, which any two remarks on that code share. */
  beyondCode: number;
  /** How many such words the shorter text has. */
  terms: number;
}

export function compareWording(one: string, other: string, ...quotes: string[]): Wording {
  const [a, b, code] = [vectorise(one), vectorise(other), quotes.map(vectorise)];
  const ownWords = (vector: Vector, partner: Vector): { terms: number; squares: number; shared: number } => {
    const own = { terms: 0, squares: 0, shared: 0 };
    for (const [term, weight] of vector) {
      if (code.some((quote) => quote.has(term))) continue;
      own.terms++;
      own.squares += weight ** 2;
      own.shared += weight * (partner.get(term) ?? 0);
    }
    return own;
  };
  const [first, second] = [ownWords(a, b), ownWords(b, a)];
  const beyondCode = first.shared && first.shared / Math.sqrt(first.squares * second.squares);
  return { whole: cosine(a, b), beyondCode, terms: Math.min(first.terms, second.terms) };
}

/** For two remarks on the same code. In doubt they are two: a repeat annoys, but a wrong match loses a defect. */
export function isOneDefect({ whole, beyondCode, terms }: Wording, sameKind: boolean): boolean {
  const needed = SAME_CODE_WORDING * (sameKind ? Math.min(1, terms / FULL_TERMS) ** 2 : 1);
  return whole >= NEAR_REPEAT || beyondCode > needed;
}
