import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openStore, type Store } from "../../src/store/store.js";
import { hashOf } from "../../src/util/hash.js";
import { GIT_ENV } from "../../test/support/github/git.js";
import { FakeGitHub, type FakePull } from "../../test/support/github/index.js";
import { FakeModel, found } from "../../test/support/model.js";
import { freePort } from "../../test/support/port.js";
import { TestPostgres } from "../../test/support/postgres.js";
import { TestRepo } from "../../test/support/repo.js";
import { ServiceProcess } from "./process.js";

/** Two models through three lenses, and the auditor's sweep. Rulings come on top, and can start early. */
const PANEL_CALLS = 7;
const REPOS = 10;
/** For a webhook, and for /healthz. */
export const MAX_ANSWER_MS = 1000;
const QUOTE = "const first = items[0].price;";
const FINDING = {
  path: "cart.ts",
  line: 2,
  quote: QUOTE,
  severity: "P1",
  title: "Empty cart throws",
  body: "It does.",
};

export type Mode = "embedded" | "postgres";

/** One part of the benchmark is given this, and returns the marks that it missed. */
export interface Bench {
  mode: Mode;
  say(what: string, value: string | number): void;
  /** Smaller in a trial. */
  sized(full: number): number;
}

export interface Setup {
  pulls: number;
  /** Besides the one server. */
  workers: number;
  jobs: number;
  modelMs(): number;
}

export interface Call {
  /** The same for every try at one conversation. */
  key: string;
  answeredAt?: number;
}

const worlds = new Set<World>();
for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, () => Promise.all([...worlds].map((world) => world.clear())).then(() => process.exit(130)));

/** The stand-in for GitHub, a scripted model, a database, and real processes between them. */
export class World {
  readonly pulls: FakePull[] = [];
  readonly processes: ServiceProcess[] = [];
  readonly calls: Call[] = [];
  /** Which process last worked on a pull request, by `owner/name#number`. */
  readonly reviewers = new Map<string, ServiceProcess>();
  /** Counts of what the processes logged as a warning or worse. */
  readonly complaints = new Map<string, number>();
  github!: FakeGitHub;
  store!: Store;
  postgres?: TestPostgres;
  readonly #cleanups: (() => unknown)[] = [];

  /** Adds the check of /healthz to what `use` finds. Whatever happens, it leaves no process and no file behind. */
  static async with({ mode, say }: Bench, setup: Setup, use: (world: World) => Promise<string[]>): Promise<string[]> {
    const world = new World();
    worlds.add(world);
    try {
      await world.#build(mode, setup);
      const worstHealth = await world.#probe();
      const problems = await use(world);
      say("slowest /healthz", `${worstHealth()} ms`);
      say("warnings logged", [...world.complaints].map(([what, count]) => `${count} × ${what}`).join("; ") || "none");
      return worstHealth() > MAX_ANSWER_MS ? [...problems, `/healthz took over ${MAX_ANSWER_MS} ms`] : problems;
    } finally {
      await world.clear();
      worlds.delete(world);
    }
  }

  get webhookUrl(): string {
    return `${this.processes[0]?.url}/api/github/webhooks`;
  }

  /** A failure is left to redelivery, as on GitHub. */
  async open(pull: FakePull): Promise<void> {
    await this.github.deliver(this.webhookUrl, pull.event("opened")).catch(() => {});
  }

  /** Waits until each of these has its verdict and no job is left, or until the time is up. */
  async settle(pulls: readonly FakePull[], withinMs: number): Promise<void> {
    for (const deadline = Date.now() + withinMs; Date.now() < deadline; await sleep(200)) {
      const judged = pulls.every((pull) => checksOf(pull).some(({ status }) => status === "completed"));
      if (judged && (await this.store.jobs.list()).length === 0) return;
    }
  }

  /** Everything by which these differ from having been reviewed once. */
  async audit(pulls: readonly FakePull[], { repeats = false } = {}): Promise<string[]> {
    const runs = await this.store.db.selectFrom("runs").select(["repo", "number"]).execute();
    const problems = pulls.flatMap((pull) => {
      const name = nameOf(pull);
      const counts = {
        comments: pull.comments.length,
        verdicts: pull.comments.filter(({ body }) =>
          body.includes("Crosscheck: Blocking issues (advisory: merge not blocked)\n"),
        ).length,
        reviews: pull.reviews.length,
        "inline comments": pull.reviewComments.length,
        "stored runs": runs.filter(({ repo, number }) => `${repo}#${number}` === name).length,
        checks: checksOf(pull).length,
        "finished checks": checksOf(pull).filter(({ status }) => status === "completed").length,
      };
      return Object.entries(counts).flatMap(([what, count]) => (count === 1 ? [] : `${name} has ${count} ${what}`));
    });
    const asked = new Set(this.calls.map(({ key }) => key));
    const panel = [...asked].filter((key) => !key.includes(" ruling ")).length;
    if (panel !== pulls.length * PANEL_CALLS) problems.push(`${panel} panel conversations for ${pulls.length} reviews`);
    if (!repeats && asked.size < this.calls.length)
      problems.push(`${this.calls.length - asked.size} calls were repeats`);
    if (this.processes.some(({ crashed }) => crashed)) problems.push("a process ended by itself");
    return [...problems, ...this.github.violations];
  }

