import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { Queue as Bull, Worker as BullWorker, createPostgresBackend } from "bullmq";
import { sql } from "kysely";
import Libsql from "libsql";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { EMPTY_STATE } from "../../src/review/state.js";
import { NO_USAGE } from "../../src/review/usage.js";
import { createPool } from "../../src/store/postgres.js";
import { DAY_MS } from "../../src/store/records.js";
import { expire, forget } from "../../src/store/retention.js";
import { sqliteFile } from "../../src/store/sqlite.js";
import { openStore, type Store } from "../../src/store/store.js";
import { type Attempt, Worker, type WorkerOptions } from "../../src/store/worker.js";
import { LIMITS } from "../../src/util/limits.js";
import { tempDir } from "../support/fixtures.js";
import { freePort } from "../support/port.js";
import { query } from "../support/postgres.js";
import { hold, inBothModes, job, OWNER, open, run, spend } from "./modes.js";

const RELEASES = new URL("releases/", import.meta.url);
const OUTCOME = { status: "done" as const, answer: "naïve \0 🛒", filesRead: [], usage: NO_USAGE, durationMs: 1 };
const SAID = { text: "naïve \0 🛒", by: "maintainer", at: 1, pull: 1 };
const PULL = { ...OWNER, ref: "{}" };

const until = (check: () => unknown) => vi.waitFor(check, { timeout: 45_000, interval: 20 });
const ids = async ({ jobs }: Store) => (await jobs.list()).map(({ id }) => id);
const emptied = (store: Store) => until(async () => expect(await ids(store)).toEqual([]));
const untilStopped = async ({ stopped }: Attempt) => void (stopped.aborted || (await once(stopped, "abort")));

const started = ({ attempts }: { attempts: Attempt[] }) => attempts.map(({ job }) => job.id);

/** Jobs wait for it, until it is opened. */
function gate() {
  const opened = new AbortController();
  const wait = async ({ stopped }: Attempt) => {
    const either = AbortSignal.any([opened.signal, stopped]);
    if (!either.aborted) await once(either, "abort");
  };
  return { wait, open: () => opened.abort() };
}

async function startWorker(store: Store, work: WorkerOptions["run"], options: Partial<WorkerOptions> = {}) {
  const [attempts, endings] = [[] as Attempt[], [] as string[]];
  const worker = new Worker(store, {
    concurrency: 4,
    run(attempt) {
      attempts.push(attempt);
      return work(attempt);
    },
    onEnd: (_, ending) => endings.push(ending),
    onError() {},
    ...options,
  });
  onTestFinished(() => worker.drain(0));
  await worker.start();
  return { worker, attempts, endings };
}

