import { type CreateTableBuilder, type Kysely, type Migration, Migrator, sql } from "kysely";
import { UsageError } from "../errors.js";
import type { Database } from "./schema.js";

export type Engine = "sqlite" | "postgres";

/** Released migrations never change: add a new one, and a test that opens the last release's data with it. */
function migrations(engine: Engine): Record<string, Migration> {
  return { "0001-initial": { up: (db) => initial(db, engine) } };
}

export async function migrate(db: Database, engine: Engine): Promise<void> {
  const { error } = await new Migrator({
    db,
    provider: { getMigrations: async () => migrations(engine) },
  }).migrateToLatest();
  if (/previously executed migration .* is missing/.test(String(error))) {
    throw new UsageError("The database was written by a newer release of Crosscheck. Upgrade this one.");
  }
  if (error) throw error;
}

async function initial(db: Kysely<unknown>, engine: Engine): Promise<void> {
  // Doubles hold every time and count exactly, and both drivers return them as numbers.
  const table = (
    name: string,
    texts: readonly string[],
    numbers: readonly string[],
  ): CreateTableBuilder<string, string> => {
    let builder: CreateTableBuilder<string, string> = db.schema.createTable(name);
    for (const column of texts) builder = builder.addColumn(column, "text", (it) => it.notNull());
    for (const column of numbers) builder = builder.addColumn(column, "double precision", (it) => it.notNull());
    return builder;
  };
  const owned = ["lane", "tenant", "installation"];

  await table(
    "jobs",
    ["id", "kind", ...owned, "payload"],
    ["created_at", "run_at", "starts", "failures", "cancelled", "lease_until"],
  )
    .addColumn("seq", engine === "sqlite" ? "integer" : "bigserial", (it) => it.primaryKey())
    .addColumn("head", "text")
    .addColumn("lease", "text")
    .addUniqueConstraint("jobs_id", ["id"])
    .execute();
  // This is what keeps two processes from working on one pull request at once.
  await sql`create unique index jobs_one_per_lane on jobs (lane, kind) where lease is not null`.execute(db);
  await db.schema.createIndex("jobs_by_lane").on("jobs").columns(["lane", "kind"]).execute();

  await table("pulls", [...owned, "ref", "state"], ["running", "updated_at"])
    .addPrimaryKeyConstraint("pulls_key", ["lane"])
    .execute();
  await table("conversations", ["job_id", "key", "outcome"], [])
    .addPrimaryKeyConstraint("conversations_key", ["job_id", "key"])
    .execute();
  await table(
    "runs",
    ["id", ...owned, "repo", "head", "verdict", "report", "timeline"],
    ["number", "started_at", "ended_at"],
  )
    .addPrimaryKeyConstraint("runs_key", ["id"])
    .execute();
  await db.schema.createIndex("runs_by_time").on("runs").column("ended_at").execute();
  await table("spend", ["installation"], ["day", "tokens", "usd"])
    .addPrimaryKeyConstraint("spend_key", ["installation", "day"])
    .execute();
}
