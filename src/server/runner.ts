import { ForgeError } from "../forge/forge.js";
import { intake } from "../pull/intake.js";
import { type Arrival, isArrival, type Job, type PullRef, pullKey, reviewedHead } from "../pull/jobs.js";
import { pendingRetry, planRetry } from "../pull/retry.js";
import type { Services } from "../pull/session.js";
import { closeUnposted } from "../pull/unposted.js";
import { abandonWork, doWork } from "../pull/work.js";
import type { ReviewEvent } from "../review/events.js";
import type { Failure } from "../review/failures.js";
import type { Report } from "../review/report.js";
import { Reviewer } from "../reviewer/reviewer.js";
import type { HeldJob } from "../store/queue.js";
import { type Attempt, type JobEnding, Worker } from "../store/worker.js";
import { deadline } from "../util/deadline.js";
import { jobServices } from "./job-services.js";
import { describeError, logThrottled } from "./ops/logs.js";
import { closeLost, Recorder, type RecorderOptions } from "./recorder.js";
import type { Resources } from "./resources.js";
import { newJob, runId } from "./stored-jobs.js";

const ARRIVAL_MS = 30_000;

/** Does the work that each of the queue's jobs describes. */
export class Runner {
  readonly #resources: Resources;
  readonly #reviewer: Reviewer;
  readonly #worker: Worker;
  readonly #recording: RecorderOptions;
  /** For the end of each attempt, which is reported with the same object as its start. */
  readonly #recorders = new WeakMap<HeldJob, Recorder>();

  constructor(resources: Resources) {
    const { settings, store, log } = resources;
    this.#resources = resources;
    this.#reviewer = new Reviewer(settings);
    this.#recording = { records: store.records, log, describe: (error) => describeError(error, settings.secrets) };
    this.#worker = new Worker(store, {
      concurrency: settings.jobs,
      run: (attempt) => this.#record(attempt),
      isOutage,
      retryAfter: (error) => (error instanceof ForgeError ? error.retryAfterMs : undefined),
      onEnd: (job, ending, error) => this.#onEnd(job, ending, error),
      onError: logThrottled(log, "The store failed", settings.secrets),
    });
  }

  start(): Promise<void> {
    return this.#worker.start();
  }

  drain(graceMs: number): Promise<void> {
    return this.#worker.drain(graceMs);
  }

  /** Closes the checks that were left running with no job to finish them. */
  async settleAbandoned(): Promise<void> {
    const { records, queue } = this.#resources.store;
    await closeLost(this.#recording);
    for (const ref of await records.abandoned()) {
      const pull: PullRef = JSON.parse(ref);
      // BullMQ's log of events keeps ids after an uninstall, so they hold no names.
      await queue.add(newJob(`settle ${pullKey(pull)}`, { type: "settle", pull }));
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
    // There are few slots for webhooks, so none may be held while an installation's rate limit lasts.
    const stopped = isArrival(job) ? deadline(ARRIVAL_MS, attempt.stopped) : attempt.stopped;
    const services = jobServices(this.#resources, this.#reviewer, { ...attempt, stopped }, pull, recorder);
    if (isArrival(job)) return this.#intake(job, attempt, services);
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
    const { pushDelayMs } = this.#resources.settings;
    await this.#submit(`${id}/${head}`, { type: "review", action: "push", head, pull }, pushDelayMs, attempt.job);
  }

  /** After any work, in case the retry's job was never added or was lost. Its id prevents a duplicate. */
  async #scheduleRetry({ job, cancelled }: Attempt, pull: PullRef, { stateStore }: Services): Promise<void> {
    const state = cancelled.aborted ? undefined : await stateStore?.load();
    const retry = state && pendingRetry(state);
    if (!retry) return;
    const delayMs = Math.max(0, retry.at - Date.now());
    await this.#submit(`retry ${job.lane} ${retry.at}`, { type: "retry", ...retry, pull }, delayMs, job);
  }

  /** Turns a webhook into work. */
  async #intake(arrival: Arrival & { pull: PullRef }, { job }: Attempt, services: Services): Promise<void> {
    const { supersede, work } = await intake(arrival, services);
    if (supersede !== undefined) await this.#resources.store.queue.supersede(job.lane, supersede);
    for (const [index, next] of work.entries()) {
      // A second attempt may find a newer head, whose job must not be taken for the one that it has just cancelled.
      const id = `${job.id}/${index}/${reviewedHead(next.work) ?? ""}`;
      await this.#submit(id, { ...next.work, pull: arrival.pull }, next.delayMs ?? 0, job);
    }
    if (supersede !== undefined) await this.#worker.watch();
  }

  async #onEnd(job: HeldJob, ending: JobEnding, error: unknown): Promise<void> {
    const { log, metrics } = this.#resources;
    metrics.attempts.inc({ kind: job.kind, result: ending });
    if (ending === "done") return;
    const about = { run: runId(job), job: job.id, lane: job.lane };
    if (ending === "handed_back") return log.info(about, "Job handed back");
    const cause = this.#recording.describe(error);
    if (ending === "retried") return log.warn({ ...about, cause }, "Job will be tried again");
    log.error({ ...about, cause }, "Job failed");
    const recorder = this.#recorders.get(job) ?? new Recorder(this.#recording, job, new AbortController().signal);
    await recorder.giveUp(error);
  }

  /** Adds a job on behalf of another, unless that has been deleted. */
  #submit(id: string, job: Job, delayMs: number, parent: HeldJob): Promise<void> {
    return this.#resources.store.queue.add(newJob(id, job, delayMs), { id: parent.id });
  }
}

/** The code host is down or rate limiting us, so not even the failure could be shown there. */
function isOutage(error: unknown): boolean {
  if (error instanceof Error && /^(Abort|Timeout)Error$/.test(error.name)) return true;
  return error instanceof ForgeError && error.outage;
}
