import { ForgeError } from "../forge/forge.js";
import { intake } from "../pull/intake.js";
import { isArrival, type Job, type PullRef, pullKey, reviewedHead, type Work } from "../pull/jobs.js";
import { pendingRetry, planRetry } from "../pull/retry.js";
import type { Services } from "../pull/session.js";
import { closeUnposted } from "../pull/unposted.js";
import { abandonWork, doWork } from "../pull/work.js";
import type { ReviewEvent } from "../review/events.js";
import type { Failure } from "../review/failures.js";
import type { Report } from "../review/report.js";
import type { HeldJob } from "../store/queue.js";
import { type Attempt, type JobEnding, Worker } from "../store/worker.js";
import { deadline } from "../util/deadline.js";
import { jobServices } from "./job-services.js";
import { describeError, logThrottled } from "./ops/logs.js";
import { closeLost, Recorder } from "./recorder.js";
import type { Resources } from "./resources.js";
import { newJob, runId } from "./stored-jobs.js";

const ARRIVAL_MS = 30_000;

/** The worker that does what each of the queue's jobs describes. */
export function createWorker(resources: Resources): Worker {
  const { settings, store, log, metrics } = resources;
  /** For the end of each attempt, which is reported with the same object as its start. */
  const recorders = new WeakMap<HeldJob, Recorder>();
  const worker = new Worker(store, {
    concurrency: settings.jobs,
    run(attempt) {
      const recorder = new Recorder(resources, attempt.job, attempt.stopped);
      recorders.set(attempt.job, recorder);
      // One that only reports its crashes is recorded when its job is given up.
      return attempt.crashLooping ? run(attempt, recorder) : recorder.record(() => run(attempt, recorder));
    },
    isOutage,
    retryAfter: (error) => (error instanceof ForgeError ? error.retryAfterMs : undefined),
    onEnd,
    onError: logThrottled(log, "The store failed", settings.secrets),
  });

  async function run(attempt: Attempt, recorder: Recorder): Promise<void> {
    const job: Job = JSON.parse(attempt.job.payload);
    if (!isArrival(job)) return runWork(resources, attempt, job, jobServices(resources, attempt, job.pull, recorder));
    // There are few slots for webhooks, so none may be held while an installation's rate limit lasts.
    const stopped = deadline(ARRIVAL_MS, attempt.stopped);
    const { supersede, work } = await intake(job, jobServices(resources, { ...attempt, stopped }, job.pull, recorder));
    const { id, lane } = attempt.job;
    if (supersede !== undefined) await store.queue.supersede(lane, supersede);
    for (const [index, next] of work.entries()) {
      // A second attempt may find a newer head, whose job must not be taken for the one that it has just cancelled.
      const nextId = `${id}/${index}/${reviewedHead(next.work) ?? ""}`;
      await store.queue.add(newJob(nextId, { ...next.work, pull: job.pull }, next.delayMs), { id });
    }
    if (supersede !== undefined) await worker.watch();
  }

  async function onEnd(job: HeldJob, ending: JobEnding, error: unknown): Promise<void> {
    metrics.attempts.inc({ kind: job.kind, result: ending });
    if (ending === "done") return;
    const about = { run: runId(job), job: job.id, lane: job.lane };
    if (ending === "handed_back") return log.info(about, "Job handed back");
    const cause = describeError(error, settings.secrets);
    if (ending === "retried") return log.warn({ ...about, cause }, "Job will be tried again");
    log.error({ ...about, cause }, "Job failed");
    await (recorders.get(job) ?? new Recorder(resources, job, new AbortController().signal)).giveUp(error);
  }

  return worker;
}

/** Closes the checks that were left running with no job to finish them. */
export async function settleAbandoned(resources: Resources): Promise<void> {
  const { records, queue } = resources.store;
  await closeLost(resources);
  for (const ref of await records.abandoned()) {
    const pull: PullRef = JSON.parse(ref);
    // BullMQ's log of events keeps ids after an uninstall, so they hold no names.
    await queue.add(newJob(`settle ${pullKey(pull)}`, { type: "settle", pull }));
  }
}

/** Does one piece of work, and adds the jobs that follow from it. */
async function runWork(
  { settings, store }: Resources,
  attempt: Attempt,
  work: Work & { pull: PullRef },
  services: Services,
): Promise<void> {
  if (attempt.crashLooping) return abandonWork(work, services);
  const { id, lane, starts, failures, cancelled } = attempt.job;
  const { pull } = work;

  /** After any work, in case the retry's job was never added or was lost. Its id prevents a duplicate. */
  async function scheduleRetry(): Promise<void> {
    const state = attempt.cancelled.aborted ? undefined : await services.stateStore?.load();
    const retry = state && pendingRetry(state);
    if (!retry) return;
    const delayMs = Math.max(0, retry.at - Date.now());
    await store.queue.add(newJob(`retry ${lane} ${retry.at}`, { type: "retry", ...retry, pull }, delayMs), { id });
  }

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
  const hooks = { onReport, onEvent, planRetry: (report: Report) => planRetry(work, report, failed) };
  const head = await doWork(work, { ...services, ...hooks }, attempt.willRetry).catch(async (error: unknown) => {
    // The summary may have promised it before a later write was refused.
    await scheduleRetry().catch(services.onError);
    throw error;
  });
  if (!head) await scheduleRetry();
  if (mayHavePosted && attempt.job.head && (head || attempt.cancelled.aborted))
    await closeUnposted(attempt.job.head, { ...services, signal: attempt.stopped });
  // A push whose webhook cancelled this job brings its own review. One that was only noticed may never do so.
  if (!head || attempt.cancelled.aborted) return;
  const review = { type: "review", action: "push", head, pull } as const;
  await store.queue.add(newJob(`${id}/${head}`, review, settings.pushDelayMs), { id });
}

/** The code host is down or rate limiting us, so not even the failure could be shown there. */
function isOutage(error: unknown): boolean {
  if (error instanceof Error && /^(Abort|Timeout)Error$/.test(error.name)) return true;
  return error instanceof ForgeError && error.outage;
}
