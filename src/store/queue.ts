import pLimit, { type LimitFunction } from "p-limit";
import type { Kind } from "./ledger.js";

/**
 * Hands out turns to whichever process has room. In its turn a process takes the next job from the ledger, so a turn
 * that is lost or doubled costs a moment and never a job.
 */
export interface Queue {
  push(kind: Kind, delayMs?: number): Promise<void>;
  /** The turns that are waiting for a process. */
  waiting(kind: Kind): Promise<number>;
  consume(kind: Kind, concurrency: number, turn: () => Promise<void>): Promise<void>;
  /** Hands out no more turns to this process, and waits for those under way. It can still push. */
  stop(): Promise<void>;
  close(): Promise<void>;
}

/** The queue of a single process. */
export class LocalQueue implements Queue {
  readonly #consumers = new Map<Kind, { limit: LimitFunction; turn(): Promise<void> }>();
  readonly #turns = new Set<Promise<void>>();

  async push(kind: Kind, delayMs = 0): Promise<void> {
    if (delayMs > 0) return void setTimeout(() => this.push(kind), delayMs + 1).unref();
    const consumer = this.#consumers.get(kind);
    if (!consumer) return;
    const turn = consumer
      .limit(() => (this.#consumers.has(kind) ? consumer.turn() : undefined))
      .finally(() => this.#turns.delete(turn));
    this.#turns.add(turn);
  }

  async waiting(kind: Kind): Promise<number> {
    return this.#consumers.get(kind)?.limit.pendingCount ?? 0;
  }

  async consume(kind: Kind, concurrency: number, turn: () => Promise<void>): Promise<void> {
    this.#consumers.set(kind, { limit: pLimit(concurrency), turn });
  }

  async stop(): Promise<void> {
    this.#consumers.clear();
    await Promise.allSettled(this.#turns);
  }

  async close(): Promise<void> {
    this.#consumers.clear();
  }
}
