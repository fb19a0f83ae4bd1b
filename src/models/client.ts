import type { ModelSettings } from "../config/settings.js";
import type { ConversationMeter } from "../review/conversation/conversation.js";
import type { Model } from "../review/plan.js";
import type { Usage } from "../review/report.js";
import { addUsage, BYTES_PER_TOKEN, estimateTokens, type TokenCounts } from "../review/usage.js";
import { LIMITS } from "../util/limits.js";
import type { Caller, CircuitBreaker } from "./circuit-breaker.js";
import { adapt, MIN_OUTPUT, outputLimit, PROTOCOLS, requestBody } from "./dialect.js";
import { ModelError } from "./errors.js";
import type { Api, Dialect, ModelRequest, Reply } from "./protocol.js";
import { type PendingRequests, RequestTimer } from "./timeouts.js";
import { type Delivery, exchange } from "./transport.js";

interface ClientOptions extends Caller {
  settings: ModelSettings;
  model: Model;
  dialect: Dialect;
  breaker: CircuitBreaker;
  pending: PendingRequests;
  meter?: ConversationMeter;
  onToken(): void;
}

/** The provider cannot take tools, and the conversation must start again without them. */
export class NoTools extends Error {}

/** One conversation's connection to its model: retries, adapts to refusals, and puts every request through the meter. */
export class Client {
  readonly #options: ClientOptions;
  readonly #spent: (Usage & TokenCounts)[] = [];

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  get usage(): Usage {
    return addUsage(...this.#spent);
  }

  send(request: ModelRequest, promptTokens: number): Promise<Reply> {
    return this.#options.breaker.retrying(this.#options, () => this.#sendAdapting(request, promptTokens));
  }

  /** Ends, because each refusal takes something out of the next request, or lowers its limit. */
  async #sendAdapting(request: ModelRequest, promptTokens: number): Promise<Reply> {
    const { settings, model, dialect, meter, signal } = this.#options;
    /** What the context leaves for the reply, where the server has said so. It holds for this prompt only. */
    let room: number | undefined;
    for (;;) {
      if (request.tools.length > 0 && !dialect.tools) throw new NoTools();
      signal.throwIfAborted();
      const reservation = await meter?.reserve(promptTokens);
      if (meter && !reservation) throw new ModelError("budget", "Out of tokens or money");
      const affordable = reservation?.maxOutput;
      // Some servers refuse a limit that the context has no room for.
      const maxOutput = affordable && promptTokens + affordable < model.contextTokens ? affordable : undefined;
      const was = structuredClone(dialect);
      const body = requestBody(settings, was, request, room ? Math.min(room, maxOutput ?? room) : maxOutput);
      const earlier = this.#spent.length;
      try {
        const reply = await this.#sendOnce(was.api, body, request);
        if (reply.finish === "length" && maxOutput && outputLimit(body) === maxOutput) {
          throw new ModelError("budget", `The reply was cut off at the ${maxOutput} tokens that were left`);
        }
        return reply;
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        if (adapt(dialect, error, body, was)) continue;
        const { context = 0, prompt = context } = error.refusal?.sizes ?? {};
        const left = context - prompt;
        if (room || error.kind !== "overflow" || left < MIN_OUTPUT || left >= (outputLimit(body) ?? 0)) throw error;
        room = left;
      } finally {
        await reservation?.settle(this.#spent[earlier]);
      }
    }
  }

  async #sendOnce(api: Api, body: Record<string, unknown>, request: ModelRequest): Promise<Reply> {
    const { settings, breaker, pending, timeLeftMs, onToken } = this.#options;
    const { path, read } = PROTOCOLS[api];
    const timer = new RequestTimer(settings, pending, timeLeftMs);
    const signal = AbortSignal.any([this.#options.signal, timer.signal]);
    const headers = { ...settings.headers, ...request.headers };
    const delivery: Delivery = {};
    let received = 0;
    let rejected = false;
    let reply: Reply | undefined;
    try {
      reply = await read(exchange(settings.provider, { api, path, body, signal, headers, delivery }), (chars) => {
        if (chars === 0) return;
        timer.progress();
        breaker.reset();
        onToken();
        received += chars;
        if (received > LIMITS.replyChars)
          throw new ModelError("runaway", `The reply passed ${LIMITS.replyChars} characters`);
      });
      return reply;
    } catch (error) {
      rejected = error instanceof ModelError && error.refusal !== undefined;
      throw error;
    } finally {
      this.#options.timeLeftMs -= timer.end();
      const responded = reply !== undefined || received > 0;
      if (responded) breaker.reset();
      // A model can think in silence, even before the headers, and that is billed although we abort.
      const accepted = delivery.status ? delivery.status < 300 && !rejected : delivery.sent && signal.aborted;
      if (responded || accepted) this.#spent.push(this.#usageOf(body, received, reply));
    }
  }

  #usageOf(body: Record<string, unknown>, receivedChars: number, reply?: Reply): Usage & TokenCounts {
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
