import type { ModelSettings } from "../config/settings.js";
import type { Conversation, Outcome, RunConversation } from "../review/conversation/conversation.js";
import type { Model } from "../review/plan.js";
import { remember } from "../util/collections.js";
import { hashOf } from "../util/hash.js";
import { inSlot } from "../util/slot.js";
import { describeModel } from "./catalogue.js";
import { CircuitBreaker, ProviderState } from "./circuit-breaker.js";
import { Client } from "./client.js";
import { ContextWindow } from "./context-window.js";
import { DialectCache } from "./dialect-cache.js";
import { FairSlots } from "./slot.js";
import type { PendingRequests, RequestTimer } from "./timeouts.js";
import { converse } from "./tool-loop.js";
import { WarmUps } from "./warm-up.js";

/** The operator's models. One pool serves every review in a process, so that providers' limits hold across them. */
export class ModelPool {
  readonly #settings: ReadonlyMap<string, ModelSettings>;
  readonly #models = new Map<string, Promise<Model>>();
  readonly #dialects = new DialectCache();
  readonly #providers = new Map<string, { slots: FairSlots; pending: PendingRequests }>();

  constructor(models: readonly ModelSettings[]) {
    this.#settings = new Map(models.map((model) => [model.id, model]));
  }

  /** Asks Ollama anew each time, since it can be started again with another context. */
  async describe(settings: ModelSettings): Promise<Model> {
    const model = await this.#listing(settings);
    const window = await ContextWindow.open(settings, model.contextTokens);
    const fallback = settings.fallback && (await this.describe(settings.fallback));
    return { ...model, contextTokens: window.tokens, fallback };
  }

  #listing(settings: ModelSettings): Promise<Model> {
    return remember(this.#models, settings.id, () => describeModel(settings));
  }

  /** A runner for one review. What it learns about outages and context sizes ends with that review. */
  runner(repository = ""): RunConversation {
    const review = Symbol();
    const providers = new Map<string, ProviderState>();
    const perModel = new Map<string, { breaker: CircuitBreaker } & ReturnType<DialectCache["begin"]>>();
    const windows = new Map<string, Promise<ContextWindow>>();
    const lenses = new Set<string>();
    const warmUps = new WarmUps();

    return async <T>(conversation: Conversation<T>, signal: AbortSignal): Promise<Outcome<T>> => {
      const { key, lens, system, prefix } = conversation;
      const settings = this.#settings.get(conversation.model);
      if (!settings) throw new Error(`No settings for the model ${conversation.model}`);
      const { provider } = settings;
      const { slots, pending } = remember(this.#providers, provider.name, () => ({
        slots: new FairSlots(provider.concurrency),
        pending: new Set<RequestTimer>(),
      }));
      const { breaker, dialect, keep } = remember(perModel, settings.id, () => ({
        breaker: new CircuitBreaker(remember(providers, provider.name, () => new ProviderState())),
        ...this.#dialects.begin(settings),
      }));
      if (lens) lenses.add(lens);
      const model = await this.#listing(settings);
      const window = await remember(windows, settings.id, () => ContextWindow.open(settings, model.contextTokens));

      return inSlot(slots.for(repository, review), signal, async (): Promise<Outcome<T>> => {
        const started = performance.now();
        const warmed = await warmUps.join(hashOf([settings.id, system, prefix]), settings.stallMs);
        const client = new Client({
          settings,
          model,
          dialect,
          breaker,
          pending,
          subject: lens && lenses.size > 1 ? lens : key,
          waitsOutOutage: !settings.fallback && !conversation.impatient,
          timeLeftMs: settings.timeoutMs,
          signal,
          meter: conversation.meter,
          onToken: warmed,
        });
        const ending = await converse(conversation, { client, window, tools: dialect.tools });
        warmed();
        if (ending.status === "failed") signal.throwIfAborted();
        else keep();
        const durationMs = Math.round(performance.now() - started);
        return { ...ending, usage: client.usage, durationMs };
      });
    };
  }
}
