import { sql } from "kysely";
import pLimit from "p-limit";
import type { Outcome, StoredOutcome } from "../review/conversation/conversation.js";
import type { Entry } from "../review/conversation/meter.js";
import type { Report } from "../review/report.js";
import { type PrState, runningHead } from "../review/state.js";
import { openState } from "../review/stored-state.js";
import { addSpend, NO_SPEND, NO_USAGE, type Spend } from "../review/usage.js";
import { Attempts } from "./attempts.js";
import { insertFor, isPostgres, type OwningJob } from "./queries.js";
import type { Database, Owner, RunRow } from "./schema.js";
import { CHARGE_SUMS, type ChargeRow } from "./schema.js";
import { addScores, readReport, updateCredits } from "./scores.js";
import { toSums } from "./usage.js";

export const DAY_MS = 86_400_000;

/** SQLite waits for a lock without yielding, so two connections of one process would wait for each other. */
const oneAtATime = pLimit(1);

/** What an insert into `charges` sets when the row is there already. */
const ADDED = Object.fromEntries(CHARGE_SUMS.map((name) => [name, sql.raw(`charges.${name} + excluded.${name}`)]));

type Payer = Pick<ChargeRow, "attempt" | "installation" | "tenant" | "repo" | "number">;

export function dayOf(time: number): number {
  return Math.floor(time / DAY_MS);
}

/** What is stored besides jobs: each pull request's state, finished conversations, runs and spending. */
export class Records {
  readonly attempts: Attempts;
  /** Most saves of a state only add spending, and share their findings with the save before. */
  readonly #creditsUpdated = new WeakSet<object>();

  constructor(private readonly db: Database) {
    this.attempts = new Attempts(db);
  }

  async loadState(lane: string): Promise<PrState | undefined> {
    const row = await this.db.selectFrom("pulls").select("state").where("lane", "=", lane).executeTakeFirst();
    return row && openState(JSON.parse(row.state));
  }

  async saveState(pull: Owner & { ref: string }, state: PrState, job?: OwningJob): Promise<void> {
    const row = {
      ...pull,
      state: JSON.stringify(state),
      running: Number(runningHead(state) !== undefined),
      updated_at: Date.now(),
    };
    const saved = await insertFor(this.db, "pulls", row, job)
      .onConflict((conflict) => conflict.column("lane").doUpdateSet(row))
      .returning("lane")
      .executeTakeFirst();
    if (!saved || this.#creditsUpdated.has(state.findings)) return;
    await updateCredits(this.db, pull.lane, state.findings);
    this.#creditsUpdated.add(state.findings);
  }

  /** The pull requests that have a check left running, and no job that would close it. */
  async abandoned(): Promise<string[]> {
    const rows = await this.db
      .selectFrom("pulls")
      .select("ref")
      .where("running", "=", 1)
      .where("lane", "not in", this.db.selectFrom("jobs").select("lane"))
      .execute();
    return rows.map(({ ref }) => ref);
  }

  async loadConversation(jobId: string, key: string): Promise<Outcome<unknown> | undefined> {
    const row = await this.db
      .selectFrom("conversations")
      .select("outcome")
      .where("job_id", "=", jobId)
      .where("key", "=", key)
      .executeTakeFirst();
    return row && JSON.parse(row.outcome);
  }

  /** What a job's stored conversations were charged when they were made. */
  async prepaid(jobId: string): Promise<Spend> {
    const rows = await this.db.selectFrom("conversations").select("outcome").where("job_id", "=", jobId).execute();
    return addSpend(...rows.map(({ outcome }) => (JSON.parse(outcome) as StoredOutcome).charged ?? NO_SPEND));
  }

  async saveConversation(jobId: string, key: string, outcome: StoredOutcome): Promise<void> {
    const row = { job_id: jobId, key, outcome: JSON.stringify(outcome) };
    await insertFor(this.db, "conversations", row, { id: jobId })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  /** A job that is tried again keeps its run's id, and its last report is the one that gets posted. */
  saveRun(run: RunRow, job?: OwningJob): Promise<void> {
    const report = readReport(run.report);
    return this.atomically(async (db) => {
      const saved = await insertFor(db, "runs", run, job)
        .onConflict((conflict) => conflict.column("id").doUpdateSet(run))
        .returning("id")
        .executeTakeFirst();
      if (saved && report) await addScores(db, [{ ...run, report }]);
    });
  }

  async loadReport(id: string): Promise<Report | undefined> {
    const row = await this.db.selectFrom("runs").select("report").where("id", "=", id).executeTakeFirst();
    return row && readReport(row.report);
  }

  /** Replaces a review's report, once it has proofs. */
  async amendRun(id: string, report: Report): Promise<void> {
    await this.db
      .updateTable("runs")
      .set({ report: JSON.stringify(report) })
      .where("id", "=", id)
      .execute();
  }

  /**
   * Adds an amount on the day of `at`, and returns that day's total over all processes. The cap's total and the
   * dashboard's row are one transaction, so that they cannot differ.
   */
  async addSpend(payer: Payer, entry: Entry, job?: OwningJob): Promise<Spend> {
    const { tokens, usd, at, model, unknown, usage = NO_USAGE } = entry;
    const { installation, repo } = payer;
    const day = dayOf(at);
    const sums = { ...toSums(usage), tokens, usd, unpriced_tokens: unknown.tokens, assumed_usd: unknown.usd };
    const charge = { ...payer, ...sums, day, model, repo: repo.toLowerCase() };
    const total = await this.atomically(async (db) => {
      const charged = await insertFor(db, "charges", charge, job)
        .onConflict((conflict) => conflict.columns(["day", "repo", "model", "attempt"]).doUpdateSet(ADDED))
        .returning("day")
        .executeTakeFirst();
      if (!charged) return undefined;
      return db
        .insertInto("spend")
        .values({ installation, day, tokens, usd })
        .onConflict((conflict) =>
          conflict
            .columns(["installation", "day"])
            .doUpdateSet((row) => ({ tokens: row("spend.tokens", "+", tokens), usd: row("spend.usd", "+", usd) })),
        )
        .returning(["tokens", "usd"])
        .executeTakeFirst();
    });
    return total ?? this.spentToday(installation);
  }

  /** The first statement must write, since SQLite does not wait for a lock on behalf of a transaction that has read. */
  atomically<T>(work: (db: Database) => Promise<T>): Promise<T> {
    const run = (): Promise<T> => this.db.transaction().execute(work);
    return isPostgres(this.db) ? run() : oneAtATime(run);
  }

  async spentToday(installation: string): Promise<Spend> {
    const row = await this.db
      .selectFrom("spend")
      .select(["tokens", "usd"])
      .where("installation", "=", installation)
      .where("day", "=", dayOf(Date.now()))
      .executeTakeFirst();
    return row ?? NO_SPEND;
  }

  async loadMark(name: string): Promise<number | undefined> {
    return (await this.db.selectFrom("marks").select("at").where("name", "=", name).executeTakeFirst())?.at;
  }

  async saveMark(name: string, at: number): Promise<void> {
    await this.db
      .insertInto("marks")
      .values({ name, at })
      .onConflict((conflict) => conflict.column("name").doUpdateSet({ at }))
      .execute();
  }
}
