import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseEnv } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { readAppCredentials } from "../../src/config/app.js";
import { until } from "../support/app.js";
import { cleanEnv, cli, startModel, tempDir } from "../support/fixtures.js";
import { FakeGitHub } from "../support/github/index.js";
import { freePort } from "../support/port.js";

const MAIN = fileURLToPath(new URL("../../src/cli/main.ts", import.meta.url));
const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;

async function startGitHub() {
  const github = await FakeGitHub.start();
  onTestFinished(() => github.stop());
  return github;
}

/** A real process, since registration changes the working folder. */
async function serve(cwd: string, github: FakeGitHub, variables: Record<string, string> = {}) {
  const port = await freePort();
  const { GHE_HOST, GHE_PROTOCOL } = github.env;
  const env = cleanEnv({
    PATH: process.env.PATH,
    GHE_HOST,
    GHE_PROTOCOL,
    HOST: "127.0.0.1",
    PORT: String(port),
    ...variables,
  });
  const server = spawn(process.execPath, ["--import", TSX, MAIN, "serve"], { cwd, env, stdio: "ignore" });
  const exited = once(server, "exit");
  onTestFinished(async () => {
    server.kill();
    await exited;
  });
  const url = `http://127.0.0.1:${port}`;
  await until(() => fetch(`${url}/ping`));
  return url;
}

describe("crosscheck serve", () => {
  it("says in one line that the port for its registration page is taken", async () => {
    const { env, url } = await startGitHub();
    const variables = {
      GHE_HOST: env.GHE_HOST,
      GHE_PROTOCOL: env.GHE_PROTOCOL,
      HOST: "127.0.0.1",
      PORT: new URL(url).port,
    };
    expect(await cli(["serve"], variables)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^crosscheck: Cannot listen on .*EADDRINUSE.* Set HOST or PORT\.\n$/),
    });
  });

  it("offers to register a private App with the least permissions, and saves its credentials once", async () => {
    const [cwd, github] = [tempDir(), await startGitHub()];
    const url = await serve(cwd, github, { CROSSCHECK_PUBLIC_URL: "https://review.example.invalid/" });

    const page = await (await fetch(`${url}/probot`)).text();
    const manifest = JSON.parse(/value='(.*)' >/.exec(page)?.[1] ?? "");
    expect(manifest).toMatchObject({
      public: false,
      hook_attributes: { url: "https://review.example.invalid/api/github/webhooks" },
    });
    expect(manifest.default_permissions).toEqual({
      checks: "write",
      contents: "read",
      issues: "read",
      metadata: "read",
      pull_requests: "write",
    });
    const event = { name: "ping", id: "1", payload: {} };
    expect((await github.deliver(`${url}/api/github/webhooks`, event, { secret: "development" })).status).toBe(400);

    const register = () => fetch(`${url}/probot/setup?code=abc`, { redirect: "manual" });
    expect([(await register()).status, (await register()).status]).toEqual([302, 500]);
    const file = path.join(cwd, ".env");
    const { APP_ID, PRIVATE_KEY, WEBHOOK_SECRET } = github.env;
    expect(readFileSync(file, "utf8")).toBe(
      `\nAPP_ID=${APP_ID}\nPRIVATE_KEY=${btoa(PRIVATE_KEY)}\nWEBHOOK_SECRET=${WEBHOOK_SECRET}\n`,
    );
    expect(readAppCredentials({ ...parseEnv(readFileSync(file, "utf8")) })?.privateKey).toBe(PRIVATE_KEY);
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  it("reads .env, but lets the real environment win", async () => {
    const [cwd, github, model] = [tempDir(), await startGitHub(), await startModel()];
    const { APP_ID, PRIVATE_KEY, WEBHOOK_SECRET } = github.env;
    writeFileSync(
      path.join(cwd, ".env"),
      `APP_ID=${APP_ID}\nPRIVATE_KEY="${PRIVATE_KEY}"\nWEBHOOK_SECRET=stale-secret\n`,
    );
    const url = await serve(cwd, github, { ...model.env(), WEBHOOK_SECRET });

    const status = async (secret: string) =>
      (await github.deliver(`${url}/api/github/webhooks`, { name: "ping", id: secret, payload: {} }, { secret }))
        .status;
    expect([await status(WEBHOOK_SECRET), await status("stale-secret")]).toEqual([200, 400]);
  });

  it.each([
    [{ WEBHOOK_SECRET: undefined }, "WEBHOOK_SECRET must be set"],
    [{ WEBHOOK_SECRET: "development" }, "WEBHOOK_SECRET must be set"],
    [{ PRIVATE_KEY: "not a key" }, "The App's key cannot be read"],
    [{ APP_ID: undefined }, "APP_ID is not set"],
    [{ CROSSCHECK_MODELS: undefined }, "No model is set"],
  ])("refuses to start with %j", async (changes, message) => {
    const [github, model] = [await startGitHub(), await startModel()];
    const listener = { HOST: "127.0.0.1", PORT: String(await freePort()), LOG_LEVEL: "fatal" };
    expect(await cli(["serve"], { ...github.env, ...model.env(), ...listener, ...changes })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});
