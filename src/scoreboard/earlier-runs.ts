import { setImmediate as yieldTurn } from "node:timers/promises";
import { type RawBuilder, type SelectQueryBuilder, sql } from "kysely";
import type { Report, Usage } from "../review/report.js";
import { addUsage, NO_USAGE, totalTokens } from "../review/usage.js";
import { dayOf, type Records } from "../store/records.js";
import type { AttemptRow, ChargeRow, Database, RunRow, Tables } from "../store/schema.js";
import { addScores, inBatches, readReport, reviewersOf } from "../store/scores.js";
import { toSums } from "../store/usage.js";
import { groupBy, sum, unique } from "../util/collections.js";
import { withRetries } from "../util/waiting.js";
import { latestFindings, withLatestState } from "./history.js";
import { BLANK, ENDINGS, endingOfReport, resultOf } from "./outcomes.js";

/** Release 0.1.0 stored a run as its report alone. These get the rows that a run now has from the start. */

const RUNS_AT_ONCE = 40;

type EarlierRun = Omit<RunRow, "report"> & { report?: Report; attempt: AttemptRow };

function uncounted(db: Database): SelectQueryBuilder<Tables, "runs", object> {
  return db
    .selectFrom("runs")
    .where(
      sql<boolean>`not exists (select 1 from attempts where attempts.run = runs.id and attempts.report = runs.id)`,
    );
}

export async function countUncounted(db: Database): Promise<number> {
  return (await uncounted(db).select(sql<number>`count(*)`.as("count")).executeTakeFirstOrThrow()).count;
}

/** Newest first, and a few at a time. It can be stopped at any point, and several processes can share it. */
export async function countEarlierRuns(
  { db, records }: { db: Database; records: Records },
  stopped: AbortSignal = new AbortController().signal,
): Promise<number> {
  if ((await countUncounted(db)) === 0) return 0;
  const ids = (await uncounted(db).select("id").orderBy("ended_at", "desc").execute()).map(({ id }) => id);
  let counted = 0;
  for (let from = 0; from < ids.length && !stopped.aborted; from += RUNS_AT_ONCE) {
    // SQLite is synchronous, so this lets webhooks be answered.
    await yieldTurn();
    const page = ids.slice(from, from + RUNS_AT_ONCE);
    const rows = await uncounted(db).selectAll().where("id", "in", page).orderBy("id").execute();
    if (rows.length === 0) continue;
    const latest = await latestFindings(db, unique(rows.map(({ lane }) => lane)));
    const runs = rows.map((row) => open(row, latest.get(row.lane) ?? []));
    counted += await withRetries(() => records.atomically((db) => add(db, runs)), stopped);
  }
  return counted;
}

function open({ report: json, ...run }: RunRow, latest: Report["findings"]): EarlierRun {
  const { timeline: _, ...columns } = run;
  const base = { ...BLANK, ...columns, run: run.id, report: run.id, attempt: 1, job: "", task: "Review" };
  try {
    const stored = readReport(json) as Report;
    const report = { ...stored, findings: stored.findings.map((finding) => withLatestState(finding, latest)) };
    // A review that was carried over made no calls.
    const asked = reviewersOf(report).filter(({ usage }) => usage.calls > 0);
    // After a restart, only the last attempt was timed.
    const longest = Math.max(0, ...asked.map(({ durationMs }) => durationMs));
    const earlier_ms = Math.max(0, longest - (run.ended_at - run.started_at));
    return { ...run, report, attempt: { ...base, ...resultOf(stored), ...endingOfReport(stored), earlier_ms } };
  } catch {
    return { ...run, attempt: { ...base, ...ENDINGS.unreadable } };
  }
}

async function add(db: Database, runs: readonly EarlierRun[]): Promise<number> {
  const added = await db
    .insertInto("attempts")
    .values(runs.map(({ attempt }) => attempt))
    .onConflict((conflict) => conflict.doNothing())
    .returning("id")
    .execute();
  const mine = runs.flatMap(({ report, ...run }) =>
    report && added.some(({ id }) => id === run.id) ? { ...run, report } : [],
  );
  await addScores(db, mine);
  const charges = mine.flatMap((run) => chargesOf(run.attempt, run.report));
  await inBatches(charges, (rows) => db.insertInto("charges").values(rows).execute());
  // The day's unattributed total already holds these charges. It keeps only what no report explains.
  for (const alike of groupBy(charges, ({ installation, day }) => `${day} ${installation}`).values()) {
    const { installation, day } = alike[0] as ChargeRow;
    const reduced = (unit: "tokens" | "usd"): RawBuilder<number> => {
      const [column, amount] = [sql.ref(unit), sum(alike.map((charge) => charge[unit]))];
      return sql`case when ${column} > ${amount} then ${column} - ${amount} else 0 end`;
    };
    await db
      .updateTable("charges")
      .set({ tokens: reduced("tokens"), usd: reduced("usd") })
      .where((row) => row.and({ attempt: installation, day, model: "" }))
      .execute();
  }
  return added.length;
}

/** A report says what each reviewer used. The rest went on rulings, and it does not say whose. */
function chargesOf({ id, installation, tenant, repo, number, started_at }: AttemptRow, report: Report): ChargeRow[] {
  const used = new Map<string, Usage>();
  for (const { model, answeredBy = model, usage } of reviewersOf(report))
    used.set(answeredBy, addUsage(used.get(answeredBy) ?? NO_USAGE, usage));
  const [all, named] = [report.usage, addUsage(...used.values())];
  const rest = (count: Exclude<keyof Usage, "cost" | "estimated">): number => Math.max(0, all[count] - named[count]);
  used.set("", {
    calls: rest("calls"),
    promptTokens: rest("promptTokens"),
    cachedTokens: rest("cachedTokens"),
    completionTokens: rest("completionTokens"),
    estimated: all.estimated,
    cost: all.cost === null ? null : Math.max(0, all.cost - (named.cost ?? 0)),
  });
  const place = { attempt: id, installation, tenant, repo: repo.toLowerCase(), number, day: dayOf(started_at) };
  return [...used]
    .filter(([, usage]) => usage.calls > 0)
    .map(([model, usage]) => ({ ...place, model, ...toSums(usage), tokens: totalTokens(usage), assumed_usd: 0 }));
}
