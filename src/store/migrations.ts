import { type CreateTableBuilder, type Kysely, type Migration, Migrator, sql } from "kysely";
import { UsageError } from "../util/errors.js";
import { isPostgres } from "./queries.js";
import type { Database } from "./schema.js";

type Engine = { name: "sqlite" | "postgres" };

/**
 * Released migrations never change: add a new one, which the releases in test/store/releases must survive.
 * One that does more than add needs the changelog to say that old processes must be stopped first.
 */
function migrator(db: Database): Migrator {
  const engine: Engine = { name: isPostgres(db) ? "postgres" : "sqlite" };
  const migrations: Record<string, Migration> = {
    "0001-initial": { up: (db) => initial(db, engine) },
    "0002-testimony": { up: testimony },
    "0003-history": { up: (db) => history(db, engine) },
    "0004-queue": { up: engine.name === "sqlite" ? dropLeaseTimes : moveJobsToBull },
  };
  return new Migrator({ db, provider: { getMigrations: async () => migrations } });
}

export async function migrate(db: Database): Promise<void> {
  const { error } = await migrator(db).migrateToLatest();
  if (/previously executed migration .* is missing/.test(String(error))) {
    throw new UsageError("The database was written by a newer release of Crosscheck. Upgrade this one.");
  }
  if (error) throw error;
}

export async function hasPendingMigrations(db: Database): Promise<boolean> {
  return (await migrator(db).getMigrations()).some(({ executedAt }) => !executedAt);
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
  const index = (name: string, column: string): Promise<void> =>
    db.schema.createIndex(`${name}_by_${column}`).on(name).column(column).execute();
  const owned = ["lane", "tenant", "installation"];

  await table(
    "jobs",
    ["id", "kind", ...owned, "payload"],
    ["created_at", "run_at", "starts", "failures", "cancelled", "lease_until"],
  )
    .addColumn("seq", engine.name === "sqlite" ? "integer" : "bigserial", (it) => it.primaryKey())
    .addColumn("head", "text")
    .addColumn("lease", "text")
    .addUniqueConstraint("jobs_id", ["id"])
    .execute();
  // This is what keeps two processes from working on one pull request at once.
  await sql`create unique index jobs_one_per_lane on jobs (lane, kind) where lease is not null`.execute(db);
  await sql`create index jobs_running on jobs (tenant, kind) where lease is not null`.execute(db);
  await index("jobs", "lane");
  await index("jobs", "lease");

  await table("pulls", [...owned, "ref", "state"], ["running", "updated_at"])
    .addPrimaryKeyConstraint("pulls_key", ["lane"])
    .execute();
  for (const column of ["installation", "running", "updated_at"]) await index("pulls", column);
  await table("conversations", ["job_id", "key", "outcome"], [])
    .addPrimaryKeyConstraint("conversations_key", ["job_id", "key"])
    .addForeignKeyConstraint("conversations_job", ["job_id"], "jobs", ["id"], (it) => it.onDelete("cascade"))
    .execute();
  await table(
    "runs",
    ["id", ...owned, "repo", "head", "verdict", "report", "timeline"],
    ["number", "started_at", "ended_at"],
  )
    .addPrimaryKeyConstraint("runs_key", ["id"])
    .execute();
  for (const column of ["installation", "ended_at"]) await index("runs", column);
  await table("spend", ["installation"], ["day", "tokens", "usd"])
    .addPrimaryKeyConstraint("spend_key", ["installation", "day"])
    .execute();
  await table("repos", ["tenant", "kind", "installation"], ["turn", "used_at"])
    .addPrimaryKeyConstraint("repos_key", ["tenant", "kind", "installation"])
    .execute();
  await index("repos", "turn");
  await table("marks", ["name"], ["at"]).addPrimaryKeyConstraint("marks_key", ["name"]).execute();
}

async function testimony(db: Kysely<unknown>): Promise<void> {
  await sql`create table testimony (
    tenant text not null, installation text not null, number integer not null, source text not null, said text not null,
    constraint testimony_key primary key (tenant, number), constraint testimony_source unique (tenant, source)
  )`.execute(db);
  await sql`create index testimony_by_installation on testimony (installation)`.execute(db);
}

