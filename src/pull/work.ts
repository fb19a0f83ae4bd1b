import { marker } from "../forge/markers.js";
import { runningHead } from "../review/state.js";
import { reportCommandFailure, runCommand } from "./commands/run.js";
import { type Retry, reviewedHead, Superseded, type Work } from "./jobs.js";
import { CapReached, editFailure, failureNotice, isFinal, NOTICES } from "./notices.js";
import { putComment, putSummary, renderNotice } from "./posting/publish.js";
import { giveUpProofs } from "./prove.js";
import { onThreadsChanged } from "./resolutions.js";
import { republish, reviewHead } from "./review.js";
import { PullSession, type Services } from "./session.js";
import { reviewIfDue } from "./triggers.js";

/**
 * Does one piece of work on a pull request, and shows any failure there.
 * It rejects if the work should be tried again, and returns a head that is now due a review, if there is one.
 */
export function doWork(work: Work, services: Services, willRetry: boolean): Promise<string | undefined> {
  return PullSession.with(services, async (session) => {
    try {
      await attempt(work, session);
      const { pull, state } = session;
      const resumed = work.type === "command" && work.command.name === "resume" && !state.pausedBy;
      return resumed && pull.open && !session.isReviewed ? pull.head : undefined;
    } catch (error) {
      const { aborted, reason } = services.signal;
      if (error instanceof Superseded || reason instanceof Superseded)
        return handleSuperseded(session, reviewedHead(work));
      // The process is stopping, and the next one goes on from here.
      if (aborted) throw error;
      services.onNoResult?.({ error });
      // The work is over, but if saying so fails, the job must come back to close its check.
      if (isFinal(error)) return showFailure(work, session, error, willRetry).then(() => undefined);
      await showFailure(work, session, error, willRetry).catch(services.onError);
      throw error;
    }
  });
}

/** For work that has crashed its process too often to be started again. */
export function abandonWork(work: Work, services: Services): Promise<void> {
  return PullSession.with(services, async (session) => {
    await session.loadPolicy().catch(services.onError);
    await showFailure(work, session, new Error("Started too often"), false);
  });
}

async function attempt(work: Work, session: PullSession): Promise<void> {
  const { pull, services } = session;
  services.signal.throwIfAborted();
  if (work.type === "settle") return settle(session).then(() => giveUpProofs(session));
  if (work.type === "resolutions") return onThreadsChanged(session);
  if (work.type === "command") return runCommand(session, work);
  const isCurrent = pull.open && pull.head === work.head;
  if (work.type === "wait") {
    // The review that follows meets any failure again, and reports it.
    if (isCurrent) await reviewIfDue(session, { action: "push", delayed: true }).catch(services.onError);
    return;
  }
  if (!isCurrent) throw new Superseded();
  return work.type === "retry" ? retry(session, work) : reviewIfDue(session, work);
}

async function retry(session: PullSession, { at, lenses }: Retry): Promise<void> {
  if (!session.hasReview || session.state.pausedBy) return;
  await session.loadPolicy();
  // A later review has taken its place, or an earlier attempt at this job has made the review and failed to post it.
  if (session.state.retry?.at !== at) return republish(session);
  try {
    await reviewHead(session, { afresh: false, lenses });
  } catch (error) {
    if (!(error instanceof CapReached)) throw error;
    session.services.onNoResult?.({ error });
    // What has been reviewed still stands.
    const { review } = session.state;
    const noted = review && { ...review, notes: [...review.notes, error.message] };
    await session.setStatus({ kind: "reviewed" }, { retry: undefined, review: noted });
    await session.publish();
  }
}

async function showFailure(work: Work, session: PullSession, error: unknown, willRetry: boolean): Promise<void> {
  const { state, pull } = session;
  const isLastTry = isFinal(error) || !willRetry;
  if (isLastTry) await giveUpProofs(session).catch(session.services.onError);
  if (work.type === "command" && work.command.name !== "review") {
    if (isLastTry) await reportCommandFailure(session, work, error);
    return;
  }
  // The next review, or `fix`, looks at the threads again.
  if (work.type === "resolutions") return;
  // The review of the code still stands, but what it says of the old description must not pass for the new one.
  if (work.type === "review" && work.action === "edited" && session.isReviewed) {
    if (isLastTry) await putComment(session, marker("reply", "edited", pull.head), () => editFailure(error));
    return;
  }
  const isRerun =
    work.type === "retry" ? state.retry?.at === work.at : work.type === "command" && !state.commands.includes(work.key);
  // A review that is saved has only failed to be posted. What did get posted is true, and the retry adds the rest.
  if (session.hasReview && !runningHead(state) && !isRerun) return;
  await session.announce(failureNotice(error, willRetry));
}

/** Returns the head that has replaced this one, if any. */
async function handleSuperseded(session: PullSession, head: string | undefined): Promise<string | undefined> {
  session.pull = await session.forge.pull();
  session.services.onNoResult?.({ notice: session.pull.open ? NOTICES.superseded : NOTICES.closed });
  const successor = session.pull.open && session.pull.head !== head ? session.pull.head : undefined;
  // A check that is open on the new head is waiting for that head's own review.
  if (runningHead(session.state) !== successor) await settle(session);
  return successor;
}

/** Ends what a review that did not finish has left: its running check, and its live board. */
async function settle(session: PullSession): Promise<void> {
  const { pull, state, services } = session;
  // An earlier try may have saved that the review had ended, and then failed to post it.
  const running = runningHead(state);
  const dropsRetry = state.retry !== undefined && !pull.open;
  if (!running && !dropsRetry && state.status?.kind !== "failed") return;
  if (dropsRetry) await session.update({ retry: undefined });
  await session.loadPolicy().catch(services.onError);
  if (!running) return session.status && session.publish();
  if (running === pull.head) return session.announce(pull.open ? NOTICES.interrupted : NOTICES.closed);
  const notice = pull.open ? NOTICES.superseded : NOTICES.closed;
  await session.setStatus(notice);
  // The new head's check is left to its own review.
  await putSummary(session, renderNotice(session, notice));
}
