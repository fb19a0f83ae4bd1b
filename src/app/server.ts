import { randomUUID } from "node:crypto";
import { Probot, Server } from "probot";
import { readAppCredentials, readListener, readLogOptions } from "../config/app.js";
import type { Settings } from "../config/settings.js";
import { UsageError } from "../errors.js";
import type { Forge } from "../forge/forge.js";
import { apiUrl } from "../forge/github/client.js";
import type { Env } from "../repo/git.js";
import { Reviewer } from "../reviewer.js";
import { openStore } from "../store/store.js";
import type { Inbox } from "./host.js";
import { configuredHosts } from "./hosts.js";
import type { PullRef } from "./jobs.js";
import { Runner } from "./runner.js";

/** Below the 30 seconds after which orchestrators usually kill. */
const DRAIN_MS = 25_000;

export interface Service {
  stop(graceMs?: number): Promise<void>;
}

export async function startServer(env: Env, settings: Settings): Promise<Service> {
  const hosts = configuredHosts(env);
  // Without a GitHub App, Probot is only the HTTP server, and a secret that nobody knows shuts its own route.
  const identity = readAppCredentials(env) ?? { githubToken: "unused" };
  const options = {
    ...identity,
    secret: ("appId" in identity && env.WEBHOOK_SECRET) || randomUUID(),
    baseUrl: apiUrl(env),
  };
  const listener = readListener(env);
  const { log } = await new Probot({ ...options, ...readLogOptions(env) }).ready();
  const store = await openStore(settings);
  const reviewer = new Reviewer({
    ...settings,
    secrets: [...settings.secrets, ...hosts.flatMap(({ secrets }) => secrets)],
  });
  const openForge = (pull: PullRef, stopped: AbortSignal): Forge => {
    const host = hosts.find(({ name }) => name === pull.forge);
    if (!host) throw new UsageError(`This process is not set up for ${pull.forge}.`);
    return host.open(pull, stopped);
  };
  const runner = new Runner({ store, reviewer, log, openForge });
  const inbox: Inbox = {
    receive: (id, job) => runner.submit(id, job),
    allows: (owner) => settings.allowedOwners?.includes(owner.toLowerCase()) ?? true,
    forget: () => Promise.reject(new Error("Not built")),
  };

  const server = new Server({ ...listener, log, Probot: Probot.defaults(options), enableStaticFiles: false });
  const stop = async (graceMs = DRAIN_MS): Promise<void> => {
    await Promise.all([server.stop(), runner.drain(graceMs)]);
    await store.close();
  };
  try {
    await server.load((probot, { addHandler }) => {
      for (const host of hosts) host.listen(inbox, { probot, addHandler });
    });
    await server.start();
    await runner.start();
  } catch (error) {
    await stop(0);
    const { syscall, message } = error as NodeJS.ErrnoException;
    throw syscall ? new UsageError(message) : error;
  }
  return { stop };
}