/** The runs that are already stored are counted later, in the background, so that this takes no longer for many. */
export async function history(db: Kysely<unknown>, engine: Engine): Promise<void> {
  const columns = (type: string, names: string): string => names.replace(/(\w+) ?/g, `"$1" ${type} not null, `);
  const table = (name: string, texts: string, numbers: string, constraints: string): string =>
    `create table ${name} (${columns("text", texts)}${columns("double precision", numbers)}${constraints})`;
  const usage = "calls prompt_tokens cached_tokens completion_tokens estimated usd unpriced_tokens";
  const ofRun = "foreign key (run) references runs (id) on delete cascade";
  const statements = [
    table(
      "attempts",
      "id run job lane tenant installation repo head task outcome report verdict headline cause remedy detail notes waiting_for",
      "attempt number given_up started_at ended_at earlier_ms",
      "primary key (id)",
    ),
    "create index attempts_by_run on attempts (run, report)",
    "create index attempts_by_lane on attempts (lane)",
    "create index attempts_by_end on attempts (ended_at, id, outcome, repo, lane, number)",
    table(
      "charges",
      "attempt model installation tenant repo",
      `day number tokens assumed_usd ${usage}`,
      "primary key (day, repo, model, attempt)",
      // SQLite then keeps the rows in the order in which they are added up.
    ) + (engine.name === "sqlite" ? " without rowid" : ""),
    "create index charges_by_attempt on charges (attempt)",
    `insert into charges select installation, '', installation, '', '', day, 0, tokens, 0, 0, 0, 0, 0, 0, usd, 0 from spend`,
    table("reviews", "run role model lens repo result", `at ms ${usage}`, ofRun),
    "create index reviews_by_run on reviews (run)",
    table(
      "credits",
      "lane finding seat run role model lens repo first_seen status state",
      "at latest_at proven self_checked alone",
      `primary key (lane, finding, seat), ${ofRun}`,
    ),
    "create index credits_by_run on credits (run)",
    // These two hold all that the scoreboard reads, in the order in which it groups, which spares SQLite a sort.
    `create index reviews_by_row on reviews (role, model, lens, result, ms, at, repo, ${usage.replaceAll(" ", ", ")})`,
    "create index credits_by_row on credits (role, model, lens, status, state, proven, self_checked, alone, at, repo)",
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}

async function dropLeaseTimes(db: Kysely<unknown>): Promise<void> {
  await sql`alter table jobs rename column lease_until to started`.execute(db);
  await sql`update jobs set started = sign(started)`.execute(db);
}

/**
 * BullMQ's API can neither join this transaction nor add a job with a past, so the rows are written directly. A job
 * that was running keeps its lease, and BullMQ recovers it as stalled. What BullMQ held before were only wake-ups.
 */
async function moveJobsToBull(db: Kysely<unknown>): Promise<void> {
  await sql`
    lock table jobs;
    delete from bullmq.job where queue in ('arrival', 'work');
    insert into bullmq.job (queue, id, seq, name, state, data, opts, progress, priority, max_attempts, attempts_made,
      stalled_count, added_at_ms, process_at_ms, lock_token, locked_until_ms)
    select 'crosscheck-' || kind, '#' || replace(id, ':', ';'), nextval('bullmq.job_seq'), kind,
      (case when lease is null then 'delayed' else 'active' end)::bullmq.job_state,
      jsonb_build_object('id', id, 'seq', seq, 'lane', lane, 'tenant', tenant, 'installation', installation,
        'head', head, 'payload', payload, 'cancelled', cancelled),
      '{"attempts": 1000, "backoff": {"type": "custom"}, "stackTraceLimit": 0, "removeOnComplete": true, "removeOnFail": true}',
      jsonb_build_object('started', sign(lease_until)), row_number() over (partition by kind, tenant order by seq),
      1000, failures, starts - (lease is not null)::int, created_at, run_at, lease,
      case when lease is not null then lease_until end
    from jobs order by seq;

    alter sequence jobs_seq_seq owned by none;
    drop table jobs cascade;
    create view jobs as
    select (data->>'seq')::bigint as seq, data->>'id' as id, name as kind, data->>'lane' as lane,
      data->>'tenant' as tenant, data->>'installation' as installation, data->>'head' as head,
      data->>'payload' as payload, added_at_ms as created_at,
      coalesce((progress->>'blockedSince')::bigint, process_at_ms, added_at_ms) as run_at,
      stalled_count - coalesce((progress->>'forgiven')::int, 0) + (state = 'active')::int as starts,
      attempts_made as failures, (data->>'cancelled')::int as cancelled, lock_token || id as lease,
      coalesce((progress->>'started')::int, 0) as started
    from bullmq.job;
    create index crosscheck_by_id on bullmq.job ((data->>'id'));
    create index crosscheck_by_lane on bullmq.job ((data->>'lane'));
    create index crosscheck_by_tenant on bullmq.job ((data->>'tenant'));
    create index crosscheck_by_lease on bullmq.job ((lock_token || id));

    alter table conversations
      add column queue text not null default 'crosscheck-work',
      add column bull_id text generated always as ('#' || replace(job_id, ':', ';')) stored,
      add constraint conversations_job foreign key (queue, bull_id) references bullmq.job on delete cascade;
    create index conversations_by_bull_id on conversations (bull_id)`.execute(db);
}
