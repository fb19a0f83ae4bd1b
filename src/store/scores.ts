import { sql } from "kysely";
import type { Finding, Report, Run } from "../review/report.js";
import { NO_USAGE } from "../review/usage.js";
import { isProven } from "../review/verdict/verdict.js";
import { groupBy } from "../util/collections.js";
import { parseJson } from "../util/json.js";
import type { CreditRow, Database, ReviewRow, RunRow, Scored } from "./schema.js";
import { toSums } from "./usage.js";

/** Turns reports into the rows that the scoreboard adds up. */

const STEP_MS = 100;
/** Well within both databases' limits on parameters. */
const ROWS_PER_INSERT = 500;

type ReportedRun = Omit<RunRow, "report"> & { report: Report };
type CreditStatus = Pick<CreditRow, "status" | "state" | "proven" | "self_checked">;

export function readReport(json: string): Report | undefined {
  const report = parseJson(json) as Report | undefined;
  return report?.version === 1 && Array.isArray(report.reviews) && Array.isArray(report.findings) ? report : undefined;
}

/** The panel's reviews, and the sweep. */
export function reviewersOf({ reviews, sweep }: Report): (Run & { lens?: string })[] {
  return sweep ? [...reviews, sweep] : reviews;
}

/** Runs may be added in any order, and again. */
export async function addScores(db: Database, runs: readonly ReportedRun[]): Promise<void> {
  if (runs.length === 0) return;
  const ids = runs.map(({ id }) => id);
  await db.deleteFrom("reviews").where("run", "in", ids).execute();
  await inBatches(runs.flatMap(reviewsOf), (rows) => db.insertInto("reviews").values(rows).execute());

  const replaceIf = (when: string, columns: readonly (keyof CreditRow)[]): [string, unknown][] =>
    columns.map((name) => [name, sql.raw(`case when ${when} then excluded.${name} else credits.${name} end`)]);
  const merged = Object.fromEntries([
    // It stays with whoever first raised it, though the auditor or the fallback may have been replaced since.
    ...replaceIf("excluded.at < credits.at", ["run", "repo", "at", "model"]),
    ...replaceIf("excluded.at >= credits.latest_at", ["latest_at", "first_seen", "alone"]),
    ...replaceIf("excluded.at >= credits.latest_at", ["status", "state", "proven", "self_checked"]),
  ]);
  // One statement cannot change a row twice, so each takes one run of a pull request.
  const byPull = [...groupBy(runs, ({ lane }) => lane).values()];
  for (let turn = 0; byPull.some(({ length }) => length > turn); turn++) {
    await inBatches(byPull.flatMap((each) => each[turn] ?? []).flatMap(creditsOf), (rows) =>
      db
        .insertInto("credits")
        .values(rows)
        .onConflict((conflict) => conflict.columns(["lane", "finding", "seat"]).doUpdateSet(merged))
        .execute(),
    );
  }
}

/** Records what has become of a pull request's findings since their runs: proofs, fixes and decisions. */
export async function updateCredits(db: Database, lane: string, findings: readonly Finding[]): Promise<void> {
  for (const [status, alike] of groupBy(findings, (finding) => JSON.stringify(statusOf(finding)))) {
    const now: CreditStatus = JSON.parse(status);
    const keys = alike.map(({ id, firstSeen }) => id + firstSeen);
    await db
      .updateTable("credits")
      .set(now)
      .where("lane", "=", lane)
      .where(sql`finding || first_seen`, "in", keys)
      .where((row) => row.not(row.and(now)))
      .execute();
  }
}

export async function inBatches<Row>(rows: readonly Row[], insert: (rows: Row[]) => Promise<unknown>): Promise<void> {
  for (let from = 0; from < rows.length; from += ROWS_PER_INSERT)
    await insert(rows.slice(from, from + ROWS_PER_INSERT));
}

/** A model whose fallback answered has a failure, and the fallback has the review. */
function reviewsOf({ id, repo, ended_at, report, timeline }: ReportedRun): ReviewRow[] {
  const entries = parseJson(timeline);
  // A refused request and a failure carried over from an earlier run both have no calls. Only the first is in the timeline.
  const wasAsked = ({ usage, status, errorKind, model, lens }: Run & { lens?: string }): boolean =>
    usage.calls > 0 ||
    (status === "failed" &&
      errorKind !== "budget" &&
      Array.isArray(entries) &&
      entries.some((entry) => entry.model === model && entry.lens === lens));
  return reviewersOf(report)
    .filter(wasAsked)
    .flatMap(({ model, lens = "", answeredBy, status, durationMs, usage }): ReviewRow[] => {
      const place = { run: id, repo: repo.toLowerCase(), at: ended_at, role: lens ? "panel" : "sweep", lens } as const;
      const ms = Math.round(durationMs / STEP_MS) * STEP_MS;
      const answered = { ...place, model: answeredBy ?? model, result: status, ms, ...toSums(usage) };
      return answeredBy ? [{ ...place, model, result: "replaced", ms: 0, ...toSums(NO_USAGE) }, answered] : [answered];
    });
}

function creditsOf({ id, lane, repo, ended_at, report }: ReportedRun): CreditRow[] {
  const rows = new Map<string, CreditRow>();
  const place = { lane, run: id, repo: repo.toLowerCase(), at: ended_at, latest_at: ended_at };
  for (const finding of report.findings) {
    const { raisedBy, sweep, models } = finding;
    const row = { ...place, finding: finding.id, first_seen: finding.firstSeen, ...statusOf(finding) };
    const credit = (seat: string, scored: Scored, alone: boolean): unknown =>
      rows.set(`${finding.id} ${seat}`, { ...row, ...scored, seat, alone: Number(alone) });
    // The intent check's findings belong to no row.
    if (raisedBy.length > 0 || sweep) credit("", { role: "panel", model: "", lens: "" }, false);
    for (const { model: seat, lens } of raisedBy) {
      const model = raiserOf(finding, seat, lens, report);
      const alone = !sweep && models.length <= 1;
      credit(`model ${model}`, { role: "panel", model, lens: "" }, alone);
      credit(`lens ${seat} ${lens}`, { role: "panel", model, lens }, alone && raisedBy.length === 1);
    }
    const sweeper = sweep && (report.sweep?.answeredBy ?? report.sweep?.model);
    if (sweeper) credit("sweep", { role: "sweep", model: sweeper, lens: "" }, raisedBy.length === 0);
  }
  return [...rows.values()];
}

/** Who raised a finding from a seat on the panel: the seat's model, or its fallback. */
export function raiserOf({ models, raisedBy, firstSeen }: Finding, seat: string, lens: string, report: Report): string {
  const fallback = report.reviews.find((review) => review.model === seat && review.lens === lens)?.answeredBy;
  if (fallback && firstSeen === report.head && models.includes(fallback)) return fallback;
  if (models.includes(seat)) return seat;
  return models.find((model) => !raisedBy.some((other) => other.model === model)) ?? models[0] ?? seat;
}

function statusOf(finding: Finding): CreditStatus {
  const { status, state, audit } = finding;
  return { status, state, proven: Number(isProven(finding)), self_checked: Number(audit?.independent === false) };
}
