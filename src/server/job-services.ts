import { type PullRef, Superseded } from "../pull/jobs.js";
import type { Services } from "../pull/session.js";
import { remaining, type Spend } from "../review/usage.js";
import { type OutcomeStore, withReplay } from "../reviewer/replay.js";
import type { Attempt } from "../store/worker.js";
import { UsageError } from "../util/errors.js";
import { withRetries } from "../util/waiting.js";
import { mirrorDir } from "./ops/mirrors.js";
import type { Recorder } from "./recorder.js";
import type { Resources } from "./resources.js";
import { ownership } from "./stored-jobs.js";

/** Gives one attempt's work on a pull request its code host, its storage and its metrics. */
export function jobServices(
  { settings, hosts, store, reviewer, metrics }: Resources,
  { job, cancelled, stopped }: Attempt,
  pull: PullRef,
  recorder: Recorder,
): Services {
  const host = hosts.find(({ name }) => name === pull.forge);
  if (!host) throw new UsageError(`This process is not set up for ${pull.forge}.`);
  const { records, testimonies } = store;
  const { dataDir, dailyCap } = settings;
  const owner = ownership(pull);
  const { lane, tenant, installation } = owner;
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
    forge: host.open(pull, stopped),
    reviewer,
    repository: tenant,
    mirrorDir: mirrorDir(dataDir, pull),
    signal: AbortSignal.any([stopped, superseded.signal]),
    stateStore: {
      load: () => required(() => records.loadState(lane)),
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
      left: () => required(() => records.spentToday(installation)).then(leftAfter),
      add: (entry) => optional(() => recorder.charge(entry).then(leftAfter)),
    },
    prepaid: () => required(() => records.prepaid(job.id)),
    wrap: (run) => recorder.watch(withReplay(metrics.counting(run), outcomes)),
    onError,
    onEvent: (event) => {
      if (event.type === "spent") metrics.spent(event.model, event.usage);
      recorder.onEvent(event);
    },
    onReport: async (report) => {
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
