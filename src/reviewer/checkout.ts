import type { Policy, PolicyFile } from "../config/policy.js";
import { TrustedFiles } from "../config/trusted.js";
import { type Forge, ForgeError, type PullRequest } from "../forge/forge.js";
import { type CacheSettings, MirrorCache } from "../repo/mirror/cache.js";
import { FetchError, Mirror } from "../repo/mirror/mirror.js";
import type { Source } from "../repo/source.js";
import { type ListedRule, listRules } from "./rule-list.js";

/** The trusted side of a pull request. Opening it fetches none of the pull request's own code. */
export interface Checkout {
  policyFile: PolicyFile | undefined;
  /** Built-in and custom. */
  lensNames: string[];
  listRules(policy: Policy): Promise<ListedRule[]>;
  /** `earlier` names commits of past reviews, which are fetched too if the host still has them. */
  source(earlier?: readonly string[]): Promise<Source>;
  close(): Promise<void>;
}

export async function checkOut(
  forge: Forge,
  pull: PullRequest,
  mirrorDir: string,
  signal: AbortSignal,
  cache?: CacheSettings,
): Promise<Checkout> {
  const mirror = new Mirror(mirrorDir, forge.remote(pull), signal, cache && MirrorCache.of(cache));
  const tips = await mirror.tips([pull.defaultBranch, pull.baseBranch]);
  const trusted = tips.get(pull.defaultBranch) ?? missing(pull.defaultBranch);
  const store = await mirror
    .fetchCommits([trusted])
    .then(() => mirror.open())
    .catch(async (error: unknown) => {
      await mirror.close();
      throw error;
    });
  let owners: Promise<PolicyFile | undefined> | undefined;
  const ownerPolicy = (): Promise<PolicyFile | undefined> => (owners ??= forge.policyFile("owner", pull));

  async function source(earlier: readonly string[] = []): Promise<Source> {
    const { head, title, description } = pull;
    // A host can time out on a large comparison, which git can still work out.
    const named = await forge.mergeBase(pull).catch((error: unknown) => {
      if (!(error instanceof ForgeError)) throw error;
    });
    const name = pull.baseBranch;
    const commit = tips.get(name);
    const base = named ?? (await mirror.mergeBase(commit ?? missing(name), head));
    if (!base) throw new FetchError(`${head} shares no history with ${name}`);
    // The parent of a stacked pull request is often deleted as soon as it is merged.
    const branches = commit && name !== pull.defaultBranch ? [{ name, commit }] : [];
    // By SHA from the base repository, which also serves the commits of forks, even deleted ones.
    await mirror.fetchCommits([base, head, ...branches.map((branch) => branch.commit)], earlier);
    return { store, trusted, base, head, title, description, branches, ownerPolicy: await ownerPolicy() };
  }

  try {
    store.preload(trusted);
    const files = await TrustedFiles.open(store, trusted);
    const policyFile = (await files.policyFile()) ?? unlessConfidential(await ownerPolicy());
    return {
      policyFile,
      lensNames: files.lensNames(),
      listRules: async (policy) => listRules({ store, trusted, ownerPolicy: await ownerPolicy() }, policy),
      source,
      close: () => store.close(),
    };
  } catch (error) {
    await store.close();
    throw error;
  }
}

function missing(branch: string): never {
  throw new FetchError(`The repository has no branch ${branch}`);
}

/** Nothing private may reach a public pull request, or its models. */
export function unlessConfidential(file: PolicyFile | undefined): PolicyFile | undefined {
  return file?.confidential ? undefined : file;
}
