import { readCommanders } from "../config/gitea.js";
import { type Comment, type Forge, type PullAddress, succeeds } from "../forge/forge.js";
import { openGitea } from "../forge/gitea/gitea.js";
import { createClient } from "../forge/github/client.js";
import { GitHub } from "../forge/github/github.js";
import type { GitHubAccess } from "../forge/github/scope.js";
import { workflowChecks } from "../forge/github/statuses.js";
import { tokenAccess } from "../forge/github/token.js";
import type { Env } from "../repo/git.js";
import { type RunEvent, runnerVariable } from "./event.js";
import type { Inputs } from "./inputs.js";
import type { Log } from "./log.js";

/** Opens the pull request on the host that runs the workflow. Its requests end when `stopped` aborts. */
export function openForge(env: Env, event: RunEvent, inputs: Inputs, log: Log, stopped: AbortSignal): Forge {
  const { token, appSlug } = inputs;
  const api = runnerVariable(env, "GITHUB_API_URL").replace(/\/$/, "");
  if (event.forge === "gitea") {
    const url = api.replace(/\/api\/v1$/, "");
    return openGitea({ url, token, commanders: readCommanders(env), ...event.address }, stopped);
  }
  const octokit = createClient(api, async () => token, stopped);
  const checks = workflowChecks(appSlug, (message) => log.warn(message));
  return new WorkflowGitHub({ ...tokenAccess(octokit, token, appSlug), checks }, event.address, log);
}

/** No request says what a token may do. Removing a label that is not there needs write access, and changes nothing. */
export function mayPost(forge: Forge): Promise<boolean> {
  return succeeds([403], forge.setLabel("crosscheck: no such label", false));
}

class WorkflowGitHub extends GitHub {
  readonly #log: Log;

  constructor(access: GitHubAccess, address: PullAddress, log: Log) {
    super(access, address);
    this.#log = log;
  }

  override async createComment(body: string): Promise<Comment> {
    const comment = await super.createComment(body);
    if (comment.author.toLowerCase() !== (await this.login()).toLowerCase()) {
      this.#log.warn(
        `The token posts as ${comment.author}. Set \`app-slug\` to that App's slug, or every run will post anew.`,
      );
    }
    return comment;
  }
}
