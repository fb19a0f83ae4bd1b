import type { Octokit } from "@octokit/rest";

export interface PullAddress {
  owner: string;
  repo: string;
  number: number;
}

export interface GitHubAccess {
  octokit: Octokit;
  /** The name under which our comments appear. */
  login(): Promise<string>;
  gitToken(): Promise<string | undefined>;
  /** Only an App can write check runs, and a workflow's token counts as one. */
  appId?: number;
}

/** What every request about one pull request needs. */
export interface Scope extends GitHubAccess {
  repo: { owner: string; repo: string };
  number: number;
}
