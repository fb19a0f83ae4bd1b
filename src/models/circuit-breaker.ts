import { EventEmitter, once } from "node:events";
import pLimit, { type LimitFunction } from "p-limit";
import type { FailureKind } from "../review/failures.js";
import { inSlot } from "../util/slot.js";
import { sleep } from "../util/waiting.js";
import { ModelError } from "./errors.js";

/** The failures that may mean that a model is down, and how many tries a request gets for each. */
const TRIES: Partial<Record<FailureKind, number>> = { rate_limit: 4, server: 4, connection: 4, stalled: 2, timeout: 1 };
/** One gateway may serve the whole panel, so nothing less stops a provider. */
const STOPS_PROVIDER: readonly FailureKind[] = ["auth", "billing", "connection"];
const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 10_000;
/** How long a rate limit or an overload is waited out past its tries. Most limits are counted by the minute. */
const MAX_OUTAGE_WAIT_MS = 2 * 60_000;

/** Shared by the models of one provider. */
export class ProviderState {
  stopped?: ModelError;
  /** Narrows to one at a time when requests overflow a shared context. */
  readonly requests: LimitFunction = pLimit(Number.POSITIVE_INFINITY);
}

export interface Caller {
  /** The lens or the conversation. One may fail through its own prompt, so it takes two to trip the breaker. */
  subject: string;
  /** False where a fallback is ready, or a person is waiting for a diagnosis. */
  waitsOutOutage: boolean;
  /** What is left of the conversation's time limit. Requests use it up, and so do the waits between their tries. */
  timeLeftMs: number;
  signal: AbortSignal;
}

/** How one request has fared so far. */
interface Tries {
  failures: number;
  waitedMs: number;
}

/** The time since the model last responded. */
interface Outage {
  /** The one conversation that is retrying, while the others wait. */
  retrier?: Caller;
  /** The subjects that have used all their tries. */
  exhausted: Set<string>;
  tripped?: ModelError;
}

/** What one review has learned about whether one model is up, so that its conversations do not each find that out. */
export class CircuitBreaker {
  readonly #provider: ProviderState;
  readonly #waiters = new EventEmitter().setMaxListeners(0);
  #outage: Outage = { exhausted: new Set() };
  #hasResponded = false;
  #replies = 0;
  /** When the latest `Retry-After` ends. It binds every conversation with the model. */
  #pausedUntil = 0;

  constructor(provider: ProviderState) {
    this.#provider = provider;
  }

  get #stopped(): ModelError | undefined {
    return this.#provider.stopped ?? this.#outage.tripped;
  }

  /** The model has sent a token. */
  reset(): void {
    this.#hasResponded = true;
    this.#outage = { exhausted: new Set() };
    this.#waiters.emit("change");
  }

  /** Calls `send` until it succeeds or has no tries left. */
  async retrying<T>(caller: Caller, send: () => Promise<T>): Promise<T> {
    let [replies, due] = [this.#replies, 0];
    let tries: Tries = { failures: 0, waitedMs: 0 };
    try {
      for (;;) {
        try {
          const reply = await inSlot(this.#provider.requests, caller.signal, async () => {
            await this.#waitUntil(due, caller.signal);
            return send();
          });
          this.#replies++;
          return reply;
        } catch (error) {
          if (!(error instanceof ModelError) || this.#stopped) throw error;
          if (error.refusal?.remedy === "one_at_a_time") this.#provider.requests.concurrency = 1;
          // While other requests get through, a rate limit is only a queue.
          if (error.kind === "rate_limit" && this.#replies > replies) tries = { failures: 0, waitedMs: 0 };
          replies = this.#replies;
          due = this.#planRetry(caller, error, tries);
          // Stalls one after another would add up to hours.
          if (error.kind !== "stalled") await this.#becomeRetrier(caller);
        }
      }
    } finally {
      if (this.#outage.retrier === caller) this.#outage.retrier = undefined;
      this.#waiters.emit("change");
    }
  }

  /** Returns when to try again, or throws `error`. */
  #planRetry(caller: Caller, error: ModelError, tries: Tries): number {
    const { subject, waitsOutOutage } = caller;
    const { kind, refusal, retryAfterMs: asked } = error;
    const othersExhausted = [...this.#outage.exhausted].some((other) => other !== subject);
    const allowed = Math.min(TRIES[kind] ?? 1, othersExhausted && !this.#hasResponded ? 2 : Number.POSITIVE_INFINITY);
    const hasTries = ++tries.failures < allowed;
    // A provider that asks for no wait is not counting by the minute.
    const worthWaiting =
      waitsOutOutage && refusal?.remedy === "wait" && asked !== 0 && this.#outage.exhausted.size === 0;
    const backoff = Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (tries.failures - 1)) * (1 + Math.random() / 2);
    const wait = hasTries ? (asked ?? backoff) : Math.max(asked ?? 0, backoff);
    const inTime = wait < caller.timeLeftMs;
    if (inTime && asked) this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + asked);

    if (inTime && (hasTries || (worthWaiting && tries.waitedMs < MAX_OUTAGE_WAIT_MS))) {
      tries.waitedMs += wait;
      caller.timeLeftMs -= wait;
      return performance.now() + wait;
    }
    if (STOPS_PROVIDER.includes(kind) && !refusal?.oneModel) this.#provider.stopped = error;
    if (kind in TRIES) this.#outage.exhausted.add(subject);
    if (kind === "not_found" ? !this.#hasResponded : kind in TRIES && othersExhausted) this.#outage.tripped = error;
    throw error;
  }

  /** Waits until no other conversation is retrying, or the model responds. */
  async #becomeRetrier(caller: Caller): Promise<void> {
    const outage = this.#outage;
    while (outage === this.#outage && outage.retrier && outage.retrier !== caller) {
      await once(this.#waiters, "change", { signal: caller.signal });
    }
    outage.retrier = caller;
  }

  async #waitUntil(due: number, signal: AbortSignal): Promise<void> {
    // The pause can grow during the sleep.
    for (let reached = performance.now(); ; ) {
      if (this.#stopped) throw this.#stopped;
      const until = Math.max(due, this.#pausedUntil);
      if (until <= reached) return;
      await sleep(Math.max(0, Math.ceil(until - performance.now())), signal);
      reached = until;
    }
  }
}
