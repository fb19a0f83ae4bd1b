import { expect, it, onTestFinished } from "vitest";
import { loadSettings } from "../../src/config/settings.js";
import { startServer } from "../../src/server/server.js";
import { cleanEnv, startModel } from "../support/fixtures.js";
import { FakeGitHub } from "../support/github/index.js";
import { freePort } from "../support/port.js";

async function setUp() {
  const [model, github, port] = await Promise.all([startModel(), FakeGitHub.start(), freePort()]);
  onTestFinished(() => github.stop());
  const env = cleanEnv({ ...github.env, ...model.env(), HOST: "127.0.0.1", PORT: String(port), LOG_LEVEL: "fatal" });
  return { env, get: (name: string) => fetch(`http://127.0.0.1:${port}/${name}`) };
}

it("is not ready until its jobs' thread has started", async () => {
  const { env, get } = await setUp();
  const ready = () => get("readyz").then(async (response) => `${response.status} ${await response.text()}`);
  let before: string | undefined;
  const service = await startServer(env, loadSettings(env), async () => {
    before = await ready();
    return { metrics: async () => "", isStuck: () => false, drain: async () => {} };
  });
  onTestFinished(() => service.stop(0));
  expect([before, await ready()]).toEqual(["503 starting\n", "200 ready\n"]);
});

it("fails /healthz while the jobs' thread is stuck, and still stops when that thread cannot drain", async () => {
  const { env, get } = await setUp();
  let isStuck = false;
  const service = await startServer(env, loadSettings(env), async () => ({
    metrics: async () => "",
    isStuck: () => isStuck,
    drain: () => Promise.reject(new Error("No answer")),
  }));
  const health = () => get("healthz").then(({ status }) => status);

  const before = await health();
  isStuck = true;
  const after = await health();
  await service.stop(0);

  expect([before, after]).toEqual([200, 503]);
});
