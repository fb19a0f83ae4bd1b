import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { FakeGitHub } from "../test/support/github/index.js";
import { callTools, FakeModel, found } from "../test/support/model.js";
import { freePort } from "../test/support/port.js";
import { TestPostgres, withPostgres } from "../test/support/postgres.js";
import { TestRepo } from "../test/support/repo.js";

/**
 * Installs the package outside the checkout, and uses it from a third folder. It needs the npm registry, so it is no
 * part of `npm test`. It installs the tarball locally and the git URL globally; with `--all`, each in both ways.
 * The git URL gives the last commit, without uncommitted work.
 */

const run = promisify(execFile);
const scratch = mkdtempSync(path.join(tmpdir(), "crosscheck-package-"));
const elsewhere = folder("elsewhere");
const finding = {
  path: "a.ts",
  line: 1,
  quote: "export const one = () => 2;",
  severity: "P1",
  title: "One is two",
  body: "It is.",
};
const git = new TestRepo();
git.commit({ "a.ts": "export const one = () => 1;\n" });
git.git("checkout", "--quiet", "-b", "feature");
git.commit({ "a.ts": `${finding.quote}\n` });
const github = await FakeGitHub.start();
const model = await FakeModel.start(({ lens, turn }) => {
  if (lens !== "correctness") return undefined;
  return turn === 0 ? callTools(["find_symbol", { name: "one" }]) : found(finding);
});
const env = {
  PATH: process.env.PATH,
  HOME: elsewhere,
  GHE_HOST: github.env.GHE_HOST,
  GHE_PROTOCOL: "http",
  ...model.env(),
};

function folder(name: string): string {
  mkdirSync(path.join(scratch, name));
  return path.join(scratch, name);
}

async function until(ready: () => unknown): Promise<void> {
  for (let tries = 0; !(await ready()); tries++) {
    assert(tries < 300, "Timed out");
    await sleep(100);
  }
}

async function serving(
  bin: string,
  variables: object,
  use: (url: string, printed: () => string) => Promise<void>,
): Promise<void> {
  const port = await freePort();
  const options = {
    cwd: elsewhere,
    env: { ...env, ...variables, HOST: "127.0.0.1", PORT: String(port), LOG_LEVEL: "warn" },
  };
  const server = spawn(bin, ["serve"], { ...options, stdio: ["ignore", "pipe", "inherit"] });
  let printed = "";
  server.stdout.on("data", (chunk: Buffer) => {
    printed += chunk;
  });
  const exited = once(server, "exit");
  try {
    await until(() => fetch(`http://127.0.0.1:${port}/ping`).catch(() => false));
    await use(`http://127.0.0.1:${port}`, () => printed);
  } finally {
    server.kill();
  }
  assert.deepEqual(await exited, [0, null]);
}

/** Installs without a warning, and reviews a change with what was installed. */
async function installAndReview(spec: string, where: "local" | "global"): Promise<{ home: string; bin: string }> {
  const isGit = spec.startsWith("git+");
  const name = `${isGit ? "git" : "tarball"}-${where}`;
  const home = folder(name);
  writeFileSync(path.join(home, "package.json"), '{ "type": "module" }');
  const flags = ["--no-audit", "--prefer-offline", "--loglevel=warn", "--prefix", home];
  const { stderr } = await run("npm", ["install", ...flags, ...(where === "global" ? ["--global"] : []), spec], {
    cwd: home,
  });
  // Newer npm says that a git URL's `prepare` script was run, which is true.
  const isPrepareNotice = (line: string): boolean =>
    isGit && /^npm warn install-scripts( 1 package has | +crosscheck@\S+ \(prepare: | Run `|$)/.test(line);
  const warnings = stderr.split("\n").filter((line) => line.startsWith("npm warn") && !isPrepareNotice(line));
  assert.deepEqual(warnings, [], `${name} warned:\n${stderr}`);

  const bin = path.join(home, where === "global" ? "bin" : "node_modules/.bin", "crosscheck");
  const { stdout } = await run(bin, ["review", "--repo", git.dir, "--format", "json"], {
    cwd: elsewhere,
    env: { ...env, ...model.env([name]), HOME: home },
  });
  assert.equal(JSON.parse(stdout).verdict, "blocking");
  assert(
    model.calls.some((call) => call.model === name && call.toolResults[0]?.startsWith("## Definitions")),
    `${name} did not find the grammars`,
  );
  console.log(`${name}: installed, and reviewed a change.`);
  return { home, bin };
}

/** Builds the Action as its first step does, and loads it. scripts/check-action.ts runs whole workflows. */
async function buildAction(): Promise<void> {
  const built = folder("action");
  await run(process.execPath, ["scripts/build-action.mjs", built]);
  const event = { GITHUB_EVENT_NAME: "push", GITHUB_EVENT_PATH: "package.json", GITHUB_API_URL: github.apiUrl };
  const { stdout } = await run(process.execPath, ["dist/action/main.js"], { cwd: built, env: event });
  assert.match(stdout, /Nothing to do/);
  console.log("The Action builds and starts.");
}

let postgres: TestPostgres | undefined;
try {
  assert.doesNotMatch(readFileSync("package-lock.json", "utf8"), /"resolved"/, "The lock file names a registry");
  const packed = await run("npm", ["pack", "--silent", "--pack-destination", scratch]);
  const tarball = path.join(scratch, packed.stdout.trim());
  const url = `git+${pathToFileURL(process.cwd())}`;
  const local = installAndReview(tarball, "local");
  const installs: Promise<unknown>[] = [local, installAndReview(url, "global"), buildAction()];
  if (process.argv.includes("--all"))
    installs.push(installAndReview(tarball, "global"), installAndReview(url, "local"));
  // None may still be writing when the folders are removed.
  await Promise.allSettled(installs);
  await Promise.all(installs);
  const { home, bin } = await local;

  const program = `import * as library from "crosscheck";
    console.log(Object.keys(library).join(), (await library.review({ repo: process.argv[1] })).verdict);`;
  const library = await run(process.execPath, ["--input-type=module", "-e", program, git.dir], { cwd: home, env });
  assert.equal(library.stdout, "UsageError,app,review blocking\n");

  await serving(bin, {}, async (url, printed) => {
    await until(async () => printed().includes("?token="));
    const page = await fetch(`${url}${/\/probot\?token=\w+/.exec(printed())?.[0]}`);
    assert.match(await page.text(), /public&#34;:false/);
  });

  // Only a server on PostgreSQL loads the inlined BullMQ.
  postgres = withPostgres() ? await TestPostgres.start() : undefined;
  const stores = { sqlite: {}, ...(postgres && { postgres: { DATABASE_URL: await postgres.database() } }) };
  for (const [name, variables] of Object.entries(stores)) {
    const repo = github.addRepo({ owner: "acme", name, dir: git.dir });
    const pr = repo.openPull({ head: "feature", base: "main", title: "Change", body: "", author: "contributor" });
    await serving(bin, { ...github.env, ...variables }, async (url) => {
      await github.deliver(`${url}/api/github/webhooks`, pr.event("opened"));
      await until(() => repo.checkRuns[0]?.status === "completed");
      assert.match(pr.comments[0]?.body ?? "", /Blocking issues/);
    });
  }
  console.log(`The library works, and so does the server on ${Object.keys(stores).join(" and ")}.`);
} finally {
  await Promise.all([github.stop(), model.stop(), postgres?.remove()]);
  git.remove();
  rmSync(scratch, { recursive: true, force: true });
}
