import { readFileSync } from "node:fs";
import Libsql from "libsql";
import { expect, it } from "vitest";
import { addUsage } from "../../src/review/usage.js";
import { countEarlierRuns } from "../../src/scoreboard/earlier-runs.js";
import { listRuns } from "../../src/scoreboard/history.js";
import { readScoreboard } from "../../src/scoreboard/scoreboard.js";
import { readBreakdown } from "../../src/scoreboard/spending.js";
import { DAY_MS } from "../../src/store/records.js";
import { expire } from "../../src/store/retention.js";
import { sqliteFile } from "../../src/store/sqlite.js";
import { inBothModes, open, spend } from "../store/modes.js";
import { query } from "../support/postgres.js";
import { addReports, costing, finding, read, report, review, row, serve } from "./runs.js";

inBothModes((mode) => {
  it("shows and counts the run of release 0.1.0, and its total stays the meter's", async () => {
    const place = await mode.place();
    const dump = readFileSync(`test/store/releases/0.1.0.${mode.name}.sql`, "utf8");
    if (place.databaseUrl) await query(place.databaseUrl, dump);
    else new Libsql(sqliteFile(place.dataDir)).exec(dump);
    const store = await open(place);
    const { tokens } = await store.db.selectFrom("spend").select("tokens").executeTakeFirstOrThrow();
    expect(await readScoreboard(store.db)).toMatchObject({ runs: 0, uncounted: 1, spending: { tokens } });

    expect(await countEarlierRuns(store)).toBe(1);
    const board = await readScoreboard(store.db);
    expect(board).toMatchObject({ runs: 1, uncounted: 0, findings: 1, confirmed: 1, spending: { tokens } });
    expect(board.models.map(({ model }) => model)).toEqual(["fake/alpha", "fake/beta", "fake/judge"]);
    const runs = await listRuns(store.db, {}, 5);
    expect(runs).toMatchObject([{ repo: "acme/shop", number: 1, outcome: "reviewed", verdict: "blocking" }]);
    const url = await serve({ ...store, dataDir: place.dataDir, databaseUrl: place.databaseUrl });
    expect(await read(`${url}/dashboard/runs/${runs[0]?.id}`)).toMatch(
      /Blocking issues .*Spending by model .*Timeline .*fake\/beta · .*Empty cart throws .*fake\/judge ruled: confirmed/,
    );
  });

  it("counts each run once, across a stop and between processes, and keeps what no report explains", async () => {
    const place = await mode.place();
    const [first, second] = [await open(place), await open(place)];
    const made = report({ findings: [finding("a", ["alpha security"])], usage: addUsage(costing(0.25), costing(0.5)) });
    const at = Date.now();
    const rows = Array.from({ length: 90 }, (_, index) => row(made, { number: index % 7, started_at: at }));
    await spend(first, "github/1", { tokens: 2_000_000, usd: 100, at });
    await addReports(first, rows);

    expect(await countEarlierRuns(first, AbortSignal.abort())).toBe(0);
    const [one = 0, other = 0] = await Promise.all([first, second].map((store) => countEarlierRuns(store)));
    expect([one + other, await countEarlierRuns(first)]).toEqual([90, 0]);
    expect(await readScoreboard(first.db)).toMatchObject({ runs: 90, pulls: 7, findings: 7 });
    const { total, repos, models } = await readBreakdown(first.db, {});
    expect(total).toMatchObject({ tokens: 2_000_000, usd: 100 });
    expect(Object.fromEntries(repos)).toMatchObject({ "acme/shop": { usd: 67.5 }, "": { usd: 32.5 } });
    expect(models.get("alpha")?.usd).toBe(22.5);
  });

  it("expires runs with all that was counted of them, and their spending with the meter's", async () => {
    const store = await open(await mode.place());
    const made = report({ findings: [finding("a", ["alpha security"])] });
    await addReports(
      store,
      Array.from({ length: 202 }, (_, number) => row(made, { number, ...(number > 0 && { ended_at: 5000 }) })),
    );
    await countEarlierRuns(store);
    await expire(store.db, DAY_MS);
    expect(await readScoreboard(store.db)).toMatchObject({
      ...{ runs: 1, uncounted: 0, findings: 1, spending: { usd: 0.25 }, models: [{ failures: { of: 1 } }] },
    });
  });

  it("gives a run that was resumed the time of its slowest review", async () => {
    const store = await open(await mode.place());
    const resumed = report({ reviews: [review("alpha", "tests", { durationMs: 480_000 })], durationMs: 300 });
    await addReports(store, [row(resumed)]);
    await countEarlierRuns(store);
    expect(await listRuns(store.db, {}, 1)).toMatchObject([{ earlier_ms: 479_700 }]);
  });
});
