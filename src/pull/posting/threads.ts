import type { Forge, InlineComment } from "../../forge/forge.js";
import { findingIdOf, findMarked, labelOf, marker } from "../../forge/markers.js";
import { ruling } from "../../render/finding.js";
import { codeSpan } from "../../render/literal.js";
import { blocks, type View } from "../../render/markdown.js";
import { proofInFull } from "../../render/proof.js";
import { stillFailsNote } from "../../render/proof-wording.js";
import { decisionReply } from "../../render/replies.js";
import { compareWording, isOneDefect, textOf } from "../../review/carry/identity.js";
import type { Resolutions } from "../../review/carry/recall.js";
import type { Finding, Report, Status } from "../../review/report.js";
import type { TrackedFinding } from "../../review/state.js";
import { isOverruled, isStanding } from "../../review/verdict/verdict.js";
import { hashOf } from "../../util/hash.js";
import { flatMapInTurns } from "../../util/turns.js";
import { replyOnce, threadsOf } from "./inline.js";

/** Keeps each finding's thread in agreement with the summary. */

/** What a thread can be told. `back` and `still` both say that the finding stands. */
type News = "back" | "still" | "fixed" | "withdrawn" | "inherited" | "dismissed" | "deferred";

interface Told {
  news: News;
  severity?: string;
  unresolved: boolean;
}

const DOUBTS: Readonly<Partial<Record<Status, string>>> = {
  unresolved: "The judge could not settle whether it is real.",
  unaudited: "No judge could rule on it.",
};

function stands({ news }: Told): boolean {
  return news === "back" || news === "still";
}

function openingOf({ body }: InlineComment): Told {
  const severity = /^\*\*(?:Finding \d+ · )?(P\d)/m.exec(body)?.[1];
  return { news: "back", severity, unresolved: /^<summary>Unresolved/m.test(body) };
}

/** What our notes in a finding's thread have said, oldest first. */
function notesOn({ id }: Finding, comments: readonly InlineComment[]): Told[] {
  return comments.flatMap((comment) => {
    const label = labelOf(comment);
    const [, news, about, severity] = /^<!-- crosscheck:(\w+):(\w+):\w+(?::(P\d))?/.exec(label) ?? [];
    const unresolved = label.includes(":unresolved");
    return about === id && news !== "reply" && news !== "proof" ? { news: news as News, severity, unresolved } : [];
  });
}

/** Undefined where the thread needs no note, as when its being resolved is what dismissed the finding. */
function newsOf(finding: TrackedFinding): News | undefined {
  const { state, history, auditError } = finding;
  if (state !== "open") return history?.dismissedByResolving ? undefined : state;
  if (isOverruled(finding)) return "withdrawn";
  if (finding.preExisting) return "inherited";
  return history?.resolvedBy && !auditError ? "still" : "back";
}

/** A ruling that failed says nothing of whether the finding can be settled. */
function isRerated(finding: Finding, told: Told): boolean {
  const { severity, status } = finding;
  const isDoubtNew = status !== "unaudited" && (status === "unresolved") !== told.unresolved;
  return isStanding(finding) && stands(told) && ((told.severity ?? severity) !== severity || isDoubtNew);
}

/** Replies in each thread whose last word on its finding is no longer true. */
export async function updateThreads(
  forge: Forge,
  findings: readonly TrackedFinding[],
  report: Report,
  comments: readonly InlineComment[],
  view: View,
): Promise<void> {
  const threads = threadsOf(findings, comments);
  for (const finding of findings) {
    const [thread, news] = [threads.get(finding.id), newsOf(finding)];
    if (!thread || !news) continue;
    if (isStanding(finding)) await tellProof(forge, finding, thread, comments);
    const notes = notesOn(finding, comments);
    const told = notes.at(-1) ?? openingOf(thread);
    const isSameNews = news === told.news || (news === "back" && stands(told));
    if (isSameNews && !isRerated(finding, told)) continue;

    // The count keeps the marker new when the same news comes twice, as after a force-push back.
    const label = marker(news, finding.id, report.head, finding.severity, notes.length, finding.status);
    const isRuling = finding.audit && !finding.decision && !finding.auditError && news !== "inherited";
    await replyOnce(forge, thread, label, (detail) =>
      blocks(words(finding, news, told, report), isRuling && ruling(finding, view, detail)),
    );
    if (news === "fixed") await forge.resolveThread(thread.thread);
  }
}

