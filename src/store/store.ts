import type { Settings } from "../config/settings.js";
import { Ledger } from "./ledger.js";
import { LocalQueue, type Queue } from "./queue.js";
import { Records } from "./records.js";
import type { Database } from "./schema.js";
import { openSqlite } from "./sqlite.js";

export interface Store {
  db: Database;
  ledger: Ledger;
  records: Records;
  queue: Queue;
  close(): Promise<void>;
}

export async function openStore({ dataDir }: Pick<Settings, "dataDir" | "databaseUrl">): Promise<Store> {
  const [db, queue] = [await openSqlite(dataDir), new LocalQueue()];
  return {
    db,
    queue,
    ledger: new Ledger(db),
    records: new Records(db),
    close: () => queue.close().then(() => db.destroy()),
  };
}
