import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { remember } from "../collections.js";
import type { ModelSettings } from "../config/settings.js";
import { messageOf } from "../errors.js";
import { hashOf } from "../hash.js";
import type { Conversation, Outcome, RunConversation } from "../review/conversation.js";
import type { Model } from "../review/plan.js";
import { describeModel } from "./catalogue.js";
import { Client } from "./client.js";
import { Clock, type Line } from "./clock.js";
import { initialDialect } from "./dialect.js";
import { Health } from "./health.js";
import type { Dialect } from "./protocol.js";
import { converse, type Ending } from "./tool-loop.js";

/** A provider has cached a prompt long before a reasoning model says its first word. */
const MAX_WARM_UP_MS = 3000;

/** The operator's models. One pool serves every review in a process, so that providers' limits hold across them. */
export class ModelPool {
  readonly #settings: ReadonlyMap<string, ModelSettings>;
  readonly #models = new Map<string, Promise<Model>>();
  readonly #providers = new Map<string, { limit: LimitFunction; line: Line }>();

  constructor(models: readonly ModelSettings[]) {
    this.#settings = new Map(models.map((model) => [model.id, model]));
  }

  describe(settings: ModelSettings): Promise<Model> {
    return remember(this.#models, settings.id, () => describeModel(settings));
  }

  /** A runner for one review. What it learns about outages and refusals ends with that review. */
  runner(): RunConversation {
    const health = new Health();
    const dialects = new Map<string, Dialect>();
    const warmUps = new Map<string, Promise<unknown>>();

    return async <T>(conversation: Conversation<T>, signal: AbortSignal): Promise<Outcome<T>> => {
      const settings = this.#settings.get(conversation.model);
      if (!settings) throw new Error(`No settings for the model ${conversation.model}`);
      const { provider } = settings;
      const { limit, line } = remember(this.#providers, provider.name, () => ({
        limit: pLimit(provider.concurrency),
        line: new Set<() => void>(),
      }));

      // The first conversation on a prefix goes alone until its first token, so that the others find it cached.
      const prefix = hashOf([settings.id, conversation.system, conversation.prefix]);
      const leader = warmUps.get(prefix);
      const warmed = new AbortController();
      if (!leader)
        warmUps.set(
          prefix,
          sleep(MAX_WARM_UP_MS, undefined, { signal: warmed.signal }).catch(() => {}),
        );
      const [model] = await Promise.all([this.describe(settings), leader]);

      const work = limit(async (): Promise<Outcome<T>> => {
        signal.throwIfAborted();
        const dialect = remember(dialects, settings.id, () => initialDialect(settings));
        const clock = new Clock(settings, line);
        const client = new Client({
          settings,
          model,
          dialect,
          health,
          clock,
          signal,
          onFirstToken: () => warmed.abort(),
        });
        const filesRead = new Set<string>();
        const ending = await converse(conversation, {
          client,
          filesRead,
          contextTokens: model.contextTokens,
          tools: dialect.tools,
          distrustContext: Boolean(provider.preset?.truncatesSilently) || new URL(provider.url).port === "11434",
        }).catch((error: unknown): Ending<T> => {
          signal.throwIfAborted();
          return { status: "failed", failure: { kind: "internal", detail: messageOf(error) } };
        });
        return { ...ending, filesRead: [...filesRead], usage: client.usage, durationMs: clock.usedMs };
      });
      return untilAborted(work, signal).finally(() => warmed.abort());
    };
  }
}

/** A cancelled conversation must not wait for its turn in a queue that other reviews fill. */
function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    // After the work's own listeners, so that what it has spent is counted first.
    const abortSoon = (): void => void setTimeout(abort, 50);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abortSoon, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abortSoon));
  });
}
