import type { Snapshot } from "../repo/snapshot.js";
import { remember } from "../util/collections.js";
import { hashOf } from "../util/hash.js";
import { ownTurn } from "../util/turns.js";
import type { Conversation, Outcome, Toolbox } from "./conversation/conversation.js";
import { Meter, type MeterInput } from "./conversation/meter.js";
import { createToolbox } from "./conversation/tools.js";
import type { EventSink } from "./events.js";
import type { FailureKind } from "./failures.js";
import type { Model, Plan } from "./plan.js";
import type { Usage } from "./report.js";

export type Question<T> = Omit<Conversation<T>, "key" | "tools" | "meter"> & {
  addTools?(reading: Toolbox): Toolbox;
};

interface ContextInput extends MeterInput {
  snapshot: Snapshot;
  signal: AbortSignal;
}

/** What every stage of one review works with. */
export interface Context {
  snapshot: Snapshot;
  plan: Plan;
  emit: EventSink;
  /** Aborts when the work is cancelled. */
  signal: AbortSignal;
  /** Aborts then too, and when the review's time is up. */
  stopped: AbortSignal;
  /** The same question to the same model is put only once. */
  ask<T>(question: Question<T>): Promise<Outcome<T>>;
  spent(): Usage;
  /** A cap has refused a request. */
  ranOut(): boolean;
}

/** Runs `use`, then ends any conversation that it left behind. */
export async function withContext<T>(input: ContextInput, use: (context: Context) => Promise<T>): Promise<T> {
  const { snapshot, plan, onEvent } = input;
  const finished = new AbortController();
  const signal = AbortSignal.any([input.signal, finished.signal]);
  const tools = createToolbox(snapshot, plan.files);
  const outcomes = new Map<string, Promise<Outcome<unknown>>>();
  const meter = new Meter(input, finished.signal);

  function ask<A>(question: Question<A>): Promise<Outcome<A>> {
    const { task, model, lens, system, prefix, instruction } = question;
    const key = hashOf([snapshot.base, snapshot.head, plan.setup, task, lens, model, system, prefix, instruction], 32);
    return remember(outcomes, key, async () => {
      await ownTurn();
      const outcome = await meter.run({ ...question, key, tools: question.addTools?.(tools) ?? tools }, signal);
      if (outcome.status === "failed") onEvent({ type: "failed", task, model, lens, failure: outcome.failure });
      return outcome;
    }) as Promise<Outcome<A>>;
  }

  try {
    const result = await use({
      snapshot,
      plan,
      emit: onEvent,
      signal,
      stopped: AbortSignal.any([signal, meter.timeLimit]),
      ask,
      spent: () => meter.usage,
      ranOut: () => meter.ranOut,
    });
    input.signal.throwIfAborted();
    return result;
  } finally {
    finished.abort();
    await Promise.allSettled(outcomes.values());
  }
}

export type Answered<T> = { model: string; filesRead: string[] } & (
  | { answer: T }
  | { answer?: undefined; error: FailureKind }
);

/** Asks each model in turn until one answers. If none does, the result is the first failure. */
export async function firstAnswer<T>(
  { ask }: Pick<Context, "ask">,
  models: readonly Model[],
  questionFor: (model: Model) => Promise<Question<T>>,
): Promise<Answered<T>> {
  let failed: Answered<T> | undefined;
  for (const model of models) {
    const question = await questionFor(model);
    const outcome = await ask(question);
    if (outcome.answer) return { model: model.id, answer: outcome.answer, filesRead: outcome.filesRead };
    if (outcome.status === "done") continue;
    failed ??= { model: model.id, error: outcome.failure.kind, filesRead: [] };
    // A proof is optional, so it is not worth looking for a cheaper model.
    if (question.proving && outcome.failure.kind === "budget") break;
  }
  return failed ?? { model: "", error: "internal", filesRead: [] };
}
