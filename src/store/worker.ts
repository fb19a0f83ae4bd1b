import { repeat, within } from "../util/waiting.js";
import type { HeldJob, Outcome, StoredJob } from "./queue.js";
import type { Store } from "./store.js";

const TICK_MS = 500;
const RETRY_DELAYS_MS = [2000, 10_000, 60_000, 300_000];
/** An outage elsewhere is no fault of the job's, so it gets a day of further tries. */
const OUTAGE = { retryMs: 15 * 60_000, retries: 96 };
/** GitHub's limits are by the hour. */
const MAX_RETRY_AFTER_MS = 61 * 60_000;
/** Limits on crashes. A job that kills its process fails without an error, and so do the jobs running beside it. */
const CRASHES = { suspect: 4, crashLooping: 8, dropped: 11 };
const ARRIVALS_AT_ONCE = 4;
const RELEASE_WITHIN_MS = 3000;

export interface Attempt {
  job: HeldJob;
  /** Aborts when a newer head has replaced the job's. The job may still clear up. */
  cancelled: AbortSignal;
  /** Aborts when this process must give up the lease: another may take the job over, so nothing more may be written. */
  stopped: AbortSignal;
  willRetry: boolean;
  /** This job has crashed its process too often, and should only report that. */
  crashLooping: boolean;
}

export type JobEnding = Outcome["ending"];

export interface WorkerOptions {
  concurrency: number;
  run(attempt: Attempt): Promise<void>;
  isOutage?(error: unknown): boolean;
  /** The least wait that an error asks for. */
  retryAfter?(error: unknown): number | undefined;
  /** Awaited while the job is still held. */
  onEnd?(job: HeldJob, ending: JobEnding, error?: unknown): unknown;
  /** For trouble with the store itself. */
  onError(error: unknown): void;
}

interface Running {
  job: HeldJob;
  cancel: AbortController;
  stop: AbortController;
}

/** Makes the attempts at the queue's jobs, and decides when one is tried again or given up. */
export class Worker {
  readonly #store: Store;
  readonly #options: WorkerOptions;
  readonly #running = new Set<Running>();
  readonly #closed = new AbortController();
  #draining = false;
  #watching?: Promise<void>;

  constructor(store: Store, options: WorkerOptions) {
    this.#store = store;
    this.#options = options;
  }

  async start(): Promise<void> {
    const { concurrency, onError } = this.#options;
    const isSuspect = ({ starts }: StoredJob): boolean => starts > CRASHES.suspect;
    const consumer = {
      // Jobs that have crashed often run one at a time, so that only the count of the one at fault keeps rising.
      accepts: (job: StoredJob) => !isSuspect(job) || ![...this.#running].some((each) => isSuspect(each.job)),
      run: (job: HeldJob, lost?: AbortSignal) => this.#run(job, lost),
    };
    await this.#store.queue.consume("arrival", ARRIVALS_AT_ONCE, consumer);
    await this.#store.queue.consume("work", concurrency, consumer);
    this.#watching = repeat(TICK_MS, this.#closed.signal, () => this.watch(), onError);
  }

  /** Lets running jobs finish for up to `graceMs`, then hands the rest back, to be resumed at once by any process. */
  async drain(graceMs: number): Promise<void> {
    this.#draining = true;
    const ended = this.#store.queue.stop();
    await within(graceMs, ended).catch(() => {});
    for (const { stop } of this.#running) stop.abort();
    this.#closed.abort();
    // A job that is still held then is recovered like the job of a dead process.
    await within(RELEASE_WITHIN_MS, Promise.all([ended, this.#watching])).catch(this.#options.onError);
  }

  /** Tells the running jobs if any process has cancelled, deleted or taken them. */
  async watch(running = [...this.#running]): Promise<void> {
    if (running.length === 0) return;
    const leases = running.map(({ job }) => job.lease);
    const held = await this.#store.db
      .selectFrom("jobs")
      .select(["lease", "cancelled"])
      .where("lease", "in", leases)
      .execute();
    for (const { job, stop, cancel } of running) {
      const row = held.find(({ lease }) => lease === job.lease);
      if (!row) stop.abort();
      else if (row.cancelled) cancel.abort();
    }
  }

  async #run(job: HeldJob, lost?: AbortSignal): Promise<Outcome> {
    const { onEnd, onError } = this.#options;
    const running = { job, cancel: new AbortController(), stop: new AbortController() };
    if (job.cancelled) running.cancel.abort();
    if (this.#draining) running.stop.abort();
    lost?.addEventListener("abort", () => running.stop.abort());
    this.#running.add(running);
    const outcome = await this.#attempt(running);
    await Promise.resolve()
      .then(() => onEnd?.(job, outcome.ending, outcome.error))
      .catch(onError);
    if (outcome.ending === "retried" && !job.cancelled) {
      // One that was cancelled meanwhile stays due, so that it clears up before its successor starts.
      await this.watch([running]).catch(onError);
      if (running.cancel.signal.aborted) outcome.retryInMs = 0;
    }
    this.#running.delete(running);
    return outcome;
  }

  async #attempt({ job, cancel, stop }: Running): Promise<Outcome & { error?: unknown }> {
    if (job.starts > CRASHES.dropped) {
      return { ending: "failed", error: new Error("Even reporting its failure ends the process") };
    }
    const willRetry = job.failures < RETRY_DELAYS_MS.length;
    const crashLooping = job.kind === "work" && job.starts > CRASHES.crashLooping;
    try {
      stop.signal.throwIfAborted();
      await this.#options.run({ job, cancelled: cancel.signal, stopped: stop.signal, willRetry, crashLooping });
      // A job may swallow the error of a step that the stop cut short.
      stop.signal.throwIfAborted();
      return crashLooping ? { ending: "failed", error: new Error("Its process keeps ending") } : { ending: "done" };
    } catch (error) {
      if (stop.signal.aborted) return { ending: "handed_back" };
      const isOutage = job.failures < RETRY_DELAYS_MS.length + OUTAGE.retries && this.#options.isOutage?.(error);
      const usual = RETRY_DELAYS_MS[job.failures] ?? (isOutage ? OUTAGE.retryMs : undefined);
      if (usual === undefined) return { ending: "failed", error };
      const asked = Math.min(Math.ceil(this.#options.retryAfter?.(error) ?? 0), MAX_RETRY_AFTER_MS);
      return { ending: "retried", retryInMs: Math.max(usual, asked), error };
    }
  }
}
