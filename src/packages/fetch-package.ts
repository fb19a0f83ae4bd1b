import pLimit from "p-limit";
import { git } from "../repo/git.js";
import type { ObjectStore } from "../repo/objects.js";
import { isPlainPath } from "../repo/paths.js";
import { deadline } from "../util/deadline.js";
import { hashOf } from "../util/hash.js";
import { LIMITS } from "../util/limits.js";
import type { Files } from "./archives.js";
import { ArchiveCache } from "./cache.js";
import { download } from "./download.js";
import type { Ecosystem, Pin } from "./pins.js";
import { PROTOCOLS } from "./registries.js";

const TIME_LIMIT_MS = 60_000;
const MAX_PATH_CHARS = 500;

/** For the whole process, since a package is held in memory while it is unpacked. */
const limit = pLimit(2);

export interface PinnedPackage {
  ecosystem: Ecosystem;
  registry: string;
  pin: Pin;
}

/** Puts a package into the review's scratch store as a commit, where it is read like any other code. */
export function fetchPackage(
  store: ObjectStore,
  cacheDir: string,
  pinned: PinnedPackage,
): Promise<{ commit: string; oversize: string[] }> {
  return limit(async () => {
    const all = await verifiedFiles(pinned, new ArchiveCache(cacheDir, LIMITS.packageCacheBytes), store.options.signal);
    const files = [...all].filter(([name]) => name.length <= MAX_PATH_CHARS && isPlainPath(name));
    const oversize = files.flatMap(([name, data]) => (data.length > LIMITS.fileBytes ? name : []));
    return { commit: await commitFiles(store, hashOf(pinned, 32), files), oversize };
  });
}

async function verifiedFiles(pinned: PinnedPackage, cache: ArchiveCache, stopped?: AbortSignal): Promise<Files> {
  const { ecosystem, registry, pin } = pinned;
  const { locate, open } = PROTOCOLS[ecosystem];
  const key = hashOf([registry, pin.name, pin.version, pin.hashes], 32);
  try {
    return await open(await cache.get(key), pin);
  } catch {
    // It is not cached, or is damaged.
  }
  const signal = deadline(TIME_LIMIT_MS, stopped);
  const { body } = await download(registry, await locate(registry, pin, signal), signal);
  const files = await open(body, pin);
  // A cache that cannot be written only costs the next download.
  await cache.put(key, body).catch(() => {});
  return files;
}

async function commitFiles(store: ObjectStore, key: string, files: readonly [string, Buffer][]): Promise<string> {
  const input = Buffer.concat([
    Buffer.from(`commit refs/packages/${key}\nmark :1\ncommitter - <-> 0 +0000\ndata 0\n`),
    ...files.flatMap(([name, data]) => [
      Buffer.from(`M 100644 inline "${name.replace(/["\\]/g, "\\$&")}"\ndata ${data.length}\n`),
      data,
    ]),
    Buffer.from("\nget-mark :1\n"),
  ]);
  const settings = ["core.compression=1", "core.protectNTFS=false", "core.protectHFS=false"];
  const args = [...settings.flatMap((setting) => ["-c", setting]), "fast-import", "--quiet", "--depth=0"];
  return (await git(args, { ...store.options, input })).trim();
}
