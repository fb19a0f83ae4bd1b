import type { Logger } from "probot";
import { type Forge, ForgeError } from "../forge/forge.js";
import { intake } from "../pull/intake.js";
import { type Arrival, isArrival, type Job, type PullRef, reviewedHead, Superseded } from "../pull/jobs.js";
import { pendingRetry, planRetry } from "../pull/retry.js";
import type { Services } from "../pull/session.js";
import { closeUnposted } from "../pull/unposted.js";
import { abandonWork, doWork } from "../pull/work.js";
import type { ReviewEvent } from "../review/events.js";
import type { Failure } from "../review/failures.js";
import type { Report } from "../review/report.js";
import { remaining, type Spend } from "../review/usage.js";
import { type OutcomeStore, withReplay } from "../reviewer/replay.js";
import type { Reviewer } from "../reviewer/reviewer.js";
import type { OwningJob } from "../store/queries.js";
import type { StoredJob } from "../store/queue.js";
import type { Store } from "../store/store.js";
import { type Attempt, type Ending, Worker } from "../store/worker.js";
import { deadline } from "../util/deadline.js";
import { withRetries } from "../util/waiting.js";
import { describeError, logThrottled } from "./ops/logs.js";
import type { Metrics } from "./ops/metrics.js";
import { mirrorDir } from "./ops/mirrors.js";
import { ownership } from "./ops/owners.js";
import { closeLost, Recorder, type RecorderOptions, runId } from "./recorder.js";

const ARRIVAL_MS = 30_000;

export interface RunnerOptions {
  store: Store;
  reviewer: Reviewer;
  log: Logger;
  metrics: Metrics;
  /** Its requests end when `stopped` aborts. */
  openForge(pull: PullRef, stopped: AbortSignal): Forge;
}

/** Joins the store's jobs to the work that they stand for. */
export class Runner {
  readonly #options: RunnerOptions;
  readonly #worker: Worker;
  readonly #recording: RecorderOptions;
  /** For the end of each attempt, which is reported with the same object as its start. */
  readonly #recorders = new WeakMap<StoredJob, Recorder>();

