import { existsSync } from "node:fs";
import {
  type DatabaseConnection,
  type Dialect,
  DummyDriver,
  Kysely,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
} from "kysely";
import type Libsql from "libsql/promise";
import pLimit from "p-limit";
import type { Settings } from "../config/settings.js";
import { messageOf, UsageError } from "../util/errors.js";
import type { Database } from "./schema.js";

type Storage = Pick<Settings, "dataDir" | "databaseUrl">;

const NO_TABLE = /no such table|relation .* does not exist/;
const CONNECTIONS = 2;
/** With its default memory PostgreSQL sorts the reviews on disk, and it compiles a query for longer than that saves. */
const FOR_TOTALS = "set work_mem = '64MB'; set jit = off";

/**
 * Connections of their own to the server's database, so that a slow page holds up no job and no webhook.
 * Unlike `openStore`, this creates nothing and migrates nothing.
 */
export async function openReadOnly({ dataDir, databaseUrl }: Storage): Promise<Database> {
  if (databaseUrl) return (await import("./postgres.js")).connect(databaseUrl, CONNECTIONS, FOR_TOTALS);
  const [{ sqliteFile }, libsql] = await Promise.all([import("./sqlite.js"), import("libsql/promise")]);
  return new Kysely({ dialect: offThread(() => connect(libsql.default, sqliteFile(dataDir))) });
}

/** For a command, which may have been pointed anywhere. */
export async function openExisting(storage: Storage): Promise<Database> {
  const { dataDir, databaseUrl } = storage;
  const place = databaseUrl ? "DATABASE_URL" : (await import("./sqlite.js")).sqliteFile(dataDir);
  const none = `There is no Crosscheck database at ${place}. Only \`crosscheck serve\` stores runs: use its CROSSCHECK_DATA_DIR or DATABASE_URL.`;
  const old = `The database at ${place} is from an earlier release. Start \`crosscheck serve\` once to upgrade it.`;
  if (databaseUrl ? !/^postgres(ql)?:\/\//.test(databaseUrl) : !existsSync(place)) throw new UsageError(none);
  const db = await openReadOnly(storage);
  for (const table of ["runs", "attempts"] as const) {
    try {
      await db.selectFrom(table).select("id").limit(1).execute();
    } catch (error) {
      await db.destroy();
      const cause = messageOf(error);
      if (!NO_TABLE.test(cause)) throw new UsageError(`Cannot read the database at ${place} (${cause}).`);
      throw new UsageError(table === "runs" ? none : old);
    }
  }
  return db;
}

async function connect(Connection: typeof Libsql, file: string): Promise<Libsql> {
  const database = new Connection(file, {});
  await database.exec("pragma busy_timeout = 5000; pragma query_only = on; pragma temp_store = memory");
  return database;
}

/**
 * libsql takes a statement's first step on a thread of its own, and the others on ours. So each result is
 * materialized, which puts all of the work into that first step.
 */
function offThread(open: () => Promise<Libsql>): Dialect {
  // A connection that is busy on that thread would block ours, so each has one statement at a time.
  const limit = pLimit(CONNECTIONS);
  const idle: Libsql[] = [];
  let isClosed = false;
  const release = (database: Libsql): void => void (isClosed ? database.close() : idle.push(database));
  const connection: DatabaseConnection = {
    executeQuery: <Row>({ sql, parameters }: { sql: string; parameters: readonly unknown[] }) =>
      limit(async (): Promise<QueryResult<Row>> => {
        const database = idle.pop() ?? (await open());
        try {
          const statement = await database.prepare(`with result as materialized (${sql}) select * from result`);
          return { rows: await statement.all(parameters) };
        } finally {
          release(database);
        }
      }),
    streamQuery() {
      throw new Error("Results are read whole");
    },
  };
  const driver = Object.assign(new DummyDriver(), {
    acquireConnection: async () => connection,
    async destroy() {
      isClosed = true;
      idle.splice(0).forEach(release);
    },
  });
  return {
    createDriver: () => driver,
    createAdapter: () => new SqliteAdapter(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db) => new SqliteIntrospector(db),
  };
}
