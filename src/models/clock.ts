import type { ModelSettings } from "../config/settings.js";
import { ModelError } from "./errors.js";

/** Requests that are sent this close together can reach the server in either order. */
const OVERTAKING_MS = 1000;

/** The requests that are open at one provider and have had no answer yet. */
export type Line = Set<Watch>;

/** One conversation's time limit. It runs during requests and the waits between their tries. */
export class Clock {
  readonly #model: ModelSettings;
  readonly #line: Line;
  #usedMs = 0;

  constructor(model: ModelSettings, line: Line) {
    this.#model = model;
    this.#line = line;
  }

  get leftMs(): number {
    return this.#model.timeoutMs - this.#usedMs;
  }

  spend(ms: number): void {
    this.#usedMs += ms;
  }

  watch(): Watch {
    return new Watch(this.#model, this.#line, this.leftMs);
  }
}

/**
 * Times one request. A server that takes one request at a time keeps the others waiting in silence,
 * so a request's time starts again whenever the provider shows that it is busy with one ahead of it.
 */
export class Watch {
  readonly #controller = new AbortController();
  readonly #sentAt = performance.now();
  readonly #line: Line;
  readonly #stall: NodeJS.Timeout;
  readonly #deadline: NodeJS.Timeout;
  #startedAt = this.#sentAt;
  /** On one's own server, a request ahead that hung may have held the only slot. Once only: the server may be dead. */
  #mayOutwaitHang: boolean;

  constructor({ stallMs, timeoutMs, provider }: ModelSettings, line: Line, leftMs: number) {
    const limit = (ms: number, kind: "stalled" | "timeout", text: string): NodeJS.Timeout =>
      setTimeout(() => this.#giveUp(new ModelError(kind, text)), ms);
    this.#stall = limit(stallMs, "stalled", `Nothing came for ${stallMs / 1000} s`);
    this.#deadline = limit(Math.max(1, leftMs), "timeout", `Not finished after ${timeoutMs / 1000} s`);
    this.#mayOutwaitHang = provider.local;
    this.#line = line.add(this);
  }

  /** Aborts with a ModelError when the request stalls or the time is up. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** The provider has sent a token. */
  progress(): void {
    this.#line.delete(this);
    this.#stall.refresh();
    for (const other of this.#behind()) other.#restart();
  }

  /** Returns the time that counts against the conversation. */
  end(): number {
    clearTimeout(this.#stall);
    clearTimeout(this.#deadline);
    this.#line.delete(this);
    if (!this.signal.aborted) for (const other of this.#behind()) other.#restart();
    return performance.now() - this.#startedAt;
  }

  #giveUp(error: ModelError): void {
    this.#line.delete(this);
    this.#controller.abort(error);
    for (const other of this.#behind().filter((other) => other.#mayOutwaitHang)) {
      other.#mayOutwaitHang = false;
      other.#restart();
    }
  }

  #behind(): Watch[] {
    return [...this.#line].filter((other) => other.#sentAt > this.#sentAt - OVERTAKING_MS);
  }

  #restart(): void {
    this.#startedAt = performance.now();
    this.#stall.refresh();
    this.#deadline.refresh();
  }
}
