import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, constants, copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { freePort } from "./port.js";
import { findProgram, runsWith } from "./programs.js";

const GITEA_BINARY = findProgram(["gitea"]);

export const withGitea = () => runsWith("Gitea", () => GITEA_BINARY);

const PASSWORD = "only-for-these-tests";
const NOBODY = 65_534;
const STARTS = 3;
const START_MS = 60_000;
/** For the hook that starts a server. */
export const GITEA_TIMEOUT = (STARTS + 1) * START_MS;

function configuration(dir: string, port: number) {
  return `
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[queue]
; Otherwise each step waits for more work to batch.
BATCH_LENGTH = 1
[indexer]
ISSUE_INDEXER_TYPE = db
[api]
; Small pages, so that lists take several.
MAX_RESPONSE_ITEMS = 3
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 30
[log]
MODE = console
LEVEL = Warn
`;
}

/**
 * A real Gitea on loopback with these users, and its data in a temporary folder. It never reaches the network.
 * A start can stall on a busy machine, so one that fails is reported with its log, and made again.
 */
export async function startGitea(logins: string[]) {
  for (let start = 1; ; start++) {
    try {
      return await startOnce(logins, AbortSignal.timeout(START_MS));
    } catch (error) {
      if (start === STARTS) throw error;
      console.warn(error);
    }
  }
}

async function startOnce(logins: string[], signal: AbortSignal) {
  const [dir, port] = [mkdtempSync(path.join(tmpdir(), "crosscheck-gitea-")), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const config = path.join(dir, "app.ini");
  writeFileSync(config, configuration(dir, port));
  let binary = GITEA_BINARY ?? "gitea";
  // Gitea refuses to run as root, and nobody else may look into root's folders.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) {
    copyFileSync(binary, path.join(dir, "gitea"), constants.COPYFILE_FICLONE);
    binary = path.join(dir, "gitea");
    for (const file of [dir, config]) chownSync(file, user.uid, user.gid);
  }
  const options = { ...user, cwd: dir, env: { PATH: process.env.PATH, HOME: dir, USER: "git" } };
  const server = spawn(binary, ["web", "--config", config], options);
  let log = "";
  for (const output of [server.stdout, server.stderr]) output.on("data", (text) => (log += text));
  const exited = once(server, "exit");
  async function stop() {
    server.kill("SIGKILL");
    await exited;
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  }

  /** The API as one user. Each call gives the answer's JSON, and throws unless the status is a success. */
  const as = (login: string) =>
    // biome-ignore lint/suspicious/noExplicitAny: tests read whichever fields they assert on.
    async function api(method: string, route: string, body?: object, signal?: AbortSignal): Promise<any> {
      const response = await fetch(`${url}/api/v1${route}`, {
        method,
        signal,
        headers: { authorization: `Basic ${btoa(`${login}:${PASSWORD}`)}`, "content-type": "application/json" },
        body: JSON.stringify(body),
      });
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${route}: ${response.status} ${text}`);
      return text ? JSON.parse(text) : undefined;
    };
  const account = (username: string) => ({ username, password: PASSWORD, email: `${username}@example.invalid` });

  try {
    while (!(await fetch(`${url}/api/healthz`, { signal: AbortSignal.timeout(5000) }).catch(() => undefined))?.ok) {
      const end = server.exitCode ?? server.signalCode;
      if (end !== null) throw new Error(`It ended with ${end}`);
      await sleep(100, undefined, { signal });
    }
    const flags = Object.entries(account("operator")).map(([name, value]) => `--${name}=${value}`);
    const create = ["admin", "user", "create", "--admin", "--must-change-password=false", ...flags];
    await promisify(execFile)(binary, [...create, "--config", config], { ...options, signal });
    for (const login of logins) {
      await as("operator")("POST", "/admin/users", { ...account(login), must_change_password: false }, signal);
    }
  } catch (cause) {
    await stop();
    throw new Error(`Gitea did not start. Its log:\n${log}`, { cause });
  }

  return {
    url,
    stop,
    as,
    async token(login: string, scopes: string[]): Promise<string> {
      return (await as(login)("POST", `/users/${login}/tokens`, { name: crypto.randomUUID(), scopes })).sha1;
    },
    /** Signs in, and gives a way to send the forms of Gitea's pages, which can do more than its API. */
    async browse(login: string) {
      const cookies = new Map<string, string>();
      async function visit(page: string, fields?: Record<string, string>) {
        const response = await fetch(url + page, {
          redirect: "manual",
          headers: { cookie: [...cookies].map((pair) => pair.join("=")).join("; ") },
          ...(fields && {
            method: "POST",
            body: new URLSearchParams({ ...fields, _csrf: cookies.get("_csrf") ?? "" }),
          }),
        });
        for (const cookie of response.headers.getSetCookie()) {
          const [, name = "", value = ""] = /^(.*?)=([^;]*)/.exec(cookie) ?? [];
          cookies.set(name, value);
        }
        const text = await response.text();
        if (response.status >= 400) throw new Error(`${page}: ${response.status} ${text.slice(0, 200)}`);
      }
      await visit("/user/login", { user_name: login, password: PASSWORD });
      await visit("/");
      return visit;
    },
    /** Where that user pushes to. */
    remote: (login: string, repo: string) => `http://${login}:${PASSWORD}@127.0.0.1:${port}/${repo}.git`,
  };
}

export type RealGitea = Awaited<ReturnType<typeof startGitea>>;
