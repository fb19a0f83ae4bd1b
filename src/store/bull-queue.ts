import {
  Queue as Bull,
  createPostgresBackend,
  DelayedError,
  type Job,
  PRIORITY_LIMIT,
  runMigrations,
  UnrecoverableError,
  WaitingError,
  Worker,
} from "bullmq";
import { type RawBuilder, sql } from "kysely";
import type pg from "pg";
import { within } from "../util/waiting.js";
import { createPool } from "./postgres.js";
import { isJob, noteTurn, type OwningJob, staleIn } from "./queries.js";
import type { Consumer, HeldJob, Kind, NewJob, Outcome, Queue, StoredJob } from "./queue.js";
import type { Database } from "./schema.js";

/** Two of them listen, one for each kind of job. */
const CONNECTIONS = 4;
const LEASE_MS = 12_000;
/** A blocked job is woken when its lane is free. This delay is the fallback, in case the process that would wake it dies. */
const BLOCKED_MS = 5000;
/** More for each job ahead of it, so that a long lane does not keep the workers busy with polling. */
const BLOCKED_MS_EACH = 1000;
/** BullMQ can wait without end for a database that is down. */
const CLOSE_WITHIN_MS = 2000;
/** The consumer decides when to give up, after a failure or a crash. */
const UNLIMITED = 1000;
/** Any number that nothing else on this database locks. */
const REMOVAL_LOCK = 7_420_002;

/** The view `jobs` reads both of these. Other processes may write `Data`, and only the job's holder its `Progress`. */
type Data = Omit<NewJob, "kind" | "delayMs"> & Pick<StoredJob, "seq" | "cancelled">;
interface Progress {
  started?: number;
  /** The stalls before its last progress, which no longer count as crashes. */
  forgiven?: number;
  blockedSince?: number;
}

interface Position {
  seq: number;
  round: number;
  /** Null unless the job is there already. */
  failures: number | null;
}

class Retry extends Error {
  constructor(readonly inMs: number) {
    super("It will be tried again");
  }
}

export async function migrateBull(pool: pg.Pool): Promise<void> {
  const client = await pool.connect();
  await runMigrations(client).finally(() => client.release());
}

/** The queue of many machines. BullMQ holds the jobs, and does their leases, recovery, retries and delays. */
export class BullQueue implements Queue {
  readonly #db: Database;
  readonly #pool: pg.Pool;
  readonly #onError: (error: unknown) => void;
  readonly #queues: Record<Kind, ReturnType<typeof openQueue>>;
  readonly #workers: { close(): Promise<void> }[] = [];
  readonly #running = new Map<string, { bull: Job<Data>; expiry: NodeJS.Timeout; ended: Promise<unknown> }>();

