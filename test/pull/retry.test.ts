import { describe, expect, it } from "vitest";
import type { Work } from "../../src/pull/jobs.js";
import { planRetry } from "../../src/pull/retry.js";
import type { FailureKind } from "../../src/review/failures.js";
import type { Report } from "../../src/review/report.js";
import { until } from "../support/app.js";
import { httpError } from "../support/model.js";
import { ROUTE, startShop } from "./shop.js";

const MINUTE_MS = 60_000;
const rationed = () => httpError(429, { error: { message: "Rate limit reached" } }, { "retry-after": "3600" });

/** A pull request whose panel was rate limited, while the sweep finished. */
async function startRationed() {
  const app = await startShop({ policy: "gate: check", env: { CROSSCHECK_TIMEOUT: "600" } });
  app.say.review = rationed;
  await app.open();
  app.say.review = undefined;
  /** Lets the time pass, and returns the tasks that models were then given. */
  async function later() {
    const earlier = app.model.calls.length;
    await app.store.db.updateTable("jobs").set({ run_at: 0 }).execute();
    await app.idle();
    return app.model.calls.slice(earlier).map(({ task }) => task);
  }
  return Object.assign(app, { later, jobs: () => app.store.jobs.list() });
}

describe("a review that ended incomplete for a passing cause", () => {
  it("is finished at the time that its summary names, for the price of what is missing", async () => {
    const app = await startRationed();
    const at = (await app.stored())?.retry?.at ?? 0;
    expect(Math.round((at - Date.now()) / MINUTE_MS)).toBe(60);
    expect(Math.abs(Number((await app.jobs())[0]?.run_at) - at)).toBeLessThan(5000);
    expect(app.summary()).toContain(`again at ${new Date(at).toISOString().slice(11, 16)} UTC`);
    expect(app.check()?.conclusion).toBe("failure");

    app.say.ruling = rationed;
    expect(await app.later()).toEqual(["review", "ruling"]);
    expect(app.summary()).toContain("(retry 2 of at most 4)");
    app.say.ruling = undefined;
    expect(await app.later()).toEqual(["ruling"]);
    expect([app.headline(), app.threads().length, await app.jobs()]).toEqual(["Blocking issues", 1, []]);
    expect(app.summary()).not.toContain("retry");
  });

  it("is held back by a pause, and dropped by a push", async () => {
    const app = await startRationed();
    await app.command("/crosscheck pause");
    expect([await app.later(), await app.jobs(), app.summary()]).toEqual([
      [],
      [],
      expect.not.stringContaining("retry"),
    ]);
    await app.command("/crosscheck resume");
    expect([(await app.jobs()).length, app.summary()]).toEqual([1, expect.stringContaining("retry 1")]);
    app.pr.draft = true;
    await app.pushed({ "README.md": "# Shop\n" });
    expect([await app.jobs(), app.summary()]).toEqual([[], expect.not.stringContaining("retry")]);
  });

  it("is no longer promised once the pull request is closed", async () => {
    const app = await startRationed();
    app.pr.state = "closed";
    await app.send(app.pr.event("closed"));
    expect([await app.jobs(), app.summary()]).toEqual([[], expect.not.stringContaining("retry")]);
  });

  it("is tried again although a write keeps being refused, and says so if the policy is invalid by then", async () => {
    const app = await startShop({ env: { CROSSCHECK_TIMEOUT: "600" } });
    app.say.review = rationed;
    app.github.failNext(ROUTE.check, { status: 403, times: Infinity });
    await app.deliver(app.pr.event("opened"));
    await until(async () => expect(await app.store.jobs.list()).toMatchObject([{ failures: 1 }, { failures: 0 }]));
    await app.store.db.deleteFrom("jobs").where("failures", ">", 0).execute();
    app.commitOnMain({ ".github/crosscheck.yml": "max_inline: lots" });
    await app.store.db.updateTable("jobs").set({ run_at: 0 }).execute();
    await until(() => expect(app.headline()).toContain("the policy is invalid"));
    expect(app.summary()).not.toContain("retry");
  });

  it("is left as it is at a spending cap", async () => {
    const app = await startRationed();
    const headline = app.headline();
    await app.restart({ CROSSCHECK_MAX_PR_TOKENS: "1" });
    expect([await app.later(), await app.jobs(), app.headline()]).toEqual([[], [], headline]);
    expect(app.summary()).toMatch(/^(?!.*retry).*spending cap/s);
  });
});

describe("the wait before a retry", () => {
  const FIRST: Work = { type: "review", action: "opened", head: "a" };
  const run = (lens: string, errorKind?: FailureKind) => ({ lens, errorKind, unreviewed: errorKind ? ["a.ts"] : [] });
  const plan = (work: Work, reviews: object[], retryAfterMs = 0) => {
    const report = { complete: false, reviews, findings: [] } as unknown as Report;
    return planRetry(work, report, [{ kind: "rate_limit", retryAfterMs }]);
  };
  const minutes = (retry?: { at: number }) => retry && Math.round((retry.at - Date.now()) / MINUTE_MS);

  it("grows, and ends after the fourth, all with the lenses that a command asked for", () => {
    const command = { name: "review", full: false, lenses: ["tests"] } as const;
    let work: Work = {
      type: "command",
      key: "c1.0",
      command: { ...command, lenses: ["tests"] },
      author: "a",
      head: "a",
    };
    const seen = [];
    for (let retry = plan(work, [run("tests", "server")]); retry; retry = plan(work, [run("tests", "server")])) {
      seen.push([minutes(retry), retry.lenses]);
      work = { type: "retry", head: "a", ...retry };
    }
    expect(seen).toEqual([1, 5, 20, 60].map((wait) => [wait, command.lenses]));
  });

  it("is given only once for a time-out", () => {
    const retry = plan(FIRST, [run("tests", "timeout")]);
    expect(retry?.count).toBe(1);
    expect(retry && plan({ type: "retry", head: "a", ...retry }, [run("tests", "timeout")])).toBeUndefined();
  });

  it.each([
    ["a rejected key", [run("tests", "auth")], 0, undefined],
    [
      "a gap that the passing failure did not leave",
      [run("tests", "auth"), run("security", "server"), run("security")],
      0,
      undefined,
    ],
    ["a gap that either of two models could fill", [run("tests", "auth"), run("tests", "stalled")], 0, 1],
    ["a provider that asks for a week", [run("tests", "rate_limit")], 7 * 24 * 60 * MINUTE_MS, 24 * 60],
  ])("after %s", (_, reviews, asked, expected) => expect(minutes(plan(FIRST, reviews, asked))).toBe(expected));
});
