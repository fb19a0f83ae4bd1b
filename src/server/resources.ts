import type { Logger } from "probot";
import type { Settings } from "../config/settings.js";
import type { Env } from "../repo/git.js";
import { Reviewer } from "../reviewer/reviewer.js";
import { openStore, type Store } from "../store/store.js";
import { configuredHosts, type Host } from "./hosts.js";
import { logThrottled } from "./ops/logs.js";
import { Metrics } from "./ops/metrics.js";

/** What the parts of a server or a worker share. */
export interface Resources {
  /** Its `secrets` include those of the hosts, the database and the dashboard. */
  settings: Settings;
  hosts: readonly Host[];
  store: Store;
  reviewer: Reviewer;
  log: Logger;
  metrics: Metrics;
}

export async function openResources(env: Env, given: Settings, log: Logger): Promise<Resources> {
  const hosts = configuredHosts(env);
  const own = [given.databaseUrl, given.dashboardToken].filter((secret) => secret !== undefined);
  const secrets = [...given.secrets, ...own, ...hosts.flatMap((host) => host.secrets)];
  const store = await openStore(given, logThrottled(log, "The queue failed", secrets));
  const settings = { ...given, secrets };
  return { settings, hosts, store, reviewer: new Reviewer(settings), log, metrics: new Metrics() };
}
