import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server as HttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Probot, Server } from "probot";
import { portNumber, readAppCredentials, readListener } from "../config/app.js";
import type { Settings } from "../config/settings.js";
import { readVariable } from "../config/settings-file.js";
import { apiUrl } from "../forge/github/client.js";
import type { Env } from "../repo/git.js";
import { UsageError } from "../util/errors.js";
import { httpFetch } from "../util/http.js";
import type { JobThread } from "./job-thread.js";
import { limitBodies } from "./ops/body-limit.js";
import { createLog, keepRequestsOut } from "./ops/logs.js";
import { Runtime } from "./runtime.js";

/** For the requests that are being answered when the listener closes. */
const LAST_ANSWERS_MS = 1000;

export interface Service {
  stop(graceMs?: number): Promise<void>;
}

/** Receives webhooks, and works on jobs itself unless it is given a way to start a thread for them. */
export async function startServer(
  env: Env,
  settings: Settings,
  startThread?: (env: Env, settings: Settings) => Promise<JobThread>,
): Promise<Service> {
  // Without a GitHub App, Probot is only the HTTP server, and a secret that nobody knows disables its webhook route.
  const identity = readAppCredentials(env) ?? { githubToken: "unused" };
  const secret = ("appId" in identity && env.WEBHOOK_SECRET) || randomUUID();
  const log = await createLog(env);
  const server = new Server({
    ...readListener(env),
    log,
    Probot: Probot.defaults({ ...identity, secret, baseUrl: apiUrl(env) }),
    request: { fetch: httpFetch },
    enableStaticFiles: false,
  });
  keepRequestsOut(log);
  const runtime = await Runtime.open(env, settings, log);
  let http: HttpServer | undefined;
  return launch(
    runtime,
    async () => {
      await server.load((probot, { addHandler }) => runtime.listen(probot, addHandler));
      http = await server.start();
      limitBodies(http);
      if (startThread) runtime.thread = await startThread(env, settings);
      else await runtime.work();
      runtime.recover();
    },
    () => closeWithinLimit(http, server.stop()),
  );
}

/** Works on the shared queue. Its port, for health and metrics, is any free one unless one is set. */
export async function startWorker(env: Env, settings: Settings): Promise<Service & { port: number }> {
  if (!settings.databaseUrl) {
    throw new UsageError(
      "A worker needs DATABASE_URL, the PostgreSQL database that it shares with `crosscheck serve`. Without one, `crosscheck serve` does all the work itself.",
    );
  }
  const { host } = readListener(env);
  let port = readVariable(env, "CROSSCHECK_WORKER_PORT", portNumber) ?? 0;
  const log = await createLog(env);
  const runtime = await Runtime.open(env, settings, log);
  const http = createServer(async (request, response) => {
    const answered = await runtime.health(request, response).catch(() => response.writeHead(500).end());
    if (!answered) response.writeHead(404).end();
  });
  const service = await launch(
    runtime,
    async () => {
      await once(http.listen(port, host), "listening");
      port = (http.address() as AddressInfo).port;
      await runtime.work();
      log.info({ host, port }, "Working");
    },
    () => closeWithinLimit(http, new Promise((resolve) => http.close(resolve))),
  );
  return { ...service, port };
}

async function launch(
  runtime: Runtime,
  start: () => Promise<void>,
  stopListening: () => Promise<void>,
): Promise<Service> {
  let stopping: Promise<void> | undefined;
  const stop = (graceMs?: number): Promise<void> => (stopping ??= runtime.stop(graceMs, stopListening));
  try {
    await start();
    return { stop };
  } catch (error) {
    await stop(0);
    const { syscall, message } = error as NodeJS.ErrnoException;
    throw syscall ? new UsageError(message) : error;
  }
}

/** A client that keeps its connection open would keep the server from closing. */
async function closeWithinLimit(http: HttpServer | undefined, closed: Promise<unknown>): Promise<void> {
  const timer = setTimeout(() => http?.closeAllConnections(), LAST_ANSWERS_MS);
  await closed.finally(() => clearTimeout(timer));
}