  async #probe(): Promise<() => number> {
    const urls = this.processes.map(({ url }) => url);
    const prober = fork(new URL("prober.ts", import.meta.url), urls);
    this.#cleanups.push(() => prober.kill());
    let [worst] = (await once(prober, "message")) as [number];
    prober.on("message", (ms: number) => {
      worst = ms;
    });
    return () => (prober.connected ? worst : Infinity);
  }

  async #build(mode: Mode, { pulls, workers, jobs, modelMs }: Setup): Promise<void> {
    const home = mkdtempSync(path.join(tmpdir(), "crosscheck-bench-"));
    this.#cleanups.push(() => rmSync(home, { recursive: true, force: true }));
    this.github = await FakeGitHub.start();
    this.#cleanups.push(() => this.github.stop());
    this.#addPulls(pulls);
    const model = await this.#startModel(modelMs);
    this.postgres = mode === "postgres" ? await TestPostgres.start({ durable: true }) : undefined;
    this.#cleanups.push(() => this.postgres?.remove());
    const databaseUrl = await this.postgres?.database();

    for (let index = 0; index <= workers; index++) {
      const port = String(await freePort());
      const env = {
        ...this.github.env,
        ...model.env(),
        PATH: process.env.PATH,
        XDG_CONFIG_HOME: home,
        HOST: "127.0.0.1",
        PORT: port,
        CROSSCHECK_WORKER_PORT: port,
        DATABASE_URL: databaseUrl,
        CROSSCHECK_DATA_DIR: path.join(home, String(index)),
        CROSSCHECK_JOBS: String(jobs),
        CROSSCHECK_PROVIDER_FAKE_CONCURRENCY: String(jobs * (PANEL_CALLS + 1)),
      };
      const command = index === 0 ? "serve" : "worker";
      const child: ServiceProcess = new ServiceProcess(command, `http://127.0.0.1:${port}`, home, env, (line) => {
        if (line.pr) this.reviewers.set(`${line.repo}#${line.pr}`, child);
        if ((line.level ?? 0) >= 40) this.complaints.set(line.msg, (this.complaints.get(line.msg) ?? 0) + 1);
      });
      this.processes.push(child);
      this.#cleanups.push(() => child.kill());
    }
    await Promise.all(this.processes.map((child) => child.start()));
    this.store = await openStore({ dataDir: path.join(home, "0"), databaseUrl });
    this.#cleanups.push(() => this.store.close());
  }

  /** Each pull request has a commit of its own, so that each costs a fetch. */
  #addPulls(count: number): void {
    const source = new TestRepo();
    this.#cleanups.push(() => source.remove());
    source.commit({ "cart.ts": "export function total(items) {\n}\n" }, "Start");
    const commit = (index: number): string => {
      const text = `export function total(items) {\n  ${QUOTE}\n  return first + "change-${index}-end";\n}\n`;
      const header = `commit refs/heads/pr${index}\ncommitter A <a@example.com> 1700000000 +0000\ndata 6\nChange\n`;
      return `${header}from refs/heads/main\nM 644 inline cart.ts\ndata ${text.length}\n${text}\n`;
    };
    const input = Array.from({ length: count }, (_, index) => commit(index)).join("");
    execFileSync("git", ["fast-import", "--quiet"], { cwd: source.dir, env: GIT_ENV, input });
    for (let first = 0; first < Math.min(REPOS, count); first++) {
      const repo = this.github.addRepo({ owner: "acme", name: `shop${first}`, dir: source.dir, private: true });
      for (let index = first; index < count; index += REPOS) {
        const pull = repo.openPull({ head: `pr${index}`, sync: false });
        // The stand-in runs git for this and keeps the result, which is better done before the clock starts.
        pull.json();
        this.pulls[index] = pull;
      }
    }
  }

  async #startModel(modelMs: () => number): Promise<FakeModel> {
    const model = await FakeModel.start(async ({ raw, model: name, task, lens, response }) => {
      model.calls.length = 0;
      const call: Call = { key: [/change-(\d+)-end/.exec(raw)?.[1], name, task, lens, hashOf([raw], 8)].join(" ") };
      this.calls.push(call);
      await sleep(modelMs());
      if (!response.destroyed) call.answeredAt = Date.now();
      return task === "review" ? found(FINDING) : undefined;
    });
    this.#cleanups.push(() => model.stop());
    return model;
  }

  async clear(): Promise<void> {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
  }
}

export function nameOf({ repo, number }: FakePull): string {
  return `${repo.owner}/${repo.name}#${number}`;
}

export function checksOf({ repo, headSha }: FakePull): FakePull["repo"]["checkRuns"] {
  return repo.checkRuns.filter(({ head_sha }) => head_sha === headSha);
}
