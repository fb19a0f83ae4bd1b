import { mkdirSync } from "node:fs";
import path from "node:path";
import { Kysely, type SqliteDatabase, SqliteDialect, type SqliteStatement, sql } from "kysely";
import Libsql from "libsql";
import pLimit from "p-limit";
import { remember } from "../util/collections.js";
import { messageOf, UsageError } from "../util/errors.js";
import { hasPendingMigrations, migrate } from "./migrations.js";
import type { Database } from "./schema.js";

const STATEMENTS_KEPT = 500;
/** SQLite waits for a lock without yielding, so two connections of one process would wait for each other. */
const oneAtATime = pLimit(1);

export function sqliteFile(dataDir: string): string {
  return path.join(dataDir, "crosscheck.db");
}

export async function openSqlite(dataDir: string): Promise<Database> {
  const db: Database = new Kysely({ dialect: new SqliteDialect({ database: adapt(dataDir) }) });
  try {
    await oneAtATime(() => migrateWhole(db));
    return db;
  } catch (error) {
    await db.destroy();
    throw error;
  }
}

/** Kysely neither locks SQLite nor uses a transaction there, so a kill or a second process would leave half a schema. */
async function migrateWhole(db: Database): Promise<void> {
  if (!(await hasPendingMigrations(db))) return migrate(db);
  await sql`begin immediate`.execute(db);
  try {
    await migrate(db);
    await sql`commit`.execute(db);
  } catch (error) {
    await sql`rollback`.execute(db).catch(() => {});
    throw error;
  }
}

function connect(dataDir: string): Libsql.Database {
  const file = sqliteFile(dataDir);
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    const database = new Libsql(file);
    // NORMAL loses nothing when the process is killed, and spares each webhook a wait for the disk.
    database.exec("pragma busy_timeout = 5000; pragma journal_mode = wal; pragma synchronous = normal");
    database.exec("pragma foreign_keys = on; pragma secure_delete = on");
    return database;
  } catch (error) {
    throwIfDamaged(file, error);
    throw new UsageError(
      `Cannot open ${file} (${messageOf(error)}). Set CROSSCHECK_DATA_DIR to a folder that can be written.`,
    );
  }
}

/** Keeps statements: Kysely prepares every query anew, and each holds memory that V8 does not count. */
function adapt(dataDir: string): SqliteDatabase {
  let database = connect(dataDir);
  const statements = new Map<string, SqliteStatement>();
  function guarded<T>(step: () => T): T {
    try {
      return step();
    } catch (error) {
      throwIfDamaged(sqliteFile(dataDir), error);
      // libsql cannot reset a statement that met a lock, and nothing on its connection would commit again.
      if ((error as { code?: unknown }).code === "SQLITE_BUSY") {
        const old = database;
        database = connect(dataDir);
        statements.clear();
        old.close();
      }
      throw error;
    }
  }
  return {
    close: () => void database.close(),
    prepare(asked) {
      // So that a lock is met before a transaction, and never inside one.
      const text = asked === "begin" ? "begin immediate" : asked;
      if (statements.size >= STATEMENTS_KEPT) statements.clear();
      const statement = guarded(() => remember(statements, text, () => database.prepare(text) as SqliteStatement));
      return {
        reader: statement.reader,
        all: (parameters) => guarded(() => statement.all(parameters)),
        run: (parameters) => guarded(() => statement.run(parameters)),
        iterate: (parameters) => statement.iterate(parameters),
      };
    },
  };
}

function throwIfDamaged(file: string, error: unknown): void {
  if (!/^SQLITE_(CORRUPT|NOTADB)/.test(String((error as { code?: unknown }).code))) return;
  throw new UsageError(
    `${file} is damaged (${messageOf(error)}). Stop Crosscheck, and move that file and its -wal and -shm files away. Then restore a backup, or start without one: history and waiting jobs are lost, and each pull request's state is read back from its summary comment.`,
  );
}
