import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readdirSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { statfs } from "node:fs/promises";
import path from "node:path";
import { expect, it, vi } from "vitest";
import { MirrorCache } from "../../../src/repo/mirror/cache.js";
import { sizeOf } from "../../../src/repo/mirror/fs.js";
import { tempDir } from "../../support/fixtures.js";
import { mockStatfs } from "../../support/mocks.js";
import { beforeGit, filesIn, job, newRepo } from "./helpers.js";

const KB = 1000;

function world(limitKb: number) {
  const [repo, dataDir] = [newRepo(), tempDir()];
  const cache = new MirrorCache({ dataDir, mirrorBytes: limitKb * KB });
  const dirOf = (name: string) => path.join(dataDir, `cli-mirrors/${name}.git`);
  let uses = 0;
  /** Fetches a new commit of this size. The job goes on until it is closed. */
  async function fetch(name: string, kb: number) {
    const mirror = job(repo, dirOf(name), { cache });
    await mirror.fetchCommits([repo.commit({ "image.png": randomBytes(kb * KB) })]).catch(async (error) => {
      await mirror.close();
      throw error;
    });
    return mirror;
  }
  async function idle(name: string, kb: number) {
    await (await fetch(name, kb)).close();
    utimesSync(dirOf(name), ++uses, uses);
  }
  const kept = () => readdirSync(path.join(dataDir, "cli-mirrors")).sort().join(" ");
  return { repo, dataDir, cache, dirOf, fetch, idle, kept };
}

it("evicts the least recently used for a fetch, but none that is in use", async () => {
  const { dirOf, fetch, idle, kept } = world(350);
  await fetch("busy", 100);
  utimesSync(dirOf("busy"), 0, 0);
  await idle("old", 100);
  await idle("young", 100);
  await fetch("new", 100);
  expect(kept()).toBe("busy.git new.git young.git");

  const refusal = { name: "NoRoomError", message: expect.stringContaining("CROSSCHECK_MIRROR_GB"), lasting: false };
  await expect(fetch("more", 200)).rejects.toMatchObject(refusal);
  expect([kept(), filesIn(dirOf("more"))]).toEqual(["busy.git more.git new.git", []]);
});

it("stops a fetch that could never fit while it is under way, and goes on with others", async () => {
  const { dirOf, fetch, idle } = world(100);
  await idle("one", 10);
  const before = filesIn(dirOf("one"));
  // Moved in whole, so that no check sees a part of it that would fit.
  beforeGit('[ "$1" = fetch ] && cd "$GIT_DIR" && head -c 200000 /dev/zero > tmp && mv tmp objects && exec sleep 600');
  await expect(fetch("one", 1)).rejects.toMatchObject({ name: "NoRoomError", lasting: true });
  expect(filesIn(dirOf("one"))).toEqual(before);
  vi.unstubAllEnvs();
  await fetch("one", 10);
});

it("drops a mirror's own old commits as a last resort, unless another job has it", async () => {
  const { cache, fetch } = world(150);
  const other = await fetch("one", 100);
  await expect(fetch("one", 100)).rejects.toThrow("does not fit");
  await other.close();
  await fetch("one", 100);
  expect(Math.round((await cache.sweep()) / 10 / KB)).toBe(10);
});

it("does without earlier commits that do not fit", async () => {
  const { repo, cache, dirOf } = world(100);
  const [earlier = "", head = ""] = [200, 10].map((kb) => repo.commit({ "image.png": randomBytes(kb * KB) }));
  await job(repo, dirOf("one"), { cache }).fetchCommits([head], [earlier]);
  expect(readdirSync(path.join(dirOf("one"), "refs/crosscheck/commits"))).toEqual([head]);
});

it("with a limit of 0, refuses nothing and keeps nothing", async () => {
  const { cache, idle, kept } = world(0);
  await idle("one", 10);
  expect([await cache.sweep(), kept()]).toEqual([0, ""]);
});

it("leaves a tenth of a small disk free, evicting first", async () => {
  const { dataDir, dirOf, fetch, idle, kept } = world(1e6);
  const real = await statfs(dataDir);
  mockStatfs().mockImplementation(async () => {
    return { ...real, bsize: 1, blocks: 300 * KB, bavail: 300 * KB - (await sizeOf(dataDir)) };
  });
  await idle("old", 150);
  await fetch("new", 130);
  expect(kept()).toBe("new.git");
  await expect(fetch("more", 150)).rejects.toThrow("The disk is too full");
  expect(filesIn(dirOf("more"))).toEqual([]);
  await fetch("small", 10);
});

it("evicts and tries again when git itself runs out of space, then refuses by name", async () => {
  const { dirOf, fetch, idle, kept } = world(1e6);
  const full = '{ echo "fatal: write error: No space left on device" >&2; exit 128; }';
  await idle("old", 1);
  await idle("young", 1);
  beforeGit(`[ "$1" = fetch ] && [ -d ${dirOf("old")} -o -d ${dirOf("more")} ] && ${full}`);
  await fetch("new", 1);
  expect(kept()).toBe("new.git young.git");
  await expect(fetch("more", 1)).rejects.toThrow("The disk is too full");
});

it("clears away a lease that another machine has stopped renewing, and half a deletion", async () => {
  const { cache, dirOf, kept } = world(100);
  const leases = ["silent", "renewed"].map((name) => path.join(dirOf("one"), "leases", `elsewhere.1.${name}`));
  for (const dir of [...leases, `${dirOf("two")}.discarded-1`]) mkdirSync(dir, { recursive: true });
  utimesSync(leases[0] ?? "", 1, 1);
  await cache.sweep();
  expect([leases.map((lease) => existsSync(lease)), kept()]).toEqual([[false, true], "one.git"]);
});

it("goes on past folders that it may not read", async () => {
  const { dataDir, dirOf, fetch, idle, kept } = world(150);
  await idle("old", 100);
  // Root may read anything, but nobody can follow a link to itself.
  for (const dir of [path.join(dataDir, "mirrors/lost+found"), path.join(dirOf("foreign"), "objects")]) {
    mkdirSync(path.dirname(dir));
    symlinkSync(dir, dir);
  }
  await fetch("new", 100);
  expect(kept()).toBe("foreign.git new.git");
});

it("counts a pack once while git has it under two names", async () => {
  const dir = tempDir();
  for (const name of ["tmp_pack", "other"]) writeFileSync(path.join(dir, name), "12345");
  linkSync(path.join(dir, "tmp_pack"), path.join(dir, "pack"));
  expect(await sizeOf(dir)).toBe(10);
});

it("retires a mirror that has gathered 500 commits", async () => {
  const { dirOf, fetch, idle, kept } = world(100);
  await idle("one", 1);
  for (let at = 0; at < 498; at++) writeFileSync(path.join(dirOf("one"), `refs/crosscheck/commits/${at}`), "");
  const mirror = await fetch("one", 1);
  expect(kept()).toBe("one.git");
  await mirror.close();
  expect(kept()).toBe("");
});
