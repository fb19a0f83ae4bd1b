import type { Logger, Probot } from "probot";
import type { Settings } from "../config/settings.js";
import type { Forge } from "../forge/forge.js";
import { type PullRef, repoKey } from "../pull/jobs.js";
import type { Env } from "../repo/git.js";
import { Reviewer } from "../reviewer/reviewer.js";
import { countEarlierRuns } from "../scoreboard/earlier-runs.js";
import { Masker } from "../secrets/mask.js";
import { expire, forget } from "../store/retention.js";
import { openStore, type Store } from "../store/store.js";
import { UsageError } from "../util/errors.js";
import { repeat, STORE_WITHIN_MS, within } from "../util/waiting.js";
import { type Dashboard, openDashboard } from "./dashboard/handler.js";
import { sitesOf } from "./dashboard/links.js";
import type { Handler, Host, WebhookSink } from "./host.js";
import { configuredHosts } from "./hosts.js";
import { healthHandler } from "./ops/health.js";
import { describeError, keepPayloadsOut, logThrottled, unlogged } from "./ops/logs.js";
import { Metrics } from "./ops/metrics.js";
import { sweepMirrors } from "./ops/mirrors.js";
import { installationKey } from "./ops/owners.js";
import { RECOVER_EVERY_MS, recoverDeliveries } from "./ops/redelivery.js";
import { Runner } from "./runner.js";

/** With the time to release leases, below the 30 seconds after which orchestrators usually kill. */
const DRAIN_MS = 22_000;
const SWEEP_EVERY_MS = 5000;
const CLEAN_UP_EVERY_MS = 3_600_000;
const CLOSE_WITHIN_MS = 2000;

/** Works on a server's jobs in its place. */
export interface Delegate {
  metrics(): Promise<string>;
  isStuck(): boolean;
  drain(graceMs: number): Promise<void>;
}

/** What every long-running process is, whatever serves its HTTP: the store, the jobs, and the background tasks. */
export class Runtime {
  readonly health: Handler;
  readonly #settings: Settings;
  readonly #hosts: readonly Host[];
  readonly #store: Store;
  readonly #log: Logger;
  readonly #runner: Runner;
  readonly #dashboard: Dashboard;
  readonly #metrics = new Metrics();
  readonly #stopping = new AbortController();
  readonly #backgroundTasks: Promise<void>[] = [];
  #delegate?: Delegate;
  #started = false;

  private constructor(settings: Settings, hosts: readonly Host[], store: Store, log: Logger, env: Env) {
    this.#dashboard = openDashboard({ settings, log, sites: sitesOf(env) });
    this.#settings = settings;
    this.#hosts = hosts;
    this.#store = store;
    this.#log = log;
    const metrics = this.#metrics;
    const openForge = (pull: PullRef, stopped: AbortSignal): Forge => {
      const host = hosts.find(({ name }) => name === pull.forge);
      if (!host) throw new UsageError(`This process is not set up for ${pull.forge}.`);
      return host.open(pull, stopped);
    };
    this.#runner = new Runner({ store, reviewer: new Reviewer(settings), log, metrics, openForge });
    this.health = healthHandler({
      jobs: store.jobs,
      metrics,
      dataDir: settings.dataDir,
      phase: () => (this.#stopping.signal.aborted ? "draining" : this.#started ? "running" : "starting"),
      isStuck: () => this.#delegate?.isStuck() ?? false,
    });
  }

  static async open(env: Env, settings: Settings, log: Logger): Promise<Runtime> {
    for (const warning of settings.warnings) log.warn(warning);
    const hosts = configuredHosts(env);
    const own = [settings.databaseUrl, settings.dashboardToken].filter((secret) => secret !== undefined);
    const secrets = [...settings.secrets, ...own, ...hosts.flatMap((host) => host.secrets)];
    const store = await openStore(settings, logThrottled(log, "The queue failed", secrets));
    return new Runtime({ ...settings, secrets }, hosts, store, log, env);
  }

  /** Adds the webhooks and the pages of a server. */
  listen(probot: Probot, addHandler: (handler: Handler) => void): void {
    keepPayloadsOut(probot.log, this.#settings.secrets);
    addHandler(unlogged(this.health));
    addHandler(unlogged(this.#dashboard.handle));
    const sink = this.#sink();
    for (const host of this.#hosts) host.listen(sink, { probot, addHandler });
  }

  /** Begins to take jobs. */
  async work(): Promise<void> {
    const { keepMs } = this.#settings;
    const { db, jobs } = this.#store;
    await this.#runner.start();
    this.#inBackground("Sweeping mirrors", SWEEP_EVERY_MS, async () =>
      this.#metrics.mirrorBytes.set(await sweepMirrors(this.#settings, jobs)),
    );
    await this.#runner.settleAbandoned();
    this.#started = true;
    this.#inBackground("Counting earlier runs", CLEAN_UP_EVERY_MS, async () => {
      const runs = await countEarlierRuns(this.#store, this.#stopping.signal);
      if (runs > 0) this.#log.info({ runs }, "Counted the runs of an earlier release");
    });
    this.#inBackground("Cleaning up the store", CLEAN_UP_EVERY_MS, async () => {
      await expire(db, Date.now() - keepMs);
      await this.#runner.settleAbandoned();
    });
  }

  /** In place of `work`. */
  delegate(delegate: Delegate): void {
    this.#delegate = delegate;
    this.#started = true;
    this.#metrics.ofJobs = delegate.metrics;
  }

  jobMetrics(): Promise<string> {
    return this.#metrics.ofJobs();
  }

  /** Begins to ask for failed webhooks, so the server must be listening. */
  recover(): void {
    for (const host of this.#hosts) {
      let minAgeMs = 0;
      this.#inBackground("Asking for failed webhooks", RECOVER_EVERY_MS, async () => {
        const count = await recoverDeliveries(host, this.#store.records, this.#stopping.signal, minAgeMs);
        minAgeMs = RECOVER_EVERY_MS / 2;
        this.#metrics.redeliveries.inc(count);
        if (count > 0) this.#log.info({ forge: host.name, count }, "Asked for failed webhooks again");
      });
    }
  }

