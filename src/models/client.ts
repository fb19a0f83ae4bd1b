import type { ModelSettings } from "../config/settings.js";
import { LIMITS } from "../limits.js";
import type { Meter } from "../review/conversation.js";
import type { Model } from "../review/plan.js";
import type { Usage } from "../review/report.js";
import { addUsage, BYTES_PER_TOKEN, estimateTokens } from "../review/usage.js";
import { adapt, PROTOCOLS, requestBody } from "./dialect.js";
import { ModelError } from "./errors.js";
import type { Caller, Health } from "./health.js";
import type { Dialect, ModelRequest, Reply } from "./protocol.js";
import { post } from "./transport.js";

export interface ClientOptions extends Caller {
  settings: ModelSettings;
  model: Model;
  dialect: Dialect;
  health: Health;
  onToken(): void;
}

/** The provider cannot take tools, and the conversation must start again without them. */
export class NoTools extends Error {}

/** One conversation's line to its model: retries, adapts to refusals, and counts what is spent. */
export class Client {
  readonly #options: ClientOptions;
  readonly #spent: Usage[] = [];

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  get usage(): Usage {
    return addUsage(...this.#spent);
  }

  /** The meter hears what every try has cost, however the call ends. */
  async send(request: ModelRequest, meter?: Meter): Promise<Reply> {
    const earlier = this.#spent.length;
    try {
      return await this.#options.health.retrying(this.#options, () => this.#sendAdapting(request));
    } finally {
      meter?.after(addUsage(...this.#spent.slice(earlier)));
    }
  }

  /** Ends, because each refusal takes something out of the next request. */
  async #sendAdapting(request: ModelRequest): Promise<Reply> {
    const { settings, dialect } = this.#options;
    for (;;) {
      if (request.tools.length > 0 && !dialect.tools) throw new NoTools();
      const body = requestBody(settings, dialect, request);
      try {
        return await this.#sendOnce(body, request);
      } catch (error) {
        if (!(error instanceof ModelError && adapt(dialect, error, body))) throw error;
      }
    }
  }

  async #sendOnce(body: Record<string, unknown>, request: ModelRequest): Promise<Reply> {
    const { settings, dialect, health, clock, onToken } = this.#options;
    const { path, read } = PROTOCOLS[dialect.api];
    const watch = clock.watch();
    const signal = AbortSignal.any([this.#options.signal, watch.signal]);
    const headers = { ...settings.headers, ...request.headers };
    let received = 0;
    let reply: Reply | undefined;
    try {
      reply = await read(post(settings.provider, { path, body, signal, headers }), (chars) => {
        if (chars === 0) return;
        watch.progress();
        health.alive();
        onToken();
        received += chars;
        if (received > LIMITS.replyChars)
          throw new ModelError("runaway", `The reply passed ${LIMITS.replyChars} characters`);
      });
      return reply;
    } finally {
      clock.spend(watch.end());
      // A reply that broke off is billed too, and shows that the model is not down.
      if (reply || received > 0) {
        health.alive();
        this.#spent.push(this.#usageOf(body, received, reply));
      }
    }
  }

  #usageOf(body: Record<string, unknown>, receivedChars: number, reply?: Reply): Usage {
    const { settings, model } = this.#options;
    const tokens = reply?.tokens ?? {
      promptTokens: estimateTokens(JSON.stringify(body)),
      cachedTokens: 0,
      completionTokens: Math.ceil(receivedChars / BYTES_PER_TOKEN),
    };
    const billed = settings.price ? undefined : reply?.cost;
    return { ...tokens, calls: 1, cost: billed ?? model.price(tokens), estimated: !reply?.tokens };
  }
}
