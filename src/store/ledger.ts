import { randomUUID } from "node:crypto";
import { type Selectable, sql } from "kysely";
import type { Database, JobRow } from "./schema.js";

/** A job whose process has been silent this long is given to another. */
export const LEASE_MS = 12_000;

export type Kind = JobRow["kind"];
export type StoredJob = Selectable<JobRow>;
export type NewJob = Pick<JobRow, "id" | "kind" | "lane" | "tenant" | "installation" | "head" | "payload"> & {
  delayMs: number;
};

/** Every job that is not finished, and who is running it. A job leaves only when it is done. */
export class Ledger {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Adding a job again does not double it. If it is waiting to be retried, it is tried now. */
  async add({ delayMs, ...job }: NewJob): Promise<void> {
    const now = Date.now();
    await this.#db
      .insertInto("jobs")
      .values({
        ...job,
        created_at: now,
        run_at: now + delayMs,
        starts: 0,
        failures: 0,
        cancelled: 0,
        lease: null,
        lease_until: 0,
      })
      .onConflict((conflict) => conflict.column("id").doUpdateSet({ run_at: now }).where("jobs.failures", ">", 0))
      .execute();
  }

  /** Takes the oldest job of the repository that has the fewest running, so that a busy one cannot starve the rest. */
  async claim(kind: Kind): Promise<StoredJob | undefined> {
    for (;;) {
      const running = sql<number>`(select count(*) from jobs other where other.lease is not null and other.tenant = jobs.tenant and other.kind = jobs.kind)`;
      const next = await this.#ready(kind).select("seq").orderBy(running).orderBy("seq").limit(1).executeTakeFirst();
      if (!next) return undefined;
      const claimed = await this.#db
        .updateTable("jobs")
        .set((row) => ({ lease: randomUUID(), lease_until: Date.now() + LEASE_MS, starts: row("starts", "+", 1) }))
        .where("seq", "=", next.seq)
        .where("lease", "is", null)
        .returningAll()
        .executeTakeFirst()
        .catch((error: unknown) => {
          // Another process has just taken a job of the same lane.
          if (!/unique/i.test(String(error))) throw error;
        });
      if (claimed) return claimed;
    }
  }

  async countReady(kind: Kind): Promise<number> {
    const row = await this.#ready(kind)
      .select(({ fn }) => fn.count("lane").distinct().as("count"))
      .executeTakeFirst();
    return Number(row?.count ?? 0);
  }

  /** Extends these leases, and says of each that is still held whether its job has been cancelled. */
  async renew(leases: readonly string[]): Promise<Map<string | null, boolean>> {
    const rows = await this.#db
      .updateTable("jobs")
      .set({ lease_until: Date.now() + LEASE_MS })
      .where("lease", "in", leases)
      .returning(["lease", "cancelled"])
      .execute();
    return new Map(rows.map(({ lease, cancelled }) => [lease, cancelled === 1]));
  }

  async expireLeases(): Promise<void> {
    await this.#db
      .updateTable("jobs")
      .set({ lease: null })
      .where("lease", "is not", null)
      .where("lease_until", "<", Date.now())
      .execute();
  }

  /** Cancels the lane's reviews of any head but `keep`. One that has started stays, to clear up after itself. */
  async supersede(lane: string, keep: string | null): Promise<void> {
    await this.#db
      .updateTable("jobs")
      .set({ cancelled: 1, run_at: Date.now() })
      .where("lane", "=", lane)
      .where("head", "!=", keep ?? "")
      .execute();
    await this.#db
      .deleteFrom("jobs")
      .where("lane", "=", lane)
      .where("cancelled", "=", 1)
      .where("lease_until", "=", 0)
      .execute();
  }

  async finish({ id, lease }: StoredJob): Promise<void> {
    const deleted = await this.#db.deleteFrom("jobs").where("lease", "=", lease).returning("id").execute();
    if (deleted.length > 0) await this.#db.deleteFrom("conversations").where("job_id", "=", id).execute();
  }

  /** Gives a job back: after a failure with a delay, or because the process is stopping. */
  async release({ lease, failures }: StoredJob, retryInMs?: number): Promise<void> {
    const failed = retryInMs !== undefined && { failures: failures + 1, run_at: Date.now() + retryInMs };
    await this.#db
      .updateTable("jobs")
      .set({ lease: null, starts: 0, ...failed })
      .where("lease", "=", lease)
      .execute();
  }

  list(): Promise<StoredJob[]> {
    return this.#db.selectFrom("jobs").selectAll().orderBy("seq").execute();
  }

  #ready(kind: Kind) {
    return this.#db
      .selectFrom("jobs")
      .where("kind", "=", kind)
      .where("lease", "is", null)
      .where("run_at", "<=", Date.now())
      .where(
        sql<boolean>`not exists (select 1 from jobs busy where busy.lease is not null and busy.lane = jobs.lane and busy.kind = jobs.kind)`,
      );
  }
}
