import { existsSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import path from "node:path";
import { initBare, objectFormatOf } from "../git.js";
import { list, makeFolder, modifiedAt, remove, touch } from "./fs.js";
import { discard, Lease } from "./lease.js";

/** Nothing is ever repacked, so a mirror with this many is retired before it grows slow. */
const MAX_COMMITS = 500;

/** How much of a commit is there: its files, or those of all its ancestors too. */
export type Depth = "commits" | "histories";

/**
 * A mirror's files. Git never runs in the mirror itself: each fetch goes to a repository of its own, whose objects
 * are moved in once all have arrived. So fetches share no lock, configuration or shallow file, and one that fails
 * leaves nothing behind.
 */
export class MirrorFolder {
  readonly objects: string;
  readonly #retired: string;
  #lease?: Lease;
  #scratches = 0;

  constructor(readonly dir: string) {
    this.objects = path.join(dir, "objects");
    this.#retired = path.join(dir, "retired");
  }

  /** From now until `release`, the mirror cannot be evicted. */
  async hold(): Promise<Lease> {
    this.#lease ??= new Lease(this.dir);
    // Eviction goes by this time stamp.
    await touch(this.dir);
    return this.#lease;
  }

  async release(): Promise<void> {
    await this.#lease?.release();
    if (existsSync(this.#retired)) await discard(this.dir);
  }

  /** Has the mirror deleted when its last job ends. */
  retire(): Promise<void> {
    return writeFile(this.#retired, "");
  }

  /** Empties the mirror, if it has any commit but these, and no other job uses it. */
  async clearUnlessOnly(commits: readonly string[]): Promise<boolean> {
    const hasOthers = (await list(this.ref("commits"))).some((commit) => !commits.includes(commit));
    if (!hasOthers || !this.#lease?.isAlone()) return false;
    await remove(path.join(this.dir, "refs"));
    await remove(this.objects);
    return true;
  }

  ref(depth: Depth, commit = ""): string {
    return path.join(this.dir, "refs/crosscheck", depth, commit);
  }

  /** A commit gets its ref only once it has arrived whole, so a ref means that there is nothing to fetch. */
  has(depth: Depth, commit: string): boolean {
    return existsSync(this.ref(depth, commit));
  }

  async record(depth: Depth, commits: readonly string[]): Promise<void> {
    makeFolder(this.ref(depth), this.dir);
    for (const commit of commits) if (!this.has(depth, commit)) await writeFile(this.ref(depth, commit), `${commit}\n`);
    if ((await list(this.ref(depth))).length >= MAX_COMMITS) await this.retire();
  }

  /** The commits that have the same hash as `like`, newest first. */
  async recent(depth: Depth, like: string): Promise<string[]> {
    const names = (await list(this.ref(depth))).filter(
      (name) => name.length === like.length && /^[\da-f]+$/.test(name),
    );
    const dated = await Promise.all(names.map(async (name) => ({ name, at: await modifiedAt(this.ref(depth, name)) })));
    return dated.sort((a, b) => b.at - a.at).map(({ name }) => name);
  }

  /** An empty repository on the mirror's disk, with the hash of the commit `like`. It may borrow the mirror's objects. */
  async inScratch<T>(like: string, borrows: boolean, use: (dir: string) => Promise<T>): Promise<T> {
    const dir = path.join((await this.hold()).dir, String(this.#scratches++));
    try {
      makeFolder(this.objects, this.dir);
      await initBare(dir, objectFormatOf(like), borrows ? this.objects : undefined);
      return await use(dir);
    } finally {
      await remove(dir);
    }
  }

  async moveIn(objects: string): Promise<void> {
    for (const folder of (await list(objects)).filter((name) => name !== "info")) {
      makeFolder(path.join(this.objects, folder), this.dir);
      const names = (await list(path.join(objects, folder))).filter((name) => !name.endsWith(".keep"));
      // Git finds a pack by its index, so that comes last.
      for (const name of names.sort((a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")))) {
        await rename(path.join(objects, folder, name), path.join(this.objects, folder, name));
      }
    }
    // The cache measures a mirror again when this changes.
    await touch(this.objects);
  }

  /** Git looks in the newest pack first, going by whole seconds. After this, that is the next one to be moved in. */
  async agePacks(): Promise<void> {
    const packs = path.join(this.objects, "pack");
    for (const name of await list(packs)) await touch(path.join(packs, name), new Date(0));
  }
}
