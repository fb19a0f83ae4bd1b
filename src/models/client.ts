import type { ModelSettings } from "../config/settings.js";
import { LIMITS } from "../limits.js";
import type { Meter } from "../review/conversation.js";
import type { Model } from "../review/plan.js";
import type { Usage } from "../review/report.js";
import { addUsage, BYTES_PER_TOKEN, estimateTokens, NO_USAGE } from "../review/usage.js";
import { chat } from "./chat.js";
import type { Clock } from "./clock.js";
import { adapt } from "./dialect.js";
import { ModelError } from "./errors.js";
import type { Health } from "./health.js";
import type { Dialect, ModelRequest, Reply } from "./protocol.js";
import { responses } from "./responses.js";
import { post } from "./transport.js";

const PROTOCOLS = { chat, responses };

export interface ClientOptions {
  settings: ModelSettings;
  model: Model;
  dialect: Dialect;
  health: Health;
  clock: Clock;
  signal: AbortSignal;
  onFirstToken(): void;
}

/** The provider cannot take tools, and the conversation must start again without them. */
export class NoTools extends Error {}

/** One conversation's line to its model: retries, adapts to refusals, and counts what is spent. */
export class Client {
  usage: Usage = NO_USAGE;
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  async send(request: ModelRequest, meter?: Meter): Promise<Reply> {
    const { settings, health, clock, signal } = this.#options;
    const earlier = this.usage;
    this.usage = NO_USAGE;
    try {
      return await health.retrying(settings, clock, signal, () => this.#sendAdapting(request));
    } finally {
      meter?.after(this.usage);
      this.usage = addUsage(earlier, this.usage);
    }
  }

  /** Ends, because each refusal takes something out of the next request. */
  async #sendAdapting(request: ModelRequest): Promise<Reply> {
    const { settings, dialect } = this.#options;
    for (;;) {
      if (request.tools.length > 0 && !dialect.tools) throw new NoTools();
      const whole = { ...PROTOCOLS[dialect.api].body(settings, dialect, request), ...extraBody(settings, dialect) };
      const body = Object.fromEntries(
        Object.entries(whole).filter(([key, value]) => value !== null && !dialect.refused.has(key)),
      );
      try {
        return await this.#sendOnce(body, request);
      } catch (error) {
        if (!(error instanceof ModelError && adapt(dialect, error, body))) throw error;
      }
    }
  }

  async #sendOnce(body: Record<string, unknown>, request: ModelRequest): Promise<Reply> {
    const { settings, dialect, health, clock, onFirstToken } = this.#options;
    const protocol = PROTOCOLS[dialect.api];
    const watch = clock.watch();
    const finished = new AbortController();
    const signal = AbortSignal.any([this.#options.signal, watch.signal, finished.signal]);
    let received = 0;
    let reply: Reply | undefined;
    try {
      const events = post(settings.provider, {
        path: protocol.path,
        body,
        signal,
        headers: { ...settings.headers, ...request.headers },
      });
      reply = await protocol.read(events, (chars) => {
        if (chars === 0) return;
        watch.progress();
        if (received === 0) {
          health.alive(settings);
          onFirstToken();
        }
        received += chars;
        if (received > LIMITS.replyChars)
          throw new ModelError("runaway", `The reply passed ${LIMITS.replyChars} characters`);
      });
      health.alive(settings);
      return reply;
    } finally {
      watch.end();
      if (!reply) finished.abort();
      // A reply that broke off is billed too.
      if (reply || received > 0) this.#count(body, received, reply);
    }
  }

  #count(body: Record<string, unknown>, receivedChars: number, reply?: Reply): void {
    const tokens = reply?.tokens ?? {
      promptTokens: estimateTokens(JSON.stringify(body)),
      cachedTokens: 0,
      completionTokens: Math.ceil(receivedChars / BYTES_PER_TOKEN),
    };
    const cost = reply?.cost ?? this.#options.model.price(tokens);
    this.usage = addUsage(this.usage, { ...tokens, calls: 1, cost, estimated: !reply?.tokens });
  }
}

/** The operator's extra fields, written for chat completions, in the terms of the protocol in use. */
function extraBody({ body = {} }: ModelSettings, dialect: Dialect): Record<string, unknown> {
  const { reasoning_effort: effort, ...rest } = body;
  return dialect.api === "responses" && effort ? { reasoning: { effort }, ...rest } : body;
}