inBothModes(
  (mode) => {
    const fresh = async () => open(await mode.place());

    /** Gives a job failures and crashes in its past. */
    const age = ({ db }: Store, id: string, { failures = 0, crashes = 0 }) =>
      (mode.name === "embedded"
        ? sql`update jobs set failures = ${failures}, starts = ${crashes} where id = ${id}`
        : sql`update bullmq.job set attempts_made = ${failures}, stalled_count = ${crashes} where data->>'id' = ${id}`
      ).execute(db);
    /** Leaves a job as a process does that took it and died long ago. */
    const orphan = ({ db }: Store, id: string) =>
      (mode.name === "embedded"
        ? sql`update jobs set lease = 'dead', starts = 1, started = 1 where id = ${id}`
        : sql`update bullmq.job set state = 'active', lock_token = 'dead', locked_until_ms = 1 where data->>'id' = ${id}`
      ).execute(db);

    describe("the queue", () => {
      it("stores jobs that arrive together once each, whatever their ids and text, and says if it cannot", async () => {
        const store = await fresh();
        const names = ["7", "a:b", ...Array.from({ length: 50 }, (_, index) => `job${index}`)];
        const payload = JSON.stringify("naïve \0 \ud83d 🛒");
        await Promise.all([...names, "7"].map((name) => store.queue.add(job(name, { payload }))));
        expect((await ids(store)).sort()).toEqual(names.toSorted());
        expect((await store.jobs.list())[0]?.payload).toBe(payload);

        await sql`alter table jobs rename to gone`.execute(store.db);
        await expect(store.queue.add(job("a"))).rejects.toThrow();
      });

      it("keeps a job until it is finished, and its conversations as long", async () => {
        const [store, { wait, open }] = [await fresh(), gate()];
        await store.queue.add(job("a:1"));
        const worker = await startWorker(store, wait);
        await until(() => expect(started(worker)).toEqual(["a:1"]));
        await store.queue.add(job("a:1"));
        await store.records.saveConversation("a:1", "key", OUTCOME);
        expect(await store.records.loadConversation("a:1", "key")).toEqual(OUTCOME);
        open();
        await emptied(store);
        expect([started(worker), await store.records.loadConversation("a:1", "key")]).toEqual([["a:1"], undefined]);
      });

      it("runs a lane's jobs once each, one at a time and in order, however many processes ask", async () => {
        const place = await mode.place();
        const [one, other] = [await open(place), await open(place)];
        const seen: Record<string, string[]> = { 0: [], 1: [], 2: [] };
        const work = async ({ job: { id, lane } }: Attempt) => {
          seen[lane]?.push(id);
          await one.jobs.list();
          seen[lane]?.push(id);
        };
        const add = (index: number) => one.queue.add(job(`${index}`, { lane: `${index % 3}` }));
        for (let index = 0; index < 12; index++) await add(index);
        await Promise.all([startWorker(one, work), startWorker(other, work)]);
        for (let index = 12; index < 24; index++) await add(index);
        await emptied(one);
        const inOrder = (lane: number) => Array.from({ length: 16 }, (_, step) => `${lane + 3 * (step >> 1)}`);
        expect(Object.values(seen)).toEqual([0, 1, 2].map(inOrder));
      });

      it.each([
        ["one at a time", 1, async () => {}, ["a1", "b1", "c1", "a2", "b2", "a3", "a4"]],
        ["side by side", 3, untilStopped, ["a1", "b1", "c1"]],
      ])("lets repositories take turns when jobs run %s", async (_, concurrency, work, order) => {
        const store = await fresh();
        for (const id of ["a1", "a2", "a3", "a4", "b1", "b2", "c1"]) await store.queue.add(job(id, { tenant: id[0] }));
        const worker = await startWorker(store, work, { concurrency });
        await until(() => expect(concurrency > 1 ? started(worker).sort() : started(worker)).toEqual(order));
      });

      it("does not let a stream of small repositories starve a busy one", async () => {
        const store = await fresh();
        for (const id of ["a1", "a2", "a3"]) await store.queue.add(job(id, { tenant: "a" }));
        let count = 0;
        const addSmall = () => store.queue.add(job(`small${++count}`, { tenant: `small${count % 3}` }));
        await addSmall();
        const work = async ({ job }: Attempt) => (job.tenant !== "a" && count < 20 ? addSmall() : undefined);
        const worker = await startWorker(store, work, { concurrency: 1 });
        await until(() => expect(started(worker)).toContain("a3"));
        expect(started(worker).indexOf("a3")).toBeLessThan(10);
      });

      it("holds a job back until it is due, and counts what waits", async () => {
        const store = await fresh();
        await store.queue.add(job("later", { delayMs: DAY_MS }));
        for (const id of ["a", "b", "c"]) await store.queue.add(job(id));
        expect((await hold(store)).id).toBe("a");
        const counts = (await store.jobs.backlog()).map(({ state, count }) => [state, count]);
        expect(Object.fromEntries(counts)).toEqual({ delayed: 1, running: 1, waiting: 2 });
      });

      it("runs a delayed job when it is due, and lets it hold up nothing in its lane", async () => {
        const store = await fresh();
        const worker = await startWorker(store, async () => {});
        await store.queue.add(job("later", { lane: "pr", delayMs: DAY_MS }));
        await store.queue.add(job("soon", { lane: "pr", delayMs: 50 }));
        await until(() => expect(started(worker)).toEqual(["soon"]));
      });

      it("drops waiting reviews of an older head, cancels the running one, and keeps the rest", async () => {
        const store = await fresh();
        const heads = { running: "old", waiting: "old", newest: "new", command: null };
        for (const [id, head] of Object.entries(heads)) await store.queue.add(job(id, { lane: "pr", head }));
        await hold(store);
        await store.queue.supersede("pr", "new");
        expect(await store.jobs.list()).toMatchObject([
          { id: "running", cancelled: 1 },
          { id: "newest", cancelled: 0 },
          { id: "command", cancelled: 0 },
        ]);
      });

      it.each([
        ["added again", (store: Store) => store.queue.add(job("a")), false],
        ["superseded", (store: Store) => store.queue.supersede("a", "new"), true],
      ])("ends the wait for a retry when the job is %s", async (_, act, cancelled) => {
        const store = await fresh();
        await store.queue.add(job("a", { head: "old" }));
        const work = async ({ job }: Attempt) => (job.failures ? undefined : Promise.reject(new Error("No")));
        const { attempts } = await startWorker(store, work, { retryAfter: () => 3_600_000 });
        await until(async () => expect(await store.jobs.list()).toMatchObject([{ failures: 1, lease: null }]));
        expect((await store.jobs.list())[0]?.run_at).toBeGreaterThan(Date.now() + 3_000_000);
        await act(store);
        await emptied(store);
        expect(attempts.map((attempt) => attempt.cancelled.aborted)).toEqual([false, cancelled]);
      });

      it("resumes a dead process's job before the rest of its lane", async () => {
        const store = await fresh();
        for (const id of ["dead", "next"]) await store.queue.add(job(id, { lane: "pr" }));
        await orphan(store, "dead");
        const { attempts } = await startWorker(store, async () => {});
        await emptied(store);
        expect(attempts.map(({ job }) => `${job.id} ${job.starts}`)).toEqual(["dead 2", "next 1"]);
      });

      it("resumes a dead process's job before older work of other lanes", async () => {
        const [store, jobs] = [await fresh(), gate()];
        await store.queue.add(job("first"));
        const worker = await startWorker(store, jobs.wait, { concurrency: 1 });
        await until(() => expect(started(worker)).toEqual(["first"]));
        for (const id of ["older", "dead"]) await store.queue.add(job(id));
        await orphan(store, "dead");
        const recovered = sql`select from bullmq.job where priority = 0`;
        if (mode.name === "postgres")
          await until(async () => expect((await recovered.execute(store.db)).rows).toHaveLength(1));
        jobs.open();
        await until(() => expect(started(worker)).toEqual(["first", "dead", "older"]));
      });

      it("stops an attempt whose job has passed on, and takes no more writes from it", async () => {
        const store = await fresh();
        await store.queue.add(job("a"));
        const { attempts } = await startWorker(store, untilStopped);
        await until(() => expect(attempts).toHaveLength(1));
        await orphan(store, "a");
        await until(() => expect(attempts.map(({ stopped }) => stopped.aborted)).toEqual([true, false]));

        const [first, second] = attempts.map(({ job }) => ({ lease: job.lease }));
        await store.records.saveState(PULL, { ...EMPTY_STATE, revision: 2 }, second);
        await store.records.saveState(PULL, { ...EMPTY_STATE, revision: 1 }, first);
        expect(await store.records.loadState(OWNER.lane)).toMatchObject({ revision: 2 });
        expect(await store.jobs.list()).toMatchObject([{ ...second, starts: 2 }]);
      });

      it("takes no write under the lease of the job before", async () => {
        const store = await fresh();
        for (const id of ["a", "b"]) await store.queue.add(job(id));
        const work = async (attempt: Attempt) => (attempt.job.id === "b" ? untilStopped(attempt) : undefined);
        const { attempts } = await startWorker(store, work, { concurrency: 1 });
        await until(() => expect(attempts).toHaveLength(2));
        const [before, present] = attempts.map(({ job }) => ({ lease: job.lease }));
        await store.records.saveState(PULL, { ...EMPTY_STATE, revision: 2 }, present);
        await store.records.saveState(PULL, { ...EMPTY_STATE, revision: 1 }, before);
        expect(await store.records.loadState(OWNER.lane)).toMatchObject({ revision: 2 });
      });

      it("forgives a job its crashes once it makes progress", async () => {
        const store = await fresh();
        await store.queue.add(job("a"));
        await age(store, "a", { crashes: 3 });
        const held = await hold(store);
        await store.queue.progressed(held);
        expect([held, ...(await store.jobs.list())]).toMatchObject([{ starts: 4 }, { starts: 1 }]);
      });
    });

    describe("the records", () => {
      it("adds up what every process spends", async () => {
        const place = await mode.place();
        const stores = [await open(place), await open(place)];
        const charge = (store: Store) => spend(store, OWNER.installation, { tokens: 100, usd: 0.25, at: Date.now() });
        const totals = await Promise.all([...stores, ...stores].map(charge));
        expect(totals.map(({ usd }) => usd).sort()).toEqual([0.25, 0.5, 0.75, 1]);
        expect(await stores[0]?.records.spentToday("github/8")).toEqual({ tokens: 0, usd: 0 });
      });

      it.each([
        ["an installation", undefined, ["github/3"], 0],
        ["one repository", ["github/1"], ["github/2", "github/3"], 100],
        ["no repository", [], ["github/1", "github/2", "github/3"], 100],
      ])("forgets %s", async (_, tenants, kept, tokens) => {
        const store = await fresh();
        const write = async (owner: typeof OWNER, author = { id: owner.lane }) => {
          await store.records.saveState({ ...owner, ref: "{}" }, EMPTY_STATE, author);
          await store.records.saveRun(run(owner.lane, owner), author);
          await store.records.saveConversation(author.id, "key", OUTCOME);
          await store.queue.add(job(owner.lane, owner), author);
          await store.testimonies.add(
            { tenant: owner.tenant, installation: owner.installation, source: "c1" },
            SAID,
            author,
          );
        };
        const owners = [7, 7, 8].map((installation, index) => ({
          installation: `github/${installation}`,
          tenant: `github/${index + 1}`,
          lane: `github/${index + 1}`,
        }));
        for (const owner of owners) await store.queue.add(job(owner.lane, owner));
        const { attempts } = await startWorker(store, untilStopped);
        await until(() => expect(attempts).toHaveLength(3));
        for (const owner of owners) await write(owner);
        await spend(store, "github/7", { tokens: 100, usd: 0.25, at: Date.now() });

        await forget(store, "github/7", tenants);
        // As jobs do that have not yet heard.
        for (const owner of owners) await write(owner);
        for (const table of ["jobs", "pulls", "runs", "repos", "conversations", "testimony"] as const) {
          const column = sql<string>`${sql.ref(table === "conversations" ? "job_id" : "tenant")}`.as("whose");
          const rows = await store.db.selectFrom(table).select(column).orderBy("whose").execute();
          expect([table, ...rows.map(({ whose }) => whose)]).toEqual([table, ...kept]);
        }
        expect(await store.records.spentToday("github/7")).toMatchObject({ tokens });
      });

      it("numbers a repository's testimony once each, and drops the oldest remark on a finding when full", async () => {
        const { testimonies } = await fresh();
        const { tenant, installation } = OWNER;
        const add = (source: string, more = {}) =>
          testimonies.add({ tenant, installation, source }, { ...SAID, ...more });
        expect((await Promise.all(["a", "b", "c"].map((source) => add(source)))).sort()).toEqual([1, 2, 3]);
        expect(await testimonies.remove("github/other", 3)).toBe(false);
        expect(await testimonies.remove(tenant, 3)).toBe(true);
        const finding = { path: "a.ts", title: "Throws" };
        expect([await add("d", { finding }), await add("d")]).toEqual([4, 4]);

        for (let count = 2; count < LIMITS.testimonies; count++) await add(`${count}`, { finding });
        const kept = await testimonies.list(tenant);
        expect(kept).toHaveLength(LIMITS.testimonies);
        expect(kept.slice(-3)).toEqual([
          { ...SAID, finding, number: 5 },
          ...[2, 1].map((number) => ({ ...SAID, number })),
        ]);
      });

      it("expires old history, and no job", async () => {
        const store = await fresh();
        await store.queue.add(job("a"));
        await store.records.saveRun(run("old", { ended_at: Date.now() - 2 * DAY_MS }));
        await store.records.saveRun(run("new"));
        await store.records.saveState(PULL, EMPTY_STATE);
        await expire(store.db, Date.now() - DAY_MS);
        expect(await store.db.selectFrom("runs").select("id").execute()).toEqual([{ id: "new" }]);
        expect(await store.records.loadState(OWNER.lane)).toEqual(EMPTY_STATE);
        await expire(store.db, Date.now() + DAY_MS);
        expect(await store.records.loadState(OWNER.lane)).toBeUndefined();
        expect(await ids(store)).toEqual(["a"]);
      });
    });

    describe("a worker", () => {
      it.each([
        ["cancelled", (store: Store) => store.queue.supersede("a", "new")],
        ["stopped", (store: Store) => forget(store, OWNER.installation)],
      ] as const)("hears from another process that its job is %s", async (signal, act) => {
        const place = await mode.place();
        const other = await open(place);
        await other.queue.add(job("a", { head: "old" }));
        const { attempts } = await startWorker(await open(place), untilStopped);
        await until(() => expect(attempts).toHaveLength(1));
        await act(other);
        await until(() => expect(attempts[0]?.[signal].aborted).toBe(true));
      });

      it.each([
        ["tries a failed job again later", 0, false, "retried", true],
        ["gives up after the last retry", 4, false, "failed", false],
        ["goes on trying through an outage", 4, true, "retried", false],
        ["gives up on an outage after a day", 100, true, "failed", false],
      ])("%s", async (_, failures, outage, ending, willRetry) => {
        const store = await fresh();
        await store.queue.add(job("a"));
        await age(store, "a", { failures });
        const fail = () => Promise.reject(new Error("No"));
        const { worker, attempts, endings } = await startWorker(store, fail, { isOutage: () => outage });
        await until(() => expect(endings[0]).toBe(ending));
        await worker.drain(30_000);
        expect(attempts[0]?.willRetry).toBe(willRetry);
        const left = ending === "failed" ? [] : [{ failures: failures + attempts.length, starts: 0, lease: null }];
        expect(await store.jobs.list()).toMatchObject(left);
      });

      it.each([
        [7, [false], "done"],
        [8, [true], "failed"],
        [11, [], "failed"],
      ])("ends a job that has been through %i crashes", async (crashes, crashLooping, ending) => {
        const store = await fresh();
        await store.queue.add(job("a"));
        await age(store, "a", { crashes });
        const { attempts, endings } = await startWorker(store, async () => {});
        await emptied(store);
        expect([attempts.map((attempt) => attempt.crashLooping), endings]).toEqual([crashLooping, [ending]]);
      });

      it("keeps jobs apart that may be crashing it", async () => {
        const store = await fresh();
        for (const id of ["a", "b", "c"]) await store.queue.add(job(id));
        for (const id of ["a", "b"]) await age(store, id, { crashes: 4 });
        const { attempts } = await startWorker(store, untilStopped);
        await until(() => expect(attempts.map(({ job }) => job.starts).sort()).toEqual([1, 5]));
      });

      it("hands back what is unfinished when its grace ends, even a job that ends without an error", async () => {
        const store = await fresh();
        await store.queue.add(job("a"));
        const { worker, attempts } = await startWorker(store, untilStopped);
        await until(() => expect(attempts).toHaveLength(1));
        await worker.drain(0);
        await store.queue.add(job("b"));
        const waiting = { lease: null, starts: 0, failures: 0 };
        await until(async () => expect(await store.jobs.list()).toMatchObject([waiting, waiting]));
      });
    });

    describe("opening", () => {
      it("lets several processes migrate at once", async () => {
        const place = await mode.place();
        const stores = await Promise.all([1, 2, 3, 4].map(() => open(place)));
        for (const [index, store] of stores.entries()) await store.queue.add(job(`${index}`));
        expect(await ids(await open(place))).toEqual(["0", "1", "2", "3"]);
      });

      it("refuses a newer release's database", async () => {
        const place = await mode.place();
        await sql`insert into kysely_migration values ('9999-later', '9999')`.execute((await open(place)).db);
        await expect(openStore(place)).rejects.toThrow("written by a newer release");
      });

      /** Its times are moved into the past, whatever this machine's clock says. */
      async function openRelease(name: string) {
        const place = await mode.place();
        const dump = `${readFileSync(new URL(`${name}.${mode.name}.sql`, RELEASES), "utf8")};
          update jobs set run_at = run_at - 1e12, lease_until = sign(lease_until)`;
        if (place.databaseUrl) await query(place.databaseUrl, dump);
        else new Libsql(sqliteFile(place.dataDir)).exec(dump);
        return open(place);
      }

      it("goes on with the review that release 0.1.0 was killed in", async () => {
        const store = await openRelease("0.1.0");
        const held = await hold(store);
        expect(JSON.parse(held.payload)).toMatchObject({ type: "review", pull: { repo: "shop", number: 1 } });
        const { key } = await store.db.selectFrom("conversations").select("key").executeTakeFirstOrThrow();
        expect(await store.records.loadConversation(held.id, key)).toMatchObject({ status: "done" });
        expect(await store.records.loadState(held.lane)).toMatchObject({
          status: { kind: "reviewing", head: held.head },
          findings: [{ title: "Empty cart throws", number: 1 }],
        });
        expect(await store.db.selectFrom("runs").select("verdict").execute()).toEqual([{ verdict: "blocking" }]);
      });

      it("carries over the jobs that release 0.1.0 left in every state", async () => {
        const store = await openRelease("0.1.0-jobs");
        const before = await store.jobs.list();
        expect(before.map(({ started }) => started)).toEqual([1, 1, 1, 0, 0, 0, 0]);
        expect(await store.records.loadConversation("running", "key")).toMatchObject({ answer: "Kept" });
        for (const { id, kind } of before) if (id !== "delayed") await store.queue.add(job(id, { kind }));
        await store.queue.add(job("new", { lane: "github/1#1" }));
        const work = async ({ job }: Attempt) => (job.kind === "arrival" ? Promise.reject(new Error("No")) : undefined);
        const { attempts } = await startWorker(store, work, { retryAfter: () => 3_600_000 });
        const left = [
          { id: "delayed", failures: 0 },
          { id: "12345", failures: 1 },
        ];
        await until(async () => expect(await store.jobs.list()).toMatchObject(left));

        const inLane = (number: number) =>
          attempts.map(({ job }) => job).filter(({ lane }) => lane.endsWith(`#${number}`));
        expect([1, 2, 3, 4, 5].map(inLane)).toMatchObject([
          [
            { id: "running", starts: 2, head: "aaaa", created_at: before[0]?.created_at },
            { id: "behind the running one" },
            { id: "new" },
          ],
          [{ id: "retrying", failures: 1, starts: 1 }],
          [{ id: "cancelled", cancelled: 1 }],
          [{ payload: expect.stringContaining('"type":"settle"') }],
          [],
        ]);
        expect(inLane(6)).toMatchObject([{ kind: "arrival" }]);
        expect(await store.records.loadConversation("running", "key")).toBeUndefined();
      });
    });
  },
  (mode, server) => {
    it("shares the jobs among processes, running each once", async () => {
      const place = await mode.place();
      const [store, other, jobs] = [await open(place), await open(place), gate()];
      const workers = [await startWorker(store, jobs.wait), await startWorker(other, jobs.wait)];
      const all = Array.from({ length: 30 }, (_, index) => `${index}`);
      for (const id of all) await store.queue.add(job(id));
      await until(() => expect(workers.map(({ attempts }) => attempts.length)).toEqual([4, 4]));
      jobs.open();
      await emptied(store);
      expect(workers.flatMap(started).sort()).toEqual(all.sort());
    });

    it("leaves a job's payload, lease and retry to BullMQ", async () => {
      const place = await mode.place();
      const [store, { wait, open: fail }] = [await open(place), gate()];
      const connection = createPool(place.databaseUrl as string, { options: "-c search_path=bullmq" });
      const bull = new Bull("crosscheck-work", { connection }, createPostgresBackend);
      onTestFinished(() => bull.close().then(() => connection.end()));
      await store.queue.add(job("a", { payload: "[1]" }));
      const work = (attempt: Attempt) => wait(attempt).then(() => Promise.reject(new Error("No")));
      const { attempts } = await startWorker(store, work, { retryAfter: () => 3_600_000 });
      await until(() => expect(attempts).toHaveLength(1));
      const [active] = await bull.getActive();
      expect(active?.data).toMatchObject({ payload: "[1]" });
      expect(await active?.extendLock(attempts[0]?.job.lease.replace(/#a$/, "") as string, 60_000)).toBe(1);
      fail();
      await until(async () => expect(await bull.getDelayed()).toMatchObject([{ attemptsMade: 1, delay: 3_600_000 }]));
      await bull.drain(true);
      expect(await ids(store)).toEqual([]);
    });

    it("stops a job shortly before its lease runs out, and puts that off at each renewal", async () => {
      const store = await open(await mode.place());
      const timers = vi.spyOn(globalThis, "setTimeout");
      onTestFinished(() => timers.mockRestore());
      await store.queue.add(job("a"));
      const { attempts } = await startWorker(store, untilStopped);
      await until(() => expect(attempts).toHaveLength(1));
      const index = timers.mock.calls.findIndex(([, ms]) => ms === 9000);
      const refresh = vi.spyOn(timers.mock.results[index]?.value, "refresh");
      await until(() => expect(refresh).toHaveBeenCalled());
      timers.mock.calls[index]?.[0]();
      expect(attempts[0]?.stopped.aborted).toBe(true);
    });

    it.each([
      ["is only looking at the lane", 0, ["oldest", "elsewhere"]],
      ["is running", 1, ["elsewhere"]],
    ])("decides on a lane's oldest job while a later one %s", async (_, isStarted, order) => {
      const store = await open(await mode.place());
      for (const id of ["oldest", "later"]) await store.queue.add(job(id, { lane: "pr" }));
      await store.queue.add(job("elsewhere"));
      await sql`update bullmq.job set state = 'active', lock_token = 'other', locked_until_ms = ${Date.now() + DAY_MS},
        progress = ${JSON.stringify({ started: isStarted })} where id = '#later'`.execute(store.db);
      const worker = await startWorker(store, async () => {}, { concurrency: 1 });
      await until(() => expect(started(worker)).toEqual(order));
    });

    it("looks at a blocked job less often the more are ahead of it", async () => {
      const store = await open(await mode.place());
      for (let index = 0; index <= 30; index++) await store.queue.add(job(`${index}`, { lane: "pr" }));
      const before = Date.now();
      await startWorker(store, untilStopped);
      const last = sql<{ at: number }>`select process_at_ms as at from bullmq.job where id = '#30'`;
      await until(async () => expect((await last.execute(store.db)).rows[0]?.at).not.toBeNull());
      expect((await last.execute(store.db)).rows[0]?.at).toBeGreaterThanOrEqual(before + 35_000);
    });

    it("reports a lease that cannot be renewed only while its job runs", async () => {
      const errors: string[] = [];
      const store = await openStore(await mode.place(), (error) => errors.push((error as Error).message));
      onTestFinished(() => store.close());
      const listening = vi.spyOn(BullWorker.prototype, "on");
      onTestFinished(() => listening.mockRestore());
      await store.queue.add(job("running"));
      await hold(store);
      const worker = listening.mock.contexts[0] as BullWorker;
      vi.spyOn(worker, "extendJobLocks").mockResolvedValueOnce(["#ended", "#running"]);
      await until(() => expect(errors).toEqual(["could not renew lock for job #running"]));
    });

    it("leaves no job that was being added during an uninstall", async () => {
      const store = await open(await mode.place());
      await store.queue.add(job("parent"));
      let [forgetting, forgotten] = [Promise.resolve(), false];
      const { add } = Bull.prototype;
      const adding = vi.spyOn(Bull.prototype, "add").mockImplementationOnce(async function (this: Bull, ...args) {
        forgetting = forget(store, OWNER.installation).then(() => {
          forgotten = true;
        });
        const waiting = sql`select from pg_locks where not granted`;
        await until(async () => expect(forgotten || (await waiting.execute(store.db)).rows.length > 0).toBe(true));
        return add.apply(this, args);
      });
      onTestFinished(() => adding.mockRestore());
      await store.queue.add(job("child"), { id: "parent" });
      await forgetting;
      expect([forgotten, await ids(store)]).toEqual([true, []]);
    });

    it("goes on after the database has restarted", async () => {
      const [store, jobs] = [await open(await mode.place()), gate()];
      const worker = await startWorker(store, jobs.wait);
      await store.queue.add(job("before"));
      await until(() => expect(started(worker)).toHaveLength(1));
      await server().down();
      await expect(store.queue.add(job("during"))).rejects.toThrow();
      await server().up();
      await until(() => store.queue.add(job("after")));
      await until(() => expect(started(worker)).toContain("after"));
      jobs.open();
      await emptied(store);
      expect(new Set(started(worker))).toEqual(new Set(["before", "after"]));
    });
  },
);

it("lets one process at a time run a data folder's jobs, and the next take over", async () => {
  const place = { dataDir: tempDir() };
  const [one, other] = [await open(place), await open(place)];
  await one.queue.add(job("a"));
  const first = await startWorker(one, untilStopped);
  await until(() => expect(started(first)).toEqual(["a"]));
  const second = await startWorker(other, async () => {});
  await other.queue.add(job("b"));
  await until(() => expect([started(first), started(second)]).toEqual([["a", "b"], []]));
  await first.worker.drain(0);
  await until(() => expect(started(second)).toEqual(["a", "b"]));
});

it("goes on committing to SQLite after a statement has failed, or has met a lock", async () => {
  const place = { dataDir: tempDir() };
  const [one, other] = [await open(place), await open(place)];
  const insert = ({ db }: Store, name: string) =>
    db.insertInto("marks").values({ name, at: 1 }).returning("name").execute();
  await insert(one, "a");
  await expect(insert(one, "a")).rejects.toThrow("UNIQUE");
  await sql`pragma busy_timeout = 0`.execute(one.db);
  await sql`begin immediate`.execute(other.db);
  await expect(insert(one, "b")).rejects.toThrow("locked");
  await sql`pragma busy_timeout = 0`.execute(one.db);
  await expect(one.records.saveRun(run("a"))).rejects.toThrow("locked");
  await sql`commit`.execute(other.db);
  await one.records.saveMark("c", 1);
  expect(await other.records.loadMark("c")).toBe(1);
  expect([await insert(other, "d"), await insert(one, "b")]).toEqual([[{ name: "d" }], [{ name: "b" }]]);
});

it.each([
  ["its header", 0],
  ["a later page", 8192],
])("names a SQLite file that is damaged in %s, and the way back", async (_, from) => {
  const [whole, dataDir] = [await open({ dataDir: tempDir() }), tempDir()];
  await sql`vacuum into ${sqliteFile(dataDir)}`.execute(whole.db);
  writeFileSync(sqliteFile(dataDir), readFileSync(sqliteFile(dataDir)).fill("x", from));
  await expect(open({ dataDir }).then(ids)).rejects.toThrow(/crosscheck\.db is damaged \(.*restore a backup/);
});

it.each([
  ["mysql://me:hunter2@127.0.0.1:PORT/db", /^DATABASE_URL must look like postgres:/],
  ["postgres://me:hunter2@127.0.0.1:PORT/db", /^Cannot open the PostgreSQL database \(connect ECONNREFUSED [\d.:]+\)/],
])("says what is wrong with %s", async (url, message) => {
  const databaseUrl = url.replace("PORT", String(await freePort()));
  await expect(openStore({ dataDir: "unused", databaseUrl })).rejects.toThrow(message);
});
