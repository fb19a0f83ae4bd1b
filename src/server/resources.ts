import type { Logger } from "probot";
import type { Settings } from "../config/settings.js";
import type { Env } from "../repo/git.js";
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
  log: Logger;
  metrics: Metrics;
}

export async function openResources(env: Env, settings: Settings, log: Logger): Promise<Resources> {
  const hosts = configuredHosts(env);
  const own = [settings.databaseUrl, settings.dashboardToken].filter((secret) => secret !== undefined);
  const secrets = [...settings.secrets, ...own, ...hosts.flatMap((host) => host.secrets)];
  const store = await openStore(settings, logThrottled(log, "The queue failed", secrets));
  return { settings: { ...settings, secrets }, hosts, store, log, metrics: new Metrics() };
}
