import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chown, mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import path from "node:path";
import pLimit from "p-limit";
import type { Env } from "../repo/git.js";
import { remember } from "../util/collections.js";
import { hashOf } from "../util/hash.js";
import { inSlot, type Limit } from "../util/slot.js";
import { archive, listFiles } from "./archive.js";
import { confine, type Exit, HOME, type Host, isRoot, type Mount, NOBODY } from "./bubblewrap.js";
import { DEPENDENCY_FOLDERS, pruneInstall } from "./dependency-folders.js";
import { lockFilesOf } from "./lock-files.js";
import type { TestRequest } from "./sandbox.js";

const RETRY_AFTER_MS = 10 * 60_000;
const ADDRESSES = /^((https?|no)_proxy|(npm_config|corepack_npm)_registry|(pip|uv)_index_url|goproxy)$/i;
const CERTIFICATES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT"];

const SCRIPT = `tar -x && (cd "./$1" && exec sh -c "$2") </dev/null 3>&- || exit
set -e
mkdir /out/work
find . -type d \\( -name ${DEPENDENCY_FOLDERS.join(" -o -name ")} \\) -prune -exec cp -a --parents -t /out/work {} +
cp -a ${HOME} /out/home
chmod -R u+rwX,a-s /out
du -sk /out >&3`;

export type Install = { ok: true; folder: string } | { ok: false; exit: Exit };

/** By folder, for every review in this process. A failure is kept for a while, or each test would wait for it again. */
const attempts = new Map<string, { limit: Limit; failure?: { exit: Exit; at: number } }>();

/** Installed dependencies, in a folder for each repository, command and set of lock files. */
export class Installs {
  constructor(
    readonly root: string,
    readonly host: Host,
    readonly env: Env,
  ) {}

  /** Runs `setup` unless its result is there. */
  async ensure(request: TestRequest, setup: string): Promise<Install> {
    const { recipe, trusted, ownInstall, signal } = request;
    // Two repositories with the same lock files still must not run what the other's scripts left.
    const repository = await readFile(path.join(trusted.store.objectsDir, "info/alternates"), "utf8");
    const version = ownInstall ? trusted.commit : [...(await lockFilesOf(trusted))];
    const key = [repository, setup, recipe.dir, version, this.host.toolchain.version];
    const folder = path.join(this.root, hashOf(key, 32));
    const attempt = remember(attempts, folder, () => ({ limit: pLimit(1) }));
    return inSlot(attempt.limit, signal, async (): Promise<Install> => {
      const { failure } = attempt;
      if (failure && Date.now() < failure.at + RETRY_AFTER_MS) return { ok: false, exit: failure.exit };
      const exit = existsSync(folder) ? undefined : await this.#install(request, setup, folder);
      if (exit) {
        attempt.failure = { exit, at: Date.now() };
        return { ok: false, exit };
      }
      await utimes(folder, new Date(), new Date());
      await this.#evict();
      return { ok: true, folder };
    });
  }

  /** Returns how it ended if it failed. */
  async #install({ recipe, trusted, signal }: TestRequest, setup: string, folder: string): Promise<Exit | undefined> {
    const { setupMs, setupDiskBytes } = this.host.limits;
    const staging = path.join(this.root, `${randomUUID()}.tmp`);
    const out = path.join(staging, "files");
    const removeStaging = await removeWhenDone(staging);
    try {
      await mkdir(out, { recursive: true, mode: 0o700 });
      if (isRoot()) await chown(out, NOBODY, NOBODY);
      const listing = await listFiles(trusted);
      const network = networkSettings(this.env);
      const exit = await confine(this.host, {
        script: SCRIPT,
        args: [recipe.dir ?? "", setup],
        input: archive(listing),
        env: network.env,
        mounts: [...network.mounts, { from: out, to: "/out", writable: true }],
        network: true,
        timeoutMs: setupMs,
        diskBytes: setupDiskBytes,
        signal,
      });
      if (exit.code !== 0) return exit;
      await pruneInstall(path.join(out, "work"), listing);
      await writeFile(path.join(staging, "bytes"), String(Number.parseInt(exit.report, 10) * 1024));
      await rename(staging, folder).catch((error) => {
        // Unless another process was quicker.
        if (!existsSync(folder)) throw error;
      });
      return undefined;
    } finally {
      await removeStaging();
    }
  }

  /** Removes what has gone unused for longest, but nothing that a running test may be reading. */
  async #evict(): Promise<void> {
    const { cacheBytes, runMs, setupMs } = this.host.limits;
    const found = (await readdir(this.root)).map(async (name) => {
      const folder = path.join(this.root, name);
      const bytes = Number(await readFile(path.join(folder, "bytes"), "utf8").catch(() => 0));
      return { folder, bytes, idleMs: Date.now() - ((await stat(folder).catch(() => {}))?.mtimeMs ?? Date.now()) };
    });
    let total = 0;
    for (const [index, entry] of (await Promise.all(found)).sort((a, b) => a.idleMs - b.idleMs).entries()) {
      const { folder, bytes, idleMs } = entry;
      total += bytes;
      const isStaging = folder.endsWith(".tmp");
      if (isStaging ? idleMs < 2 * setupMs : index === 0 || total <= cacheBytes || idleMs < runMs) continue;
      // Renamed first, so that half an install is never taken for a whole one.
      const discarded = path.join(this.root, `${randomUUID()}.tmp`);
      await rename(folder, discarded).catch(() => {});
      await rm(discarded, { recursive: true, force: true, maxRetries: 2 });
    }
  }
}

/** Leaves the removal to a process of its own, which also does it if this one is killed. */
async function removeWhenDone(folder: string): Promise<() => Promise<void>> {
  const script = 'read _; for try in 1 2 3; do chmod -R u+rwX "$1"; rm -rf "$1" && exit; sleep 1; done';
  const remover = spawn("/bin/sh", ["-c", script, "sh", folder], {
    env: { PATH: "/usr/bin:/bin" },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  await once(remover, "spawn");
  const exited = once(remover, "exit");
  return async () => {
    remover.stdin.destroy();
    await exited;
  };
}

/** What is needed to reach the registries: name servers, proxies, mirrors and certificates. An address with a login is left out. */
function networkSettings(env: Env): { env: Record<string, string>; mounts: Mount[] } {
  const addresses = Object.entries(env).flatMap(([name, value]) =>
    value && ADDRESSES.test(name) && !/[@?]/.test(value) ? [[name, value]] : [],
  );
  const certificates = CERTIFICATES.map((name) => ({ name, from: path.resolve(env[name] ?? ""), to: `/run/${name}` }));
  const present = certificates.filter(({ name, from }) => env[name] && existsSync(from));
  const resolver = ["/etc/resolv.conf", "/etc/hosts"].filter(existsSync).map((file) => ({ from: file, to: file }));
  return {
    env: Object.fromEntries([...addresses, ...present.map(({ name, to }) => [name, to])]),
    mounts: [...resolver, ...present],
  };
}
