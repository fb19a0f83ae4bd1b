import { once } from "node:events";
import { appendFileSync, chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { run } from "probot";
import { parse, stringify } from "yaml";
import { readAsset } from "../assets.js";
import { ENV_FILE, readListener } from "../config/app.js";
import { messageOf, UsageError } from "../errors.js";
import type { Env } from "../repo/git.js";

const CREDENTIALS = ["APP_ID", "PRIVATE_KEY", "WEBHOOK_SECRET"];
/** What Probot's wizard reads straight from the process. */
const WIZARD_VARIABLES = ["GHE_HOST", "GHE_PROTOCOL", "GH_ORG"];

/** Serves Probot's page for registering the App, until `stop` is called. */
export async function offerRegistration(
  env: Env,
  publicUrl: string | undefined,
  say: (line: string) => void,
): Promise<{ stop(): Promise<void> }> {
  const { host, port, webhookPath, webhookProxy } = readListener(env);
  await checkPort(host, port);
  const address = publicUrl?.replace(/\/+$/, "") ?? `http://${host}:${port}`;
  const manifest = {
    ...parse(readAsset("app.yml")),
    url: address,
    hook_attributes: { url: webhookProxy ?? address + webhookPath },
  };

  // The wizard reads its manifest from the working folder, which for an installed package is not ours.
  const [home, envFile] = [process.cwd(), path.resolve(ENV_FILE)];
  const folder = mkdtempSync(path.join(tmpdir(), "crosscheck-setup-"));
  writeFileSync(path.join(folder, "app.yml"), stringify(manifest));
  writeFileSync(path.join(folder, "package.json"), readAsset("package.json"));
  process.chdir(folder);
  // Left to itself, it would open a channel at smee.io that anyone with the link can read.
  process.env.NO_SMEE_SETUP = "true";
  for (const name of WIZARD_VARIABLES) if (env[name]) process.env[name] = env[name];

  let saved = false;
  const updateEnv = (values: Record<string, string | undefined>): Record<string, string> => {
    // The page has no login, so it may set up one App and no second.
    if (saved) throw new Error("An App has already been registered. Restart the server.");
    const lines = CREDENTIALS.map((name) => `${name}=${asEnvValue(name, String(values[name]))}`);
    appendFileSync(envFile, `\n${lines.join("\n")}\n`, { mode: 0o600 });
    chmodSync(envFile, 0o600);
    saved = true;
    say(`Saved the credentials of App ${Number(values.APP_ID)} in ${envFile}. Set the models, and restart the server.`);
    return {};
  };

  const server = await run(() => {}, {
    env: { HOST: host, PORT: String(port), LOG_LEVEL: "error", WEBHOOK_SECRET: crypto.randomUUID() },
    updateEnv,
  });
  say(`No GitHub App is set up yet. Open http://${host}:${port}/probot to register one.`);
  if (!publicUrl && !webhookProxy)
    say(
      "GitHub must be able to reach this server: first set CROSSCHECK_PUBLIC_URL to its public address, or WEBHOOK_PROXY_URL to a relay.",
    );
  return {
    async stop() {
      await server.stop();
      process.chdir(home);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** The wizard would answer a port that is taken with a stack trace. */
async function checkPort(host: string, port: number): Promise<void> {
  const probe = createServer().listen(port, host);
  await once(probe, "listening").catch((error: unknown) => {
    throw new UsageError(`Cannot listen on ${host}:${port} (${messageOf(error)}). Set HOST or PORT.`);
  });
  await once(probe.close(), "close");
}

/** Docker's --env-file would keep quotes, so the key is written in base64, which needs none. */
function asEnvValue(name: string, value: string): string {
  const bare = value.replaceAll('"', "");
  if (name === "PRIVATE_KEY") return Buffer.from(bare).toString("base64");
  return /^[\w+/=.-]+$/.test(bare) ? bare : `"${bare.replace(/[\r\n]/g, "")}"`;
}
