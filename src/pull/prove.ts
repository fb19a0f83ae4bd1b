import type { Context } from "../review/context.js";
import type { Request } from "../review/plan.js";
import { dueForProof, proveFindings } from "../review/proof/prove.js";
import type { Reviewed } from "../review/state.js";
import { reportOf } from "../review/verdict/conclude.js";
import { isStanding } from "../review/verdict/verdict.js";
import { whyNoProofs } from "../reviewer/prover.js";
import { Superseded } from "./jobs.js";
import type { PullSession } from "./session.js";

/** Proofs on a pull request. They follow its summary, which never waits for them. */

export function forkNote(head: string): string {
  return `No test was run, since this code comes from a fork. Someone with write access can allow it with \`/crosscheck prove ${head.slice(0, 12)}\`.`;
}

/** What may run without a maintainer's command. */
export function allowedRuns({ pull }: PullSession): Request["runs"] {
  return pull.fromFork ? undefined : "code";
}

/** Records that proofs are to follow, so that they do after a crash and never twice, or says why none will. */
export function announceProofs(session: PullSession, context: Context, reviewed: Reviewed): Reviewed {
  const { review, findings } = reviewed;
  if (dueForProof(context, findings).length > 0) return { ...reviewed, review: { ...review, proving: true } };
  const isHeld = !context.plan.prover && !whyNoProofs(session.services.reviewer.settings, session.policy);
  return isHeld && findings.some((finding) => isStanding(finding) && (finding.proof?.stale ?? !finding.proof))
    ? { ...reviewed, review: { ...review, notes: [...review.notes, forkNote(review.head)] } }
    : reviewed;
}

/** Writes the proofs that were announced, saving each as it ends, and posts them. */
export async function finishProofs(session: PullSession, context: Context): Promise<void> {
  const { review, findings, numbered, coverage } = session.state;
  if (!review?.proving) return;
  const { masker } = session.services.reviewer;
  await proveFindings(context, { review, findings, numbered, coverage }, async (soFar) =>
    session.update(await masker.data(soFar)),
  );
  await closeProofs(session);
}

/** After a job that was interrupted between its summary and its proofs. */
export async function resumeProofs(session: PullSession): Promise<void> {
  if (!session.state.review?.proving || session.status?.kind !== "reviewed") return;
  const prepared = await session.prepare({ afresh: false, runs: allowedRuns(session) }, { evenAtCap: true });
  await session.work(prepared, (context) => finishProofs(session, context));
}

export async function closeProofs(session: PullSession): Promise<void> {
  await endProving(session);
  // A push can arrive before its webhook does.
  if ((await session.forge.pull()).head !== session.pull.head) throw new Superseded();
  await session.publish();
}

/** When no later attempt will write them, the summary must stop saying that they are coming. */
export async function giveUpProofs(session: PullSession): Promise<void> {
  if (!session.state.review?.proving) return;
  await session.loadPolicy().catch(session.services.onError);
  await endProving(session);
  if (session.status?.kind === "reviewed") await session.publish();
}

async function endProving(session: PullSession): Promise<void> {
  const review = session.state.review && { ...session.state.review, proving: undefined };
  // First, so that after a crash between the two the proofs still count as unfinished, and are reported again.
  if (review) await session.services.onProofs?.(reportOf({ ...session.state, review }));
  await session.update({ review });
}