  /** Webhooks are still stored meanwhile, for whichever process comes next. */
  async drain(graceMs = DRAIN_MS): Promise<void> {
    if (!this.#delegate) this.#log.info("Draining");
    this.#stopping.abort();
    const tasks = within(CLOSE_WITHIN_MS, Promise.all(this.#backgroundTasks)).catch(() => {});
    const jobs = this.#delegate?.drain(graceMs).catch(this.#failure("Draining the jobs' thread"));
    await Promise.all([jobs ?? this.#runner.drain(graceMs), tasks]);
  }

  close(): Promise<void> {
    return within(
      CLOSE_WITHIN_MS,
      this.#dashboard.close().finally(() => this.#store.close()),
    ).catch(this.#failure("Closing the store"));
  }

  #sink(): WebhookSink {
    const { allowedOwners, secrets } = this.#settings;
    const { webhooks } = this.#metrics;
    const masker = new Masker(secrets);
    const allows = (owner: string): boolean => {
      if (allowedOwners?.includes(owner.toLowerCase()) ?? true) return true;
      webhooks.inc({ result: "not_allowed" });
      this.#log.info({ owner }, "Ignored an owner that is not in CROSSCHECK_ALLOWED_OWNERS");
      return false;
    };
    const stored = async (writing: Promise<void>, about: object): Promise<void> => {
      try {
        await within(STORE_WITHIN_MS, writing);
        webhooks.inc({ result: "stored" });
      } catch (error) {
        webhooks.inc({ result: "failed" });
        this.#log.error({ ...about, cause: describeError(error, secrets) }, "A webhook could not be stored");
        // This goes into the answer, so it names no cause.
        throw new Error("The webhook could not be stored");
      }
    };
    return {
      allows,
      receive: async (id, job) => {
        if (!allows(job.pull.owner)) return;
        const masked = job.type === "comment" ? { ...job, body: await masker.text(job.body) } : job;
        await stored(this.#runner.submit(id, masked), { delivery: id });
      },
      forget: async (owner, repoIds) => {
        const installation = installationKey(owner);
        const tenants = repoIds?.map((repoId) => repoKey({ ...owner, repoId }));
        await stored(forget(this.#store, installation, tenants), { installation });
        this.#log.info({ installation, repositories: repoIds }, "Deleted what was kept");
      },
    };
  }

  #inBackground(name: string, everyMs: number, work: () => Promise<void>): void {
    this.#backgroundTasks.push(repeat(everyMs, this.#stopping.signal, work, this.#failure(name)));
  }

  #failure(name: string): (error: unknown) => void {
    return logThrottled(this.#log, `${name} failed`, this.#settings.secrets);
  }
}
