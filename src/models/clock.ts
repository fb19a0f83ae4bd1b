import type { ModelSettings } from "../config/settings.js";
import { ModelError } from "./errors.js";

/** The requests that are open at one provider, oldest first. Each entry restarts its request's wait. */
export type Line = Set<() => void>;

export interface Watch {
  signal: AbortSignal;
  /** The provider has sent something. */
  progress(): void;
  end(): void;
}

/**
 * One conversation's time limits. A server that takes one request at a time keeps the others waiting in silence,
 * so a request's time does not run while the provider is busy with one that was sent before it.
 */
export class Clock {
  readonly #model: ModelSettings;
  readonly #line: Line;
  #usedMs = 0;

  constructor(model: ModelSettings, line: Line) {
    this.#model = model;
    this.#line = line;
  }

  get usedMs(): number {
    return Math.round(this.#usedMs);
  }

  get leftMs(): number {
    return this.#model.timeoutMs - this.#usedMs;
  }

  spend(ms: number): void {
    this.#usedMs += ms;
  }

  /** Times one request. Its signal aborts with a ModelError when the request stalls or the time is up. */
  watch(): Watch {
    const controller = new AbortController();
    const limit = (ms: number, kind: "stalled" | "timeout"): NodeJS.Timeout =>
      setTimeout(() => controller.abort(new ModelError(kind, `Gave up after ${Math.round(ms / 1000)} s`)), ms);
    const [stall, deadline] = [limit(this.#model.stallMs, "stalled"), limit(Math.max(1, this.leftMs), "timeout")];
    let started = performance.now();
    let answering = false;

    const restart = (): void => {
      if (answering) return;
      started = performance.now();
      stall.refresh();
      deadline.refresh();
    };
    const restartLater = (): void => {
      const line = [...this.#line];
      for (const later of line.slice(line.indexOf(restart) + 1)) later();
    };
    this.#line.add(restart);
    return {
      signal: controller.signal,
      progress: () => {
        answering = true;
        stall.refresh();
        restartLater();
      },
      end: () => {
        clearTimeout(stall);
        clearTimeout(deadline);
        this.#line.delete(restart);
        this.spend(performance.now() - started);
      },
    };
  }
}
