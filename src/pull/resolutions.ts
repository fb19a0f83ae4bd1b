import type { Forge, InlineComment } from "../forge/forge.js";
import { findingIdOf } from "../forge/markers.js";
import { compareWording, isOneDefect } from "../review/carry/identity.js";
import { applyResolution, type Resolutions } from "../review/carry/recall.js";
import { textOf } from "../review/consensus/similarity.js";
import type { Finding } from "../review/report.js";
import type { Reviewed, TrackedFinding } from "../review/state.js";
import { hashOf } from "../util/hash.js";
import { flatMapInTurns } from "../util/turns.js";
import { notesOn } from "./posting/thread-notes.js";
import { threadsOf } from "./posting/threads.js";
import type { PullSession } from "./session.js";

/** What a pull request's threads say about its findings. */

/** Undefined if the code host does not say. */
export async function readResolutions(
  { forge, services }: PullSession,
  findings: readonly TrackedFinding[],
): Promise<Resolutions | undefined> {
  if (!findings.some(({ number }) => number)) return undefined;
  return (await fetchResolutions(forge, findings).catch(services.onError)) ?? undefined;
}

/** An author can resolve threads too, which does not count. Nor does a thread that we have told "fixed" or "still there". */
async function fetchResolutions(forge: Forge, findings: readonly TrackedFinding[]): Promise<Resolutions | undefined> {
  const resolved = await forge.resolvedThreads();
  if (!resolved) return undefined;
  const comments = resolved.size > 0 ? await forge.inlineComments() : [];
  const threads = threadsOf(findings, comments);
  const resolutions = new Map<string, string>();
  for (const finding of findings) {
    const by = resolved.get(threads.get(finding.id)?.thread ?? -1);
    if (!by || notesOn(finding, comments).some(({ kind }) => kind === "fixed" || kind === "still")) continue;
    if (by === finding.history?.resolvedBy || (await forge.canWrite(by))) resolutions.set(finding.id, by);
  }
  return resolutions;
}

async function withResolutions(session: PullSession, findings: TrackedFinding[]): Promise<TrackedFinding[]> {
  const resolutions = await readResolutions(session, findings);
  return resolutions ? findings.map((finding) => applyResolution(finding, resolutions.get(finding.id))) : findings;
}

/** Acts on threads that were resolved since the head's review. For a newer head that is left to its own review. */
export async function applyResolutions(session: PullSession): Promise<void> {
  if (session.hasReview) await session.update({ findings: await withResolutions(session, session.state.findings) });
}

/** After a thread was resolved, or opened again. */
export async function onThreadsChanged(session: PullSession): Promise<void> {
  if (!session.pull.open || session.status?.kind !== "reviewed") return;
  await session.loadPolicy();
  await applyResolutions(session);
  await session.publish();
}

/**
 * After the state was lost, gives findings the ids of the threads that are about them, and of no others. An id comes
 * from the quote, which a model may cut differently this time, and which another defect may share.
 */
export async function adoptThreads(session: PullSession, reviewed: Reviewed): Promise<Reviewed> {
  const { forge, state, services } = session;
  if (state.review || state.findings.length > 0 || reviewed.findings.length === 0) return reviewed;
  const comments = (await forge.inlineComments().catch(services.onError)) ?? [];
  const orphans = new Set(comments.filter(findingIdOf));
  if (orphans.size === 0) return reviewed;
  const used = new Set([...orphans].map(findingIdOf));
  const adopted = await flatMapInTurns(reviewed.findings, (finding) => {
    const alike = finding.status === "rejected" ? [] : [...orphans].filter((thread) => isAbout(thread, finding));
    const own = alike.find((thread) => findingIdOf(thread) === finding.id) ?? alike[0];
    if (own && orphans.delete(own)) return { ...finding, id: findingIdOf(own) ?? finding.id };
    return used.has(finding.id) ? { ...finding, id: hashOf([finding.id, finding.title, used.size], 10) } : finding;
  });
  return { ...reviewed, findings: await withResolutions(session, adopted) };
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
