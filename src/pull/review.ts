import type { Context } from "../review/context.js";
import { runReview } from "../review/pipeline.js";
import type { Request } from "../review/plan.js";
import type { Report } from "../review/report.js";
import type { PrState, Reviewed } from "../review/state.js";
import { reportOf } from "../review/verdict/conclude.js";
import { withLinkedIssues } from "../reviewer/linked-issues.js";
import { Superseded } from "./jobs.js";
import { CAP_WORDS, CapReached } from "./notices.js";
import { LiveBoard } from "./posting/live.js";
import { allowedRuns, announceProofs, finishProofs, resumeProofs } from "./prove.js";
import { adoptThreads, readResolutions } from "./resolutions.js";
import type { PullSession } from "./session.js";

/** Finishes a post that failed part-way. When all is in place, this writes nothing. */
export async function republish(session: PullSession): Promise<void> {
  if (!session.state.review) return;
  await session.publish();
  await resumeProofs(session);
}

/** Reviews the head and posts the result. `done` is saved together with it. */
export async function reviewHead(
  session: PullSession,
  request: Omit<Request, "runs">,
  done: Partial<PrState> = {},
): Promise<Report> {
  const { forge, pull, services } = session;
  await session.setStatus({ kind: "reviewing" });
  await forge
    .setCheck({
      head: pull.head,
      state: "running",
      title: "Reviewing",
      summary: "The summary comment shows the progress.",
    })
    .catch(services.onError);

  const prepared = await withLinkedIssues(session, await session.prepare({ ...request, runs: allowedRuns(session) }));
  const prior = session.state;
  const resolutions = await readResolutions(session, prior.findings);

  const board = new LiveBoard(session, prepared.snapshot);
  // One piece of work, so that the proofs are under the review's caps.
  const work = async (context: Context): Promise<Report> => {
    const fresh = await runReview(context, prior, resolutions).finally(() => board.stop());
    services.signal.throwIfAborted();
    const reviewed = await adoptThreads(session, withCapNote(session, await services.reviewer.masker.data(fresh)));
    await postResult(session, announceProofs(session, context, reviewed), done);
    await finishProofs(session, context);
    return reportOf({ ...reviewed, ...session.state });
  };
  return session.work(prepared, work, (event) => board.onEvent(event));
}

async function postResult(session: PullSession, reviewed: Reviewed, done: Partial<PrState>): Promise<void> {
  const { forge, pull, services } = session;
  await services.onReport?.({ ...reportOf(reviewed), proving: undefined });
  const ci = await forge.ci(pull.head).catch(() => undefined);

  // A push can arrive before its webhook does.
  const now = await forge.pull();
  if (now.head !== pull.head || now.baseBranch !== pull.baseBranch || (pull.open && !now.open)) throw new Superseded();
  session.pull = now;
  const retry = services.planRetry?.(reportOf(reviewed));
  await session.setStatus({ kind: "reviewed" }, { ...done, ...reviewed, baseBranch: pull.baseBranch, ci, retry });
  await session.publish();
}

/** Names the cap that cut a review short, since the usual advice about its budget would not help. */
function withCapNote({ limitedBy }: PullSession, reviewed: Reviewed): Reviewed {
  const { review, findings } = reviewed;
  const failures = [...review.reviews, review.sweep].map((run) => run?.errorKind);
  const ranOut = [...failures, ...findings.map(({ auditError }) => auditError)].includes("budget");
  if (!limitedBy || !ranOut) return reviewed;
  if (review.usage.calls === 0) throw new CapReached(limitedBy);
  return { ...reviewed, review: { ...review, notes: [...review.notes, CAP_WORDS[limitedBy]] } };
}
