import type { PolicyFile } from "../config/policy.js";
import { TrustedFiles } from "../config/trusted.js";
import { Mirror } from "../repo/mirror.js";
import type { Source } from "../repo/source.js";
import type { Forge, PullRequest } from "./forge.js";

/** The trusted side of a pull request. Opening it fetches none of the pull request's own code. */
export interface Checkout {
  policyFile: PolicyFile | undefined;
  source(): Promise<Source>;
  close(): Promise<void>;
}

export async function checkOut(
  forge: Forge,
  pull: PullRequest,
  dataDir: string,
  signal: AbortSignal,
): Promise<Checkout> {
  const mirror = new Mirror(dataDir, forge.remote(pull));
  const { trusted } = await mirror.fetch("default", { trusted: `refs/heads/${pull.defaultBranch}` }, signal);
  const store = await mirror.open();
  try {
    const policyFile =
      (await (await TrustedFiles.open(store, trusted)).policyFile()) ?? (await forge.ownerPolicy(pull));
    return {
      policyFile,
      close: () => store.close(),
      async source() {
        // By SHA from the base repository, which also serves the commits of forks, even deleted ones.
        const wanted = { base: await forge.mergeBase(pull), head: pull.head };
        const commits = await mirror.fetch(`pull/${pull.number}`, wanted, signal);
        return { store, trusted, ...commits, title: pull.title, description: pull.description };
      },
    };
  } catch (error) {
    await store.close();
    throw error;
  }
}
