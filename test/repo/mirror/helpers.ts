import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { onTestFinished, vi } from "vitest";
import type { MirrorCache } from "../../../src/repo/mirror/cache.js";
import { Mirror } from "../../../src/repo/mirror/mirror.js";
import { tempDir } from "../../support/fixtures.js";
import { TestRepo } from "../../support/repo.js";

export function newRepo(...options: string[]) {
  const repo = new TestRepo(...options);
  onTestFinished(() => repo.remove());
  return repo;
}

/** One job's use of the mirror in `dir`. */
export function job(repo: TestRepo, dir: string, options: { signal?: AbortSignal; cache?: MirrorCache } = {}) {
  const remote = { url: `file://${repo.dir}`, token: async () => undefined };
  const mirror = new Mirror(dir, remote, options.signal ?? new AbortController().signal, options.cache);
  onTestFinished(() => mirror.close());
  return mirror;
}

export async function storeOf(mirror: Mirror, ...commits: string[]) {
  await mirror.fetchCommits(commits);
  const store = await mirror.open();
  onTestFinished(() => store.close());
  return store;
}

/** Runs this shell code before each git from now on. Returns a count of the times that a command has been run. */
export function beforeGit(script = "") {
  const bin = tempDir();
  const log = path.join(bin, "log");
  const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  writeFileSync(path.join(bin, "git"), `#!/bin/sh\necho " $* " >> ${log}\n${script}\nexec ${git} "$@"\n`, {
    mode: 0o755,
  });
  vi.stubEnv("PATH", `${bin}${path.delimiter}${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  return (command: string) => (existsSync(log) ? readFileSync(log, "utf8").split(` ${command} `).length - 1 : 0);
}

export function filesIn(dir: string) {
  const entries = readdirSync(dir, { recursive: true, encoding: "utf8" }).map((name) => path.join(dir, name));
  return entries.filter((entry) => statSync(entry).isFile()).sort();
}
