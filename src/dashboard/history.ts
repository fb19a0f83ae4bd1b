import { setImmediate as yieldTurn } from "node:timers/promises";
import { type SelectQueryBuilder, sql } from "kysely";
import type { Moment } from "../app/timeline.js";
import { remember, unique } from "../collections.js";
import type { Finding, Report } from "../review/report.js";
import { DAY_MS } from "../store/records.js";
import type { Database, RunRow, Tables } from "../store/schema.js";

const IDS_PER_PAGE = 1000;
const REPORTS_PER_PAGE = 50;

export interface Filter {
  days?: number;
  /** `owner/name`, in any case. */
  repo?: string;
}

/** A run whose report cannot be read has none. */
export interface StoredRun extends Omit<RunRow, "report" | "timeline"> {
  report?: Report;
  timeline: Moment[];
}

export interface PullHistory {
  /** Oldest first. */
  runs: StoredRun[];
  /** As they are now, with whatever was decided after the last run. */
  findings: Finding[];
}

/** Every pull request that has a run within the filter. Only the runs' ids are all held at once. */
export async function* pullHistories(db: Database, filter: Filter): AsyncGenerator<PullHistory> {
  let page: string[] = [];
  for (const ids of await runIdsByPull(db, filter)) {
    page.push(...ids);
    if (page.length < REPORTS_PER_PAGE) continue;
    yield* await readPulls(db, page);
    page = [];
  }
  yield* await readPulls(db, page);
}

async function runIdsByPull(db: Database, filter: Filter): Promise<Iterable<string[]>> {
  const byLane = new Map<string, string[]>();
  const all = db.selectFrom("runs").select(["id", "lane", "repo", "ended_at"]).limit(IDS_PER_PAGE);
  let rows = await beyond(all, ">", { ended_at: startOf(filter), id: "" }).execute();
  while (rows.length > 0) {
    // Filtered here, since no index has the name, and one query for a rare one would read the whole table.
    for (const { id, lane, repo } of rows) {
      if (!filter.repo || repo.toLowerCase() === filter.repo.toLowerCase()) remember(byLane, lane, () => []).push(id);
    }
    await yieldTurn();
    rows = await beyond(all, ">", rows.at(-1)).execute();
  }
  return byLane.values();
}

async function readPulls(db: Database, ids: readonly string[]): Promise<PullHistory[]> {
  const byLane = new Map<string, StoredRun[]>();
  for (let from = 0; from < ids.length; from += REPORTS_PER_PAGE) {
    // SQLite answers without leaving the event loop, so webhooks get a turn only here.
    await yieldTurn();
    const page = db.selectFrom("runs").where("id", "in", ids.slice(from, from + REPORTS_PER_PAGE));
    const rows = await page.selectAll().execute();
    rows.sort((a, b) => a.ended_at - b.ended_at);
    for (const row of rows) remember(byLane, row.lane, () => []).push(toRun(row));
  }
  const latest = await latestFindings(db, [...byLane.keys()]);
  return [...byLane].map(([lane, runs]) => ({ runs, findings: latest.get(lane) ?? [] }));
}

export async function latestFindings(db: Database, lanes: readonly string[]): Promise<Map<string, Finding[]>> {
  if (lanes.length === 0) return new Map();
  const rows = await db.selectFrom("pulls").select(["lane", "state"]).where("lane", "in", unique(lanes)).execute();
  return new Map(rows.map(({ lane, state }) => [lane, parse<{ report?: Report }>(state)?.report?.findings ?? []]));
}

export async function findRun(db: Database, id: string): Promise<StoredRun | undefined> {
  const row = await db.selectFrom("runs").selectAll().where("id", "=", id).executeTakeFirst();
  return row && toRun(row);
}

/** Newest first, going on from the run `before`. */
export async function recentRuns(db: Database, filter: Filter, limit: number, before?: Place): Promise<StoredRun[]> {
  const all = db.selectFrom("runs").selectAll().where("ended_at", ">=", startOf(filter)).limit(limit);
  const runs = filter.repo ? all.where(sql`lower(repo)`, "=", filter.repo.toLowerCase()) : all;
  return (await beyond(runs, "<", before).execute()).map(toRun);
}

type Place = Pick<RunRow, "ended_at" | "id">;
type Runs<Row> = SelectQueryBuilder<Tables, "runs", Row>;

function startOf({ days }: Filter): number {
  return days ? Math.max(0, Date.now() - days * DAY_MS) : 0;
}

/** Pages by key, since runs come and go between pages. */
function beyond<Row>(runs: Runs<Row>, way: "<" | ">", place?: Place): Runs<Row> {
  const order = way === ">" ? "asc" : "desc";
  const sorted = runs.orderBy("ended_at", order).orderBy("id", order);
  if (!place) return sorted;
  return sorted
    .where("ended_at", `${way}=`, place.ended_at)
    .where((row) => row.or([row("ended_at", way, place.ended_at), row("id", way, place.id)]));
}

function toRun(row: RunRow): StoredRun {
  const report = parse<Report>(row.report);
  const readable = report?.version === 1 && Array.isArray(report.reviews) && Array.isArray(report.findings);
  return { ...row, report: readable ? report : undefined, timeline: parse<Moment[]>(row.timeline) ?? [] };
}

function parse<T>(json: string): T | undefined {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
