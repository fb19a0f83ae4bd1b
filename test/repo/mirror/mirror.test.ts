import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { streamGit } from "../../../src/repo/git.js";
import { MirrorCache } from "../../../src/repo/mirror/cache.js";
import { FetchError, Mirror } from "../../../src/repo/mirror/mirror.js";
import type { ObjectStore } from "../../../src/repo/objects.js";
import { tempDir } from "../../support/fixtures.js";
import { beforeGit, filesIn, job, newRepo, storeOf } from "./helpers.js";

const GONE = "1".repeat(40);
/** Enough files for git to keep them as a pack. */
const MANY = Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`lib/${at}.txt`, `File ${at}\n`]));

function world(files = {}, ...options: string[]) {
  const repo = newRepo(...options);
  const first = repo.commit({ "a.txt": "Hello\n", "b.txt": "Other\n", ...files });
  return { repo, first, dir: path.join(tempDir(), "mirror") };
}

async function textOf(store: ObjectStore, commit: string, name: string) {
  const entry = (await store.tree(commit)).get(name);
  return entry && (await store.blob(entry)).toString();
}

describe("fetching", () => {
  it.each([
    ["sha256", "sha1"],
    ["sha1", "sha256"],
  ])("mirrors a %s repository where git's default, and the mirror so far, is %s", async (format, other) => {
    const { repo, first, dir } = world({}, `--object-format=${format}`);
    const earlier = world(MANY, `--object-format=${other}`);
    await job(earlier.repo, dir).fetchCommits([earlier.first]);
    beforeGit(`export GIT_DEFAULT_HASH=${other}`);
    const mirror = job(repo, dir);
    expect(await mirror.tips(["main", "absent"])).toEqual(new Map([["main", first]]));
    expect(await textOf(await storeOf(mirror, first), first, "a.txt")).toBe("Hello\n");
    expect(await mirror.mergeBase(first, first)).toBe(first);
  });

  it("does not take one branch for another whose name it starts with", async () => {
    const { repo, first, dir } = world();
    const name = "main\u2028other";
    repo.git("branch", name);
    const main = repo.commit({ "a.txt": "Later\n" });
    expect(Object.fromEntries(await job(repo, dir).tips(["main", name]))).toEqual({ main, [name]: first });
  });

  it("is not sent the refs of pull requests, nor tags, nor files that it has", async () => {
    const { repo, first, dir } = world(MANY);
    for (const ref of ["refs/pull/1/head", "refs/tags/v1"]) repo.git("update-ref", ref, "main");
    const trace = path.join(tempDir(), "packets");
    beforeGit(`export GIT_TRACE_PACKET=${trace}`);
    await job(repo, dir).tips(["main"]);
    await job(repo, dir).fetchCommits([first]);
    const before = filesIn(dir).length;
    repo.commit({ "b.txt": "Passing\n" });
    await job(repo, dir).fetchCommits([repo.commit({ "b.txt": "Changed\n" })]);
    // A commit, a tree, a blob and a ref.
    expect(filesIn(dir)).toHaveLength(before + 4);
    expect(readFileSync(trace, "utf8")).toContain("refs/heads/main");
    expect(readFileSync(trace, "utf8")).not.toMatch(/refs\/(pull|tags)/);
  });

  it("fetches once for all commits and all jobs, and once more for each that is gone", async () => {
    const { repo, first, dir } = world();
    const later = ["1", "2", "3"].map((text) => repo.commit({ "a.txt": text }));
    const runs = beforeGit();
    await Promise.all([1, 2, 3].map(() => job(repo, dir).fetchCommits([first])));
    expect(runs("fetch")).toBe(1);
    const mirror = job(repo, dir);
    await mirror.fetchCommits([first], [GONE, ...later]);
    const store = await storeOf(mirror, first);
    expect(await Promise.all(later.map((commit) => textOf(store, commit, "a.txt")))).toEqual(["1", "2", "3"]);
    // To ask for what is gone is no sign of damage.
    await expect(store.tree(GONE)).rejects.toThrow("not a tree");
    expect([runs("fetch"), runs("maintenance")]).toEqual([3, 0]);
    await expect(mirror.fetchCommits([GONE], later)).rejects.toThrow(FetchError);
  });

  it.each([
    ["one process", "", 1],
    ["a git before 2.36", '[ "$2" = --batch-command ] && exit 129', 3],
  ])("reads sizes and contents with %s", async (_, script, most) => {
    const { repo, first, dir } = world();
    const store = await storeOf(job(repo, dir), first);
    const runs = beforeGit(script);
    const contents = await Promise.all([...(await store.tree(first)).values()].map((entry) => store.read(entry)));
    expect(contents).toMatchObject([{ lines: ["Hello"], bytes: 6 }, { lines: ["Other"] }]);
    expect(runs("cat-file")).toBeLessThanOrEqual(most);
  });

  it("works out a merge base beside commits that have no history, and keeps the history for next time", async () => {
    const { repo, dir } = world();
    const fork = repo.commit({ "a.txt": "Fork\n" });
    const tip = repo.commit({ "a.txt": "Main\n" });
    repo.git("checkout", "--quiet", "-b", "topic", fork);
    const head = repo.commit({ "b.txt": "Topic\n" });
    await job(repo, dir).fetchCommits([tip, head]);
    expect(await job(repo, dir).mergeBase(tip, head)).toBe(fork);
    const runs = beforeGit();
    expect([await job(repo, dir).mergeBase(tip, head), runs("fetch")]).toEqual([fork, 0]);
    rmSync(looseFile(dir, fork));
    expect(await job(repo, dir).mergeBase(tip, head)).toBe(fork);
  });
});

