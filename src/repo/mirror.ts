import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import path from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import { remember } from "../collections.js";
import { hashOf } from "../hash.js";
import { git, isolatedEnv } from "./git.js";
import { ObjectStore } from "./objects.js";

const FETCH_TIME_LIMIT_MS = 15 * 60_000;

export interface Remote {
  url: string;
  /** A fresh read-only token, or undefined to fetch anonymously. */
  token(): Promise<string | undefined>;
}

/** Git lets one shallow fetch at a time into a repository. */
const locks = new Map<string, LimitFunction>();

/** A reused bare repository that holds only the commits that reviews have needed, without their history. */
export class Mirror {
  readonly #dir: string;
  readonly #remote: Remote;

  constructor(dataDir: string, remote: Remote) {
    this.#dir = path.resolve(dataDir, "mirrors", `${hashOf(remote.url)}.git`);
    this.#remote = remote;
  }

  /** Fetches each remote ref or SHA under its local name, and returns the commits by the same names. */
  fetch<Name extends string>(
    prefix: string,
    wanted: Readonly<Record<Name, string>>,
    signal?: AbortSignal,
  ): Promise<Record<Name, string>> {
    const lock = remember(locks, this.#dir, () => pLimit(1));
    return lock(async () => {
      signal?.throwIfAborted();
      const env = isolatedEnv(this.#dir);
      if (!existsSync(path.join(this.#dir, "refs"))) {
        await mkdir(this.#dir, { recursive: true, mode: 0o700 });
        await git(["init", "--quiet", "--bare", "--template="], { env });
      }
      const names = Object.keys(wanted) as Name[];
      const local = (name: Name): string => `refs/crosscheck/${prefix}/${name}`;
      const refspecs = names.map((name) => `+${wanted[name]}:${local(name)}`);
      const options = ["--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"];
      await git(["fetch", ...options, "--", this.#remote.url, ...refspecs], {
        env: isolatedEnv(this.#dir, await this.#transportConfig()),
        signal: AbortSignal.any([AbortSignal.timeout(FETCH_TIME_LIMIT_MS), ...(signal ? [signal] : [])]),
      });
      const commits = (await git(["rev-parse", ...names.map(local)], { env })).split("\n");
      return Object.fromEntries(names.map((name, index) => [name, commits[index]])) as Record<Name, string>;
    });
  }

  open(): Promise<ObjectStore> {
    return ObjectStore.open(path.join(this.#dir, "objects"));
  }

  /** Travels in git's environment, which keeps the token out of URLs, argument lists and files. */
  async #transportConfig(): Promise<Record<string, string>> {
    const token = await this.#remote.token();
    const credentials = Buffer.from(`x-access-token:${token}`).toString("base64");
    return {
      "protocol.ext.allow": "never",
      // Git would send the header on to wherever a redirect points.
      "http.followRedirects": "false",
      "http.lowSpeedLimit": "1",
      "http.lowSpeedTime": "120",
      ...(token && { "http.extraHeader": `Authorization: Basic ${credentials}` }),
    };
  }
}