/** Once for each test that has shown something. */
async function tellProof(
  forge: Forge,
  { id, proof }: Finding,
  thread: InlineComment,
  comments: readonly InlineComment[],
): Promise<void> {
  if (!proof?.test || proof.status === "inconclusive") return;
  const label = marker("proof", id, hashOf([proof.test, proof.status], 12));
  if (findMarked(comments, label)) return;
  const opening = proof.status === "proven" ? "🧪 **Proven.** " : "";
  await replyOnce(forge, thread, label, (detail) => opening + proofInFull(proof, detail));
}

function words(finding: TrackedFinding, news: News, told: Told, report: Report): string {
  const { severity, fixedIn, status, history, proof, audit } = finding;
  const { head } = report;
  if (news === "fixed")
    return `✅ Fixed in ${fixedIn}${proof?.passedAt ? ": the test that proved it now passes" : stillFailsNote(finding)}.`;
  if (news === "withdrawn")
    return `Withdrawn${audit?.disputedBy ? ` after a reply by ${codeSpan(audit.disputedBy)}` : ""}: at ${head}, the judge ${status === "refuted" ? "refuted this" : "found this true but immaterial"}.`;
  if (news === "inherited")
    return `At ${head} this is in the base too, so it is no longer this pull request's. It is not fixed.`;
  if (news === "dismissed" || news === "deferred") return decisionReply(finding, report);
  const doubt = DOUBTS[status];
  if (news === "still" && stands(told)) {
    const outcome = doubt ? "the judge could not settle whether the defect" : "the defect";
    return `${codeSpan(history?.resolvedBy ?? "")} resolved this thread, and ${outcome} is still there in ${head}, as a ${severity}. To drop it, reply \`/crosscheck dismiss\`.`;
  }
  // Only what was fixed can come back. The rest was there all along.
  const now =
    told.news === "fixed" ? `This is back in ${head}, as a ${severity}.` : `This is a ${severity} as of ${head}.`;
  return [whyItCountsAgain(finding, told), now, doubt].filter(Boolean).join(" ");
}

function whyItCountsAgain({ severity }: Finding, told: Told): string | false {
  if (told.news === "withdrawn") return "The withdrawal no longer holds.";
  if (told.news === "inherited") return "It counts as this pull request's again.";
  if (told.news === "deferred") return "The deferral has ended, since the finding is now rated graver.";
  const cause = severity < (told.severity ?? severity) ? "the finding is now rated graver" : "its code has changed";
  return told.news === "dismissed" && `The dismissal has ended, since ${cause}.`;
}

/**
 * Whose resolving of which threads counts. An author can resolve threads too. And a thread that has already heard of a
 * fix, true or false, was resolved for that. Undefined if the code host will not say.
 */
export async function readResolutions(
  forge: Forge,
  findings: readonly TrackedFinding[],
): Promise<Resolutions | undefined> {
  const resolved = findings.some(({ number }) => number) ? await forge.resolvedThreads() : undefined;
  if (!resolved) return undefined;
  const comments = resolved.size > 0 ? await forge.inlineComments() : [];
  const threads = threadsOf(findings, comments);
  const resolutions = new Map<string, string>();
  for (const finding of findings) {
    const by = resolved.get(threads.get(finding.id)?.thread ?? -1);
    if (!by || notesOn(finding, comments).some(({ news }) => news === "fixed" || news === "still")) continue;
    if (by === finding.history?.resolvedBy || (await forge.canWrite(by))) resolutions.set(finding.id, by);
  }
  return resolutions;
}

/**
 * After the state was lost, gives findings the ids of the threads that are about them, and of no others. An id comes
 * from the quote, which a model may cut differently this time, and which another defect may share.
 */
export async function adoptThreads(forge: Forge, findings: readonly TrackedFinding[]): Promise<TrackedFinding[]> {
  const orphans = new Set((await forge.inlineComments()).filter(findingIdOf));
  const used = new Set([...orphans].map(findingIdOf));
  return flatMapInTurns(findings, (finding) => {
    const alike = finding.status === "rejected" ? [] : [...orphans].filter((thread) => isAbout(thread, finding));
    const own = alike.find((thread) => findingIdOf(thread) === finding.id) ?? alike[0];
    if (own && orphans.delete(own)) return { ...finding, id: findingIdOf(own) ?? finding.id };
    return used.has(finding.id) ? { ...finding, id: hashOf([finding.id, finding.title, used.size], 10) } : finding;
  });
}

function isAbout({ place, body }: InlineComment, finding: Finding): boolean {
  const { path, side, quote } = finding;
  const sameCode = place.quote !== "" && (quote.includes(place.quote) || place.quote.includes(quote));
  const claim = body.replace(/^.*\n|<details>[\s\S]*/g, "");
  return (
    place.path === path &&
    place.side === side &&
    sameCode &&
    isOneDefect(compareWording(claim, textOf(finding), quote), true)
  );
}
