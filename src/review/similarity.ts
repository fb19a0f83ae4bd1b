import { sum } from "../collections.js";

const STOP_WORDS = new Set(
  `a an and any are as at be because been before but by can could do does for from has have if in instead into is it
  its may might no not of on only or should since so such than that the their them then there these they this to
  use used uses using via was when where which while will with without would`.split(/\s+/),
);

export type Vector = ReadonlyMap<string, number>;

/** Words and the parts of identifiers, so that `refundTotal` meets "the total of refunds". */
function terms(text: string): string[] {
  return (
    text
      .replace(/(\p{Ll}|\d)(\p{Lu})/gu, "$1 $2")
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  )
    .filter((word) => !STOP_WORDS.has(word))
    .map((word) => word.replace(/(?<=\w{3})(ing|ed|es|s|e)$/, ""));
}

/** Unit vectors of TF-IDF weights. */
export function vectorise(texts: readonly string[]): Vector[] {
  const documents = texts.map(terms);
  const frequency = new Map<string, number>();
  for (const term of documents.flatMap((words) => [...new Set(words)]))
    frequency.set(term, (frequency.get(term) ?? 0) + 1);
  return documents.map((words) => {
    // The added documents keep shared words from weighing nothing among a handful of findings.
    const weights = [...new Set(words)].map(
      (term) => [term, Math.log((texts.length + 20) / (frequency.get(term) ?? 1))] as const,
    );
    const length = Math.sqrt(sum(weights.map(([, weight]) => weight ** 2)));
    return new Map(weights.map(([term, weight]) => [term, weight / length]));
  });
}

export function cosine(a: Vector, b: Vector): number {
  let total = 0;
  for (const [term, weight] of a) total += weight * (b.get(term) ?? 0);
  return total;
}
