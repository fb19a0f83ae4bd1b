import { rmdir } from "node:fs/promises";
import path from "node:path";
import { type PullRef, repoKey } from "../../pull/jobs.js";
import { type CacheSettings, findMirrors, MirrorCache } from "../../repo/mirror/cache.js";
import { discard } from "../../repo/mirror/lease.js";
import { installationKey } from "../stored-jobs.js";

type PullOwner = Pick<PullRef, "forge" | "installation" | "repoId">;

export function mirrorDir(dataDir: string, { forge, installation, repoId }: PullOwner): string {
  return path.join(dataDir, "mirrors", `${forge}-${encodeURIComponent(installation)}`, `${repoId}.git`);
}

function ownerOf(dir: string): PullOwner | undefined {
  const [, forge, account = ""] = /^(github|gitea)-(.+)$/.exec(path.basename(path.dirname(dir))) ?? [];
  if (forge !== "github" && forge !== "gitea") return undefined;
  return { forge, installation: decodeURIComponent(account), repoId: Number.parseInt(path.basename(dir), 10) };
}

/**
 * Deletes the mirrors of repositories that the store has forgotten, then evicts down to the limits. Mirrors are only
 * a cache, so each machine looks after its own. Returns the bytes left.
 */
export async function sweepMirrors(
  settings: CacheSettings,
  store: { repositories(): Promise<{ installation: string; tenant: string }[]> },
): Promise<number> {
  // The disk is read first, because a repository is in the store before its mirror is made.
  const found = await findMirrors(settings.dataDir);
  const known = new Set((await store.repositories()).map(({ installation, tenant }) => `${installation} ${tenant}`));
  for (const dir of found) {
    const owner = ownerOf(dir);
    if (!owner || known.has(`${installationKey(owner)} ${repoKey(owner)}`)) continue;
    // The second step fails while the installation has other mirrors.
    if (await discard(dir)) await rmdir(path.dirname(dir)).catch(() => {});
  }
  return MirrorCache.of(settings).sweep();
}
