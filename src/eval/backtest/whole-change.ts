import type { Context, Question } from "../../review/context.js";
import { briefing, roomFor, showDiffs, showSurroundings } from "../../review/conversation/briefing.js";
import { FAILURES } from "../../review/failures.js";
import type { Model } from "../../review/plan.js";
import { BYTES_PER_TOKEN, estimateTokens } from "../../review/usage.js";
import type { Spent } from "../stages.js";

/** The system prompt, the tools' descriptions and the task's own words, at most. */
export const FIXED_TOKENS = 2500;

/** The usual briefing, with as much of the diff as the model has room for beside `instruction`. */
export async function wholeChange({ snapshot, plan }: Context, model: Model, instruction = ""): Promise<string> {
  const paths = plan.files.map(({ path }) => path);
  const around = (diff: string): string => briefing(snapshot, plan, model, paths, diff);
  const room = roomFor(model, FIXED_TOKENS + estimateTokens(around("") + instruction));
  return around(await showDiffs(snapshot, plan.files, Math.floor(room * BYTES_PER_TOKEN)));
}

/** One conversation about the whole change. It throws if that fails, so that no failure is scored as silence. */
export async function askOnce<T>(
  context: Context,
  model: Model,
  question: Pick<Question<T>, "task" | "system" | "instruction" | "read">,
): Promise<Spent & { answer: T }> {
  const places = context.plan.files.map(({ path }) => ({ path, line: 1 }));
  const outcome = await context.ask({
    ...question,
    model: model.id,
    prefix: await wholeChange(context, model, question.instruction),
    surroundings: (room) => showSurroundings(context.snapshot, places, room),
  });
  if (outcome.status === "failed")
    throw new Error(`The ${question.task} by ${model.id} failed. ${FAILURES[outcome.failure.kind].advice}`);
  return { answer: outcome.answer, usage: outcome.usage, durationMs: outcome.durationMs };
}
