import { execFile, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { tempDir } from "../support/fixtures.js";
import { setUp, withBubblewrap } from "./helpers.js";

const MIB = 1024 * 1024;
const PATH = `${path.dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`;
const eventually = (check: () => void) => vi.waitFor(check, { timeout: 30_000 });
const node = (code: string) => `node -e '${code}'`;
const withSetup = (setup: string) => ({ recipe: { test: "sh {file}", setup } });

/** A script that never ends, with a child in another session, and how to count its processes from outside. */
function endless() {
  const seconds = `9999.${randomUUID().replace(/\D/g, "").slice(0, 8)}`;
  const commandOf = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8");
    } catch {
      return "";
    }
  };
  const alive = () => readdirSync("/proc").filter((pid) => commandOf(pid) === `sleep\0${seconds}\0`).length;
  return { script: `setsid sleep ${seconds} & sleep ${seconds}`, alive };
}

async function startServer() {
  const requests: unknown[] = [];
  const server = createServer(({ url }, response) => response.end(String(requests.push(url))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const call = (name: string) =>
    node(`fetch("http://127.0.0.1:${port}/${name}").catch((e) => console.log(e.cause.code))`);
  return { requests, call, port };
}

const describeSandbox = describe.runIf(withBubblewrap());

describeSandbox("what a test sees", () => {
  it("is the commit's true bytes, modes and links, under the edits, without hidden files or .git", async () => {
    const long = `${"d".repeat(120)}/${"é".repeat(100)}`;
    const { repo, tree, sh } = await setUp({
      ".gitattributes": "* export-ignore\n",
      "a.bin": Buffer.from([0, 255, 13, 10]),
      "run.sh": "echo old",
      ".env": "KEY=1",
      [long]: "long\n",
    });
    chmodSync(path.join(repo.dir, "run.sh"), 0o755);
    symlinkSync(long, path.join(repo.dir, "link"));
    const result = await sh("ls -A | cut -c1-14 | xargs; od -An -tx1 a.bin; ./run.sh; cat link", {
      tree: { ...tree, commit: repo.commit() },
      edits: [{ path: "run.sh", content: "echo new" }],
    });
    expect(result).toMatchObject({
      status: "passed",
      command: "sh t.sh",
      output: ".gitattributes a.bin dddddddddddddd link run.sh t.sh\n 00 ff 0d 0a\nnew\nlong",
    });
  });

  it("holds no variable, file or process of the machine, even through a link", async () => {
    const outside = tempDir();
    const secret = path.join(outside, "secret");
    chmodSync(outside, 0o777);
    writeFileSync(secret, "CANARY");
    const { repo, tree, sh, dataDir } = await setUp({}, {}, { env: { PATH, OPENAI_API_KEY: "CANARY" } });
    symlinkSync(outside, path.join(repo.dir, "out"));
    const script = `cat out/secret ${secret} /proc/*/environ; echo x >out/new; env
      ls -d ${dataDir} ${repo.dir} ${import.meta.filename} /etc/shadow /usr/src /proc/${process.pid}/exe 2>/dev/null`;
    const { output } = await sh(script, { tree: { ...tree, commit: repo.commit() } });
    expect(output).toContain("HOME=/home/sandbox");
    expect(output).not.toMatch(/CANARY|VITEST|^\//m);
    expect(readdirSync(outside)).toEqual(["secret"]);
  });

  it("has a language that PATH leads to, but not its settings or a data folder inside it", async () => {
    const [prefix, shims] = [tempDir(), tempDir()];
    const dataDir = path.join(prefix, "lib/data");
    const files = { "bin/ruby": "echo found", "lib/a": "library", "etc/rc": "CANARY", "lib/data/db": "CANARY" };
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(prefix, name)), { recursive: true });
      writeFileSync(path.join(prefix, name), `${text}\n`, { mode: 0o777 });
    }
    writeFileSync(path.join(shims, "ruby"), `#!/bin/sh\necho ${prefix}/bin/ruby`, { mode: 0o755 });
    const { sh } = await setUp({}, {}, { dataDir, env: { PATH: `${shims}:${PATH}` } });
    const { output } = await sh(`ruby; cd ${prefix}; cat lib/a etc/rc lib/data/db 2>/dev/null; touch lib/b`);
    expect(output).toMatch(/^found\nlibrary\ntouch: .*Read-only file system$/);
  });

  it("has a loopback of its own, where `setup` has the network and still no key", async () => {
    const { requests, call } = await startServer();
    const env = { PATH, KEY: "CANARY", GOPROXY: "https://u:CANARY@proxy.invalid", NO_PROXY: "kept.invalid" };
    const { sh } = await setUp({}, {}, { env });
    const own = node(`require("net").createServer().listen(0, "localhost", () => console.log("own")).unref()`);
    const { output } = await sh(`${call("test")}; ${own}; cat vendor/env`, {
      recipe: { test: "sh {file}", build: call("build"), setup: `${call("setup")}; mkdir vendor; env >vendor/env` },
    });
    expect(requests).toEqual(["/setup"]);
    expect(output).toMatch(/^ECONNREFUSED\nECONNREFUSED\nown\n.*NO_PROXY=kept/s);
    expect(output).not.toContain("CANARY");
  });

  it("has no privilege, and cannot get one in a namespace of its own", async () => {
    const { sh } = await setUp();
    const { output } = await sh("grep -E 'CapEff|NoNewPrivs' /proc/self/status; unshare -U true 2>/dev/null; echo $?");
    expect(output).toMatch(/^CapEff:\s+0+\nNoNewPrivs:\s+1\n1$/);
  });

  it("leaves out the names that git would never check out", async () => {
    const { repo, tree, sh } = await setUp({ a: "a" });
    const mktree = (input: string) => execFileSync("git", ["mktree"], { cwd: repo.dir, input }).toString().trim();
    const inner = mktree(`100644 blob ${repo.git("rev-parse", "HEAD:a")}\tx\n`);
    const commit = mktree(["..", ".git", "ok"].map((name) => `040000 tree ${inner}\t${name}\n`).join(""));
    expect(await sh("find . -name x", { tree: { ...tree, commit } })).toMatchObject({ output: "./ok/x" });
  });

  it("takes a test's name as one argument, in the recipe's folder, after the build", async () => {
    const { sh } = await setUp({ "app/a": "" });
    const name = "-it's $(echo x) $& {file}.sh";
    const result = await sh("", {
      recipe: { test: 'sh "{file}"', build: "echo built >b", dir: "app" },
      test: { path: `app/${name}`, content: 'cat b; echo "$0 $#"; exit 1' },
    });
    expect(result).toMatchObject({ status: "failed", message: `built\n./${name} 0` });
    expect(await sh("", { recipe: { test: "sh {file}", build: "echo no; exit 3" } })).toMatchObject({
      reason: "build_failed",
      message: "`build` ended with exit code 3.",
      output: "no",
    });
  });
});

