import { randomUUID } from "node:crypto";
import path from "node:path";
import { BroadcastChannel } from "node:worker_threads";
import { type RawBuilder, sql } from "kysely";
import Libsql from "libsql";
import pLimit from "p-limit";
import { insertFor, noteTurn, type OwningJob, staleIn } from "./queries.js";
import type { Consumer, HeldJob, Kind, NewJob, Outcome, Queue } from "./queue.js";
import type { Database } from "./schema.js";

/** For delayed jobs, and those that another process has stored. */
const POLL_MS = 250;

/**
 * The queue of one machine. Only the process that holds the data folder's lock runs jobs, and the system frees that lock
 * when it dies. So nothing has to time out: a job that is marked as running, and is not running here, was interrupted.
 */
export class EmbeddedQueue implements Queue {
  readonly #db: Database;
  readonly #dataDir: string;
  readonly #onError: (error: unknown) => void;
  readonly #consumers = new Map<Kind, { concurrency: number; consumer: Consumer }>();
  readonly #running = new Map<HeldJob, Promise<void>>();
  readonly #filling = pLimit(1);
  /** Wakes the thread that runs the jobs. */
  readonly #added: BroadcastChannel;
  #lock?: Libsql.Database;
  #poll?: NodeJS.Timeout;

  constructor(db: Database, dataDir: string, onError: (error: unknown) => void) {
    this.#db = db;
    this.#dataDir = dataDir;
    this.#onError = onError;
    this.#added = new BroadcastChannel(`crosscheck jobs ${dataDir}`).unref();
    this.#added.onmessage = () => this.#wake();
  }

  async add({ delayMs, ...job }: NewJob, parent?: OwningJob): Promise<void> {
    const now = Date.now();
    const row = { ...job, created_at: now, run_at: now + delayMs, starts: 0, failures: 0, cancelled: 0, started: 0 };
    await insertFor(this.#db, "jobs", row, parent)
      .onConflict((conflict) => conflict.column("id").doUpdateSet({ run_at: now }).where("jobs.failures", ">", 0))
      .execute();
    this.#added.postMessage(null);
    this.#wake();
  }

  async remove(which: RawBuilder<boolean>): Promise<void> {
    await this.#db.deleteFrom("jobs").where(which).execute();
  }

  async supersede(lane: string, keep: string | null): Promise<void> {
    const stale = staleIn(lane, keep);
    await this.#db.deleteFrom("jobs").where(stale).where("started", "=", 0).execute();
    await this.#db.updateTable("jobs").set({ cancelled: 1, run_at: Date.now() }).where(stale).execute();
  }

  async progressed({ lease }: HeldJob): Promise<void> {
    await this.#db.updateTable("jobs").set({ starts: 1 }).where("lease", "=", lease).where("starts", ">", 1).execute();
  }

  async consume(kind: Kind, concurrency: number, consumer: Consumer): Promise<void> {
    this.#consumers.set(kind, { concurrency, consumer });
    this.#poll ??= setInterval(() => this.#wake(), POLL_MS);
    this.#wake();
  }

  async stop(): Promise<void> {
    clearInterval(this.#poll);
    this.#consumers.clear();
    await this.#filling(() => Promise.all(this.#running.values()));
    this.#unlock();
  }

  async close(): Promise<void> {
    clearInterval(this.#poll);
    this.#consumers.clear();
    this.#added.close();
    this.#unlock();
  }

  #wake(): void {
    if (this.#filling.pendingCount === 0) this.#filling(() => this.#fill()).catch(this.#onError);
  }

  async #fill(): Promise<void> {
    if (this.#consumers.size === 0 || !this.#holdsLock()) return;
    for (const [kind, { concurrency, consumer }] of this.#consumers) {
      while (this.#consumers.has(kind) && this.#held(kind).length < concurrency) {
        const job = await this.#claim(kind, consumer);
        if (!job) break;
        const ended = consumer.run(job).then((outcome) => this.#end(job, outcome));
        const freed = ended.catch(this.#onError).then(() => void this.#running.delete(job));
        this.#running.set(job, freed);
        // After a failure of the store, the next poll is soon enough.
        Promise.all([ended, freed]).then(
          () => this.#wake(),
          () => {},
        );
      }
    }
  }

  #held(kind: Kind): HeldJob[] {
    return [...this.#running.keys()].filter((job) => job.kind === kind);
  }

  /**
   * Takes an interrupted job if there is one. Otherwise the oldest job of the repository that has the fewest running,
   * and among those of the one that has gone longest without a turn, so that a busy one cannot starve the rest.
   */
  async #claim(kind: Kind, consumer: Consumer): Promise<HeldJob | undefined> {
    const passed = this.#held(kind).map(({ lane }) => lane);
    for (;;) {
      const ready = this.#db
        .selectFrom("jobs")
        .where("kind", "=", kind)
        .where("run_at", "<=", Date.now())
        .where("lane", "not in", passed);
      const interrupted = sql<boolean>`lease is not null or (started and not failures)`;
      const next = await ready
        .selectAll()
        .where((row) =>
          row.or([interrupted, row("seq", "in", ready.select(sql<number>`min(seq)`.as("seq")).groupBy("tenant"))]),
        )
        .orderBy(sql`lease is null`)
        .orderBy(interrupted, "desc")
        .orderBy(
          sql`(select count(*) from jobs it where lease is not null and tenant = jobs.tenant and kind = ${kind})`,
        )
        .orderBy(sql`(select max(turn) from repos where tenant = jobs.tenant and kind = ${kind})`)
        .orderBy("seq")
        .limit(1)
        .executeTakeFirst();
      if (!next) return undefined;
      const taken = { lease: randomUUID(), starts: next.starts + 1, started: 1 };
      if (consumer.accepts({ ...next, ...taken })) {
        await noteTurn(this.#db, next);
        const claim = this.#db.updateTable("jobs").set(taken).where("id", "=", next.id);
        const job = await claim.returningAll().executeTakeFirst();
        if (job) return job as HeldJob;
      } else passed.push(next.lane);
    }
  }

  async #end({ lease, failures }: HeldJob, outcome: Outcome): Promise<void> {
    if (outcome.ending === "done" || outcome.ending === "failed") {
      await this.#db.deleteFrom("jobs").where("lease", "=", lease).execute();
      return;
    }
    const failed = outcome.ending === "retried" && { failures: failures + 1, run_at: Date.now() + outcome.retryInMs };
    await this.#db
      .updateTable("jobs")
      .set((row) => ({ lease: null, starts: row("starts", "-", 1), ...failed }))
      .where("lease", "=", lease)
      .execute();
  }

  /** A transaction that stays open on an empty database is a file lock on every system. */
  #holdsLock(): boolean {
    this.#lock ??= new Libsql(path.join(this.#dataDir, "queue.owner"));
    try {
      if (!this.#lock.inTransaction) this.#lock.exec("begin immediate");
      return true;
    } catch (error) {
      if ((error as { code?: string }).code === "SQLITE_BUSY") return false;
      throw error;
    }
  }

  #unlock(): void {
    this.#lock?.close();
    this.#lock = undefined;
  }
}