const looseFile = (dir: string, id: string) => path.join(dir, "objects", id.slice(0, 2), id.slice(2));

function overwrite(file: string, change: (bytes: Buffer) => Buffer | string) {
  const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
  rmSync(file, { force: true });
  writeFileSync(file, change(bytes));
}

describe("a damaged mirror", () => {
  type Damage = (dir: string, fileOf: (name: string) => string) => void;
  const each =
    (ending: RegExp, change: (bytes: Buffer) => Buffer | string): Damage =>
    (dir) => {
      const files = filesIn(dir).filter((file) => ending.test(file));
      expect(files).not.toEqual([]);
      for (const file of files) overwrite(file, change);
    };
  const asFile =
    (...names: string[]): Damage =>
    (dir) => {
      for (const name of names) {
        rmSync(path.join(dir, name), { recursive: true, force: true });
        writeFileSync(path.join(dir, name), "junk");
      }
    };
  const half = (bytes: Buffer) => bytes.subarray(0, bytes.length / 2);
  const scrambled = (bytes: Buffer) => bytes.fill(7, 40, bytes.length - 60);

  it.each<[string, Damage, object?]>([
    ["an empty commit", (_, fileOf) => overwrite(fileOf("main"), () => "")],
    ["a missing tree", (_, fileOf) => rmSync(fileOf("main^{tree}"))],
    ["half a blob", (_, fileOf) => overwrite(fileOf("main:a.txt"), half)],
    [
      "one blob in another's place",
      (_, fileOf) => overwrite(fileOf("main:a.txt"), () => readFileSync(fileOf("main:b.txt"))),
    ],
    ["half a pack", each(/\.pack$/, half), MANY],
    ["a scrambled pack", each(/\.pack$/, scrambled), MANY],
    ["a scrambled index", each(/\.idx$/, scrambled), MANY],
    ["a scrambled ref", each(/refs/, () => "junk")],
    ["junk for git's own files, and stale locks", asFile("config", "HEAD", "shallow", "shallow.lock", "packed-refs")],
    ["files in place of its folders", asFile("objects", "refs", "leases")],
    ["a file in its place", asFile("")],
  ])("with %s serves a commit that it had, and a new one", async (_, damage, files) => {
    for (const isNew of [false, true]) {
      const { repo, first, dir } = world(files);
      const earlier = job(repo, dir);
      await earlier.fetchCommits([first]);
      await earlier.close();
      damage(dir, (name) => looseFile(dir, repo.git("rev-parse", name)));
      const commit = isNew ? repo.commit({ "c.txt": "New\n" }) : first;
      expect(await textOf(await storeOf(job(repo, dir), commit), commit, "a.txt")).toBe("Hello\n");
    }
  });

  it("is mended under a search, disturbs no other job, and is deleted when the last has ended", async () => {
    const { repo, first, dir } = world({ "c.txt": "Hello again\n" });
    const second = repo.commit({ "b.txt": "Second\n" });
    const [store, other] = [await storeOf(job(repo, dir), first), await storeOf(job(repo, dir), second)];
    const index = await store.index(await store.tree(first));
    rmSync(looseFile(dir, repo.git("rev-parse", "main:c.txt")));
    const runs = beforeGit();
    let found = "";
    for await (const chunk of streamGit(["grep", "--cached", "-l", "Hello"], index)) found += chunk;
    expect(found).toBe("a.txt\nc.txt\n");
    await store.close();
    expect([await textOf(other, second, "b.txt"), runs("fetch")]).toEqual(["Second\n", 1]);
    await other.close();
    expect(existsSync(dir)).toBe(false);
  });

  it.each(["indexOf(", "require('stream'", "could not read ("])(
    "is not suspected of the bad pattern %s",
    async (text) => {
      const { repo, first, dir } = world();
      const runs = beforeGit();
      const store = await storeOf(job(repo, dir), first);
      const search = streamGit(["grep", "-E", "-e", text, first], store.options);
      await expect(search.next()).rejects.toMatchObject({ exitCode: 128 });
      expect([runs("grep"), runs("rev-list")]).toEqual([1, 0]);
    },
  );

  it("is fetched once for all who read, even if it has been deleted whole", async () => {
    const { repo, first, dir } = world(MANY);
    const store = await storeOf(job(repo, dir), first);
    const entries = [...(await store.tree(first)).values()];
    rmSync(dir, { recursive: true });
    const runs = beforeGit();
    const contents = await Promise.all(entries.map((entry) => store.read(entry)));
    expect([contents.filter(({ kind }) => kind === "text").length, runs("fetch")]).toEqual([102, 1]);
  });

  it("fails as a fetch while the host is away, and not as an unreadable file", async () => {
    const { repo, first, dir } = world();
    const store = await storeOf(job(repo, dir), first);
    rmSync(looseFile(dir, repo.git("rev-parse", "main:a.txt")));
    renameSync(path.join(repo.dir, ".git"), path.join(repo.dir, "away"));
    await expect(textOf(store, first, "a.txt")).rejects.toThrow(FetchError);
  });
});

