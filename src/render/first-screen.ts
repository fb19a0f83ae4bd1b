import type { Finding, Report } from "../review/report.js";
import { missedBy } from "../review/verdict/completeness.js";
import { isBlocking, isDisputed, isProven, isStanding } from "../review/verdict/verdict.js";
import { groupBy } from "../util/collections.js";
import { capitalise, listed, plural } from "../util/words.js";
import { heading, rated } from "./finding.js";
import { names } from "./folds.js";
import { codeSpan } from "./literal.js";
import {
  blocks,
  bullets,
  type Detail,
  FULL_DETAIL,
  fold,
  line,
  shorten,
  some,
  title,
  type View,
  where,
} from "./markdown.js";
import { proofFold, proofOutcome } from "./proof.js";
import { proofSetupErrors, stillFailsNote } from "./proof-wording.js";
import { sanitiseInline } from "./sanitise.js";
import {
  auditLabel,
  credentialNotice,
  failuresOf,
  findingLabel,
  headline,
  isProminent,
  isSeverePreExisting,
  panelSize,
  revision,
  votesOf,
  waivedBlockers,
} from "./wording.js";

/** What a reader sees without opening a fold: what to fix, whether it blocks, what the change does, what was not read. */

const UNFOLDED_ENTRIES = 5;
const MAX_PROVEN = 20;
const MAX_NAMES = 3;
const MAX_NUMBERS = 6;

export function firstScreen(report: Report, view: View, detail: Detail): string {
  const { audit, only } = report;
  const prominent = report.findings.filter((finding) => isProminent(finding, view.minSeverity));
  const proven = prominent.filter(isProven).slice(0, Math.min(detail.rows, MAX_PROVEN));
  // What blocks or is proven is never folded. A long tail of lesser findings would push the rest off the screen.
  const count = Math.max(UNFOLDED_ENTRIES, prominent.findLastIndex((each) => isBlocking(each) || isProven(each)) + 1);
  const [unfolded, rest] = [prominent.slice(0, count), prominent.slice(count)];
  const credentials = credentialNotice(report, (place) => codeSpan(shorten(place, 200)));
  return blocks(
    `### Crosscheck: ${headline(report, view.gate === "advisory")}`,
    tally(report, unfolded.length),
    credentials && `🔑 ${credentials}`,
    ...some(unfolded, detail.rows, (finding) =>
      blocks(
        entry(finding, report, view),
        proven.includes(finding) && finding.proof && `🧪 ${proofOutcome(finding.proof, detail)}`,
      ),
    ),
    bullets(sideNotes(report, view, detail)),
    mergeLine(report, view),
    aboutChange(report, detail),
    unread(report),
    ...failuresOf(report).map(({ who, advice }) => `⚠️ ${who(codeSpan)}: ${advice}`),
    report.proving && "⏳ Tests are being written for the findings. This summary will be updated.",
    ...[...proofSetupErrors(report), ...report.notes].map((note) => `ℹ️ ${sanitiseInline(note)}`),
    ...(view.notices ?? []),
    `<sub>${line(
      panelSize(report),
      audit.models.length > 0 && `audited by ${listed(audit.models.map(codeSpan))}`,
      revision(report),
      scope(report),
      only && `only ${listed(only.map(codeSpan))} run this time`,
    )}</sub>`,
    rest.length > 0 &&
      fold(
        plural(rest.length, "more finding"),
        entries(rest, report, view, { ...detail, rows: Math.max(0, detail.rows - count) }),
      ),
    ...proven.map((finding) => testFold(finding, view, detail)),
  );
}

export function entries(findings: readonly Finding[], report: Report, view: View, detail: Detail): string {
  return blocks(...some(findings, detail.rows, (finding) => entry(finding, report, view)));
}

/** Two lines and no table, since a phone gives a table's column one word to a line. The first also heads its thread. */
function entry(finding: Finding, report: Report, view: View): string {
  const votes = votesOf(finding, report);
  return `${heading(finding)}<br>${line(
    where(finding, view),
    findingLabel(finding),
    finding.models.length > 0 ? `votes: ${votes}` : votes,
    hasHistory(report) && (finding.firstSeen === report.head ? "New" : "Still open"),
  )}`;
}

/** When the comment must be shortened, a test that is also in its finding's thread is dropped first. */
function testFold({ id, number, proof }: Finding, view: View, detail: Detail): string | false | undefined {
  const hasRoom = detail.textChars >= FULL_DETAIL.textChars || (detail.code && !view.inline?.has(id));
  return hasRoom && proof && proofFold(proof, detail, number === undefined ? "" : ` for finding ${number}`);
}

