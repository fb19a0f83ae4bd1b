import type { Forge, InlineComment } from "../../forge/forge.js";
import { findingIdOf, findMarked, marker, markerOf } from "../../forge/markers.js";
import { ruling } from "../../render/finding.js";
import { codeSpan } from "../../render/literal.js";
import { blocks, type View } from "../../render/markdown.js";
import { proofInFull } from "../../render/proof.js";
import { stillFailsNote } from "../../render/proof-wording.js";
import { decisionReply } from "../../render/replies.js";
import type { Finding, Report, Status } from "../../review/report.js";
import type { TrackedFinding } from "../../review/state.js";
import { isOverruled, isStanding } from "../../review/verdict/verdict.js";
import { hashOf } from "../../util/hash.js";
import { replyOnce } from "./threads.js";

/** Keeps each finding's thread in agreement with the summary. */

/** Stored in each note's marker. `back` and `still` both say that the finding stands. */
type NoteKind = "back" | "still" | "fixed" | "withdrawn" | "inherited" | "dismissed" | "deferred";

interface Note {
  kind: NoteKind;
  severity?: string;
  unresolved: boolean;
}

const DOUBTS: Readonly<Partial<Record<Status, string>>> = {
  unresolved: "The judge could not settle whether it is real.",
  unaudited: "No judge could rule on it.",
};

function stands({ kind }: Note): boolean {
  return kind === "back" || kind === "still";
}

function openingOf({ body }: InlineComment): Note {
  const severity = /^\*\*(?:Finding \d+ · )?(P\d)/m.exec(body)?.[1];
  return { kind: "back", severity, unresolved: /^<summary>Unresolved/m.test(body) };
}

/** What our notes in a finding's thread have said, oldest first. */
export function notesOn({ id }: Finding, comments: readonly InlineComment[]): Note[] {
  return comments.flatMap((comment) => {
    const label = markerOf(comment);
    const [, kind, about, severity] = /^<!-- crosscheck:(\w+):(\w+):\w+(?::(P\d))?/.exec(label) ?? [];
    const unresolved = label.includes(":unresolved");
    return about === id && kind !== "reply" && kind !== "proof" ? { kind: kind as NoteKind, severity, unresolved } : [];
  });
}

/** Undefined where the thread needs no note, as when its being resolved is what dismissed the finding. */
function noteKindOf(finding: TrackedFinding): NoteKind | undefined {
  const { state, history, auditError } = finding;
  if (state !== "open") return history?.dismissedByResolving ? undefined : state;
  if (isOverruled(finding)) return "withdrawn";
  if (finding.preExisting) return "inherited";
  return history?.resolvedBy && !auditError ? "still" : "back";
}

/** Its severity has changed, or whether it is unresolved. A ruling that failed does not change that. */
function isRerated(finding: Finding, last: Note): boolean {
  const { severity, status } = finding;
  const isDoubtNew = status !== "unaudited" && (status === "unresolved") !== last.unresolved;
  return isStanding(finding) && stands(last) && ((last.severity ?? severity) !== severity || isDoubtNew);
}

/** Replies in a finding's thread if our last note there is no longer true. */
export async function updateThread(
  forge: Forge,
  finding: TrackedFinding,
  report: Report,
  comments: readonly InlineComment[],
  view: View,
): Promise<void> {
  const thread = comments.findLast((comment) => findingIdOf(comment) === finding.id);
  const kind = noteKindOf(finding);
  if (!thread || !kind) return;
  if (isStanding(finding)) await postProof(forge, finding, thread, comments);
  const notes = notesOn(finding, comments);
  const last = notes.at(-1) ?? openingOf(thread);
  const isSameKind = kind === last.kind || (kind === "back" && stands(last));
  if (isSameKind && !isRerated(finding, last)) return;

  // The count keeps the marker new when the same note comes twice, as after a force-push back.
  const label = marker(kind, finding.id, report.head, finding.severity, notes.length, finding.status);
  const isRuling = finding.audit && !finding.decision && !finding.auditError && kind !== "inherited";
  await replyOnce(forge, thread, label, (detail) =>
    blocks(noteText(finding, kind, last, report), isRuling && ruling(finding, view, detail)),
  );
  if (kind === "fixed") await forge.resolveThread(thread.thread);
}

/** Once for each test with a conclusive result. */
async function postProof(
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

function noteText(finding: TrackedFinding, kind: NoteKind, last: Note, report: Report): string {
  const { severity, fixedIn, status, history, proof, audit } = finding;
  const { head } = report;
  if (kind === "fixed")
    return `✅ Fixed in ${fixedIn}${proof?.passedAt ? ": the test that proved it now passes" : stillFailsNote(finding)}.`;
  if (kind === "withdrawn")
    return `Withdrawn${audit?.disputedBy ? ` after a reply by ${codeSpan(audit.disputedBy)}` : ""}: at ${head}, the judge ${status === "refuted" ? "refuted this" : "found this true but immaterial"}.`;
  if (kind === "inherited")
    return `At ${head} this is in the base too, so it is no longer this pull request's. It is not fixed.`;
  if (kind === "dismissed" || kind === "deferred") return decisionReply(finding, report);
  const doubt = DOUBTS[status];
  if (kind === "still" && stands(last)) {
    const outcome = doubt ? "the judge could not settle whether the defect" : "the defect";
    return `${codeSpan(history?.resolvedBy ?? "")} resolved this thread, and ${outcome} is still there in ${head}, as a ${severity}. To drop it, reply \`/crosscheck dismiss\`.`;
  }
  // Only what was fixed can come back. The rest was there all along.
  const now =
    last.kind === "fixed" ? `This is back in ${head}, as a ${severity}.` : `This is a ${severity} as of ${head}.`;
  return [whyItCountsAgain(finding, last), now, doubt].filter(Boolean).join(" ");
}

function whyItCountsAgain({ severity }: Finding, last: Note): string | false {
  if (last.kind === "withdrawn") return "The withdrawal no longer holds.";
  if (last.kind === "inherited") return "It counts as this pull request's again.";
  if (last.kind === "deferred") return "The deferral has ended, since the finding is now rated graver.";
  const cause = severity < (last.severity ?? severity) ? "the finding is now rated graver" : "its code has changed";
  return last.kind === "dismissed" && `The dismissal has ended, since ${cause}.`;
}
