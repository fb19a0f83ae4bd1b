import { FAILURES } from "../review/failures.js";
import type { Testimony } from "../review/plan.js";
import type { Audit, Finding, Report } from "../review/report.js";
import type { Explanation } from "../review/tasks/ask.js";
import type { CrossChecked } from "../review/tasks/outside-claims.js";
import { isoDate, plural } from "../util/words.js";
import { evidence } from "./finding.js";
import { codeSpan, tableCell } from "./literal.js";
import {
  blocks,
  bullets,
  type Detail,
  fold,
  line,
  prose,
  shorten,
  some,
  table,
  title,
  type View,
  where,
} from "./markdown.js";
import { proofInFull } from "./proof.js";
import { sanitiseInline } from "./sanitise.js";
import { crossCheckHeadline, crossCheckLabel, headline } from "./wording.js";

/** Replies to commands. */

/** What still needs a person comes first, so that a shortened report keeps it. */
const URGENCY: readonly CrossChecked["outcome"][] = [
  "confirmed",
  "unresolved",
  "unaudited",
  "refuted",
  "immaterial",
  "fixed",
];

export function answerComment(answer: Explanation, model: string, head: string, view: View, detail: Detail): string {
  const caveat =
    answer.evidence.length === 0
      ? "It cites no code, so nothing in it has been checked."
      : answer.missed > 0 && `${plural(answer.missed, "quote was", "quotes were")} left out for not being in the code.`;
  return blocks(
    prose(answer.body, detail),
    evidence(answer.evidence, view, detail),
    `<sub>${line(`Answered by ${codeSpan(model)} at commit ${head.slice(0, 7)}`, caveat)}</sub>`,
  );
}

/** Replaces an answer that would withdraw a finding, when the judge has upheld it. */
export function upheldComment(audit: Audit, view: View, detail: Detail): string {
  const isUnsettled = audit.ruling === "unresolved";
  return blocks(
    `**The finding stands.** The judge weighed that, and ${isUnsettled ? "could not show it from the code" : "upheld the finding"}.`,
    !audit.unsupportedRuling && prose(audit.reasoning, detail),
    evidence(audit.evidence, view, detail),
  );
}

export function memoryComment(entries: readonly Testimony[], detail: Detail): string {
  if (entries.length === 0)
    return "Nothing is remembered for this repository. `/crosscheck remember <text>` adds an entry.";
  const rows = some(entries, detail.rows, ({ number, text, by, at, pull, url, finding }) =>
    line(
      `**${number}.** ${sanitiseInline(shorten(text, detail.textChars))}`,
      finding && detail.code && `on ${title(finding.title)} in ${codeSpan(finding.path)}`,
      `${codeSpan(by)}, ${isoDate(at)}, ${url && detail.code ? `[#${pull}](${url})` : `#${pull}`}`,
    ),
  );
  return blocks(
    "Judges are shown the entries that bear on a finding, and check them against the code. `/crosscheck forget <entry>` removes one.",
    bullets(rows),
  );
}

export function crossCheckComment(claims: readonly CrossChecked[], head: string, view: View, detail: Detail): string {
  const sorted = claims.toSorted((a, b) => URGENCY.indexOf(a.outcome) - URGENCY.indexOf(b.outcome));
  const from = ({ source, url }: CrossChecked): string => (url ? `[${codeSpan(source)}](${url})` : codeSpan(source));
  const rows = sorted
    .slice(0, detail.rows)
    .map((claim, index) =>
      [
        `${index + 1}`,
        title(claim.title),
        from(claim),
        claim.citation ? where(claim.citation, view) : "",
        crossCheckLabel(claim),
      ].map(tableCell),
    );
  const rulings = some(sorted, detail.items, (claim, index) =>
    blocks(
      line(
        `**${index + 1}. ${crossCheckLabel(claim)}: ${title(claim.title)}**`,
        claim.audit && `judged by ${codeSpan(claim.audit.model)}`,
      ),
      claim.audit ? prose(claim.audit.reasoning, detail) : FAILURES[claim.auditError ?? "internal"].advice,
      evidence(claim.audit?.evidence ?? [], view, detail),
      claim.proof && proofInFull(claim.proof, detail),
    ),
  );
  return blocks(
    `### ${crossCheckHeadline(claims)}`,
    rows.length > 0 && table(["#", "Claim", "From", "Where", "Ruling"], rows),
    sorted.length > rows.length && `… and ${sorted.length - rows.length} more.`,
    rows.length > 0 && fold("Reasoning and evidence", ...rulings),
    `<sub>Checked against commit ${head.slice(0, 7)}</sub>`,
  );
}

/** Says that a finding has been dismissed or deferred, and what follows from that. */
export function decisionReply({ number, id, state, title: words }: Finding, report: Report): string {
  const effect =
    state === "dismissed"
      ? "It stays gone unless that code changes or it proves graver."
      : "It is listed as a known limitation.";
  return `Finding ${number ?? id} is ${state}: ${title(words)}\n\n${effect} The verdict is now: ${headline(report)}.`;
}
