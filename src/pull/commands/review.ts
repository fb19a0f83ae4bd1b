import { SUMMARY } from "../../forge/markers.js";
import { codeSpan } from "../../render/literal.js";
import { shorten } from "../../render/markdown.js";
import { headline } from "../../render/wording.js";
import { reportOf } from "../../review/verdict/conclude.js";
import { pausedNotice } from "../notices.js";
import { republish, reviewHead } from "../review.js";
import { reviewIfDue } from "../triggers.js";
import type { Command } from "./grammar.js";
import { type Answer, apply, type Invocation } from "./invocation.js";

export async function review(invocation: Invocation, command: Extract<Command, { name: "review" }>): Promise<Answer> {
  const { session, author, repeated, done } = invocation;
  const { pull } = session;
  if (!pull.open && !repeated) return "This pull request is closed, so it is not reviewed.";
  const { lensNames } = await session.loadPolicy();
  if (repeated) return republish(session).then(() => pointToSummary(invocation));

  const unknown = command.lenses.find((name) => !lensNames.includes(name));
  if (unknown)
    return `There is no lens ${codeSpan(shorten(unknown, 60))}. Choose from ${lensNames.map(codeSpan).join(", ")}, or see \`/crosscheck help\`.`;
  if (pull.fromFork) await session.update({ admitted: true });
  const lenses = command.lenses.length > 0 ? command.lenses : undefined;
  const afresh = command.full || lenses !== undefined || session.hasReview;
  const keepRulings = pull.fromFork && !(await session.forge.canWrite(author));
  await reviewHead(session, { afresh, keepRulings, lenses }, done);
  return pointToSummary(invocation);
}

/** In the conversation the summary is the answer, but it cannot be seen from a thread. */
function pointToSummary({ session: { state, comments }, thread }: Invocation): Answer {
  const summary = comments.find(SUMMARY);
  const report = reportOf(state);
  if (thread.length === 0 || !report || !summary) return undefined;
  return `Reviewed commit ${report.head.slice(0, 7)}: ${headline(report)}. See [the summary](${summary.url}).`;
}

export async function pause(invocation: Invocation): Promise<Answer> {
  const { session, author } = invocation;

  // Pausing must not fail the gate of a head that needs no review.
  const needsNone = session.hasReview || session.status?.kind === "skipped";
  await apply(invocation, { pausedBy: author }, needsNone ? undefined : pausedNotice(author));
  return "Automatic reviews of this pull request are paused. `/crosscheck resume` starts them again.";
}

/** A head that was pushed during the pause gets a job of its own, which a further push can cancel. */
export async function resume({ session, repeated, done }: Invocation): Promise<Answer> {
  const { pull } = session;
  if (!repeated) await session.update({ ...done, pausedBy: undefined });
  // The description may have been edited during the pause.
  if (pull.open && session.isReviewed) await reviewIfDue(session, { action: "edited" }).then(() => republish(session));
  return "Automatic reviews of this pull request are on.";
}
