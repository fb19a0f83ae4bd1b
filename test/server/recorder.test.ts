import type { Logger } from "probot";
import { expect, it, onTestFinished, vi } from "vitest";
import { ForgeError } from "../../src/forge/forge.js";
import { FetchError } from "../../src/repo/mirror/mirror.js";
import { NO_SPEND } from "../../src/review/usage.js";
import { listRuns } from "../../src/scoreboard/history.js";
import { closeLost, Recorder } from "../../src/server/recorder.js";
import { forget } from "../../src/store/retention.js";
import { LimitError } from "../../src/util/errors.js";
import { addJob, HEAD, report, storeWith } from "../scoreboard/runs.js";
import { hold } from "../store/modes.js";

const ASK = { type: "command", command: { name: "ask" }, head: HEAD };
const MINUTE_MS = 60_000;

async function setUp(work: object = { type: "review", head: HEAD }) {
  const store = await storeWith();
  await addJob(store, 2, work);
  const job = await hold(store);
  const ended: object[] = [];
  const level = (name: string) => (fields: object, message: string) =>
    message === "Run ended" && ended.push({ level: name, ...fields });
  const log = { info: level("info"), warn: level("warn"), child: () => log } as unknown as Logger;
  const options = { store, log, settings: { secrets: [] } };
  const recorder = () => new Recorder(options, job, new AbortController().signal);
  const runs = async () => (await listRuns(store.db, {}, 10)).sort((a, b) => a.attempt - b.attempt);
  return { store, options, recorder, ended, runs };
}

/** Starts an attempt that spends, gives a sign of life after eight minutes, and then never ends. */
async function crash({ recorder, store }: Awaited<ReturnType<typeof setUp>>) {
  vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const first = recorder();
  await new Promise((started) => void first.record(() => new Promise(started)));
  await first.charge({ tokens: 900, usd: 0.5, at: Date.now(), model: "alpha", unknown: NO_SPEND });
  vi.setSystemTime(Date.now() + 8 * MINUTE_MS - 1000);
  const save = vi.spyOn(store.records.attempts, "save");
  await vi.advanceTimersByTimeAsync(1000);
  expect(save).toHaveBeenCalledOnce();
  await save.mock.results[0]?.value;
}

it("finds an attempt lost when its job comes back, and gives both their true times and costs", async () => {
  const world = await setUp();
  await crash(world);
  vi.setSystemTime(Date.now() + 60 * MINUTE_MS);
  const second = world.recorder();
  await second.record(() => second.onReport(report()));

  expect(await world.runs()).toMatchObject([
    { outcome: "lost", spending: { usd: 0.5 } },
    { outcome: "reviewed", attempt: 2, earlier_ms: 8 * MINUTE_MS, spending: undefined },
  ]);
  expect(world.ended).toMatchObject([
    { level: "warn", outcome: "lost", repo: "acme/shop", pr: 2, durationMs: 8 * MINUTE_MS },
    { level: "info", outcome: "reviewed", attempt: 2 },
  ]);
});

it("finds an attempt lost by its silence, and not before", async () => {
  const world = await setUp();
  await crash(world);
  await closeLost(world.options);
  expect(await world.runs()).toMatchObject([{ outcome: "running" }]);
  vi.setSystemTime(Date.now() + 3 * MINUTE_MS);
  await closeLost(world.options);
  expect([await world.runs(), world.ended]).toMatchObject([[{ outcome: "lost" }], [{ outcome: "lost" }]]);
});

it.each([
  [undefined, new FetchError("403 from the remote"), "The code could not be fetched", /may read its contents/],
  [undefined, new LimitError("Too many files. Split the change."), "Over a limit", /Split the change/],
  [undefined, new TypeError("A bug"), "Internal error", /log has the details/],
  [{ type: "comment" }, new DOMException("Late", "TimeoutError"), "The code host could not be reached", /is up/],
  [{ type: "comment" }, new ForgeError(502, "Bad gateway"), "The code host answered 502", /tried again/],
])("records and logs the failure of %j with %s, and that it was given up", async (work, error, cause, remedy) => {
  const { recorder, runs, ended } = await setUp(work);
  const attempt = recorder();
  await expect(attempt.record(() => Promise.reject(error))).rejects.toBe(error);
  await attempt.giveUp(error);
  const detail = error instanceof LimitError ? "" : error.message;
  const expected = { outcome: "failed", cause, remedy: expect.stringMatching(remedy) };
  expect([await runs(), ended]).toMatchObject([
    [{ ...expected, detail, given_up: 1 }],
    [{ ...expected, level: "warn" }],
  ]);
});

it("records a job that the queue gives up without an attempt", async () => {
  const { recorder, runs } = await setUp();
  await recorder().giveUp(new Error("Too many crashes"));
  expect(await runs()).toMatchObject([{ outcome: "failed", cause: "Its process keeps ending", given_up: 1 }]);
});

it("counts a command as failed when no model answered it", async () => {
  const { recorder, runs } = await setUp(ASK);
  const attempt = recorder();
  const failure = { kind: "billing", detail: "No credit" } as const;
  await attempt.record(async () => attempt.onEvent({ type: "failed", task: "ask", model: "alpha", failure }));
  expect(await runs()).toMatchObject([
    { outcome: "failed", cause: "alpha: out of credit", notes: expect.stringContaining("No credit") },
  ]);
});

it("brings nothing back after an uninstall", async () => {
  const { store, recorder, runs } = await setUp();
  const attempt = recorder();
  await attempt.record(async () => {
    await forget(store, "github/1");
    await attempt.charge({ tokens: 900, usd: 0.5, at: Date.now(), model: "alpha", unknown: NO_SPEND });
    await attempt.onReport(report());
  });
  expect(await runs()).toEqual([]);
  for (const table of ["charges", "spend", "reviews"] as const)
    expect(await store.db.selectFrom(table).selectAll().execute()).toEqual([]);
});