  constructor(db: Database, url: string, onError: (error: unknown) => void) {
    this.#db = db;
    this.#onError = onError;
    this.#pool = createPool(url, {
      max: CONNECTIONS,
      query_timeout: LEASE_MS,
      // BullMQ sets this only on a pool of its own making, and cannot make one in an ES module.
      onConnect: (client) => client.query("set search_path to bullmq"),
    });
    this.#queues = { arrival: openQueue("arrival", this.#pool), work: openQueue("work", this.#pool) };
    for (const queue of Object.values(this.#queues)) queue.on("error", onError);
  }

  /** BullMQ never checks again after a first failure, so that has to stop the start. */
  async ready(): Promise<void> {
    await Promise.all(Object.values(this.#queues).map((queue) => queue.waitUntilReady()));
  }

  async add(job: NewJob, parent?: OwningJob): Promise<void> {
    if (!parent) return this.#add(this.#db, job);
    // BullMQ cannot join this transaction. The lock keeps `remove` from coming between the check and the write.
    await this.#db.transaction().execute(async (db) => {
      await sql`select pg_advisory_xact_lock_shared(${REMOVAL_LOCK})`.execute(db);
      if (await db.selectFrom("jobs").select("id").where(isJob(parent)).executeTakeFirst()) await this.#add(db, job);
    });
  }

  async remove(which: RawBuilder<boolean>): Promise<void> {
    await this.#db.transaction().execute(async (db) => {
      await sql`select pg_advisory_xact_lock(${REMOVAL_LOCK})`.execute(db);
      await db.deleteFrom("jobs").where(which).execute();
    });
  }

  async supersede(lane: string, keep: string | null): Promise<void> {
    const stale = staleIn(lane, keep);
    // BullMQ's `remove` would not notice that a job has started since it was read.
    await this.#db.deleteFrom("jobs").where(stale).where("started", "=", 0).where("lease", "is", null).execute();
    for (const { id, kind } of await this.#db.selectFrom("jobs").select(["id", "kind"]).where(stale).execute()) {
      const bull = await this.#queues[kind].getJob(bullId(id));
      await bull?.updateData({ ...bull.data, cancelled: 1 }).catch(ignoreIfMoved);
      await this.#makeDue(kind, id);
    }
  }

  async progressed({ lease }: HeldJob): Promise<void> {
    const bull = this.#running.get(lease)?.bull;
    if (bull?.stalledCounter) await setProgress(bull, { forgiven: bull.stalledCounter });
  }

  async consume(kind: Kind, concurrency: number, consumer: Consumer): Promise<void> {
    const queue = this.#queues[kind];
    const worker = new Worker(
      queue.name,
      (bull: Job<Data>, token?: string) => this.#process(bull, token as string, consumer),
      {
        connection: this.#pool,
        concurrency,
        lockDuration: LEASE_MS,
        lockRenewTime: 1000,
        stalledInterval: 1000,
        maxStalledCount: UNLIMITED,
        runRetryDelay: 500,
        // Any other error is the database's.
        settings: { backoffStrategy: (_, __, error) => (error instanceof Retry ? error.inMs : BLOCKED_MS) },
      },
      createPostgresBackend,
    );
    const wakeLane = (bull?: Job<Data>): unknown => bull && this.#wake(bull).catch(this.#onError);
    worker.on("completed", wakeLane).on("failed", wakeLane);
    worker.on("error", (error) => {
      // A job can end while its lease is being renewed.
      const id = /^could not renew lock for job (.*)/s.exec(error.message)?.[1];
      if (!id || [...this.#running.values()].some(({ bull }) => bull.id === id)) this.#onError(error);
    });
    worker.on("locksRenewed", ({ jobIds }) => {
      for (const { bull, expiry } of this.#running.values()) if (jobIds.includes(bull.id as string)) expiry.refresh();
    });
    // An interrupted job goes before all new work.
    worker.on("stalled", (id) =>
      queue
        .getJob(id)
        .then((bull) => bull?.changePriority({ priority: 0 }))
        .catch(() => {}),
    );
    this.#workers.push(worker);
    await worker.waitUntilReady();
  }

  async stop(): Promise<void> {
    const closing = Promise.allSettled(this.#workers.map((worker) => worker.close()));
    await Promise.all([...this.#running.values()].map(({ ended }) => ended));
    await within(CLOSE_WITHIN_MS, closing).catch(this.#onError);
  }

  async close(): Promise<void> {
    const parts = [...this.#workers, ...Object.values(this.#queues)];
    await within(CLOSE_WITHIN_MS, Promise.all(parts.map((part) => part.close()))).catch(this.#onError);
    await within(CLOSE_WITHIN_MS, this.#pool.end()).catch(this.#onError);
  }

  /**
   * Priorities are rounds. A job joins the round after the one that is being served, and a later one for each job
   * that its repository already has, so a busy repository cannot starve the rest.
   */
  async #add(db: Database, { kind, delayMs, ...job }: NewJob): Promise<void> {
    const queue = this.#queues[kind];
    const { rows } = await sql<Position>`
      select nextval('jobs_seq_seq') as seq, (select failures from jobs where id = ${job.id}),
        (select coalesce(min(priority), 0) from bullmq.job where queue = ${queue.name} and state = 'waiting' and priority > 0)
        + (select count(*) + 1 from jobs where tenant = ${job.tenant} and kind = ${kind} and run_at <= ${Date.now() + delayMs}) as round
      `.execute(db);
    const { seq, round, failures } = rows[0] as Position;
    if (failures) return this.#makeDue(kind, job.id);
    const options = { jobId: bullId(job.id), delay: delayMs, priority: Math.min(round, PRIORITY_LIMIT) };
    await queue.add(kind, { ...job, seq, cancelled: 0 } satisfies Data, options);
  }

  async #process(bull: Job<Data>, token: string, consumer: Consumer): Promise<void> {
    // As in the view `jobs`. BullMQ passes a token on to the next job, even if it could not release the last.
    const lease = `${token}${bull.id}`;
    const job = await this.#takeLane(bull, lease);
    if (!job || !consumer.accepts(job)) {
      await this.#block(bull, token);
      if (!job) await this.#wake(bull).catch(this.#onError);
      throw new DelayedError();
    }
    const outcome = await this.#run(bull, job, consumer);
    if (outcome.ending === "retried") throw new Retry(outcome.retryInMs);
    if (outcome.ending === "failed") throw new UnrecoverableError();
    if (outcome.ending === "done") return;
    // If the lease is lost or the database is down, BullMQ recovers the job as stalled.
    await bull.moveToWait(token).catch(() => {});
    throw new WaitingError();
  }

  /**
   * A job marks itself as started before it checks the lane again, so of two that start together at least one yields.
   * One that is only checking blocks no other, since in a long lane some job always is.
   */
  async #takeLane(bull: Job<Data>, lease: string): Promise<HeldJob | undefined> {
    const check = async (): Promise<HeldJob | undefined> => {
      const next = await this.#next(bull);
      return next?.lease === lease ? (next as HeldJob) : undefined;
    };
    const job = await check();
    if (!job) return undefined;
    await Promise.all([setProgress(bull, { started: 1, blockedSince: undefined }), noteTurn(this.#db, job)]);
    return check();
  }

  async #block(bull: Job<Data>, token: string): Promise<void> {
    const { id, seq } = bull.data;
    const { rows } = await sql<{ ahead: number; since: number | null }>`
      select count(*) filter (where seq < ${seq}) as ahead, min(run_at) filter (where id = ${id}) as since
      from jobs where ${dueInLane(bull)}`.execute(this.#db);
    await setProgress(bull, { blockedSince: rows[0]?.since ?? undefined });
    await bull.moveToDelayed(Date.now() + BLOCKED_MS + (rows[0]?.ahead ?? 0) * BLOCKED_MS_EACH, token);
  }

  /** BullMQ tells of a lost lease only once the database answers again, and by then another process may have the job. */
  async #run(bull: Job<Data>, job: HeldJob, consumer: Consumer): Promise<Outcome> {
    const lost = new AbortController();
    const expiry = setTimeout(() => lost.abort(), LEASE_MS * 0.75);
    const ended = consumer.run(job, lost.signal);
    this.#running.set(job.lease, { bull, expiry, ended });
    return ended.finally(() => {
      clearTimeout(expiry);
      this.#running.delete(job.lease);
    });
  }

  /** The oldest job that is due in this one's lane, unless another is running there. */
  async #next(bull: Job<Data>): Promise<StoredJob | undefined> {
    const due = dueInLane(bull);
    const front = sql<boolean>`(lease is not null and started = 1 or seq = (select min(seq) from jobs where ${due}))`;
    const jobs = await this.#db.selectFrom("jobs").selectAll().where(due).where(front).orderBy("seq").execute();
    return jobs.length === 1 ? jobs[0] : undefined;
  }

  async #wake(bull: Job<Data>): Promise<void> {
    const next = await this.#next(bull);
    if (next && !next.lease) await this.#makeDue(next.kind, next.id);
  }

  /** BullMQ's `promote` can put back a job that another process is just starting. */
  async #makeDue(kind: Kind, id: string): Promise<void> {
    await (await this.#queues[kind].getJob(bullId(id)))?.changeDelay(0).catch(ignoreIfMoved);
  }
}

function openQueue(kind: Kind, connection: pg.Pool) {
  const defaultJobOptions = {
    attempts: UNLIMITED,
    backoff: { type: "custom" },
    stackTraceLimit: 0,
    removeOnComplete: true,
    removeOnFail: true,
  };
  return new Bull(`crosscheck-${kind}`, { connection, defaultJobOptions }, createPostgresBackend);
}

/** BullMQ refuses an id that is a number or has a colon. The table `conversations` makes the same change. */
function bullId(id: string): string {
  return `#${id.replaceAll(":", ";")}`;
}

/** The jobs of the same lane and kind that are running or could be. */
function dueInLane({ name, data }: Job<Data>): RawBuilder<boolean> {
  return sql`lane = ${data.lane} and kind = ${name} and (lease is not null or run_at <= ${Date.now()})`;
}

function setProgress(bull: Job<Data>, change: Progress): Promise<void> {
  return bull.updateProgress({ ...(bull.progress as Progress), ...change });
}

/** BullMQ's own codes are negative numbers, and say that the job is gone or in another state. */
function ignoreIfMoved(error: unknown): void {
  if (!(Number((error as { code?: unknown }).code) < 0)) throw error;
}