describeSandbox("the limits", () => {
  it("stop a test that is out of time, with all its processes", async () => {
    const { script, alive } = endless();
    const { sh } = await setUp({}, { runMs: 500 });
    expect(await sh(script)).toMatchObject({ reason: "timeout", message: expect.stringContaining("0.5 seconds") });
    await eventually(() => expect(alive()).toBe(0));
  });

  it("count the memory of all processes together", async () => {
    const { sh } = await setUp({}, { memoryBytes: 64 * MIB });
    const hold = "dd if=/dev/zero bs=30M count=1 | sleep 50";
    expect(await sh(`${hold} & sleep 1; (${hold} &); ${hold}`)).toMatchObject({
      reason: "error",
      message: "It was stopped, since it used more than 64 MiB of memory.",
    });
    expect((await sh("dd if=/dev/zero of=/dev/null bs=100M count=1")).output).toContain("memory exhausted");
  });

  it("bound the processes, and each folder that can be written", async () => {
    const { sh } = await setUp({}, { processes: 20, diskBytes: MIB });
    const forks = await sh("for i in $(seq 40); do sleep 50 & done; echo all");
    expect(forks.output).toMatch(/^(?!.*all$).*fork/is);
    const { output } = await sh("for d in . ~ /tmp /dev/shm /dev /etc /usr/bin; do head -c 2M /dev/zero >$d/big; done");
    expect(output.match(/No space|Read-only/g)).toEqual([...Array(4).fill("No space"), ...Array(3).fill("Read-only")]);
  });

  it("keep the start and the end of long output, and stop output without end", async () => {
    const { sh } = await setUp({}, { outputChars: 40, printedBytes: MIB });
    expect((await sh("printf '\\033[31m'; seq 50000")).output).toMatch(/^1\n2\n[\d\n]+…\n49998\n49999\n50000$/);
    expect(await sh("yes")).toMatchObject({ reason: "error", message: expect.stringContaining("more than 1 MiB") });
  });
});

