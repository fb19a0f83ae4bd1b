import { CompiledQuery, type DatabaseConnection, Kysely, PostgresDialect, sql } from "kysely";
import pg from "pg";
import { messageOf, UsageError } from "../util/errors.js";
import { migrate } from "./migrations.js";
import type { Database, Tables } from "./schema.js";

const CONNECTIONS = 5;
const CONNECT_WITHIN_MS = 10_000;
const QUERY_WITHIN_MS = 60_000;
/** Any number that nothing else on this database locks. */
const MIGRATION_LOCK = 7_420_001;

/** `prepare` makes what our migrations build on. */
export async function openPostgres(url: string, prepare: (pool: pg.Pool) => Promise<void>): Promise<Database> {
  if (!/^postgres(ql)?:\/\//.test(url)) {
    throw new UsageError("DATABASE_URL must look like postgres://user:password@host:5432/database.");
  }
  // A migration may take long, and may wait for another process's, so its connection has no time limit.
  const pool = createPool(url, { max: 1 });
  try {
    await prepare(pool);
    await new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) }).connection().execute(async (db) => {
      // Kysely takes its own lock only after making its tables, and processes that start together collide there.
      await sql`select pg_advisory_lock(${MIGRATION_LOCK})`.execute(db);
      await migrate(db);
    });
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`Cannot open the PostgreSQL database (${messageOf(error)}). Check DATABASE_URL.`);
  } finally {
    await pool.end();
  }
  return connect(url, CONNECTIONS);
}

/** Migrates nothing. `setup` is run on each new connection. */
export function connect(url: string, max: number, setup?: string): Database {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = createPool(url, { max, query_timeout: QUERY_WITHIN_MS, types });
  const onCreateConnection = async (connection: DatabaseConnection): Promise<void> => {
    if (setup) await connection.executeQuery(CompiledQuery.raw(setup));
  };
  return new Kysely({ dialect: new PostgresDialect({ pool, onCreateConnection }) });
}

/** A pool that outlives a restart of the server: it drops broken connections, and the next query makes a new one. */
export function createPool(url: string, options: pg.PoolConfig): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: "crosscheck",
    connectionTimeoutMillis: CONNECT_WITHIN_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    ...options,
  });
  // Without a listener, these would end the process. Any query that they break rejects by itself.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return pool;
}
