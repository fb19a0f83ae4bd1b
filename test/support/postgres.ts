import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { freePort } from "./port.js";
import { findProgram, runsWith } from "./programs.js";

const DEBIAN = "/usr/lib/postgresql";

const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
const initdb = findProgram(
  ["initdb"],
  versions.map((version) => path.join(DEBIAN, version, "bin")),
);
const programs = initdb && path.dirname(realpathSync(initdb));

export const withPostgres = () => runsWith("PostgreSQL", () => programs);

/** PostgreSQL refuses to run as root. */
function unprivileged() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"]).toString());
  return { uid: id("-u"), gid: id("-g") };
}

/** A real server on loopback, with its data in a temporary folder. */
export class TestPostgres {
  readonly #dir = mkdtempSync(path.join(tmpdir(), "crosscheck-postgres-"));
  readonly #as = { ...unprivileged(), cwd: this.#dir, env: { LC_ALL: "C" } };
  readonly #port: number;
  readonly #durable: boolean;
  #server?: ChildProcess;
  #databases = 0;

  private constructor(port: number, durable: boolean) {
    this.#port = port;
    this.#durable = durable;
  }

  /** `durable` keeps the waits for the disk, which tests have no use for. */
  static async start({ durable = false } = {}) {
    if (!programs) throw new Error("PostgreSQL's initdb is not on the PATH.");
    const postgres = new TestPostgres(await freePort(), durable);
    const { uid, gid } = postgres.#as;
    if (uid !== undefined && gid !== undefined) chownSync(postgres.#dir, uid, gid);
    const options = ["--pgdata=data", "--username=crosscheck", "--auth=trust", "--encoding=UTF8", "--no-sync"];
    await promisify(execFile)(`${programs}/initdb`, options, postgres.#as);
    await postgres.up();
    return postgres;
  }

  /** Returns the URL of a new, empty database. */
  async database() {
    const name = `test_${++this.#databases}`;
    await query(this.#url("postgres"), `create database ${name}`);
    return this.#url(name);
  }

  async up() {
    const settings = [
      `port=${this.#port}`,
      "listen_addresses=127.0.0.1",
      "unix_socket_directories=",
      `fsync=${this.#durable}`,
    ];
    const args = ["-D", "data", ...settings.flatMap((setting) => ["-c", setting])];
    const server = spawn(`${programs}/postgres`, args, { ...this.#as, stdio: "ignore" });
    this.#server = server;
    for (;;) {
      try {
        await query(this.#url("postgres"), "select 1");
        return;
      } catch (error) {
        if (server.exitCode !== null) throw error;
        await sleep(50);
      }
    }
  }

  /** Cuts every connection, as a restart does. */
  async down() {
    const server = this.#server;
    this.#server = undefined;
    if (server?.exitCode === null && server.kill("SIGINT")) await once(server, "exit");
  }

  async remove() {
    await this.down();
    rmSync(this.#dir, { recursive: true, force: true });
  }

  #url(database: string) {
    return `postgres://crosscheck@127.0.0.1:${this.#port}/${database}`;
  }
}

export async function query(url: string, text: string) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return client.query(text).finally(() => client.end());
}