describeSandbox("setup", () => {
  const INSTALL = "mkdir -p node_modules dist ~/go; cat code lock >node_modules/from; date +%N >~/go/id; touch dist/a";

  it("runs on the trusted commit, and leaves only its dependencies, to be read", async () => {
    const { repo, tree, sh } = await setUp({ code: "trusted ", lock: "1", "a.lock": "1", "vendor/old": "" });
    const head = { ...tree, commit: repo.commit({ code: "head ", "a.lock": "2", "vendor/old": null }) };
    const script = "cat code node_modules/from; echo; ls | xargs; touch node_modules/.vite/a node_modules/b ~/go/c";
    const { output, changedLockFiles } = await sh(script, { ...withSetup(INSTALL), tree: head });
    expect(output).toMatch(/^head trusted 1\na.lock code lock node_modules t.sh\n.*\/b.*Read-only.*\n.*\/c.*Read-only/);
    expect(changedLockFiles).toEqual(["a.lock"]);
  });

  it("runs once for each repository, command and set of lock files", async () => {
    const files = { code: "", lock: "", "go.sum": "1" };
    const { repo, tree, sh, dataDir } = await setUp(files);
    const idOf = async (request = {}, run = sh) =>
      (await run("cat ~/go/id", { ...withSetup(INSTALL), ...request })).output;
    const later = { ...tree, commit: repo.commit({ code: "2" }) };
    const same = await Promise.all([idOf(), idOf(), idOf({ trusted: later })]);
    expect(same).toEqual(Array(3).fill(expect.stringMatching(/^\d+$/)));
    const others = [
      await idOf({ trusted: { ...tree, commit: repo.commit({ "go.sum": "2" }) } }),
      await idOf({ trusted: later, ownInstall: true }),
      await idOf(withSetup(`${INSTALL} dist/b`)),
      await idOf({}, (await setUp(files, {}, { dataDir })).sh),
    ];
    expect([new Set(same).size, new Set([...same, ...others]).size]).toEqual([1, 5]);
  });

  it("is not waited for again by each test after it has failed", async () => {
    const { sh, dataDir } = await setUp();
    const first = await sh("", withSetup("date +%N; exit 7"));
    expect(first).toMatchObject({ reason: "setup_failed", message: "`setup` ended with exit code 7." });
    expect(await sh("", withSetup("date +%N; exit 7"))).toEqual(first);
    expect(readdirSync(path.join(dataDir, "installs"))).toEqual([]);
  });

  it("cannot have the machine's files mounted through a link", async () => {
    const outside = tempDir();
    mkdirSync(path.join(outside, "node_modules"));
    writeFileSync(path.join(outside, "node_modules/.cache"), "CANARY");
    const { sh } = await setUp();
    const setup = `ln -s ${outside}/node_modules node_modules; ln -s ${outside} ~/a; ln -s ${outside} /out/link`;
    expect(await sh("find -L . ~ -name .cache", withSetup(setup))).toMatchObject({ status: "passed", output: "" });
    expect(readFileSync(path.join(outside, "node_modules/.cache"), "utf8")).toBe("CANARY");
  });

  it("evicts the install that has gone unused for longest", async () => {
    const { sh, dataDir } = await setUp({}, { cacheBytes: 2.5 * MIB });
    const root = path.join(dataDir, "installs");
    const folders = () => readdirSync(root).map((name) => path.join(root, name));
    for (const [hours, name] of [..."abac"].entries()) {
      vi.setSystemTime(Date.now() + hours * 3_600_000);
      await sh("", withSetup(`mkdir vendor; head -c 1M /dev/zero >vendor/${name}`)).finally(vi.useRealTimers);
    }
    expect(
      folders()
        .flatMap((folder) => readdirSync(path.join(folder, "files/work/vendor")))
        .sort(),
    ).toEqual(["a", "c"]);
  });
});

