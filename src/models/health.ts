import { setTimeout as sleep } from "node:timers/promises";
import type { ModelSettings } from "../config/settings.js";
import type { Clock } from "./clock.js";
import { ModelError } from "./errors.js";

const MAX_ATTEMPTS = 4;
const FIRST_BACKOFF_MS = 500;
/** One silent request can be that conversation's own trouble. */
const SILENCES_TO_GIVE_UP = 2;

interface Outage {
  /** True when the model answers again, false when it is given up. */
  over: Promise<boolean>;
  end(recovered: boolean): void;
}

/** What one review has learned about which providers and models are down, so that each is given up only once. */
export class Health {
  readonly #stoppedProviders = new Map<string, ModelError>();
  readonly #stoppedModels = new Map<string, ModelError>();
  readonly #outages = new Map<string, Outage>();
  readonly #silences = new Map<string, number>();
  readonly #answered = new Set<string>();

  /** The model has sent a token. */
  alive({ id }: ModelSettings): void {
    this.#answered.add(id);
    this.#outages.get(id)?.end(true);
    this.#outages.delete(id);
  }

  /** Calls `send` until it succeeds or is hopeless. In an outage one conversation retries, and the rest wait for it. */
  async retrying<T>(model: ModelSettings, clock: Clock, signal: AbortSignal, send: () => Promise<T>): Promise<T> {
    let probing: Outage | undefined;
    try {
      for (let attempt = 1; ; attempt++) {
        const stopped = this.#stoppedProviders.get(model.provider.name) ?? this.#stoppedModels.get(model.id);
        if (stopped) throw stopped;
        try {
          return await send();
        } catch (error) {
          if (!(error instanceof ModelError)) throw error;
          const wait = error.retryAfterMs ?? FIRST_BACKOFF_MS * 2 ** (attempt - 1) * (1 + Math.random() / 2);
          // A stream that stalled may well work on a second try; a third would double a long wait again.
          const attempts = error.transient ? MAX_ATTEMPTS : error.kind === "stalled" ? 2 : 1;
          if (attempt >= attempts || wait >= clock.leftMs) throw this.#giveUp(model, error);

          const outage = this.#outages.get(model.id);
          if (!outage) {
            probing = startOutage();
            this.#outages.set(model.id, probing);
          }
          const others = outage && outage !== probing ? outage.over : true;
          const waited = sleep(wait, true, { signal });
          waited.catch(() => {});
          if (!(await others)) throw error;
          await waited;
          clock.spend(wait);
        }
      }
    } catch (error) {
      // Only a model that failed is down: a probe that was cancelled, or refused for its own reasons, shows nothing.
      if (error instanceof ModelError && error.transient) probing?.end(false);
      else if (probing && this.#outages.get(model.id) === probing) this.#outages.delete(model.id);
      throw error;
    } finally {
      probing?.end(true);
    }
  }

  #giveUp(model: ModelSettings, error: ModelError): ModelError {
    const { kind } = error;
    // One gateway may serve the whole panel, so nothing less stops a provider.
    if (kind === "auth" || kind === "billing" || kind === "connection")
      this.#stoppedProviders.set(model.provider.name, error);
    const silences = (this.#silences.get(model.id) ?? 0) + Number(kind === "stalled" || kind === "timeout");
    this.#silences.set(model.id, silences);
    const neverAnswered = !this.#answered.has(model.id);
    if (neverAnswered && (kind === "not_found" || silences >= SILENCES_TO_GIVE_UP))
      this.#stoppedModels.set(model.id, error);
    return error;
  }
}

function startOutage(): Outage {
  let end: Outage["end"] = () => {};
  const over = new Promise<boolean>((resolve) => {
    end = resolve;
  });
  return { over, end };
}
