import type { Octokit } from "@octokit/rest";
import type { Check, PostedCheck } from "../forge.js";

export interface KnownCheck {
  id: number;
  status: string;
  conclusion?: string | null;
  output: { title: string | null; summary: string | null };
}

/** Where a pull request's verdict goes: into check runs, or commit statuses. */
export interface Checks {
  /** Ours on a commit, for any pull request, newest first. */
  list(scope: Scope, head: string): Promise<PostedCheck[]>;
  /** Returns the list as it was before. */
  set(scope: Scope, check: Check): Promise<PostedCheck[]>;
}

export interface GitHubAccess {
  octokit: Octokit;
  /** The name under which our comments appear. */
  login(): Promise<string>;
  gitToken(): Promise<string | undefined>;
  /** Only an App can write check runs, and a workflow's token counts as one. */
  appId?: number;
  /** The check runs that we wrote on a host that does not list them, by pull request and commit. */
  unlistedChecks?: Map<string, KnownCheck>;
  /** Check runs, unless given. */
  checks?: Checks;
}

/** What every request about one pull request needs. */
export interface Scope extends GitHubAccess {
  repo: { owner: string; repo: string };
  number: number;
  checks: Checks;
  unlistedChecks: Map<string, KnownCheck>;
}
