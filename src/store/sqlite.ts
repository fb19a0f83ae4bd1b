import { mkdirSync } from "node:fs";
import path from "node:path";
import { Kysely, type SqliteDatabase, SqliteDialect } from "kysely";
import Libsql from "libsql";
import { messageOf, UsageError } from "../errors.js";
import { migrate } from "./migrations.js";
import type { Database } from "./schema.js";

export function sqliteFile(dataDir: string): string {
  return path.join(dataDir, "crosscheck.db");
}

export async function openSqlite(dataDir: string): Promise<Database> {
  const db: Database = new Kysely({ dialect: new SqliteDialect({ database: connect(dataDir) }) });
  await migrate(db, "sqlite");
  return db;
}

function connect(dataDir: string): SqliteDatabase {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    const database = new Libsql(sqliteFile(dataDir));
    // NORMAL loses nothing when the process is killed, and spares each webhook a wait for the disk.
    database.exec("pragma busy_timeout = 5000; pragma journal_mode = wal; pragma synchronous = normal");
    return database as unknown as SqliteDatabase;
  } catch (error) {
    throw new UsageError(
      `Cannot open ${sqliteFile(dataDir)} (${messageOf(error)}). Set CROSSCHECK_DATA_DIR to a folder that can be written.`,
    );
  }
}