/** A code host on this machine that answers every request with `answer`. */
async function hostThat(answer: (response: ServerResponse) => void) {
  const server = createServer((_, response) => answer(response)).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/repo.git`;
  return { server, remote: { url, token: async () => undefined } };
}

describe("a fetch that does not finish", () => {
  it.each<[string, (response: ServerResponse) => void]>([
    ["a refusal", (response) => response.writeHead(403, { "content-type": "text/plain" }).end("Corrupt object pack")],
    ["a broken connection", (response) => response.destroy()],
  ])("leaves a good mirror as it was after %s", async (_, answer) => {
    const { repo, first, dir } = world();
    const earlier = job(repo, dir);
    await earlier.fetchCommits([first]);
    await earlier.close();
    const before = filesIn(dir);
    const mirror = new Mirror(dir, (await hostThat(answer)).remote, new AbortController().signal);
    await expect(mirror.fetchCommits([GONE])).rejects.toThrow(FetchError);
    await mirror.close();
    expect(filesIn(dir)).toEqual(before);
  });

  it("holds up no other, and leaves no file or process once cancelled", async () => {
    const { repo, first, dir } = world();
    const { server, remote } = await hostThat(() => {});
    const cancel = new AbortController();
    const mirror = new Mirror(dir, remote, cancel.signal);
    onTestFinished(() => mirror.close());
    const stalled = mirror.fetchCommits([first, GONE]).catch((error) => error);
    const [, response] = await once(server, "request");
    const hungUp = once(response, "close");
    await job(repo, dir).fetchCommits([first]);
    cancel.abort(new Error("Cancelled"));
    expect(await stalled).toBe(cancel.signal.reason);
    // It is git's child that holds the connection.
    await hungUp;
    expect(filesIn(path.join(dir, "leases"))).toEqual([]);
  });

  it("leaves nothing once its process is killed, and is spared until then", async () => {
    const { server, remote } = await hostThat(() => {});
    const dataDir = tempDir();
    const dir = path.join(dataDir, "cli-mirrors/one.git");
    const script = `
      const { Mirror } = await import(${JSON.stringify(import.meta.dirname)} + "/../../../src/repo/mirror/mirror.ts");
      const [dir, url, commit] = process.argv.slice(1);
      await new Mirror(dir, { url, token: async () => {} }, new AbortController().signal).fetchCommits([commit]);`;
    const args = ["--import", "tsx", "--input-type=module", "-e", script, dir, remote.url, GONE];
    const other = spawn(process.execPath, args, { stdio: "ignore" });
    onTestFinished(() => void other.kill("SIGKILL"));
    const [, response] = await once(server, "request");
    const cache = new MirrorCache({ dataDir, mirrorBytes: 1e9 });
    expect(await cache.evict(1)).toBe(false);
    expect(filesIn(dir)).not.toEqual([]);
    other.kill("SIGKILL");
    await Promise.all([once(response, "close"), once(other, "exit")]);
    await cache.sweep();
    expect(filesIn(dir)).toEqual([]);
  });
});