describeSandbox.each(["test", "setup"])("during a %s", (stage) => {
  const requestFor = (script: string) => (stage === "setup" ? withSetup(script) : { recipe: { test: script } });
  const leftIn = (dataDir: string) => (existsSync(`${dataDir}/installs`) ? readdirSync(`${dataDir}/installs`) : []);

  it("cancelling leaves no process and no folder, and ends the wait of those in line", async () => {
    const { script, alive } = endless();
    const { sh, dataDir } = await setUp();
    const [first, second] = [new AbortController(), new AbortController()];
    const running = sh("", { ...requestFor(script), signal: first.signal });
    await eventually(() => expect(alive()).toBe(2));
    const waiting = sh("", { ...requestFor(script), signal: second.signal });
    second.abort(new Error("Second"));
    await expect(waiting).rejects.toThrow("Second");
    first.abort(new Error("First"));
    await expect(running).rejects.toThrow("First");
    await eventually(() => expect(alive()).toBe(0));
    expect(leftIn(dataDir)).toEqual([]);
  });

  it("SIGKILL leaves no process and no folder", async () => {
    const { script, alive } = endless();
    const { repo, tree, dataDir } = await setUp();
    const source = (name: string) => JSON.stringify(path.join(import.meta.dirname, "../../src", name));
    const program = `
      import { ObjectStore } from ${source("repo/objects.ts")};
      import { openSandbox } from ${source("sandbox/open.ts")};
      const { objects, commit, dataDir, request } = JSON.parse(process.argv[1]);
      const tree = { store: await ObjectStore.open(objects), commit, hides: () => false };
      const { sandbox } = await openSandbox({ dataDir, env: { PATH: "/usr/local/bin:/usr/bin:/bin" } });
      await sandbox.run({ ...request, tree, trusted: tree, test: { path: "t", content: "" } });`;
    const input = { objects: `${repo.dir}/.git/objects`, commit: tree.commit, dataDir, request: requestFor(script) };
    const args = ["--import", "tsx", "--input-type=module", "-e", program, JSON.stringify(input)];
    const server = spawn(process.execPath, args, { stdio: "inherit" });
    onTestFinished(() => void server.kill("SIGKILL"));
    await eventually(() => expect(alive()).toBe(2));
    expect(leftIn(dataDir)).toHaveLength(stage === "setup" ? 1 : 0);
    server.kill("SIGKILL");
    await eventually(() => expect([alive(), leftIn(dataDir)]).toEqual([0, []]));
  });
});

/** As root, the sandbox has an outer layer, so the tests above say nothing of how it runs without one. */
describe.skipIf(process.getuid?.() !== 0 || !withBubblewrap())("an ordinary user's sandbox", () => {
  it("hides the machine's variables, files and ports, grants no privilege, and keeps its limits", async () => {
    const { port } = await startServer();
    const secret = `/tmp/crosscheck-${randomUUID()}`;
    writeFileSync(secret, "CANARY", { mode: 0o644 });
    onTestFinished(() => rmSync(secret));
    const { script: forever, alive } = endless();
    const hold = "dd if=/dev/zero bs=30M count=1 | sleep 50";
    const jobs = [
      [`cat ${secret} /proc/*/environ; env`],
      [`bash -c 'echo >/dev/tcp/127.0.0.1/${port}'`],
      ["grep -E 'CapEff|NoNewPrivs' /proc/self/status; unshare -U true 2>/dev/null; echo $?"],
      ["for d in . /usr/bin; do head -c 2M /dev/zero >$d/big; done"],
      ["for i in $(seq 40); do sleep 50 & done; echo all", { processes: 20 }],
      [`${hold} & ${hold} & ${hold}`, { memoryBytes: 64 * MIB }],
      [forever, { runMs: 500 }],
    ];
    const source = (name: string) => JSON.stringify(path.join(import.meta.dirname, "../../src/sandbox", name));
    const program = `
      import { confine } from ${source("bubblewrap.ts")};
      import { SANDBOX_LIMITS } from ${source("limits.ts")};
      import { findProgram, findToolchain } from ${source("toolchain.ts")};
      process.setgroups([]), process.setgid(65534), process.setuid(65534);
      const host = { bwrap: findProgram("bwrap", process.env), toolchain: await findToolchain(process.env), privateFolders: [] };
      const exits = [];
      for (const [script, changes] of JSON.parse(process.argv[1])) {
        const limits = { ...SANDBOX_LIMITS, ...changes };
        exits.push(await confine({ ...host, limits }, { script, timeoutMs: limits.runMs, diskBytes: ${MIB} }));
      }
      console.log(JSON.stringify(exits.map(({ output, exceeded }) => exceeded?.message ?? output)));`;
    const args = ["--import", "tsx", "--input-type=module", "-e", program, JSON.stringify(jobs)];
    const { stdout } = await promisify(execFile)(process.execPath, args, { env: { PATH, KEY: "CANARY" } });

    expect(JSON.parse(stdout)).toEqual(
      [
        /^(?!.*CANARY).*HOME=\/home\/sandbox/s,
        /Connection refused/,
        /^CapEff:\s+0+\nNoNewPrivs:\s+1\n1$/,
        /No space.*Read-only/s,
        /^(?!.*all$).*fork/is,
        /more than 64 MiB/,
        /0.5 seconds/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    await eventually(() => expect(alive()).toBe(0));
  });
});
