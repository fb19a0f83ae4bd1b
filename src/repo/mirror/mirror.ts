import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { devNull } from "node:os";
import path from "node:path";
import { unique } from "../../util/collections.js";
import { askGit, GitError, git, isolatedEnv, mayBeDamage, objectFormatOf } from "../git.js";
import { ObjectStore } from "../objects.js";
import { type MirrorCache, NoRoomError } from "./cache.js";
import { type Depth, MirrorFolder } from "./mirror-folder.js";
import { FetchError, overNetwork, type Remote } from "./remote.js";
import { withinRoom } from "./room.js";

export { FetchError, type Remote };

const FETCH = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];
const GONE = /(?:not our ref|unadvertised object|remote ref) ([0-9a-f]{40,64})/;
/** The host is told of this many recent commits, and sends only what they lack. */
const OFFERED_COMMITS = 16;
const MAX_MENDS = 2;

/** The fetches that this process has under way. */
const underWay = new Set<{ refs: readonly string[]; ended: Promise<unknown> }>();

/** One job's use of a mirror: a cache that holds only the commits that reviews have needed, and mends itself. */
export class Mirror {
  readonly #folder: MirrorFolder;
  readonly #remote: Remote;
  readonly #signal: AbortSignal;
  readonly #cache?: MirrorCache;
  readonly #closing = new AbortController();
  /** The commits that this job has been promised, and whether it can do without each. */
  readonly #held = new Map<string, "needed" | "optional">();
  #mends = 0;
  #mending?: Promise<void>;

  constructor(dir: string, remote: Remote, signal: AbortSignal, cache?: MirrorCache) {
    this.#folder = new MirrorFolder(path.resolve(dir));
    this.#remote = remote;
    this.#signal = AbortSignal.any([signal, this.#closing.signal]);
    this.#cache = cache;
  }

