import { promisify } from "node:util";
import { expect, onTestFinished, vi } from "vitest";
import { loadSettings } from "../../src/config/settings.js";
import { startServer } from "../../src/server/server.js";
import { openStore } from "../../src/store/store.js";
import { CART_AFTER, CART_BEFORE, cleanEnv, makeRepo, startModel } from "./fixtures.js";
import { FakeGitHub } from "./github/index.js";
import type { Script } from "./model.js";
import { freePort } from "./port.js";
import type { Files } from "./repo.js";

export { freePort };

const PATIENCE_MS = 45_000;
/** Unaffected by fake timers, and by a mock of `node:timers/promises`. */
const pause = promisify(setTimeout);

export const until = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: PATIENCE_MS, interval: 25 });

export interface World {
  base?: Files;
  head?: Files;
  /** The text of `.github/crosscheck.yml` on the default branch. */
  policy?: string;
  script?: Script;
  env?: Record<string, string>;
  pull?: { fork?: boolean; draft?: boolean; body?: string; author?: string };
  private?: boolean;
}

/** The real server in this process, between the stand-in for GitHub and a scripted model, with one open pull request. */
export async function startApp(world: World = {}) {
  const base = {
    ...(world.base ?? { "src/cart.ts": CART_BEFORE }),
    ...(world.policy && { ".github/crosscheck.yml": world.policy }),
  };
  const git = makeRepo(base, world.head ?? { "src/cart.ts": CART_AFTER });
  const [model, github, port] = await Promise.all([startModel(world.script), FakeGitHub.start(), freePort()]);
  onTestFinished(() => github.stop());
  const repo = github.addRepo({ owner: "acme", name: "shop", dir: git.dir, private: world.private ?? false });
  repo.setPermission("maintainer", "write");
  const pr = repo.openPull({
    head: "feature",
    base: "main",
    title: "Simplify the total",
    body: "",
    author: "contributor",
    ...world.pull,
  });

  const listener = { HOST: "127.0.0.1", PORT: String(port), LOG_LEVEL: "fatal", CROSSCHECK_PUSH_DELAY: "0" };
  let env = cleanEnv({ ...github.env, ...model.env(), ...listener, ...world.env });
  const start = async () => {
    const settings = loadSettings(env);
    const service = await startServer(env, settings);
    return { service, store: await openStore(settings) };
  };
  let running = await start();
  const stop = () => running.service.stop(0).then(() => running.store.close());
  onTestFinished(async () => {
    await stop();
    expect(github.violations).toEqual([]);
  });

  const url = `http://127.0.0.1:${port}`;
  const deliver = (event: Parameters<typeof github.deliver>[1], options?: { secret?: string }) =>
    github.deliver(`${url}/api/github/webhooks`, event, options);
  /** An incomplete review's next try is minutes away. */
  const dueJobs = async () =>
    (await running.store.jobs.list()).filter(({ id, run_at }) => !(id.startsWith("retry ") && run_at > Date.now()));
  /** Waits until every job that is due has run. */
  const idle = async () => {
    // Not `until`, since a failed assertion at every look is costly.
    const deadline = performance.now() + PATIENCE_MS;
    let jobs = await dueJobs();
    while (jobs.length > 0 && performance.now() < deadline) jobs = await pause(30).then(dueJobs);
    expect(jobs).toEqual([]);
  };
  const send = async (event: Parameters<typeof deliver>[0]) => {
    expect((await deliver(event)).status).toBe(200);
    await idle();
  };
  const marked = (name: string) =>
    pr.comments.filter(
      ({ body, user }) => user.login === github.botLogin && body.startsWith(`<!-- crosscheck:${name}`),
    );

  return {
    git,
    model,
    github,
    repo,
    pr,
    url,
    deliver,
    idle,
    send,
    marked,
    get env() {
      return env;
    },
    get store() {
      return running.store;
    },
    open: () => send(pr.event("opened")),
    /** Commits and pushes, and returns the event without sending it. */
    push(files: Files, message?: string) {
      git.commit(files, message);
      pr.push();
      return pr.event("synchronize");
    },
    command: (body: string, login = "maintainer") => send(pr.commentEvent(pr.addComment(login, body))),
    /** The summary comment, without its hidden markers. */
    summary: () => (marked("summary")[0]?.body ?? "").replace(/<!-- crosscheck:.*? -->/g, "").trim(),
    reply: () => marked("reply").at(-1)?.body ?? "",
    check: (head = pr.headSha) => repo.checkRuns.findLast((run) => run.head_sha === head && run.name === "Crosscheck"),
    writes: () =>
      github.requests.filter(({ method, route }) => method !== "GET" && !/^git$|graphql|access_tokens/.test(route)),
    async restart(changes: Record<string, string> = {}) {
      await stop();
      env = { ...env, ...changes };
      running = await start();
    },
  };
}
