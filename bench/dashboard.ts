import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import type { Kysely } from "kysely";
import { history } from "../src/store/migrations.js";
import { DAY_MS } from "../src/store/records.js";
import { openStore } from "../src/store/store.js";
import { addReports, get, TOKEN } from "../test/scoreboard/runs.js";
import { sampleRuns } from "../test/server/dashboard/sample.js";
import { freePort } from "../test/support/port.js";
import { TestPostgres } from "../test/support/postgres.js";
import { ServiceProcess } from "./service/process.js";

/**
 * Stores runs as release 0.1.0 did, lets the built server count them, and then opens each page as the first request
 * of a new process, while /healthz is asked all along: `npm run bench:dashboard -- [--runs N] [--only embedded|postgres]`.
 */

const PAGES = ["", "/runs", "/runs?q=example/repo-7%2310007", "/spending", "/models", "/runs/run7"];
const WITHIN_MS = 1000;
const [REPOS, DAYS, RUNS_PER_PULL, SAMPLES, ROUNDS] = [50, 28, 2, 500, 3];

const { values } = parseArgs({ options: { runs: { type: "string", default: "50000" }, only: { type: "string" } } });
const count = Number(values.runs);

async function seed(place: { dataDir: string; databaseUrl?: string }): Promise<void> {
  const store = await openStore(place);
  const [samples, now] = [sampleRuns(SAMPLES), Date.now()];
  for (let from = 0; from < count; from += SAMPLES) {
    const rows = samples.slice(0, count - from).map((sample, index) => {
      const number = Math.floor((from + index) / RUNS_PER_PULL);
      const ended_at = Math.round(now - DAYS * DAY_MS * (1 - (from + index) / count));
      const tenant = `github/${number % REPOS}`;
      const pull = { tenant, lane: `${tenant}#${number}`, repo: `example/repo-${number % REPOS}`, number };
      const started_at = ended_at - (sample.ended_at - sample.started_at);
      return { ...sample, ...pull, id: `run${from + index}`, started_at, ended_at };
    });
    await addReports(store, rows);
  }
  // The migration is made again, to time it on this many.
  for (const table of ["attempts", "charges", "reviews", "credits"]) await store.db.schema.dropTable(table).execute();
  const started = performance.now();
  await history(store.db as Kysely<unknown>, { name: place.databaseUrl ? "postgres" : "sqlite" });
  console.log(`  migration: ${Math.round(performance.now() - started)} ms`);
  await store.close();
}

/** How long the work took, and the longest that /healthz took meanwhile. */
async function timed(url: string, work: () => Promise<unknown>): Promise<{ ms: number; healthMs: number }> {
  let [isDone, healthMs] = [false, 0];
  const probing = (async () => {
    while (!isDone) {
      const asked = performance.now();
      await (await fetch(`${url}/healthz`)).text();
      healthMs = Math.max(healthMs, Math.round(performance.now() - asked));
      await sleep(50);
    }
  })();
  const started = performance.now();
  await work().finally(() => {
    isDone = true;
  });
  const ms = Math.round(performance.now() - started);
  await probing;
  return { ms, healthMs };
}

async function measure(name: string, databaseUrl?: string): Promise<void> {
  console.log(`${name}, ${count} runs`);
  const dataDir = mkdtempSync(path.join(tmpdir(), "crosscheck-bench-"));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  // No event is sent, so neither the code host nor the model is ever asked.
  const env = {
    ...{ PATH: process.env.PATH, HOST: "127.0.0.1", PORT: String(port), XDG_CONFIG_HOME: dataDir, LOG_FORMAT: "json" },
    ...{ GITEA_URL: url, GITEA_TOKEN: "unused", GITEA_WEBHOOK_SECRET: TOKEN },
    ...{ CROSSCHECK_MODELS: "fake/alpha", CROSSCHECK_PROVIDER_FAKE_URL: url, CROSSCHECK_DASHBOARD_TOKEN: TOKEN },
    ...{ CROSSCHECK_DATA_DIR: dataDir, DATABASE_URL: databaseUrl },
  };
  let isCounted = false;
  const server = new ServiceProcess("serve", url, dataDir, env, ({ msg, cause }) => {
    if (cause) console.error(`${msg}: ${cause}`);
    isCounted ||= msg.startsWith("Counted the runs");
  });
  try {
    await seed({ dataDir, databaseUrl });
    await server.start();
    const counting = await timed(url, async () => {
      while (!isCounted) await sleep(100);
    });
    console.log(`  counted in the background: ${Math.round(counting.ms / 1000)} s; /healthz ${counting.healthMs} ms`);
    for (const page of PAGES) {
      const times = [];
      for (let round = 0; round < ROUNDS; round++) {
        await server.kill().then(() => server.start());
        times.push(await timed(url, () => open(`${url}/dashboard${page}`)));
      }
      const [all, healthMs] = [times.map(({ ms }) => ms), Math.max(...times.map((each) => each.healthMs))];
      console.log(`  /dashboard${page}: ${all.join(", ")} ms; /healthz ${healthMs} ms`);
      if (Math.max(...all, healthMs, counting.healthMs) > WITHIN_MS) process.exitCode = 1;
    }
  } finally {
    await server.kill();
    rmSync(dataDir, { recursive: true });
  }
}

async function open(url: string): Promise<void> {
  const response = await get(url);
  const text = await response.text();
  if (!response.ok || !text.includes("example/")) throw new Error(`${url} answered ${response.status}, with no run`);
}

if (values.only !== "postgres") await measure("Embedded");
if (values.only !== "embedded") {
  const postgres = await TestPostgres.start();
  await measure("PostgreSQL", await postgres.database()).finally(() => postgres.remove());
}
