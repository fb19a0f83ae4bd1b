import { statfs } from "node:fs/promises";
import path from "node:path";
import pLimit from "p-limit";
import { sum } from "../../util/collections.js";
import { UsageError } from "../../util/errors.js";
import { list, modifiedAt, remove, sizeOf } from "./fs.js";
import { DISCARDED, discard, removeDeadLeases } from "./lease.js";

/** Left free for the database and the logs. */
const RESERVE_BYTES = 500e6;
const RESERVE_SHARE = 0.1;
/** How long it may take to notice what other processes have fetched. */
const TRUST_TOTAL_MS = 5000;

/** The message is fit for a pull request. */
export class NoRoomError extends UsageError {
  override name = "NoRoomError";

  /** `lasting` says that the fetch would not fit even into an empty cache. */
  constructor(
    message: string,
    readonly lasting = false,
  ) {
    super(message);
  }
}

export function diskFull(): NoRoomError {
  return new NoRoomError(
    "The disk is too full for this repository's code, even with every idle mirror deleted. The operator can free some space, or move `CROSSCHECK_DATA_DIR` to a larger disk.",
  );
}

export async function diskOf(dir: string): Promise<{ free: number; reserve: number }> {
  // A folder that is not there yet has nothing to report, and some file systems give no figures.
  const disk = await statfs(dir).catch(() => undefined);
  if (!disk?.blocks) return { free: Infinity, reserve: RESERVE_BYTES };
  return { free: disk.bavail * disk.bsize, reserve: Math.min(RESERVE_BYTES, disk.blocks * disk.bsize * RESERVE_SHARE) };
}

export async function isDiskFull(dir: string): Promise<boolean> {
  const { free, reserve } = await diskOf(dir);
  return free < reserve;
}

export interface CacheSettings {
  dataDir: string;
  /** With 0 no idle mirror is kept, and only the disk limits a fetch. */
  mirrorBytes: number;
}

interface Measured {
  usedAt: number;
  changedAt: number;
  bytes: number;
}

const caches = new WeakMap<CacheSettings, MirrorCache>();

/** The mirrors of one data folder, held within the size limit and the disk. */
export class MirrorCache {
  readonly #dataDir: string;
  readonly #maxBytes: number;
  readonly #inTurn = pLimit(1);
  #mirrors = new Map<string, Measured>();
  #measuredAt = -Infinity;
  /** What this process has added since then. */
  #added = 0;

  constructor({ dataDir, mirrorBytes }: CacheSettings) {
    this.#dataDir = dataDir;
    this.#maxBytes = mirrorBytes;
  }

  /** One for all the jobs that have these settings, so that they share its measurements. */
  static of(settings: CacheSettings): MirrorCache {
    const cache = caches.get(settings) ?? new MirrorCache(settings);
    caches.set(settings, cache);
    return cache;
  }

  /** Evicts until `bytes` more will fit, or throws. Other fetches count once they end, so a huge one fails alone. */
  async makeRoom(bytes: number): Promise<void> {
    const limit = this.#maxBytes || Infinity;
    const overLimit = (): NoRoomError =>
      new NoRoomError(
        `This repository's code does not fit in the ${limit / 1e9} GB that mirrors may take, even with every idle one deleted. The operator can raise \`CROSSCHECK_MIRROR_GB\`.`,
        bytes > limit,
      );
    if (bytes > limit) throw overLimit();
    await this.#inTurn(async () => {
      const isRecent = performance.now() < this.#measuredAt + TRUST_TOTAL_MS;
      if (isRecent && this.#total + this.#added + bytes <= limit) return;
      await this.#measure();
      await this.#trim(limit - bytes);
      if (this.#total + bytes > limit) throw overLimit();
    });
  }

  /** Evicts at least `bytes`, or all that it can. False if there was nothing to evict. */
  evict(bytes: number): Promise<boolean> {
    return this.#inTurn(async () => {
      await this.#measure();
      const count = this.#mirrors.size;
      await this.#trim(this.#total - Math.max(1, bytes));
      return this.#mirrors.size < count;
    });
  }

  add(bytes: number): void {
    this.#added += bytes;
  }

  /** Clears away what killed processes have left, and evicts down to the limits. Returns the bytes that remain. */
  sweep(): Promise<number> {
    return this.#inTurn(async () => {
      await this.#measure();
      await this.#trim(this.#maxBytes);
      return this.#total;
    });
  }

  get #total(): number {
    return sum([...this.#mirrors.values()].map(({ bytes }) => bytes));
  }

  async #trim(maxBytes: number): Promise<void> {
    let total = this.#total;
    for (const [dir, { bytes }] of [...this.#mirrors].sort(([, a], [, b]) => a.usedAt - b.usedAt)) {
      if (total <= maxBytes && !(await isDiskFull(this.#dataDir))) break;
      if (!(await discard(dir).catch(passOver))) continue;
      this.#mirrors.delete(dir);
      total -= bytes;
    }
  }

  async #measure(): Promise<void> {
    this.#added = 0;
    const mirrors = new Map<string, Measured>();
    for (const dir of await findMirrors(this.#dataDir)) {
      const measured = await measure(dir, this.#mirrors.get(dir)).catch(passOver);
      if (measured) mirrors.set(dir, measured);
    }
    this.#mirrors = mirrors;
    this.#measuredAt = performance.now();
  }
}

async function measure(dir: string, last?: Measured): Promise<Measured> {
  await removeDeadLeases(dir);
  const objects = path.join(dir, "objects");
  const [usedAt, changedAt] = await Promise.all([modifiedAt(dir), modifiedAt(objects)]);
  return { usedAt, changedAt, bytes: last?.changedAt === changedAt ? last.bytes : await sizeOf(objects) };
}

/** One folder that belongs to another user, such as `lost+found`, must not fail every repository's fetches. */
function passOver(): undefined {}

/** Those of the server and of the command line. A deletion that was cut short is finished on the way. */
export async function findMirrors(dataDir: string): Promise<string[]> {
  const inside = async (dir: string): Promise<string[]> =>
    ((await list(dir).catch(passOver)) ?? []).map((name) => path.join(dir, name));
  const folders = [...(await inside(path.join(dataDir, "mirrors"))), path.join(dataDir, "cli-mirrors")];
  const found = (await Promise.all(folders.map(inside))).flat();
  for (const dir of found) if (path.basename(dir).includes(DISCARDED)) await remove(dir).catch(passOver);
  return found.filter((dir) => dir.endsWith(".git"));
}
