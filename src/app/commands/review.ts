import { codeSpan } from "../../render/literal.js";
import { pausedNotice } from "../notices.js";
import { republish, reviewHead, reviewIfDue } from "../review-job.js";
import type { Command } from "./grammar.js";
import { apply, type Order, type Outcome } from "./order.js";

export async function review(
  { session, repeated, done }: Order,
  command: Extract<Command, { name: "review" }>,
): Promise<Outcome> {
  const { pull, state } = session;
  if (!pull.open) return "This pull request is closed, so it is not reviewed.";
  if (pull.fromFork) await session.update({ admitted: true });
  const { lensNames } = await session.loadPolicy();
  if (repeated) return republish(session).then(() => undefined);

  const unknown = command.lenses.find((name) => !lensNames.includes(name));
  if (unknown)
    return `There is no lens ${codeSpan(unknown)}. Choose from ${lensNames.map(codeSpan).join(", ")}, or see \`/crosscheck help\`.`;
  const lenses = command.lenses.length > 0 ? command.lenses : undefined;
  await reviewHead(
    session,
    { afresh: command.full || lenses !== undefined || state.report?.head === pull.head, lenses },
    done,
  );
  return undefined;
}

export async function pause(order: Order): Promise<Outcome> {
  const { session, author } = order;
  const { head } = session.pull;
  const notice =
    session.state.report?.head === head ? session.state.notice : { ...pausedNotice(author), excused: false, head };
  await apply(order, { pausedBy: author, notice });
  return "Automatic reviews of this pull request are paused. `/crosscheck resume` starts them again.";
}

export async function resume({ session, repeated, done }: Order): Promise<Outcome> {
  if (!repeated) await session.update({ ...done, pausedBy: undefined });
  if (session.pull.open) await reviewIfDue(session, "push");
  return "Automatic reviews of this pull request are on.";
}
