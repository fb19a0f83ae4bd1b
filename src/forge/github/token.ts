import { UsageError } from "../../errors.js";
import type { Env } from "../../repo/git.js";
import { ForgeError } from "../forge.js";
import { apiUrl, createClient } from "./client.js";
import { GitHub } from "./github.js";

/** Opens the pull request at a URL with the user's own token. */
export function openWithToken(pullUrl: string, env: Env, willPost: boolean): GitHub {
  const url = URL.canParse(pullUrl) ? new URL(pullUrl) : undefined;
  const [, owner, repo, number] = /^\/([\w.-]+)\/([\w.-]+)\/pull\/(\d+)(\/|$)/.exec(url?.pathname ?? "") ?? [];
  if (!url || !owner || !repo) {
    throw new UsageError(
      `"${pullUrl}" is not a pull request's URL, such as https://github.com/OWNER/REPO/pull/1. For a local range, use --base and --head.`,
    );
  }
  const token = (env.GITHUB_TOKEN || env.GH_TOKEN)?.trim();
  if (!token && willPost) throw new UsageError("--post needs GITHUB_TOKEN, with write access to pull requests.");

  const octokit = createClient(apiFor(url, env), async () => token);
  let login: Promise<string> | undefined;
  const askLogin = async (): Promise<string> => {
    try {
      return (await octokit.rest.users.getAuthenticated()).data.login;
    } catch (error) {
      // A workflow's token has no user, and may not ask.
      if (error instanceof ForgeError && error.status === 403) return "github-actions[bot]";
      throw error;
    }
  };
  const access = { octokit, gitToken: async () => token, login: () => (login ??= askLogin()) };
  return new GitHub(access, { owner, repo, number: Number(number) });
}

/** A pasted link must not be enough to send the token to a stranger's server. */
function apiFor({ host, hostname, origin }: URL, env: Env): string {
  if (/^(www\.)?github\.com$/.test(host)) return apiUrl({});
  if (host === env.GHE_HOST?.toLowerCase()) return apiUrl(env);
  if (hostname === "127.0.0.1" || hostname === "localhost") return `${origin}/api/v3`;
  throw new UsageError(`${host} is not github.com. If it is your GitHub Enterprise Server, set GHE_HOST=${host}.`);
}
