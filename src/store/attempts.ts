import { insertFor, type OwningJob } from "./queries.js";
import type { AttemptRow, Database } from "./schema.js";

/** Every attempt at a job that an operator may want to know of. */
export class Attempts {
  constructor(private readonly db: Database) {}

  /** Oldest first. */
  of(run: string): Promise<AttemptRow[]> {
    return this.db.selectFrom("attempts").selectAll().where("run", "=", run).orderBy("attempt").execute();
  }

  async save(attempt: AttemptRow, job?: OwningJob): Promise<void> {
    await insertFor(this.db, "attempts", attempt, job)
      .onConflict((conflict) => conflict.column("id").doUpdateSet(attempt))
      .execute();
  }

  async remove(id: string): Promise<void> {
    await this.db.deleteFrom("attempts").where("id", "=", id).execute();
  }

  /** Ends the attempts that are still running: those of one run, or those that have been silent since some time. */
  close(which: { run: string } | { silentSince: number }, ending: Partial<AttemptRow>): Promise<AttemptRow[]> {
    const running = this.db.updateTable("attempts").set(ending).where("outcome", "=", "running").returningAll();
    return (
      "run" in which ? running.where("run", "=", which.run) : running.where("ended_at", "<", which.silentSince)
    ).execute();
  }

  /** The row of `runs` that has the latest review of this commit. */
  async reportOn(lane: string, head: string): Promise<string | undefined> {
    const row = await this.db
      .selectFrom("attempts")
      .select("report")
      .where("lane", "=", lane)
      .where("head", "=", head)
      .where("report", "!=", "")
      .orderBy("ended_at", "desc")
      .limit(1)
      .executeTakeFirst();
    return row?.report;
  }
}