/** Findings that do not count towards the verdict, but that a reader must weigh against it. */
function sideNotes(report: Report, view: View, detail: Detail): string[] {
  const { findings } = report;
  const list = (which: readonly Finding[], label: (finding: Finding) => string, why: typeof label): string[] =>
    some(which, detail.rows, (each) => line(`${label(each)} ${rated(each)}`, where(each, view), why(each)));
  return [
    ...list(
      waivedBlockers(report),
      ({ state, decision }) => `**${capitalise(state)}** by ${codeSpan(decision?.by ?? "")}:`,
      ({ decision }) => (decision?.reason ? title(decision.reason) : ""),
    ),
    ...list(
      findings.filter((finding) => isSeverePreExisting(finding) && finding.severity <= (view.minSeverity ?? "P3")),
      () => "**Pre-existing:**",
      (finding) => auditLabel({ ...finding, preExisting: false }),
    ),
    ...list(
      findings.filter(isDisputed),
      () => "**Disputed:**",
      (finding) => `raised by ${votesOf(finding, report)}, ruled ${finding.status}`,
    ),
    ...some(
      findings.filter(({ fixedIn }) => fixedIn),
      Math.min(20, detail.rows),
      (finding) => `✅ **Fixed** in ${finding.fixedIn?.slice(0, 7)}: ${title(finding.title)}${stillFailsNote(finding)}`,
    ),
  ];
}

/** A failed check stops a merge only where the branch's protection requires it, which we cannot see. */
function mergeLine({ findings, complete }: Report, { gate }: View): string | undefined {
  if (!gate) return undefined;
  if (gate === "job")
    return "**Merge:** this review is advisory, but `fail-on` can fail its job, which blocks if it is required.";
  const blockers = findings.filter(isBlocking);
  const numbers = blockers.flatMap(({ number }) => number ?? []).sort((a, b) => a - b);
  const which =
    numbers.length === blockers.length && numbers.length <= MAX_NUMBERS
      ? `${numbers.length === 1 ? "finding" : "findings"} ${listed(numbers.map(String))}`
      : plural(blockers.length, "critical or serious finding");
  const hasBlockers = blockers.length > 0;
  if (gate === "advisory" || gate === "overridden") {
    const reason = gate === "advisory" ? "this review is advisory" : "the gate is overridden";
    return `**Merge:** not blocked, since ${reason}.${hasBlockers ? ` You should still fix ${which} first.` : ""}`;
  }
  const causes = [hasBlockers && which, !complete && "the incomplete review"].filter((cause) => cause !== false);
  if (causes.length === 0) return "**Merge:** not blocked by this review.";
  const request = gate === "request-changes" && hasBlockers ? " or an approval" : "";
  return `**Merge:** blocked by ${causes.join(", and by ")}, if the Crosscheck check${request} is required.`;
}

/** One line, so that a model's words cannot pass for another part of the summary. */
function aboutChange({ overview }: Report, detail: Detail): string | false {
  if (!overview || detail.textChars === 0) return false;
  const when = overview.stale ? `, as of ${overview.head.slice(0, 7)}` : "";
  return `**What it does${when}:** ${sanitiseInline(shorten(overview.text, detail.textChars))}`;
}

/** The files that no model read, and those that no model finished through some lens. The folds have them all. */
function unread({ skipped, lenses, reviews }: Report): string | false {
  const left = skipped.filter(({ kind }) => kind !== "unchanged");
  const paths = left.toSorted((a, b) => Number(b.incomplete) - Number(a.incomplete)).map(({ path }) => path);
  const missed = lenses
    .map(({ name }) => ({ name, files: missedBy(reviews, name) }))
    .filter(({ files }) => files.length > 0);
  const partly = [...groupBy(missed, ({ files }) => names(files, MAX_NAMES))].map(([files, alike]) => {
    const which = listed(alike.map(({ name }) => codeSpan(name)));
    return `through the ${which} ${alike.length === 1 ? "lens" : "lenses"}, ${files}`;
  });
  const parts = [names(paths, MAX_NAMES), ...partly].filter(Boolean);
  return parts.length > 0 && `**Not looked at:** ${parts.join("; ")}`;
}

function hasHistory({ findings, head, since }: Report): boolean {
  return since !== undefined || findings.some(({ firstSeen }) => firstSeen !== head);
}

/** What the panel was shown, if not everything. A new base brings a second review of the same head. */
function scope({ since, head, files }: Report): string | undefined {
  if (!since) return undefined;
  const count = plural(files.length, "file");
  if (since === head) return files.length > 0 ? `${count} newly reviewed` : "nothing new to review";
  return `${files.length > 0 ? `${count} changed` : "no new edits"} since ${since.slice(0, 7)}`;
}

function tally(report: Report, unfolded: number): string | false {
  const standing = report.findings.filter(isStanding);
  const added = standing.filter(({ firstSeen }) => firstSeen === report.head).length;
  const inState = (wanted: string): number => report.findings.filter(({ state }) => state === wanted).length;
  const say = (counts: Record<string, number>, whole?: number): string[] =>
    Object.entries(counts).flatMap(([label, count]) => {
      if (count === 0) return [];
      if (count !== whole) return `${count} ${label}`;
      return count === 1 ? label : `all ${label}`;
    });
  const ages = hasHistory(report) && { new: added, "still open": standing.length - added };
  const kinds = say({ ...ages, "folded below": standing.length - unfolded }, standing.length);
  const closed = say({ fixed: inState("fixed"), dismissed: inState("dismissed"), deferred: inState("deferred") });
  if (standing.length + closed.length === 0) return false;
  return line(plural(standing.length, "finding") + (kinds.length > 0 ? ` (${kinds.join(", ")})` : ""), ...closed);
}
