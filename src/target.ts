import { type Policy, parsePolicy } from "./config/policy.js";
import { TrustedFiles } from "./config/trusted.js";
import { UsageError } from "./errors.js";
import { type Forge, ForgeError, type PullRequest } from "./forge/forge.js";
import type { Env } from "./repo/git.js";
import { type LocalRange, openLocal } from "./repo/local.js";
import type { Source } from "./repo/source.js";

export interface Target extends LocalRange {
  /** A pull request's URL, in place of a local range. */
  pullRequest?: string;
}

export interface Opened {
  source: Source;
  policy: Policy;
  host?: { forge: Forge; pull: PullRequest };
}

interface Access {
  env: Env;
  dataDir: string;
  signal: AbortSignal;
}

/** Opens what the user named, for the length of `use`. */
export async function withTarget<T>(target: Target, access: Access, use: (opened: Opened) => Promise<T>): Promise<T> {
  if (target.pullRequest !== undefined) return withPullRequest(target, access, use);
  const source = await openLocal(target);
  try {
    const trusted = await TrustedFiles.open(source.store, source.trusted);
    return await use({ source, policy: parsePolicy(await trusted.policyFile()) });
  } finally {
    await source.store.close();
  }
}

export async function openPullRequest(
  target: Target,
  env: Env,
  willPost: boolean,
): Promise<{ forge: Forge; pull: PullRequest }> {
  const { pullRequest = "", repo, base, head } = target;
  if (repo ?? base ?? head)
    throw new UsageError("A pull request's URL cannot be combined with --repo, --base or --head.");
  const { openWithToken } = await import("./forge/github/token.js");
  const forge = openWithToken(pullRequest, env, willPost);
  try {
    return { forge, pull: await forge.pull() };
  } catch (error) {
    if (!(error instanceof ForgeError) || error.ambiguous) throw error;
    throw new UsageError(
      `Cannot read ${pullRequest} (HTTP ${error.status}). Check the URL, and that GITHUB_TOKEN is set and may read that repository.`,
    );
  }
}

async function withPullRequest<T>(target: Target, access: Access, use: (opened: Opened) => Promise<T>): Promise<T> {
  const host = await openPullRequest(target, access.env, false);
  const { checkOut } = await import("./forge/source.js");
  const checkout = await checkOut(host.forge, host.pull, access.dataDir, access.signal);
  try {
    const policy = parsePolicy(checkout.policyFile);
    return await use({ source: await checkout.source(), policy, host });
  } finally {
    await checkout.close();
  }
}
