import type { RawBuilder, Selectable } from "kysely";
import type { OwningJob } from "./queries.js";
import type { JobRow, Owner } from "./schema.js";

export type Kind = JobRow["kind"];
export type StoredJob = Selectable<JobRow>;
export type HeldJob = StoredJob & { lease: string };
export type NewJob = Owner & Pick<JobRow, "id" | "kind" | "head" | "payload"> & { delayMs: number };

export type Outcome = { ending: "done" | "failed" | "handed_back" } | { ending: "retried"; retryInMs: number };

export interface Consumer {
  /** A job that is refused waits. One that is accepted is run before the next of its kind is offered. */
  accepts(job: StoredJob): boolean;
  /** Never rejects. `lost` aborts if another process may be about to take the job over. */
  run(job: HeldJob, lost?: AbortSignal): Promise<Outcome>;
}

/** Runs each job at least once. A lane runs one job of a kind at a time, oldest first, and repositories take turns. */
export interface Queue {
  /** Adding a job again makes no duplicate. If it is waiting to be retried, it is tried now. */
  add(job: NewJob, parent?: OwningJob): Promise<void>;
  /** Deletes these jobs, running or not, and with them any that they are adding as a `parent`. */
  remove(which: RawBuilder<boolean>): Promise<void>;
  /** Cancels the lane's reviews of any head but `keep`. One that has started stays, to clear up after itself. */
  supersede(lane: string, keep: string | null): Promise<void>;
  /** Resets the count of a running job's crashes. */
  progressed(job: HeldJob): Promise<void>;
  consume(kind: Kind, concurrency: number, consumer: Consumer): Promise<void>;
  /** Starts no more jobs in this process, and waits for those under way. Jobs can still be added. */
  stop(): Promise<void>;
  close(): Promise<void>;
}
