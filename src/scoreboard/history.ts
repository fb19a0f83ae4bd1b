import { type SelectQueryBuilder, sql } from "kysely";
import type { Finding, Report } from "../review/report.js";
import { openState } from "../review/stored-state.js";
import type { AttemptRow, Database, RunOutcome, Tables } from "../store/schema.js";
import { readReport } from "../store/scores.js";
import { parseJson } from "../util/json.js";
import { type Filter, inScope } from "./filter.js";
import { type Spending, spendingBy } from "./spending.js";
import type { TimelineEntry } from "./timeline.js";

export type ListedRun = AttemptRow & { spending?: Spending };

export interface RunQuery extends Filter {
  outcomes?: readonly RunOutcome[];
  /** Only the runs that ended before this one. */
  before?: AttemptRow;
  /** Of each job's runs with these outcomes, only the last. */
  lastOnly?: boolean;
}

/** Newest first. It pages by key, since runs come and go between pages. */
export async function listRuns(db: Database, query: RunQuery, limit: number): Promise<ListedRun[]> {
  const { before, outcomes, lastOnly } = query;
  let runs = selectAttempts(db, query).selectAll().orderBy("ended_at", "desc").orderBy("id", "desc").limit(limit);
  if (outcomes) runs = runs.where("outcome", "in", outcomes);
  if (outcomes && lastOnly)
    runs = runs.where(sql<boolean>`not exists (
      select 1 from attempts later
      where later.run = attempts.run and later.attempt > attempts.attempt and later.outcome in (${sql.join(outcomes)}))`);
  if (before) runs = runs.where(sql<boolean>`(ended_at, id) < (${before.ended_at}, ${before.id})`);
  return withSpending(db, await runs.execute());
}

export async function countOutcomes(db: Database, filter: Filter): Promise<Partial<Record<RunOutcome, number>>> {
  const rows = await selectAttempts(db, filter)
    .select(["outcome", sql<number>`count(*)`.as("count")])
    .groupBy("outcome")
    .orderBy("outcome")
    .execute();
  return Object.fromEntries(rows.map(({ outcome, count }) => [outcome, count]));
}

export async function countPulls(db: Database, filter: Filter): Promise<number> {
  const { count } = await selectAttempts(db, filter)
    .where("outcome", "!=", "unreadable")
    .select(sql<number>`count(distinct lane)`.as("count"))
    .executeTakeFirstOrThrow();
  return count;
}

function selectAttempts(db: Database, filter: Filter): SelectQueryBuilder<Tables, "attempts", object> {
  const { number, id } = filter;
  let runs = db.selectFrom("attempts").where(inScope(filter, "ended_at"));
  if (number !== undefined) runs = runs.where("number", "=", number);
  if (id) runs = runs.where((row) => row.or([row("run", "=", id), row("id", "=", id), row("head", "like", `${id}%`)]));
  return runs;
}

/** By its own id, or by that of its job, which stands for the latest attempt. */
export async function findRun(db: Database, id: string): Promise<AttemptRow | undefined> {
  if (!/^[\w-]+$/.test(id)) return undefined;
  return db
    .selectFrom("attempts")
    .selectAll()
    .where((row) => row.or([row("id", "=", id), row("run", "=", id)]))
    .orderBy("attempt", "desc")
    .limit(1)
    .executeTakeFirst();
}

/** Every attempt at these jobs, oldest first. */
export async function attemptsAt(db: Database, runs: readonly string[]): Promise<ListedRun[]> {
  if (runs.length === 0) return [];
  const attempts = db.selectFrom("attempts").selectAll().where("run", "in", runs).orderBy("attempt");
  return withSpending(db, await attempts.execute());
}

async function withSpending(db: Database, runs: readonly AttemptRow[]): Promise<ListedRun[]> {
  const ids = runs.map(({ id }) => id);
  const spent = await spendingBy(db, "attempt", ids);
  return runs.map((run) => ({ ...run, spending: spent.get(run.id) }));
}

export interface StoredReview {
  /** Absent if it cannot be read. */
  report?: Report;
  timeline: TimelineEntry[];
  /** As they are now, with whatever was decided after the run. */
  latest: Finding[];
}

export async function findReview(db: Database, { report: id, lane }: AttemptRow): Promise<StoredReview | undefined> {
  const row = await db.selectFrom("runs").select(["report", "timeline"]).where("id", "=", id).executeTakeFirst();
  if (!row) return undefined;
  const timeline = (parseJson(row.timeline) ?? []) as TimelineEntry[];
  return { report: readReport(row.report), timeline, latest: (await latestFindings(db, [lane])).get(lane) ?? [] };
}

export async function latestFindings(db: Database, lanes: readonly string[]): Promise<Map<string, Finding[]>> {
  const rows = await db.selectFrom("pulls").select(["lane", "state"]).where("lane", "in", lanes).execute();
  return new Map(rows.map(({ lane, state }) => [lane, findingsIn(state)]));
}

/** One row that cannot be read must not take the whole page down. */
function findingsIn(state: string): Finding[] {
  try {
    return openState(JSON.parse(state)).findings;
  } catch {
    return [];
  }
}

/** With what has become of it on its pull request since its run. */
export function withLatestState(finding: Finding, latest: readonly Finding[]): Finding {
  const now = latest.find(({ id, firstSeen }) => id === finding.id && firstSeen === finding.firstSeen);
  if (!now) return finding;
  return {
    ...finding,
    state: now.state,
    decision: now.decision,
    fixedIn: now.fixedIn,
    proof: now.proof ?? finding.proof,
  };
}
