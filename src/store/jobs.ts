import { sql } from "kysely";
import type { Kind, StoredJob } from "./queue.js";
import type { Database } from "./schema.js";

export interface Backlog {
  kind: Kind;
  state: "running" | "waiting" | "delayed";
  count: number;
  /** How long ago the first of them fell due. */
  oldestMs: number;
}

/** Reads what the queue holds: the unfinished jobs of all processes. */
export class Jobs {
  constructor(private readonly db: Database) {}

  list(): Promise<StoredJob[]> {
    return this.db.selectFrom("jobs").selectAll().orderBy("seq").execute();
  }

  async backlog(): Promise<Backlog[]> {
    const now = Date.now();
    const { rows } = await sql<Backlog>`
      select kind, count(*) as count, ${now} - min(run_at) as "oldestMs",
        case when lease is not null then 'running' when run_at <= ${now} then 'waiting' else 'delayed' end as state
      from jobs group by kind, state`.execute(this.db);
    return rows;
  }

  /** The repositories that are still installed. */
  repositories(): Promise<{ installation: string; tenant: string }[]> {
    return this.db.selectFrom("repos").select(["installation", "tenant"]).distinct().execute();
  }
}