  /** The present tips of those of the branches that exist. */
  async tips(branches: readonly string[]): Promise<Map<string, string>> {
    const refs = unique(branches).map((branch) => `refs/heads/${branch}`);
    // A pattern only filters the answer. Without `--heads`, the host sends the refs of every pull request too.
    const args = ["ls-remote", "--heads", "--", this.#remote.url, ...refs];
    const rows = (await overNetwork(this.#remote, devNull, args, this.#signal)).matchAll(
      /^(\w+)\trefs\/heads\/([^\n]+)/gm,
    );
    return new Map([...rows].map(([, tip = "", branch = ""]) => [branch, tip]));
  }

  /** In one fetch, if any. The `optional` ones are fetched if the host still has them, and they fit. */
  async fetchCommits(needed: readonly string[], optional: readonly string[] = []): Promise<void> {
    await this.#tolerating(needed, optional, (commits) => this.#ensure("commits", commits));
    for (const commit of optional)
      if (this.#folder.has("commits", commit) && !this.#held.has(commit)) this.#held.set(commit, "optional");
    for (const commit of needed) this.#held.set(commit, "needed");
  }

  /** For a host that cannot name the merge base: fetches both histories, and works it out. */
  async mergeBase(tip: string, head: string): Promise<string | undefined> {
    const ask = (): Promise<string | undefined> => this.#ask(head, ["merge-base", tip, head]);
    // Apart, so that pull requests that come together wait for one fetch of the history that they share.
    if ((await this.#folder.recent("histories", tip)).length === 0) await this.#ensure("histories", [tip]);
    await this.#ensure("histories", [tip, head]);
    const base = await ask().catch(async (error: unknown) => {
      if (!(error instanceof GitError)) throw error;
      await this.#replace("histories", unique([tip, head]));
      return ask();
    });
    if (base) await this.#folder.record("commits", [base]);
    return base;
  }

  /** For after a first fetch. Closing the store closes the mirror. */
  open(): Promise<ObjectStore> {
    const [anyCommit = ""] = this.#held.keys();
    const mend = (): Promise<void> =>
      (this.#mending ??= this.#mend().finally(() => {
        this.#mending = undefined;
      }));
    const lender = { mend, release: () => this.close() };
    return ObjectStore.open(this.#folder.objects, objectFormatOf(anyCommit), lender);
  }

  /** From its first fetch until now, the mirror cannot be evicted. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#mending?.catch(() => {});
    await this.#folder.release();
  }

  /** One commit that is gone fails a whole fetch, and the host's answer usually names it. */
  async #tolerating(
    needed: readonly string[],
    optional: readonly string[],
    fetch: (commits: string[]) => Promise<void>,
  ): Promise<void> {
    const extra = optional.filter((commit) => !needed.includes(commit));
    try {
      await fetch(unique([...needed, ...extra]));
    } catch (error) {
      const mayFit = error instanceof NoRoomError && extra.some((commit) => !this.#folder.has("commits", commit));
      if (mayFit) return fetch(unique(needed));
      if (!(error instanceof FetchError) || extra.length === 0) throw error;
      const gone = GONE.exec(error.message)?.[1] ?? "";
      const rest = extra.filter((commit) => commit !== gone);
      if (rest.length < extra.length) return this.#tolerating(needed, rest, fetch);
      await fetch(unique(needed));
      for (const commit of extra) await fetch([commit]).catch(unlessFetchError);
    }
  }

  async #ensure(depth: Depth, commits: readonly string[]): Promise<void> {
    this.#signal.throwIfAborted();
    await withinRoom(this.#folder.dir, this.#cache, () => this.#folder.hold());
    const wanted = unique(commits).filter((commit) => !this.#folder.has(depth, commit));
    if (wanted.length === 0) return;
    const refs = wanted.map((commit) => this.#folder.ref(depth, commit));
    // Only a fetch that brings nothing else is waited for, so a large pull request holds up no other.
    const shared = [...underWay].find((other) => other.refs.every((ref) => refs.includes(ref)));
    if (shared) {
      this.#signal.throwIfAborted();
      await Promise.race([shared.ended, once(this.#signal, "abort")]);
      return this.#ensure(depth, commits);
    }
    const fetching = this.#fetchOrRebuild(depth, wanted, commits).finally(() => underWay.delete(own));
    const own = { refs, ended: fetching.catch(() => {}) };
    underWay.add(own);
    await fetching;
  }

  async #fetchOrRebuild(depth: Depth, wanted: readonly string[], all: readonly string[]): Promise<void> {
    const recent = await this.#folder.recent(depth, wanted[0] ?? "");
    const offered = recent.filter((commit, at) => at < OFFERED_COMMITS || this.#held.has(commit));
    try {
      await this.#fetch(depth, wanted, offered);
    } catch (error) {
      if (error instanceof NoRoomError) {
        // This mirror's own old commits are the last thing to evict.
        if (error.lasting || !(await this.#folder.clearUnlessOnly([...this.#held.keys(), ...all]))) throw error;
        await this.#fetch(depth, unique(all));
        return this.#refetchHeld((commits) => this.#ensure("commits", commits));
      }
      if (!(error instanceof FetchError && mayBeDamage(error.cause)) || GONE.test(error.message)) throw error;
      // Git's words do not tell a damaged mirror from a broken transfer. The mirror's own objects do.
      await ((await this.#areSound(offered)) ? this.#fetch(depth, wanted) : this.#replace(depth, unique(all)));
    }
  }

  async #mend(): Promise<void> {
    if (this.#mends === MAX_MENDS || (await this.#areSound([...this.#held.keys()]))) return;
    this.#mends++;
    await this.#refetchHeld((commits) => this.#replace("commits", commits));
  }

  async #refetchHeld(fetch: (commits: string[]) => Promise<void>): Promise<void> {
    const all = [...this.#held.keys()];
    const needed = all.filter((commit) => this.#held.get(commit) === "needed");
    await this.#tolerating(needed, all, fetch);
  }

  /** Reads and hashes every file of these commits. */
  async #areSound(commits: readonly string[]): Promise<boolean> {
    const [first] = commits;
    if (!first) return true;
    const trees = commits.map((commit) => `${commit}^{tree}`);
    return this.#ask(first, ["rev-list", "--quiet", "--objects", "--verify-objects", ...trees]).then(
      (answer) => answer !== undefined,
      (error: unknown) => (error instanceof GitError ? false : Promise.reject(error)),
    );
  }

  /** The new objects hide the damaged ones. Those are deleted only with the mirror, since others may be reading it. */
  async #replace(depth: Depth, commits: readonly string[]): Promise<void> {
    await this.#fetch(depth, commits);
    await this.#folder.retire();
  }

  /** Without `offered`, it relies on nothing that is in the mirror. */
  async #fetch(depth: Depth, commits: readonly string[], offered?: readonly string[]): Promise<void> {
    const [first] = commits;
    if (!first) return;
    const args = [
      // As a pack, which can take the place of damaged objects wherever they are.
      ...(offered ? [] : ["-c", "fetch.unpackLimit=1"]),
      ...FETCH,
      ...(depth === "commits" ? ["--depth=1"] : []),
      ...["--", this.#remote.url, ...commits],
    ];
    await withinRoom(this.#folder.dir, this.#cache, (watch) =>
      this.#folder.inScratch(first, offered !== undefined, async (dir) => {
        await offer(dir, depth, offered ?? []);
        const objects = path.join(dir, "objects");
        await watch(objects, (noRoom) => overNetwork(this.#remote, dir, args, AbortSignal.any([this.#signal, noRoom])));
        if (!offered) await this.#folder.agePacks();
        await this.#folder.moveIn(objects);
        // Some versions of git stream a loose object even if a pack has it too.
        const env = { ...isolatedEnv(dir), GIT_OBJECT_DIRECTORY: this.#folder.objects };
        if (!offered) await git(["prune-packed", "--quiet"], { env });
        await this.#folder.record("commits", commits);
        if (depth === "histories") await this.#folder.record(depth, commits);
      }),
    );
  }

  #ask(like: string, args: readonly string[]): Promise<string | undefined> {
    return this.#folder.inScratch(like, true, (dir) =>
      askGit(args, { env: isolatedEnv(dir), signal: this.#signal, strict: true }),
    );
  }
}

/** Has git tell the host that it has these commits, and whether it has their parents. */
async function offer(gitDir: string, depth: Depth, commits: readonly string[]): Promise<void> {
  if (commits.length === 0) return;
  await writeFile(path.join(gitDir, "packed-refs"), commits.map((id) => `${id} refs/offered/${id}\n`).join(""));
  if (depth === "commits") await writeFile(path.join(gitDir, "shallow"), `${commits.join("\n")}\n`);
}

function unlessFetchError(error: unknown): void {
  if (!(error instanceof FetchError)) throw error;
}
