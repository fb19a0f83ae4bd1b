import type { Logger, Probot } from "probot";
import type { Settings } from "../config/settings.js";
import type { Env } from "../repo/git.js";
import { countEarlierRuns } from "../scoreboard/earlier-runs.js";
import { expire } from "../store/retention.js";
import type { Worker } from "../store/worker.js";
import { repeat, within } from "../util/waiting.js";
import { type Dashboard, openDashboard } from "./dashboard/handler.js";
import { sitesOf } from "./dashboard/links.js";
import type { Handler } from "./hosts.js";
import type { JobThread } from "./job-thread.js";
import { healthHandler, type Phase } from "./ops/health.js";
import { keepPayloadsOut, logThrottled, unlogged } from "./ops/logs.js";
import { sweepMirrors } from "./ops/mirrors.js";
import { RECOVER_EVERY_MS, recoverDeliveries } from "./ops/redelivery.js";
import { openResources, type Resources } from "./resources.js";
import { createWorker, settleAbandoned } from "./runner.js";
import { webhookSink } from "./webhooks.js";

/** With the time to release leases, below the 30 seconds after which orchestrators usually kill. */
const DRAIN_MS = 22_000;
const SWEEP_EVERY_MS = 5000;
const CLEAN_UP_EVERY_MS = 3_600_000;
const CLOSE_WITHIN_MS = 2000;

/** Starts and stops the jobs and the background tasks of a long-running process, whatever serves its HTTP. */
export class Runtime {
  readonly health: Handler;
  /** Runs the jobs, unless `work` does. */
  thread?: JobThread;
  readonly #worker: Worker;
  readonly #dashboard: Dashboard;
  readonly #stopping = new AbortController();
  readonly #backgroundTasks: Promise<void>[] = [];
  #isWorking = false;

  private constructor(
    readonly resources: Resources,
    env: Env,
  ) {
    this.#dashboard = openDashboard({ ...resources, sites: sitesOf(env) });
    this.#worker = createWorker(resources);
    this.health = healthHandler(resources, this);
  }

  static async open(env: Env, settings: Settings, log: Logger): Promise<Runtime> {
    for (const warning of settings.warnings) log.warn(warning);
    return new Runtime(await openResources(env, settings, log), env);
  }

  get phase(): Phase {
    if (this.#stopping.signal.aborted) return "draining";
    return this.#isWorking || this.thread ? "running" : "starting";
  }

  /** Adds the webhooks and the pages of a server. */
  listen(probot: Probot, addHandler: (handler: Handler) => void): void {
    const { settings, hosts } = this.resources;
    keepPayloadsOut(probot.log, settings.secrets);
    addHandler(unlogged(this.health));
    addHandler(unlogged(this.#dashboard.handle));
    const sink = webhookSink(this.resources);
    for (const host of hosts) host.listen(sink, { probot, addHandler });
  }

  /** Begins to take jobs. */
  async work(): Promise<void> {
    const { settings, store, log, metrics } = this.resources;
    await this.#worker.start();
    this.#inBackground("Sweeping mirrors", SWEEP_EVERY_MS, async () =>
      metrics.mirrorBytes.set(await sweepMirrors(settings, store.jobs)),
    );
    await settleAbandoned(this.resources);
    this.#isWorking = true;
    this.#inBackground("Counting earlier runs", CLEAN_UP_EVERY_MS, async () => {
      const runs = await countEarlierRuns(store, this.#stopping.signal);
      if (runs > 0) log.info({ runs }, "Counted the runs of an earlier release");
    });
    this.#inBackground("Cleaning up the store", CLEAN_UP_EVERY_MS, async () => {
      await expire(store.db, Date.now() - settings.keepMs);
      await settleAbandoned(this.resources);
    });
  }

  /** Begins to ask for failed webhooks, so the server must be listening. */
  recover(): void {
    const { hosts, store, log, metrics } = this.resources;
    for (const host of hosts) {
      let minAgeMs = 0;
      this.#inBackground("Asking for failed webhooks", RECOVER_EVERY_MS, async () => {
        const count = await recoverDeliveries(host, store.records, this.#stopping.signal, minAgeMs);
        minAgeMs = RECOVER_EVERY_MS / 2;
        metrics.redeliveries.inc(count);
        if (count > 0) log.info({ forge: host.name, count }, "Asked for failed webhooks again");
      });
    }
  }

  /** The listener closes after the jobs have drained, so webhooks are still stored for whichever process comes next. */
  async stop(graceMs = DRAIN_MS, stopListening?: () => Promise<void>): Promise<void> {
    const { store, log } = this.resources;
    if (!this.thread) log.info("Draining");
    this.#stopping.abort();
    try {
      const tasks = within(CLOSE_WITHIN_MS, Promise.all(this.#backgroundTasks)).catch(() => {});
      const jobs = this.thread?.drain(graceMs).catch(this.#logFailure("Draining the jobs' thread"));
      await Promise.all([jobs ?? this.#worker.drain(graceMs), tasks]);
      await stopListening?.();
    } finally {
      const closed = this.#dashboard.close().finally(() => store.close());
      await within(CLOSE_WITHIN_MS, closed).catch(this.#logFailure("Closing the store"));
    }
  }

  #inBackground(name: string, everyMs: number, work: () => Promise<void>): void {
    this.#backgroundTasks.push(repeat(everyMs, this.#stopping.signal, work, this.#logFailure(name)));
  }

  #logFailure(name: string): (error: unknown) => void {
    const { log, settings } = this.resources;
    return logThrottled(log, `${name} failed`, settings.secrets);
  }
}
