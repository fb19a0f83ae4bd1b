import { createAppAuth } from "@octokit/auth-app";
import type { Octokit } from "@octokit/rest";
import type { AppCredentials } from "../../config/app.js";
import { CHECK_NAME } from "./checks.js";
import { createClient } from "./client.js";
import { GitHub } from "./github.js";
import type { PullAddress } from "./scope.js";

/**
 * The App's own identity, from which each installation's access is made. It does not borrow Probot's,
 * which asks api.github.com for a token even when it is set up for another host.
 */
export class GitHubApp {
  /** Speaks as the App itself, and not as one of its installations. */
  readonly octokit: Octokit;
  readonly #auth: ReturnType<typeof createAppAuth>;
  readonly #appId: number;
  readonly #baseUrl: string;
  #login?: Promise<string>;

  constructor(credentials: AppCredentials, baseUrl: string) {
    this.#appId = credentials.appId;
    this.#baseUrl = baseUrl;
    this.#auth = createAppAuth({ ...credentials, request: createClient(baseUrl, async () => undefined).request });
    this.octokit = createClient(baseUrl, async () => (await this.#auth({ type: "app" })).token);
  }

  open(pull: PullAddress & { installation: string; repoId: number }, stopped: AbortSignal): GitHub {
    const token = (narrowed = {}): Promise<string> => this.#token(Number(pull.installation), narrowed);
    const access = {
      appId: this.#appId,
      octokit: createClient(this.#baseUrl, token, stopped),
      login: () => this.#whoAmI(),
      // Git gets a token that can only read, and only this repository.
      gitToken: () => token({ repositoryIds: [pull.repoId], permissions: { contents: "read" } }),
    };
    return new GitHub(access, pull);
  }

  /** The pull requests that our check runs on this commit belong to. */
  async pullsChecked(installationId: number, repo: { owner: string; repo: string }, ref: string): Promise<number[]> {
    const octokit = createClient(this.#baseUrl, () => this.#token(installationId));
    const { data } = await octokit.rest.checks.listForRef({ ...repo, ref, check_name: CHECK_NAME });
    return data.check_runs.flatMap((run) => Number(run.external_id) || []);
  }

  /** Tokens are kept until shortly before they expire. */
  async #token(installationId: number, narrowed = {}): Promise<string> {
    return (await this.#auth({ type: "installation", installationId, ...narrowed })).token;
  }

  #whoAmI(): Promise<string> {
    this.#login ??= this.octokit.rest.apps.getAuthenticated().then(
      ({ data }) => `${data?.slug}[bot]`,
      (error: unknown) => {
        this.#login = undefined;
        throw error;
      },
    );
    return this.#login;
  }
}
