import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { parseEnv } from "node:util";
import { getPrivateKey } from "@probot/get-private-key";
import type { Env } from "../repo/git.js";
import { messageOf, UsageError } from "../util/errors.js";
import { number, oneOf } from "./schema.js";
import { readVariable } from "./settings-file.js";

export const ENV_FILE = ".env";

export interface AppCredentials {
  appId: number;
  privateKey: string;
}

interface Listener {
  host: string;
  port: number;
  webhookPath: string;
  webhookProxy?: string;
}

/** The server's own `.env`, which registration writes. Unlike in Probot, the real environment wins. */
export function withEnvFile(env: Env): Env {
  try {
    return { ...parseEnv(readFileSync(ENV_FILE, "utf8").replace(/^\ufeff/, "")), ...env };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return env;
    throw new UsageError(`Cannot read ${ENV_FILE} (${messageOf(error)}).`);
  }
}

/** Undefined when no App is set up at all. Half a set-up is an error. */
export function readAppCredentials(env: Env): AppCredentials | undefined {
  const appId = readVariable(env, "APP_ID", number(1, "whole"));
  if (!appId && !env.PRIVATE_KEY && !env.PRIVATE_KEY_PATH) return undefined;
  if (!appId) throw new UsageError("APP_ID is not set. It is on the GitHub App's settings page.");
  try {
    const privateKey = getPrivateKey({ env: { ...env } }) ?? "";
    createPrivateKey(privateKey);
    return { appId, privateKey };
  } catch {
    throw new UsageError(
      "The App's key cannot be read. Set PRIVATE_KEY to the contents of its .pem file, or PRIVATE_KEY_PATH to that file.",
    );
  }
}

/** Probot would fall back to the secret "development", with which anyone can sign a webhook. */
export function readWebhookSecret(env: Env, variable = "WEBHOOK_SECRET"): string {
  const secret = env[variable];
  if (secret?.trim() && secret.trim().toLowerCase() !== "development") return secret;
  throw new UsageError(
    `${variable} must be set to the webhook's real secret. Make one with \`openssl rand -hex 32\`, and enter it in both places.`,
  );
}

export const portNumber = number(1, "whole").refine((value) => value < 65_536, "must be below 65536.");

export function readListener(env: Env): Listener {
  return {
    host: env.HOST || "localhost",
    port: readVariable(env, "PORT", portNumber) ?? 3000,
    webhookPath: env.WEBHOOK_PATH || "/api/github/webhooks",
    webhookProxy: env.WEBHOOK_PROXY_URL || undefined,
  };
}

export function readLogOptions(env: Env): {
  logLevel: "trace" | "debug" | "info" | "warn" | "error" | "fatal";
  logFormat: "json" | "pretty";
  sentryDsn?: string;
} {
  const levels = oneOf(["trace", "debug", "info", "warn", "error", "fatal", "silent"]);
  const level = readVariable(env, "LOG_LEVEL", levels) ?? "info";
  return {
    logLevel: level === "silent" ? "fatal" : level,
    logFormat: readVariable(env, "LOG_FORMAT", oneOf(["json", "pretty"])) ?? (process.stdout.isTTY ? "pretty" : "json"),
    sentryDsn: env.SENTRY_DSN || undefined,
  };
}
