import { type Logger, Probot } from "probot";
import { readLogOptions } from "../../config/app.js";
import { apiUrl } from "../../forge/github/client.js";
import { escapeCiCommandsInJson } from "../../render/ci-commands.js";
import type { Env } from "../../repo/git.js";
import { redact } from "../../secrets/mask.js";
import { messageOf } from "../../util/errors.js";
import type { Handler } from "../hosts.js";

const MAX_CAUSE_CHARS = 300;
const REPEAT_AFTER_MS = 10_000;
/** Where pino keeps a logger's serializers, which its children inherit. */
const SERIALIZERS = Symbol.for("pino.serializers");
const HOOKS = Symbol.for("pino.hooks");

export async function createLog(env: Env): Promise<Logger> {
  const { log } = await new Probot({ githubToken: "unused", baseUrl: apiUrl(env), ...readLogOptions(env) }).ready();
  // The log goes straight to the file descriptor, past the command line's own escaping.
  Reflect.set(log, HOOKS, { ...Reflect.get(log, HOOKS), streamWrite: escapeCiCommandsInJson });
  return log;
}

/** All that is logged of an error: its other fields can hold a request, a payload or a key. */
export function describeError(error: unknown, secrets: readonly string[]): string {
  return redact(messageOf(error), secrets).slice(0, MAX_CAUSE_CHARS);
}

/** Probot logs the error of a webhook that failed or was badly signed together with its whole payload. */
export function keepPayloadsOut(log: Logger, secrets: readonly string[]): void {
  const err = (error: unknown): object => ({
    type: error instanceof Error ? error.name : typeof error,
    message: describeError(error, secrets),
  });
  Reflect.set(log, SERIALIZERS, { ...Reflect.get(log, SERIALIZERS), err });
}

/** For what fails several times a second during an outage. */
export function logThrottled(log: Logger, message: string, secrets: readonly string[]): (error: unknown) => void {
  let last = -Infinity;
  return (error) => {
    if (performance.now() - last < REPEAT_AFTER_MS) return;
    last = performance.now();
    log.error({ cause: describeError(error, secrets) }, message);
  };
}

/** Probot logs every request with its address and headers, tokens among them, and ignores its `loggingOptions`. */
export function keepRequestsOut(log: Logger): void {
  log.onChild = (child) => {
    if (child.level !== "silent" && child.bindings().name === "http") child.level = "silent";
  };
}

/** The same for one handler's requests, for `probot run`, whose request logger is made before we are loaded. */
export function unlogged(handler: Handler): Handler {
  return async (request, response) => {
    const { log } = response as { log?: Logger };
    if (!log) return handler(request, response);
    const { level } = log;
    log.level = "silent";
    const answered = await handler(request, response);
    if (!answered) log.level = level;
    return answered;
  };
}
