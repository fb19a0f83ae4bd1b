import { setImmediate } from "node:timers/promises";
import { WEBHOOK_SECRET } from "./app.js";
import { now } from "./records.js";
import { post, TimedOut, type WebhookEvent } from "./webhooks.js";

export interface Delivery {
  id: bigint;
  guid: string;
  /** Lower it to age the delivery. */
  delivered_at: string;
  redelivery: boolean;
  duration: number;
  status: string;
  status_code: number;
  event: string;
  action: string | null;
  installation_id: number | null;
  repository_id: number | null;
  /** Never sent to clients, like `payload`. */
  url: string;
  payload: unknown;
}

interface Described {
  action?: string;
  installation?: { id: number };
  repository?: { id: number };
}

// Above 2^53 and odd, so an id that has been through a Number names no delivery.
const FIRST_ID = 3_800_000_000_000_000_007n;
const ID_STEP = 10_000n;

/** Sends webhooks and keeps the log of attempts. */
export class Deliveries {
  readonly attempts: Delivery[] = [];
  readonly #guids = new Set<string>();
  readonly #resending = new Set<Promise<unknown>>();
  readonly #stopped = new AbortController();
  #count = 0n;

  async deliver(url: string, event: WebhookEvent, secret: string, stop?: AbortSignal) {
    const record = this.#begin(url, event);
    try {
      const response = await post(url, event, secret, stop);
      record(response.status, response.ok ? "OK" : `Invalid HTTP Response: ${response.status}`);
      return response;
    } catch (error) {
      if (error instanceof TimedOut) record(504, "timed out");
      else record(502, "failed to connect to host");
      throw error;
    }
  }

  /** Sends the delivery again after the caller has had its answer, signed with the app's own secret. */
  redeliver({ url, event, guid, payload }: Delivery) {
    const resending = setImmediate()
      .then(() => this.deliver(url, { name: event, id: guid, payload }, WEBHOOK_SECRET, this.#stopped.signal))
      .then((response) => response.body?.cancel())
      // The log already holds the failure.
      .catch(() => {})
      .finally(() => this.#resending.delete(resending));
    this.#resending.add(resending);
  }

  async settled() {
    await Promise.all(this.#resending);
  }

  stop() {
    this.#stopped.abort();
    return this.settled();
  }

  #begin(url: string, { name, id, payload }: WebhookEvent) {
    const { action, installation, repository } = (payload ?? {}) as Described;
    const started = Date.now();
    const attempt = {
      guid: id,
      delivered_at: now(),
      redelivery: this.#guids.has(id),
      event: name,
      action: action ?? null,
      installation_id: installation?.id ?? null,
      repository_id: repository?.id ?? null,
      url,
      payload: structuredClone(payload),
    };
    this.#guids.add(id);
    return (status_code: number, status: string) => {
      const duration = (Date.now() - started) / 1000;
      this.attempts.push({ id: FIRST_ID + ID_STEP * this.#count++, ...attempt, duration, status, status_code });
    };
  }
}
