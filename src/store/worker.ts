import { setTimeout as sleep } from "node:timers/promises";
import { type Kind, LEASE_MS, type NewJob, type StoredJob } from "./ledger.js";
import type { Store } from "./store.js";

const TICK_MS = 500;
const RETRY_DELAYS_MS = [2000, 10_000, 60_000, 300_000];
/** A job that brings its process down fails without an error. */
const MAX_FRUITLESS_STARTS = 8;
const ARRIVALS_AT_ONCE = 4;

export interface Turn {
  job: StoredJob;
  /** Aborts when a newer head has replaced the job's. The job may still clear up. */
  cancelled: AbortSignal;
  /** Aborts when this process must let go: another may take the job over, so nothing more may be written. */
  stopped: AbortSignal;
  willRetry: boolean;
  /** It has been started too often, and should only say so. */
  hopeless: boolean;
}

export interface WorkerOptions {
  concurrency: number;
  run(turn: Turn): Promise<void>;
  /** `job` is absent for trouble with the store itself. */
  onError(error: unknown, job?: StoredJob): void;
}

/** Stores a job, and only then tells the queue. If that fails, the next tick makes up for it. */
export async function enqueue({ ledger, queue }: Store, job: NewJob): Promise<void> {
  await ledger.add(job);
  queue.push(job.kind, job.delayMs).catch(() => {});
}

/** Runs the store's jobs at least once each, holding a lease on each for as long as it runs. */
export class Worker {
  readonly #store: Store;
  readonly #options: WorkerOptions;
  readonly #running = new Map<string, { cancel: AbortController; stop: AbortController; renewed: number }>();
  readonly #closed = new AbortController();
  readonly #ticking: Promise<void>;
  readonly #watchdog: NodeJS.Timeout;

  constructor(store: Store, options: WorkerOptions) {
    this.#store = store;
    this.#options = options;
    store.queue.consume("arrival", ARRIVALS_AT_ONCE, () => this.#takeTurn("arrival").catch(options.onError));
    store.queue.consume("work", options.concurrency, () => this.#takeTurn("work").catch(options.onError));
    this.#ticking = this.#tickUntilClosed();
    // On its own timer, since a store that hangs would hang the ticks too.
    this.#watchdog = setInterval(() => this.#dropStaleLeases(), TICK_MS);
  }

  /** Lets running jobs finish for up to `graceMs`, then hands the rest back, to be resumed at once by any process. */
  async drain(graceMs: number): Promise<void> {
    const giveUp = setTimeout(() => {
      for (const { stop } of this.#running.values()) stop.abort();
    }, graceMs);
    await this.#store.queue.close();
    clearTimeout(giveUp);
    clearInterval(this.#watchdog);
    this.#closed.abort();
    await this.#ticking;
  }

  /** Renews this process's leases, and passes on cancellations from any process. */
  async heed(): Promise<void> {
    const running = [...this.#running];
    if (running.length === 0) return;
    const asked = Date.now();
    const held = await this.#store.ledger.renew(running.map(([lease]) => lease));
    for (const [lease, job] of running) {
      job.renewed = asked;
      if (!held.has(lease)) job.stop.abort();
      else if (held.get(lease)) job.cancel.abort();
    }
  }

  #dropStaleLeases(): void {
    for (const { stop, renewed } of this.#running.values()) if (Date.now() - renewed > LEASE_MS * 0.75) stop.abort();
  }

  async #tickUntilClosed(): Promise<void> {
    while (!this.#closed.signal.aborted) {
      await this.#tick().catch(this.#options.onError);
      await sleep(TICK_MS, undefined, { signal: this.#closed.signal }).catch(() => {});
    }
  }

  /** Besides renewing, finds the jobs that no turn is coming for: a dead process's, or those whose turn was lost. */
  async #tick(): Promise<void> {
    const { ledger, queue } = this.#store;
    await this.heed();
    await ledger.expireLeases();
    for (const kind of ["arrival", "work"] as const) {
      const ready = await ledger.countReady(kind);
      const missing = ready > 0 ? Math.min(ready, this.#options.concurrency) - (await queue.waiting(kind)) : 0;
      for (let turn = 0; turn < missing; turn++) await queue.push(kind);
    }
  }

  async #takeTurn(kind: Kind): Promise<void> {
    const { ledger, queue } = this.#store;
    const job = await ledger.claim(kind);
    if (!job?.lease) return;
    const [cancel, stop] = [new AbortController(), new AbortController()];
    if (job.cancelled) cancel.abort();
    this.#running.set(job.lease, { cancel, stop, renewed: Date.now() });
    const retryIn = RETRY_DELAYS_MS[job.failures];
    try {
      const hopeless = job.starts > MAX_FRUITLESS_STARTS;
      await this.#options.run({
        job,
        cancelled: cancel.signal,
        stopped: stop.signal,
        willRetry: retryIn !== undefined,
        hopeless,
      });
      await ledger.finish(job);
    } catch (error) {
      if (!stop.signal.aborted) this.#options.onError(error, job);
      if (stop.signal.aborted) await ledger.release(job);
      else await (retryIn === undefined ? ledger.finish(job) : ledger.release(job, retryIn));
    } finally {
      this.#running.delete(job.lease);
    }
    // The lane's next job may have had its turn while this one held the lane.
    if ((await queue.waiting(kind)) === 0) await queue.push(kind);
  }
}
