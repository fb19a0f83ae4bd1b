import { replyOnce } from "../../forge/inline.js";
import { findMarked, marker } from "../../forge/markers.js";
import { putComment } from "../../forge/publish.js";
import { type Detail, fit } from "../../render/markdown.js";
import type { PrState } from "../../review/state.js";
import type { Work } from "../jobs.js";
import { explain } from "../notices.js";
import type { PullSession } from "../session.js";
import { ask, audit } from "./consult.js";
import { decide, override } from "./decide.js";
import { fix } from "./fix.js";
import { config, help } from "./inform.js";
import type { Order, Outcome } from "./order.js";
import { pause, resume, review } from "./review.js";

const REMEMBERED_COMMANDS = 100;

type CommandWork = Extract<Work, { type: "command" }>;

/** Carries a command out once, however often it is delivered, and answers where it was given. */
export async function runCommand(session: PullSession, work: CommandWork): Promise<void> {
  const order = await toOrder(session, work);
  if (order.answered) return;
  const outcome = await dispatch(order, work);
  if (outcome !== undefined) await answer(order, work, outcome);
}

export async function reportCommandFailure(session: PullSession, work: CommandWork, error: unknown): Promise<void> {
  const order = await toOrder(session, work);
  if (!order.answered) await answer(order, work, `\`${work.command.name}\` failed. ${explain(error).text}`);
}

async function toOrder(
  session: PullSession,
  { key, author, head, comment }: CommandWork,
): Promise<Order & { answered: boolean }> {
  const label = marker("reply", key);
  const inline = comment?.inline ? await session.forge.inlineComments() : [];
  const threadId = inline.find(({ id }) => id === comment?.id)?.thread;
  const { commands } = session.state;
  const done: Partial<PrState> = {
    commands: [...commands.filter((each) => each !== key), key].slice(-REMEMBERED_COMMANDS),
  };
  return {
    session,
    author,
    head,
    thread: inline.filter(({ thread }) => thread === threadId),
    repeated: commands.includes(key),
    done,
    answered: Boolean(findMarked(inline, label) ?? session.comments.find(label)),
  };
}

function dispatch(order: Order, { command }: CommandWork): Promise<Outcome> | Outcome {
  switch (command.name) {
    case "review":
      return review(order, command);
    case "pause":
      return pause(order);
    case "resume":
      return resume(order);
    case "help":
      return help(command.mistyped);
    case "config":
      return config(order);
    case "ask":
      return ask(order, command.question);
    case "audit":
      return audit(order, command.commentId);
    case "dismiss":
    case "defer":
      return decide(order, command);
    case "override":
      return override(order, command.reason);
    case "fix":
      return fix(order);
  }
}

function answer(
  { session, thread: [first] }: Order,
  { key }: CommandWork,
  outcome: NonNullable<Outcome>,
): Promise<void> {
  const render = (detail: Detail): string => (typeof outcome === "string" ? outcome : outcome(detail));
  const label = marker("reply", key);
  return first ? replyOnce(session.forge, first, label, fit(render, 60_000)) : putComment(session, label, render);
}
