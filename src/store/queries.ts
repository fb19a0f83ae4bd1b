import { type InsertQueryBuilder, type InsertResult, PostgresIntrospector, type RawBuilder, sql } from "kysely";
import type { StoredJob } from "./queue.js";
import type { Database, Tables } from "./schema.js";

export function isPostgres(db: Database): boolean {
  return db.introspection instanceof PostgresIntrospector;
}

/** The job on whose behalf something is written: by its id, or by its lease if only the present holder may write. */
export type OwningJob = { id: string } | { lease: string };

export function isJob(job: OwningJob): RawBuilder<boolean> {
  return "id" in job ? sql`id = ${job.id}` : sql`lease = ${job.lease}`;
}

/** The lane's reviews of any head but `keep`. */
export function staleIn(lane: string, keep: string | null): RawBuilder<boolean> {
  return sql`lane = ${lane} and head != ${keep ?? ""}`;
}

/** An insert that does nothing once its job is gone, so that it cannot bring back what an uninstall deleted. */
export function insertFor<Table extends keyof Tables>(
  db: Database,
  table: Table,
  row: { [Column in keyof Tables[Table]]?: unknown },
  job?: OwningJob,
): InsertQueryBuilder<Tables, Table, InsertResult> {
  // Keeps the job from being deleted meanwhile. SQLite has one writer at a time, and needs no lock.
  const lock = isPostgres(db) ? sql`for key share` : sql``;
  const source = job ? sql`from jobs where ${isJob(job)} ${lock}` : sql`where true`;
  return db
    .insertInto(table)
    .columns(Object.keys(row) as (keyof Tables[Table] & string)[])
    .expression(sql`select ${sql.join(Object.values(row))} ${source}`);
}

/** Records that a job of this repository is starting. */
export async function noteTurn(db: Database, job: StoredJob): Promise<void> {
  const { id, installation, tenant, kind } = job;
  const latest = { turn: sql<number>`(select coalesce(max(turn), 0) + 1 from repos)`, used_at: Date.now() };
  await insertFor(db, "repos", { tenant, kind, installation, ...latest }, { id })
    .onConflict((conflict) => conflict.columns(["tenant", "kind", "installation"]).doUpdateSet(latest))
    .execute();
}
