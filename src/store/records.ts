import type { Outcome } from "../review/conversation.js";
import type { Usage } from "../review/report.js";
import { type PrState, prStateSchema } from "../review/state.js";
import { totalTokens } from "../review/usage.js";
import type { Database, PullRow, RunRow } from "./schema.js";

export const DAY_MS = 86_400_000;

function today(): number {
  return Math.floor(Date.now() / DAY_MS);
}

/** What is kept besides jobs: each pull request's state, finished conversations, runs and spending. */
export class Records {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  async loadState(lane: string): Promise<PrState | undefined> {
    const row = await this.#db.selectFrom("pulls").select("state").where("lane", "=", lane).executeTakeFirst();
    return row && prStateSchema.parse(JSON.parse(row.state));
  }

  async saveState(pull: Pick<PullRow, "lane" | "tenant" | "installation" | "ref">, state: PrState): Promise<void> {
    const row = {
      ...pull,
      state: JSON.stringify(state),
      running: Number(state.running !== undefined),
      updated_at: Date.now(),
    };
    await this.#db
      .insertInto("pulls")
      .values(row)
      .onConflict((conflict) => conflict.column("lane").doUpdateSet(row))
      .execute();
  }

  /** The pull requests that have a check left running, and no job that would close it. */
  async abandoned(): Promise<string[]> {
    const rows = await this.#db
      .selectFrom("pulls")
      .select("ref")
      .where("running", "=", 1)
      .where("lane", "not in", this.#db.selectFrom("jobs").select("lane"))
      .execute();
    return rows.map(({ ref }) => ref);
  }

  async loadConversation(jobId: string, key: string): Promise<Outcome<unknown> | undefined> {
    const row = await this.#db
      .selectFrom("conversations")
      .select("outcome")
      .where("job_id", "=", jobId)
      .where("key", "=", key)
      .executeTakeFirst();
    return row && JSON.parse(row.outcome);
  }

  /** A finished conversation is progress, so the job's count of fruitless starts begins again. */
  async saveConversation(jobId: string, key: string, outcome: Outcome<unknown>): Promise<void> {
    await this.#db
      .insertInto("conversations")
      .values({ job_id: jobId, key, outcome: JSON.stringify(outcome) })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    await this.#db.updateTable("jobs").set({ starts: 1 }).where("id", "=", jobId).where("starts", ">", 1).execute();
  }

  async saveRun(run: RunRow): Promise<void> {
    await this.#db
      .insertInto("runs")
      .values(run)
      .onConflict((conflict) => conflict.column("id").doNothing())
      .execute();
  }

  async addSpend(installation: string, usage: Usage): Promise<void> {
    const [tokens, usd] = [totalTokens(usage), usage.cost ?? 0];
    await this.#db
      .insertInto("spend")
      .values({ installation, day: today(), tokens, usd })
      .onConflict((conflict) =>
        conflict
          .columns(["installation", "day"])
          .doUpdateSet((row) => ({ tokens: row("spend.tokens", "+", tokens), usd: row("spend.usd", "+", usd) })),
      )
      .execute();
  }

  async spentToday(installation: string): Promise<{ tokens: number; usd: number }> {
    const row = await this.#db
      .selectFrom("spend")
      .select(["tokens", "usd"])
      .where("installation", "=", installation)
      .where("day", "=", today())
      .executeTakeFirst();
    return row ?? { tokens: 0, usd: 0 };
  }
}
