import type { Settings } from "../config/settings.js";
import { Jobs } from "./jobs.js";
import type { Queue } from "./queue.js";
import { Records } from "./records.js";
import type { Database } from "./schema.js";
import { Testimonies } from "./testimonies.js";

export interface Store {
  db: Database;
  jobs: Jobs;
  records: Records;
  testimonies: Testimonies;
  queue: Queue;
  close(): Promise<void>;
}

/** Each mode loads only its own drivers. `onError` gets the errors that no call is waiting for. */
export async function openStore(
  { dataDir, databaseUrl }: Pick<Settings, "dataDir" | "databaseUrl">,
  onError: (error: unknown) => void = () => {},
): Promise<Store> {
  if (!databaseUrl) {
    const [{ openSqlite }, { EmbeddedQueue }] = await Promise.all([
      import("./sqlite.js"),
      import("./embedded-queue.js"),
    ]);
    const db = await openSqlite(dataDir);
    return assemble(db, new EmbeddedQueue(db, dataDir, onError));
  }
  const [{ openPostgres }, { BullQueue, migrateBull }] = await Promise.all([
    import("./postgres.js"),
    import("./bull-queue.js"),
  ]);
  const db = await openPostgres(databaseUrl, migrateBull);
  const queue = new BullQueue(db, databaseUrl, onError);
  const store = assemble(db, queue);
  try {
    await queue.ready();
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}

function assemble(db: Database, queue: Queue): Store {
  let closing: Promise<void> | undefined;
  return {
    db,
    queue,
    jobs: new Jobs(db),
    records: new Records(db),
    testimonies: new Testimonies(db),
    close: () => (closing ??= queue.close().finally(() => db.destroy())),
  };
}
