import { blocks } from "../../render/markdown.js";
import { answerComment, upheldComment } from "../../render/replies.js";
import { appeal } from "../../review/audit/appeal.js";
import type { Context } from "../../review/context.js";
import { FAILURES } from "../../review/failures.js";
import type { TrackedFinding } from "../../review/state.js";
import { type Explanation, explain } from "../../review/tasks/ask.js";
import { isProven, isStanding } from "../../review/verdict/verdict.js";
import { viewOf } from "../posting/publish.js";
import { findingOf } from "../posting/threads.js";
import { discussion } from "./consult.js";
import type { Command } from "./grammar.js";
import { type Answer, apply, deliver, type Invocation } from "./invocation.js";
import { addToMemory } from "./memory.js";

/** A comment without a command, in one of our threads or with a mention. */

/** A bot with a person's account cannot be told from a person, and might answer every answer. */
const MAX_TURNS = 10;
const TURN_LIMIT = `Crosscheck has read ${MAX_TURNS} comments here, and now answers only commands, such as \`/crosscheck ask\`.`;
const DISMISS = "Someone with write access can reply `/crosscheck dismiss` with the reason.";

type Reply = Extract<Command, { name: "reply" }>;

/** The end of the key of every plain comment in one thread, or in the conversation. */
export function threadSuffix(thread: number | undefined): string {
  return `.in${thread ?? 0}`;
}

export async function reply(invocation: Invocation, { text, thread }: Reply): Promise<Answer> {
  const { session, repeated } = invocation;
  // It may have withdrawn a finding, and then failed to post that.
  if (repeated) return session.status?.kind === "reviewed" ? apply(invocation, {}).then(() => undefined) : undefined;
  const turns = session.state.commands.filter((key) => key.endsWith(threadSuffix(thread))).length;
  if (turns > MAX_TURNS) return undefined;
  if (turns === MAX_TURNS) return session.loadPolicy().then(() => deliver(invocation, TURN_LIMIT));

  const prepared = await session.prepare();
  const said = discussion(invocation, prepared.snapshot);
  if (said === undefined) return deliver(invocation, `This cannot be answered here. ${FAILURES.hidden.advice}`);
  await session.work(prepared, async (context) => {
    const result = await explain(context, text, said, "reply");
    context.signal.throwIfAborted();
    if (!result.answer) return deliver(invocation, `No model could answer that. ${FAILURES[result.error].advice}`);
    const { answer, model } = result;
    if (!answer.body) return deliver(invocation, undefined);
    const view = viewOf(session, prepared.snapshot);
    const withNote = (note?: string): Answer => {
      return (detail) => blocks(answerComment(answer, model, session.pull.head, view, detail), note);
    };
    const finding = findingOf(invocation.thread, session.state.findings);
    if (!answer.withdraw || !finding || !isStanding(finding)) return deliver(invocation, withNote());
    return reconsider(invocation, context, { finding, answer, text, withNote });
  });
  return undefined;
}

interface Withdrawal {
  finding: TrackedFinding;
  answer: Explanation;
  /** What the person wrote. */
  text: string;
  withNote(note: string): Answer;
}

/** The answer says that the finding is false. A judge must agree, and the comment must be a maintainer's. */
async function reconsider(invocation: Invocation, context: Context, withdrawal: Withdrawal): Promise<undefined> {
  const { session, author } = invocation;
  const { finding, answer, text, withNote } = withdrawal;
  const { state, forge, services } = session;
  const stands = (why: string): Promise<undefined> =>
    deliver(invocation, withNote(`**The finding stands**, since ${why}. ${DISMISS}`));
  if (!(await forge.canWrite(author))) return stands("only a maintainer's reply can have it withdrawn");
  if (!state.review || session.status?.kind !== "reviewed") return stands("the newest commit has not been reviewed");
  if (isProven(finding)) return stands("a test has shown it");

  const ruled = await appeal(context, { ...state, review: state.review }, finding, answer, author);
  context.signal.throwIfAborted();
  const { changes = {}, ...result } = await services.reviewer.masker.data(ruled);
  if (result.outcome === "failed") return stands(`no judge could rule on this (${FAILURES[result.error].label})`);
  if (result.outcome === "heard") return stands("this cites no code that a judge has not weighed already");
  if (result.outcome === "upheld") {
    await session.update(changes);
    const view = viewOf(session, context.snapshot);
    return deliver(invocation, (detail) => blocks(upheldComment(result.audit, view, detail), DISMISS));
  }
  await addToMemory(invocation, text, finding);
  await apply(invocation, changes);
  // Otherwise the thread's note on the withdrawal is the answer.
  if (!forge.repliesInThreads) await invocation.answer(withNote("**The finding is withdrawn.**"));
  return undefined;
}
