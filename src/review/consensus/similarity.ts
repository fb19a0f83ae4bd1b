import { remember, sum } from "../../util/collections.js";

const STOP_WORDS = new Set(
  `a an and any are as at be because been before but by can could do does for from has have if in instead into is it
  its may might no not of on only or should since so such than that the their them then there these they this to
  use used uses using via was when where which while will with without would`.split(/\s+/),
);
const CODE_BLOCK = /```[\s\S]*?(?:```|$)/g;
const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]+/gu;
const IDENTIFIER_JOINT = /_+|(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const REPEAT_WEIGHT = 0.5;
/** What a text is about is clear by then. */
const COMPARED_CHARS = 2000;
const MAX_REMEMBERED = 4000;

export type Vector = ReadonlyMap<string, number>;

/** Each text is compared with many others. Held weakly, so that it costs an idle server no memory. */
let remembered: WeakRef<Map<string, Vector>> | undefined;

export function textOf({ title, body }: { title: string; body: string }): string {
  return `${title}\n${body}`;
}

/**
 * A unit vector of weighted terms for a text. No text affects another's vector: weighing terms by their rarity
 * among the findings would discount the very words of a defect that many reviewers found.
 */
export function vectorise(text: string): Vector {
  const vectors = remembered?.deref() ?? new Map<string, Vector>();
  remembered = new WeakRef(vectors);
  if (vectors.size > MAX_REMEMBERED) vectors.clear();
  return remember(vectors, text, () => toVector(text));
}

function toVector(text: string): Vector {
  // Code blocks mostly repeat the cited lines, which different defects share.
  const inProse = weigh(text.replace(CODE_BLOCK, " ").slice(0, COMPARED_CHARS));
  const weights = inProse.length > 0 ? inProse : weigh(text.slice(0, COMPARED_CHARS));
  if (weights.length === 0) return new Map([[text.trim(), 1]]);
  const length = Math.sqrt(sum(weights.map(([, weight]) => weight ** 2)));
  return new Map(weights.map(([term, weight]) => [term, weight / length]));
}

export function cosine(a: Vector, b: Vector): number {
  let total = 0;
  for (const [term, weight] of a) total += weight * (b.get(term) ?? 0);
  return total;
}

/** Identifiers are split, so that `refundTotal` meets "the total of refunds", but each counts as one word. */
function weigh(text: string): [term: string, weight: number][] {
  const seen = new Map<string, { share: number; count: number }>();
  for (const word of text.replace(UNSPACED_SCRIPT, letterPairs).match(/[\p{L}\p{M}\p{N}_]+/gu) ?? []) {
    const parts = word
      .split(IDENTIFIER_JOINT)
      .map((part) => part.toLowerCase())
      .filter((part) => part && !STOP_WORDS.has(part));
    for (const term of parts.map(stem)) {
      const { share, count } = seen.get(term) ?? { share: 0, count: 0 };
      seen.set(term, { share: Math.max(share, 1 / Math.sqrt(parts.length)), count: count + 1 });
    }
  }
  return [...seen].map(([term, { share, count }]) => [term, share * (1 + REPEAT_WEIGHT * Math.log(count))]);
}

/** Overlapping pairs of letters stand in for words where a script has no spaces. */
function letterPairs(run: string): string {
  return ` ${[...run].map((letter, at, letters) => letter + (letters[at + 1] ?? "")).join(" ")} `;
}

function stem(word: string): string {
  return word
    .replace(/(?<=\w{2})ie[sd]$/, "y")
    .replace(/(?<=\w{2}[^s])s$/, "")
    .replace(/(?<=\w{3})(?:ing|ed|ion|ly|e)$/, "")
    .replace(/([a-z])\1$/, "$1");
}
