import { readFileSync } from "node:fs";
import * as z from "zod";
import type { PullAddress } from "../forge/forge.js";
import { readGiteaEvent } from "../pull/gitea-events.js";
import { readEvent } from "../pull/github-events.js";
import type { Arrival } from "../pull/jobs.js";
import type { Env } from "../repo/git.js";
import { UsageError } from "../util/errors.js";

/** On a fork's pull request, these events get no secrets or write access, unless a private repository allows it. */
const UNTRUSTED_EVENTS = ["pull_request", "pull_request_review_comment"];

const REPO = z.object({ id: z.number() });
const PAYLOAD = z.object({
  repository: REPO,
  pull_request: z.object({ head: z.object({ repo: REPO.nullish() }) }).nullish(),
});

/** What started this run. */
export interface RunEvent {
  forge: "github" | "gitea";
  repoId: number;
  address: PullAddress;
  arrival: Arrival;
  /** Why the runner may give this run less than the workflow asks for. */
  restricted?: "fork" | "dependabot";
}

export function runnerVariable(env: Env, name: string): string {
  const value = env[name];
  if (!value) throw new UsageError(`${name} is not set. This runs as a step of a workflow: see docs/action.md.`);
  return value;
}

/** Undefined for an event that means nothing to us. */
export function readRunEvent(env: Env): RunEvent | undefined {
  const name = runnerVariable(env, "GITHUB_EVENT_NAME");
  const payload: unknown = JSON.parse(readFileSync(runnerVariable(env, "GITHUB_EVENT_PATH"), "utf8"));
  // The runners of Gitea and Forgejo set GitHub's variables too.
  const forge = /\/api\/v1\/?$/.test(runnerVariable(env, "GITHUB_API_URL")) ? "gitea" : "github";
  const event = forge === "gitea" ? readGiteaEvent(name, payload) : readEvent(name, `run${env.GITHUB_RUN_ID}`, payload);
  if (!event) return undefined;

  const { repository, pull_request: pull } = PAYLOAD.parse(payload);
  const [owner = "", repo = ""] = runnerVariable(env, "GITHUB_REPOSITORY").split("/");
  const isFork = UNTRUSTED_EVENTS.includes(name) && pull?.head.repo?.id !== repository.id;
  const isDependabot = env.GITHUB_ACTOR === "dependabot[bot]";
  return {
    forge,
    repoId: repository.id,
    address: { owner, repo, number: event.number },
    arrival: event.arrival,
    restricted: isFork ? "fork" : isDependabot ? "dependabot" : undefined,
  };
}
