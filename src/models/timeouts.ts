import type { ModelSettings } from "../config/settings.js";
import { ModelError } from "./errors.js";

/** Requests that are sent this close together can reach the server in either order. */
const REORDER_WINDOW_MS = 1000;

/** The requests that are open at one provider and have had no answer yet. */
export type PendingRequests = Set<RequestTimer>;

/**
 * Times one request. A server that takes one request at a time keeps the others waiting in silence,
 * so a request's time starts again whenever the provider shows that it is busy with one ahead of it.
 */
export class RequestTimer {
  readonly #controller = new AbortController();
  readonly #sentAt = performance.now();
  readonly #pending: PendingRequests;
  readonly #stall: NodeJS.Timeout;
  readonly #deadline: NodeJS.Timeout;
  #startedAt = this.#sentAt;
  /** On one's own server, a request ahead that hung may have held the only slot. Once only: the server may be dead. */
  #mayRestartAfterHang: boolean;

  constructor({ stallMs, timeoutMs, provider }: ModelSettings, pending: PendingRequests, leftMs: number) {
    const limit = (ms: number, kind: "stalled" | "timeout", text: string): NodeJS.Timeout =>
      setTimeout(() => this.#giveUp(new ModelError(kind, text)), ms);
    this.#stall = limit(stallMs, "stalled", `Nothing came for ${stallMs / 1000} s`);
    this.#deadline = limit(Math.max(1, leftMs), "timeout", `Not finished after ${timeoutMs / 1000} s`);
    this.#mayRestartAfterHang = provider.local;
    this.#pending = pending.add(this);
  }

  /** Aborts with a ModelError when the request stalls or the time is up. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** The provider has sent a token. */
  progress(): void {
    this.#pending.delete(this);
    this.#stall.refresh();
    for (const other of this.#behind()) other.#restart();
  }

  /** Returns the time that counts against the conversation. */
  end(): number {
    clearTimeout(this.#stall);
    clearTimeout(this.#deadline);
    this.#pending.delete(this);
    if (!this.signal.aborted) for (const other of this.#behind()) other.#restart();
    return performance.now() - this.#startedAt;
  }

  #giveUp(error: ModelError): void {
    this.#pending.delete(this);
    this.#controller.abort(error);
    for (const other of this.#behind().filter((other) => other.#mayRestartAfterHang)) {
      other.#mayRestartAfterHang = false;
      other.#restart();
    }
  }

  #behind(): RequestTimer[] {
    return [...this.#pending].filter((other) => other.#sentAt > this.#sentAt - REORDER_WINDOW_MS);
  }

  #restart(): void {
    this.#startedAt = performance.now();
    this.#stall.refresh();
    this.#deadline.refresh();
  }
}