  constructor(options: RunnerOptions) {
    this.#options = options;
    const { jobs, secrets } = options.reviewer.settings;
    this.#recording = { records: options.store.records, log: options.log, describe: (error) => this.#describe(error) };
    this.#worker = new Worker(options.store, {
      concurrency: jobs,
      run: (attempt) => this.#record(attempt),
      isOutage,
      retryAfter: (error) => (error instanceof ForgeError ? error.retryAfterMs : undefined),
      onEnd: (job, ending, error) => this.#onEnd(job, ending, error),
      onError: logThrottled(options.log, "The store failed", secrets),
    });
  }

  /** Resolves once the job is stored. */
  submit(id: string, job: Job, delayMs = 0, parent?: OwningJob): Promise<void> {
    const [kind, head] = isArrival(job) ? (["arrival", undefined] as const) : (["work", reviewedHead(job)] as const);
    const row = { ...ownership(job.pull), id, kind, head: head ?? null, payload: JSON.stringify(job), delayMs };
    return this.#options.store.queue.add(row, parent);
  }

  start(): Promise<void> {
    return this.#worker.start();
  }

  drain(graceMs: number): Promise<void> {
    return this.#worker.drain(graceMs);
  }

  /** Closes the checks that were left running with no job to finish them. */
  async settleAbandoned(): Promise<void> {
    await closeLost(this.#recording);
    for (const ref of await this.#options.store.records.abandoned()) {
      const pull: PullRef = JSON.parse(ref);
      // BullMQ's log of events keeps ids after an uninstall, so they hold no names.
      await this.submit(`settle ${ownership(pull).lane}`, { type: "settle", pull });
    }
  }

  #record(attempt: Attempt): Promise<void> {
    const recorder = new Recorder(this.#recording, attempt.job, attempt.stopped);
    this.#recorders.set(attempt.job, recorder);
    const run = (): Promise<void> => this.#run(attempt, recorder);
    // One that only reports its crashes is recorded when its job is given up.
    return attempt.crashLooping ? run() : recorder.record(run);
  }

  async #run(attempt: Attempt, recorder: Recorder): Promise<void> {
    const { id, payload, starts, failures, cancelled } = attempt.job;
    const job: Job = JSON.parse(payload);
    const { pull } = job;
    if (isArrival(job)) {
      // There are few slots for webhooks, so one installation's rate limit is not waited out in one.
      const stopped = deadline(ARRIVAL_MS, attempt.stopped);
      return this.#admit(job, attempt, this.#services({ ...attempt, stopped }, pull, recorder));
    }
    const services = this.#services(attempt, pull, recorder);
    if (attempt.crashLooping) return abandonWork(job, services);
    // A job is cancelled, and not just dropped, only if it has run before.
    let mayHavePosted = starts > 1 || failures > 0 || cancelled === 1;
    const onReport = (report: Report): Promise<void> | void => {
      mayHavePosted = true;
      return services.onReport?.(report);
    };
    const failed: Failure[] = [];
    const onEvent = (event: ReviewEvent): void => {
      if (event.type === "failed") failed.push(event.failure);
      services.onEvent?.(event);
    };
    const hooks = { onReport, onEvent, planRetry: (report: Report) => planRetry(job, report, failed) };
    const scheduleRetry = (): Promise<void> => this.#scheduleRetry(attempt, pull, services);
    const head = await doWork(job, { ...services, ...hooks }, attempt.willRetry).catch(async (error: unknown) => {
      // The summary may have promised it before a later write was refused.
      await scheduleRetry().catch(services.onError);
      throw error;
    });
    if (!head) await scheduleRetry();
    if (mayHavePosted && attempt.job.head && (head || attempt.cancelled.aborted))
      await closeUnposted(attempt.job.head, { ...services, signal: attempt.stopped });
    // A push whose webhook cancelled this job brings its own review. One that was only noticed may never do so.
    if (!head || attempt.cancelled.aborted) return;
    const { pushDelayMs } = this.#options.reviewer.settings;
    await this.submit(`${id}/${head}`, { type: "review", action: "push", head, pull }, pushDelayMs, { id });
  }

  /** After any work, so that a retry whose job was held back or lost is made up for. The id keeps it from doubling. */
  async #scheduleRetry({ job, cancelled }: Attempt, pull: PullRef, { stateStore }: Services): Promise<void> {
    const { id, lane } = job;
    const state = cancelled.aborted ? undefined : await stateStore?.load();
    const retry = state && pendingRetry(state);
    if (!retry) return;
    const delayMs = Math.max(0, retry.at - Date.now());
    await this.submit(`retry ${lane} ${retry.at}`, { type: "retry", ...retry, pull }, delayMs, { id });
  }

  /** Turns a webhook into work. */
  async #admit(arrival: Arrival & { pull: PullRef }, { job }: Attempt, services: Services): Promise<void> {
    const { supersede, work } = await intake(arrival, services);
    if (supersede !== undefined) await this.#options.store.queue.supersede(job.lane, supersede);
    for (const [index, next] of work.entries()) {
      // A second attempt may find a newer head, whose job must not be taken for the one that it has just cancelled.
      const id = `${job.id}/${index}/${reviewedHead(next.work) ?? ""}`;
      await this.submit(id, { ...next.work, pull: arrival.pull }, next.delayMs, { id: job.id });
    }
    if (supersede !== undefined) await this.#worker.watch();
  }

  async #onEnd(job: StoredJob, ending: Ending, error: unknown): Promise<void> {
    const recorder = this.#recorders.get(job);
    this.#options.metrics.attempts.inc({ kind: job.kind, result: ending });
    const about = { run: runId(job), job: job.id, lane: job.lane };
    const { log } = this.#options;
    if (ending === "handed_back") log.info(about, "Job handed back");
    else if (ending === "retried") log.warn({ ...about, cause: this.#describe(error) }, "Job will be tried again");
    else if (ending === "failed") log.error({ ...about, cause: this.#describe(error) }, "Job failed");
    if (ending === "failed")
      await (recorder ?? new Recorder(this.#recording, job, new AbortController().signal)).giveUp(error);
  }

  #services(attempt: Attempt, pull: PullRef, recorder: Recorder): Services {
    const { job, cancelled, stopped } = attempt;
    const { store, reviewer, metrics, openForge } = this.#options;
    const { records, testimonies } = store;
    const { dataDir, dailyCap } = reviewer.settings;
    const owner = ownership(pull);
    const { tenant, installation } = owner;
    const onError = (error: unknown): undefined => recorder.onError(error);
    const required = <T>(work: () => Promise<T>): Promise<T> => withRetries(work, stopped);
    const optional = <T>(work: () => Promise<T>): Promise<T | undefined> => required(work).catch(onError);

    const superseded = new AbortController();
    const supersede = (): void => superseded.abort(new Superseded());
    if (cancelled.aborted) supersede();
    cancelled.addEventListener("abort", supersede);

    const leftAfter = (spent: Spend): Spend => remaining(dailyCap, spent);
    const outcomes: OutcomeStore = {
      load: ({ key }) => optional(() => records.loadConversation(job.id, key)),
      // A stored failure would count as progress, and a job that keeps crashing would then never be given up.
      async save({ key }, outcome) {
        if (outcome.status !== "done") return;
        await optional(() => records.saveConversation(job.id, key, outcome).then(() => store.queue.progressed(job)));
      },
    };

    return {
      forge: openForge(pull, stopped),
      reviewer,
      repository: tenant,
      mirrorDir: mirrorDir(dataDir, pull),
      signal: AbortSignal.any([stopped, superseded.signal]),
      stateStore: {
        load: () => required(() => records.loadState(owner.lane)),
        async save(state, { evenIfStopped = false } = {}) {
          if (!evenIfStopped) stopped.throwIfAborted();
          await required(() => records.saveState({ ...owner, ref: JSON.stringify(pull) }, state, { lease: job.lease }));
        },
      },
      testimony: {
        list: () => required(() => testimonies.list(tenant)),
        add: (source, said) => required(() => testimonies.add({ tenant, installation, source }, said, { id: job.id })),
        remove: (number) => required(() => testimonies.remove(tenant, number)),
      },
      day: {
        left: () => required(() => records.spentToday(owner.installation)).then(leftAfter),
        add: (entry) => optional(() => recorder.charge(entry).then(leftAfter)),
      },
      prepaid: () => required(() => records.prepaid(job.id)),
      wrap: (run) => recorder.watch(withReplay(metrics.counting(run), outcomes)),
      onError,
      onEvent: (event: ReviewEvent) => {
        if (event.type === "spent") metrics.spent(event.model, event.usage);
        recorder.onEvent(event);
      },
      onReport: async (report: Report) => {
        const { head, verdict, complete, usage, durationMs } = report;
        recorder.log.info({ head, verdict, complete, usage, durationMs }, "Review finished");
        metrics.reviews.inc({ verdict, complete: String(complete) });
        metrics.reviewSeconds.observe(durationMs / 1000);
        await recorder.onReport(report);
      },
      onProofs: (report) => recorder.onProofs(report),
      onNoResult: (why) => recorder.onNoResult(why),
    };
  }

  #describe(error: unknown): string {
    return describeError(error, this.#options.reviewer.settings.secrets);
  }
}

/** The code host is down or rate limiting us, so not even the failure could be shown there. */
function isOutage(error: unknown): boolean {
  if (error instanceof Error && /^(Abort|Timeout)Error$/.test(error.name)) return true;
  return error instanceof ForgeError && error.outage;
}
