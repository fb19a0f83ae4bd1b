import { findMarked, marker } from "../../forge/markers.js";
import type { Detail } from "../../render/markdown.js";
import type { PrState } from "../../review/state.js";
import type { Work } from "../jobs.js";
import { explain } from "../notices.js";
import { putComment } from "../posting/publish.js";
import { replyOnce } from "../posting/threads.js";
import type { PullSession } from "../session.js";
import { ask, audit } from "./consult.js";
import { decide, override } from "./decide.js";
import { fix } from "./fix.js";
import { config, help } from "./inform.js";
import type { Answer, Invocation } from "./invocation.js";
import { forget, memory, remember } from "./memory.js";
import { prove } from "./prove.js";
import { reply, threadSuffix } from "./reply.js";
import { pause, resume, review } from "./review.js";

const REMEMBERED_COMMANDS = 100;

type CommandWork = Extract<Work, { type: "command" }>;

/** Carries a command out once, however often it is delivered, and answers where it was given. */
export async function runCommand(session: PullSession, work: CommandWork): Promise<void> {
  const invocation = await toInvocation(session, work);
  if (invocation.answered) return;
  await invocation.answer(await dispatch(invocation, work));
}

export async function reportCommandFailure(session: PullSession, work: CommandWork, error: unknown): Promise<void> {
  const { command } = work;
  if (command.name === "reply") {
    // Once for each thread, since people may only be talking to each other.
    const { answer } = await toInvocation(session, { ...work, key: `failed${threadSuffix(command.thread)}` });
    return answer(`Crosscheck could not answer here. ${explain(error).text}`);
  }
  const invocation = await toInvocation(session, work);
  const { name } = command;
  const what = invocation.repeated ? "was recorded, but the review could not be brought up to date" : "failed";
  await invocation.answer(`\`${name}\` ${what}. ${explain(error).text}`);
}

async function toInvocation(
  session: PullSession,
  { key, author, head, comment }: CommandWork,
): Promise<Invocation & { answered: boolean }> {
  const label = marker("reply", key);
  const inline = comment?.inline ? await session.forge.inlineComments() : [];
  const given = inline.find(({ id }) => id === comment?.id);
  const thread = given ? inline.filter((each) => each.thread === given.thread && each.id <= given.id) : [];
  const answered = Boolean(findMarked(inline, label) ?? session.comments.find(label));
  const { commands } = session.state;
  const done: Partial<PrState> = {
    commands: [...commands.filter((each) => each !== key), key].slice(-REMEMBERED_COMMANDS),
  };

  async function answer(words: Answer): Promise<void> {
    if (answered || words === undefined) return;
    const render = (detail: Detail): string => (typeof words === "string" ? words : words(detail));
    await (given ? replyOnce(session.forge, given, label, render) : putComment(session, label, render));
  }
  const url = given?.url ?? session.comments.urlOf(comment?.id);
  return { session, author, head, key, url, thread, repeated: commands.includes(key), done, answered, answer };
}

function dispatch(invocation: Invocation, { command }: CommandWork): Promise<Answer> | Answer {
  switch (command.name) {
    case "review":
      return review(invocation, command);
    case "pause":
      return pause(invocation);
    case "resume":
      return resume(invocation);
    case "help":
      return help(command.mistyped);
    case "config":
      return config(invocation);
    case "ask":
      return ask(invocation, command.question);
    case "reply":
      return reply(invocation, command);
    case "remember":
      return remember(invocation, command.text);
    case "forget":
      return forget(invocation, command.number);
    case "memory":
      return memory(invocation);
    case "audit":
      return audit(invocation, command.commentId);
    case "dismiss":
    case "defer":
      return decide(invocation, command);
    case "override":
      return override(invocation, command.reason);
    case "prove":
      return prove(invocation, command.commit);
    case "fix":
      return fix(invocation, command.early);
  }
}
