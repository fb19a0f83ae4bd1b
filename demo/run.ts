import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { screenOf } from "../src/cli/io.js";
import { decodeState } from "../src/pull/posting/state-marker.js";
import { renderTerminal } from "../src/render/terminal.js";
import { reportOf } from "../src/review/verdict/conclude.js";
import { FakeGitHub } from "../test/support/github/index.js";
import { FakeModel } from "../test/support/model.js";
import { freePort } from "../test/support/port.js";
import { TestRepo } from "../test/support/repo.js";
import { renderPage } from "./page.js";
import { hasRecordedProof, recordingFrom, replaying } from "./replies.js";
import { sandboxWorks, vendorTestRunner } from "./sandbox.js";

/** Sends one pull request through the real server, git and pipeline, to a local stand-in for GitHub. */

const here = (name: string): string => fileURLToPath(new URL(name, import.meta.url));
const options = { record: { type: "string" }, out: { type: "string" } } as const;
const { record, out = here("out") } = parseArgs({ options }).values;
const ownModels = process.env.CROSSCHECK_MODELS;
const note = ownModels
  ? `Reviewed by your own models: ${ownModels}.`
  : "The models' replies are replayed from a recording, in which one model played every seat. Everything else ran just now. Set CROSSCHECK_MODELS to use your own.";

const scratch = mkdtempSync(path.join(tmpdir(), "crosscheck-demo-"));
// With the user's own models, their settings decide whether their tests run, as anywhere else.
const wantsProof = ownModels ? process.env.CROSSCHECK_SANDBOX === "bubblewrap" : Boolean(record) || hasRecordedProof();
const proves = wantsProof && (await sandboxWorks(scratch));
const hint = wantsProof && !proves ? "\nWith bubblewrap, on Linux, the demo also proves a finding with a test." : "";

const [title = "", ...description] = readFileSync(here("pull-request/description.md"), "utf8").split("\n");
const git = new TestRepo();
cpSync(here("pull-request/base"), git.dir, { recursive: true });
if (proves) vendorTestRunner(git.dir);
git.commit({}, "Start the shop");
git.git("checkout", "--quiet", "-b", "partial-refunds");
cpSync(here("pull-request/head"), git.dir, { recursive: true });
git.commit({}, title);

const [github, port] = await Promise.all([FakeGitHub.start(), freePort()]);
const model = await FakeModel.start(record ? recordingFrom(record) : replaying());
const repo = github.addRepo({ owner: "acme", name: "shop", dir: git.dir });
const pr = repo.openPull({
  head: "partial-refunds",
  base: "main",
  title,
  body: description.join("\n").trim(),
  author: "contributor",
});

// Of the user's own settings, only those about models may reach the demo's server.
const inherited = ownModels
  ? /^(PATH|HOME|XDG_CONFIG_HOME|NODE_EXTRA_CA_CERTS|\w+_API_KEY|CROSSCHECK_\w+)$/i
  : /^PATH$/i;
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => inherited.test(name))),
  ...github.env,
  HOST: "127.0.0.1",
  PORT: String(port),
  LOG_LEVEL: "warn",
  LOG_FORMAT: "pretty",
  CROSSCHECK_DATA_DIR: scratch,
  CROSSCHECK_SANDBOX: proves ? "bubblewrap" : "off",
  CROSSCHECK_ALLOWED_OWNERS: "acme",
  CROSSCHECK_PROVIDER_DEMO_URL: model.url,
};
const args = [here("../dist/cli/main.js"), "serve", ...(ownModels ? [] : ["--config", here("settings.yml")])];
const server = spawn(process.execPath, args, { cwd: scratch, env, stdio: ["ignore", process.stderr, "inherit"] });
const exited = once(server, "exit");

async function until(ready: () => unknown): Promise<void> {
  while (!(await ready())) {
    if (server.exitCode !== null || server.signalCode) throw new Error("The server has stopped. Its reason is above.");
    await sleep(100);
  }
}

try {
  console.error(`Reviewing "${title}"…\n`);
  await until(() =>
    fetch(`http://127.0.0.1:${port}/ping`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  await github.deliver(`http://127.0.0.1:${port}/api/github/webhooks`, pr.event("opened"));
  const posted = (): string => pr.comments[0]?.body ?? "";
  await until(() => repo.checkRuns[0]?.status === "completed" && !decodeState(posted(), undefined)?.review?.proving);

  const summary = posted();
  const state = decodeState(summary, undefined);
  const report = state && reportOf(state);
  const posts = [
    ...pr.comments.map(({ body }) => ({ heading: "commented", body })),
    ...pr.reviewComments.map(({ path, start_line, line, body }) => ({
      heading: `commented on ${path}:${start_line ? `${start_line}-` : ""}${line}`,
      body,
    })),
  ];
  const page = path.join(out, "review.html");
  mkdirSync(out, { recursive: true });
  writeFileSync(page, renderPage(title, note, posts));
  const { stdout } = process;
  console.log(report ? renderTerminal(report, screenOf(stdout, process.env)) : summary);
  console.log(`${note}${hint}\nThe comments as they were posted: ${page}`);
  process.exitCode = report?.complete ? 0 : 3;
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  server.kill();
  await exited;
  await Promise.all([github.stop(), model.stop()]);
  git.remove();
  rmSync(scratch, { recursive: true, force: true });
}
