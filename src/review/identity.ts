import { hashOf } from "../hash.js";
import type { Judged } from "./audit.js";
import { squeeze } from "./quotes.js";
import type { Finding } from "./report.js";
import { cosine, vectorise } from "./similarity.js";
import type { KnownFinding } from "./state.js";

function codeOf(quote: string): string[] {
  const lines = quote.split("\n").map(squeeze);
  return lines
    .filter((line) => /[\p{L}\p{N}]/u.test(line))
    .slice(0, 8)
    .map((line) => hashOf(line, 6));
}

export function toKnown({ id, path, title, quote }: Finding): KnownFinding {
  return { id, path, title: title.slice(0, 100), code: codeOf(quote) };
}

/**
 * Gives each finding the id that it had before, or one made from its code. Wording only decides between findings
 * on the same code, since models reword and lines move.
 */
export function identify(findings: readonly Judged[], known: readonly KnownFinding[]): Finding[] {
  const titles = vectorise([...findings, ...known].map(({ title }) => title));
  const pairs = findings.flatMap((finding, index) =>
    known.flatMap((before, at) => {
      const sameCode = before.path === finding.path && codeOf(finding.quote).some((line) => before.code.includes(line));
      if (!sameCode || finding.status === "rejected") return [];
      return {
        finding,
        id: before.id,
        score: cosine(titles[index] ?? new Map(), titles[findings.length + at] ?? new Map()),
      };
    }),
  );
  const ids = new Map<Judged, string>();
  for (const { finding, id } of pairs.sort((a, b) => b.score - a.score)) {
    if (!ids.has(finding) && ![...ids.values()].includes(id)) ids.set(finding, id);
  }

  const taken = new Set(known.map(({ id }) => id));
  const fresh = (finding: Judged, attempt = 0): string => {
    const id = hashOf([finding.path, finding.side, squeeze(finding.quote), attempt], 10);
    if (taken.has(id)) return fresh(finding, attempt + 1);
    taken.add(id);
    return id;
  };
  return findings.map((finding) => ({ id: ids.get(finding) ?? fresh(finding), ...finding }));
}
