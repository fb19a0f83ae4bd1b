import type { IncomingMessage, ServerResponse } from "node:http";
import type { Probot } from "probot";
import type { Forge } from "../forge/forge.js";
import type { PullRef } from "../pull/jobs.js";
import type { Env } from "../repo/git.js";
import { giteaHost } from "./gitea-host.js";
import { gitHubHost } from "./github-host.js";
import type { WebhookSink } from "./webhooks.js";

/** Answers a request and returns true, or leaves it to the next handler. */
export type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<boolean>;

/** A code host that this server is set up for. */
export interface Host {
  name: PullRef["forge"];
  secrets: readonly string[];
  /** Its requests end when `stopped` aborts. */
  open(pull: PullRef, stopped: AbortSignal): Forge;
  /** Throws unless it has a real secret to check webhooks with. */
  listen(sink: WebhookSink, server: { probot: Probot; addHandler(handler: Handler): void }): void;
  /** Has the host send again what it could not deliver since that time. Returns when each was first sent. */
  recover?(stopped: AbortSignal, since?: number): Promise<number[]>;
}

/** The code hosts that the environment sets up. */
export function configuredHosts(env: Env): Host[] {
  return [gitHubHost(env), giteaHost(env)].filter((host) => host !== undefined);
}
