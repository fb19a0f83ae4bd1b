import { SUMMARY } from "../../forge/markers.js";
import { proofTally } from "../../render/proof-wording.js";
import { rerunProofs } from "../../review/proof/rerun.js";
import { isProven } from "../../review/verdict/verdict.js";
import { whyNoProofs } from "../../reviewer/prover.js";
import { finishProofs, forkNote } from "../prove.js";
import type { Answer, Invocation } from "./invocation.js";

/**
 * A maintainer allows this head's code to run, and its own lock files to be installed. A push can
 * arrive before the command is read, which naming the `commit` rules out.
 */
export async function prove({ session, head, repeated, done }: Invocation, commit = ""): Promise<Answer> {
  await session.loadPolicy();
  const { pull, policy, services } = session;
  const { review, findings } = session.state;
  const obstacle = whyNoProofs(services.reviewer.settings, policy);
  if (obstacle) return `Nothing was run. ${obstacle}`;
  if (!pull.open) return "This pull request is closed, so nothing was run.";
  if (!pull.head.startsWith(commit)) return "That is not the newest commit, so nothing was run.";
  if (head !== pull.head || review?.head !== head || session.status?.kind !== "reviewed")
    return "The newest commit is not the one that was reviewed, so nothing was run. Ask again once it has been.";

  const prepared = await session.prepare({ afresh: false, runs: "setup" }, { evenAtCap: repeated });
  await session.work(prepared, async (context) => {
    if (!repeated) {
      // An unsuccessful proof is tried again, and so is a proof whose test was not stored.
      const kept = findings.map((finding) =>
        isProven(finding) && finding.proof?.test ? finding : { ...finding, proof: undefined },
      );
      const rerun = await services.reviewer.masker.data(await rerunProofs(context, kept));
      context.signal.throwIfAborted();
      const notes = review.notes.filter((note) => note !== forkNote(head));
      await session.update({ ...done, findings: rerun, review: { ...review, notes, proving: true } });
    }
    await session.publish();
    await finishProofs(session, context);
  });
  const summary = session.comments.find(SUMMARY);
  const tally = proofTally(session.state.findings) || "no open finding that the policy's `prove` covers";
  return `At commit ${head.slice(0, 7)}: ${tally}.${summary ? ` See [the summary](${summary.url}).` : ""}`;
}
