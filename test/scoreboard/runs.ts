import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import type { Finding, Proof, Report, Run } from "../../src/review/report.js";
import { EMPTY_STATE } from "../../src/review/state.js";
import { addUsage, NO_USAGE } from "../../src/review/usage.js";
import { conclude, type Draft, type LensRun } from "../../src/review/verdict/conclude.js";
import { countEarlierRuns } from "../../src/scoreboard/earlier-runs.js";
import { BLANK, ENDINGS } from "../../src/scoreboard/outcomes.js";
import type { TimelineEntry } from "../../src/scoreboard/timeline.js";
import { openDashboard } from "../../src/server/dashboard/handler.js";
import type { AttemptRow, RunRow } from "../../src/store/schema.js";
import { openStore, type Store } from "../../src/store/store.js";
import { EMPTY_CART, tempDir } from "../support/fixtures.js";

/** Made-up runs, and a server that shows them. */

export const TOKEN = "a-token-for-the-tests";
export const HEAD = "4e17925".padEnd(40, "0");

export const costing = (cost: number | null) => ({ ...NO_USAGE, calls: 1, promptTokens: 9000, cost });

export const PROOF: Proof = {
  ...{
    status: "proven",
    writtenAt: HEAD,
    head: HEAD,
    model: "prover",
    passes: "edits",
    usage: NO_USAGE,
    durationMs: 1,
  },
  test: { path: "test/cart.test.ts", content: "expect(cartTotal([])).toBe(0);\n" },
  failure: "TypeError: Cannot read properties of undefined",
};

export function sweep(model: string, more: Partial<Run> = {}): Run {
  return { model, status: "done", summary: "", unreviewed: [], durationMs: 1000, usage: costing(0.25), ...more };
}

export const review = (model: string, lens: string, more: Partial<Run> = {}): LensRun => ({
  ...sweep(model, more),
  lens,
});

/** Each raiser is "model lens", or "sweep". */
export function finding(id: string, raisers: string[], more: Partial<Finding> = {}): Finding {
  const pairs = raisers.filter((raiser) => raiser !== "sweep").map((raiser) => raiser.split(" "));
  const raisedBy = pairs.map(([model = "", lens = ""]) => ({ model, lens }));
  return {
    ...EMPTY_CART,
    ...{ id, severity: "P1", side: "head", endLine: 2, status: "confirmed", state: "open", preExisting: false },
    raisedBy,
    models: [...new Set(raisedBy.map(({ model }) => model))],
    lenses: [...new Set(raisedBy.map(({ lens }) => lens))],
    sweep: raisers.includes("sweep"),
    firstSeen: HEAD,
    ...more,
  };
}

export function report(more: Partial<Draft> = {}): Report {
  const { reviews = [review("alpha", "security")] } = more;
  return conclude({
    ...{ version: 1, base: "b".repeat(40), head: HEAD, uncommitted: false, setup: "", durationMs: 2000 },
    ...{ findings: [], audit: { filesRead: [] }, files: ["src/cart.ts"], skipped: [], notes: [], reviews },
    lenses: [...new Set(reviews.map(({ lens }) => lens))].map((name) => ({ name, title: name, emoji: "" })),
    usage: addUsage(...[...reviews, ...(more.sweep ? [more.sweep] : [])].map(({ usage }) => usage)),
    ...more,
  });
}

const owner = (number: number) => ({ lane: `github/1#${number}`, tenant: "github/1", installation: "github/1" });
const start = Date.now() - 3_600_000;
let made = 0;

/** Each is later than the one before, unless `more` says otherwise. */
export function row(of: Report, more: Partial<RunRow> = {}, timeline: TimelineEntry[] = []): RunRow {
  const { number = 1, ended_at = start + made } = more;
  return {
    ...{ ...owner(number), id: `run${made++}`, repo: "acme/shop", number, head: of.head, verdict: of.verdict },
    ...{
      started_at: ended_at - of.durationMs,
      ended_at,
      report: JSON.stringify(of),
      timeline: JSON.stringify(timeline),
    },
    ...more,
  };
}

/** Stores them as release 0.1.0 did. */
export async function addReports({ db }: Store, rows: RunRow[]) {
  for (let from = 0; from < rows.length; from += 200)
    await db
      .insertInto("runs")
      .values(rows.slice(from, from + 200))
      .execute();
}

export async function addRuns(store: Store, rows: RunRow[]) {
  await addReports(store, rows);
  await countEarlierRuns(store);
}

/** A run that made no report. */
export function attempt(id: string, more: Partial<AttemptRow> = {}): AttemptRow {
  const { number = 1, ended_at = start + made++ } = more;
  return {
    ...{ ...BLANK, ...ENDINGS.answered, ...owner(number), id, run: id, attempt: 1, job: "", task: "Review" },
    ...{ repo: "acme/shop", number, head: HEAD, started_at: ended_at - 2000, ended_at, ...more },
  };
}

export const setLatest = ({ records }: Store, latest: Report, number = 1) =>
  records.saveState({ ...owner(number), ref: "{}" }, { ...EMPTY_STATE, findings: latest.findings });

export function addJob({ queue }: Store, number: number, job: object, delayMs = 0, name = "acme/shop") {
  const [login, repo] = name.split(/\/(.*)/);
  const payload = JSON.stringify({
    ...job,
    pull: { forge: "github", installation: "1", repoId: 1, owner: login, repo, number },
  });
  return queue.add({ ...owner(number), id: `job${number}`, kind: "work", head: null, payload, delayMs });
}

export async function storeWith(rows: RunRow[] = [], databaseUrl?: string) {
  const dataDir = tempDir();
  const store = await openStore({ dataDir, databaseUrl });
  onTestFinished(() => store.close());
  await addRuns(store, rows);
  return { ...store, dataDir, databaseUrl };
}

export type Stored = Awaited<ReturnType<typeof storeWith>>;

/** What the dashboard leaves alone is answered with 418. */
export async function listen(store: Stored, token: string | undefined, log = { error() {} }) {
  const settings = { ...store, dashboardToken: token, secrets: [TOKEN] };
  const sites = { github: "https://github.example", gitea: "https://example.org/git" };
  const dashboard = openDashboard({ settings, sites, log });
  const server = createServer(async (request, response) => {
    if (!(await dashboard.handle(request, response))) response.writeHead(418).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = () => {
    server.close().closeAllConnections();
    return dashboard.close();
  };
  return { url, close };
}

export async function serve(store: Stored, options: { token?: string; log?: { error(): void } } = { token: TOKEN }) {
  const { url, close } = await listen(store, options.token, options.log);
  onTestFinished(close);
  return url;
}

export const get = (url: string, authorization = `Bearer ${TOKEN}`, method = "GET") =>
  fetch(url, { method, headers: { authorization } });

/** A page's text, without its header. */
export async function read(url: string) {
  const page = await (await get(url)).text();
  return page
    .replace(/^.*<main>|<form.*<\/form>|<[^>]+>/gs, " ")
    .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))
    .replace(/\s+/g, " ");
}
