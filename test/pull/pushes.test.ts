import { describe, expect, it } from "vitest";
import { until } from "../support/app.js";
import { CART_AFTER, CART_BEFORE, tempDir } from "../support/fixtures.js";
import { callTools, httpError } from "../support/model.js";
import { listing, ROUTE, shown, startShop } from "./shop.js";

const RATES = listing(40, "rate");
const TWO_FILES = {
  base: { "src/cart.ts": CART_BEFORE, "src/rates.ts": RATES },
  head: { "src/cart.ts": CART_AFTER, "src/rates.ts": RATES.replace("= 20;", "= 2000;") },
};
const BOTH = ["src/cart.ts", "src/rates.ts"];
const CLEAN = "No material issues found";

describe("a review in flight", () => {
  it("is cancelled by each push, posts nothing, closes its check, and counts towards the total", async () => {
    const app = await startShop({ policy: "gate: check" });
    const first = app.pr.headSha;
    const call = await app.stall(app.pr.event("opened"));
    const second = await app.stall(app.push({ "a.ts": "export {};\n" }));
    await call.closed;
    const middle = app.pr.headSha;
    await app.pushed({ "b.ts": "export {};\n" });
    await second.closed;

    for (const head of [first, middle])
      expect(app.check(head)).toMatchObject({
        conclusion: "failure",
        output: { title: "Superseded by a newer commit" },
      });
    expect(app.check()?.conclusion).toBe("success");
    expect(app.pr.comments).toHaveLength(1);
    expect(app.pr.reviews).toEqual([]);
    const { spent, review } = app.state() ?? {};
    const cancelledSweeps = app.model.of("sweep").slice(0, 2);
    const cancelled = cancelledSweeps.reduce((total, { raw }) => total + raw.length / 4, 0);
    expect((spent?.tokens ?? 0) - (review?.usage.promptTokens ?? 0)).toBeGreaterThan(cancelled);
    expect(app.summary()).toContain(`this PR so far: ${Math.round((spent?.tokens ?? 0) / 1000)}k tokens`);
  });

  it("is cancelled by closing, and starts again on reopening", async () => {
    const app = await startShop();
    const call = await app.stall(app.pr.event("opened"));
    app.pr.state = "closed";
    const closed = app.pr.event("closed");
    await app.send(closed);
    await call.closed;
    expect(app.check()).toMatchObject({ conclusion: "neutral", output: { title: "Review cancelled" } });
    expect(app.headline()).toBe("Review cancelled");

    app.pr.state = "open";
    await app.send(app.pr.event("reopened"));
    expect(await app.calls(closed)).toEqual([]);
    expect(app.headline()).toBe("Blocking issues");
  });

  it("has its check closed even if the first try to say that it was cancelled fails", async () => {
    const app = await startShop();
    await app.stall(app.pr.event("opened"));
    app.github.failNext("PATCH /repos/{owner}/{repo}/check-runs/{check_run_id}", { status: 403 });
    app.pr.state = "closed";
    await app.send(app.pr.event("closed"));
    expect(app.check()).toMatchObject({ status: "completed", output: { title: "Review cancelled" } });
  });

  it("is not posted when a push got in ahead of its webhook", async () => {
    const app = await startShop();
    const first = app.pr.headSha;
    app.say.review = () => {
      if (app.pr.headSha === first) app.push({ "src/cart.ts": `${CART_BEFORE}// Same as before.\n` });
      else app.say.findings = [];
      return undefined;
    };
    await app.open();
    expect(app.pr.reviews).toEqual([]);
    expect(app.marked("summary")[0]?.history.join()).not.toContain("Blocking issues");
    expect([app.check(first)?.status, app.check()?.conclusion]).toEqual(["completed", "success"]);
  });

  it("is neither cancelled nor repeated by events that come late", async () => {
    const app = await startShop();
    const late = [app.pr.event("opened"), app.push({ "a.ts": "export {};\n" }), app.pr.event("closed")];
    let release = () => {};
    const held = new Promise<undefined>((resolve) => {
      release = () => resolve(undefined);
    });
    app.say.review = () => held;
    await app.deliver(app.push({ "b.ts": "export {};\n" }));
    await until(() => expect(app.model.of("review")).toHaveLength(1));
    for (const event of late) await app.deliver(event);
    await until(async () => expect((await app.store.jobs.list()).map(({ kind }) => kind)).not.toContain("arrival"));
    release();
    await app.idle();
    expect(app.model.of("review")).toHaveLength(1);
    expect(app.repo.checkRuns.map(({ head_sha }) => head_sha)).toEqual([app.pr.headSha]);
    expect(app.headline()).toBe("Blocking issues");
  });

  it("gives way to the earlier review when its push is taken back", async () => {
    const app = await startShop();
    await app.open();
    await app.stall(app.push({ "a.ts": "export {};\n" }));
    app.git.git("reset", "--hard", "HEAD~");
    expect(await app.calls(app.forcePush())).toEqual([]);
    expect(app.headline()).toBe("Blocking issues");
    expect(app.repo.checkRuns.map(({ status }) => status)).toEqual(["completed", "completed"]);
  });

  it("is finished after a restart, with one comment and one check", async () => {
    const app = await startShop();
    await app.stall(app.pr.event("opened"));
    await app.restart();
    await app.idle();
    expect(app.headline()).toBe("Blocking issues");
    expect(app.pr.comments).toHaveLength(1);
    expect(app.repo.checkRuns.map(({ status }) => status)).toEqual(["completed"]);
  });
});

describe("events", () => {
  it("makes one review of a run of pushes, and says meanwhile that the summary is of an older commit", async () => {
    const app = await startShop({ env: { CROSSCHECK_PUSH_DELAY: "600" }, policy: "gate: check" });
    await app.open();
    const first = app.pr.headSha.slice(0, 7);
    for (const name of ["a.ts", "b.ts", "c.ts"]) {
      await app.deliver(app.push({ [name]: "export {};\n" }));
      await until(() => expect(app.check()?.output.title).toBe("Waiting for further pushes"));
    }
    expect(app.headline()).toBe(`Waiting for further pushes; the review below is of an older commit, ${first}`);
    expect(app.repo.checkRuns.map(({ conclusion }) => conclusion)).toEqual(["failure", "failure", "failure", null]);
    const jobs = () => app.store.jobs.list().then((all) => all.map(({ head }) => head));
    await until(async () => expect(await jobs()).toEqual([app.pr.headSha]));
    expect(app.model.of("review")).toHaveLength(1);

    app.pr.state = "closed";
    await app.send(app.pr.event("closed"));
    expect(app.check()).toMatchObject({ status: "completed", output: { title: "Review cancelled" } });
  });

  it("reviews once the delay is over, on the check that was waiting", async () => {
    const app = await startShop({ env: { CROSSCHECK_PUSH_DELAY: "0.2" } });
    await app.send(app.push({ "a.ts": "export {};\n" }));
    expect(app.repo.checkRuns.map(({ output }) => output.title)).toEqual(["Blocking issues"]);
  });

  it("waits for an API that is behind its own webhook", async () => {
    const app = await startShop();
    const event = app.push({ "a.ts": "export {};\n" });
    const { headSha, previousHeadSha } = app.pr;
    app.pr.moveHead(previousHeadSha);
    await app.deliver(event);
    await until(() => expect(app.requests(ROUTE.pull)[0]?.status).toBe(200));
    app.pr.moveHead(headSha);
    await app.idle();
    expect(app.repo.checkRuns.map(({ head_sha }) => head_sha)).toEqual([headSha]);
  });

  it("runs a redelivery whose first start failed, and nothing for the next", async () => {
    const app = await startShop();
    const event = app.pr.event("opened");
    app.github.failNext(ROUTE.pull, { status: 404 });
    await app.deliver(event);
    await until(() => expect(app.requests(ROUTE.pull)[0]?.status).toBe(404));
    await app.send(event);
    expect(app.headline()).toBe("Blocking issues");

    const writes = app.writes().length;
    expect(await app.calls(event)).toEqual([]);
    expect(app.writes()).toHaveLength(writes);
  });
});

describe("what a later review covers", () => {
  it("is only the new edits after a push or an amend, with the whole change within reach", async () => {
    const app = await startShop(TWO_FILES, []);
    expect(shown(await app.calls(app.pr.event("opened")))).toEqual(BOTH);
    const first = app.pr.headSha.slice(0, 7);

    app.say.review = ({ turn }) => (turn === 0 ? callTools(["read_diff", { path: "src/cart.ts" }]) : undefined);
    const rates = TWO_FILES.head["src/rates.ts"].replace("= 39;", "= 3900;");
    const [asked, answered] = (await app.pushed({ "src/rates.ts": rates })).filter(({ task }) => task === "review");
    expect(asked?.prompt).toContain("rate39 = 3900");
    expect(asked?.prompt).not.toMatch(/rate20 = 2000|items\[0\]/);
    expect(answered?.toolResults.join()).toContain("items[0].price");
    expect(app.summary()).toContain(`1 file changed since ${first}`);

    app.say.review = undefined;
    app.git.write({ "src/cart.ts": `${CART_AFTER}// Amended.\n` });
    app.git.git("commit", "--all", "--amend", "--no-edit");
    expect(shown(await app.calls(app.forcePush()))).toEqual(["src/cart.ts"]);
    expect(app.pr.comments).toHaveLength(1);
  });

  it.each(["rebase", "merge"])("after a %s is the files whose patch changed, or nothing", async (verb) => {
    const app = await startShop(TWO_FILES);
    await app.open();
    app.commitOnMain({ "src/rates.ts": `// Rates.\n${RATES}`, "src/other.ts": "export {};\n" });
    app.git.git(verb, "main");
    // What came from the base may have fixed the blocking finding.
    expect((await app.calls(app.forcePush())).map(({ task }) => task)).toEqual(["ruling"]);
    expect(app.check()?.output.title).toBe("Blocking issues");
    expect(app.summary()).toContain("no new edits since");

    app.commitOnMain({ "src/other.ts": "export const other = 1;\n" });
    app.git.git(verb, "main");
    expect(shown(await app.pushed({ "src/rates.ts": `// Rates.\n${RATES.replace("= 20;", "= 21;")}` }))).toEqual([
      "src/rates.ts",
    ]);
  });

  it("is everything after a change of policy, lenses or panel, but not of the base branch's name", async () => {
    const app = await startShop(TWO_FILES, []);
    await app.open();
    const afterEmptyPush = async () => [...new Set(shown(await app.pushed({})))];
    expect(await afterEmptyPush()).toEqual([]);

    app.commitOnMain({ ".github/crosscheck.yml": "lenses: [correctness]\ninstructions: Money is in cents." });
    expect(await afterEmptyPush()).toEqual(BOTH);
    app.commitOnMain({ ".github/crosscheck.yml": "lenses: [security]\ninstructions: Money is in cents." });
    expect(await afterEmptyPush()).toEqual(BOTH);
    await app.restart({ CROSSCHECK_MODELS: "fake/gamma" });
    expect(await afterEmptyPush()).toEqual(BOTH);

    app.git.git("branch", "release", "main");
    app.pr.base = "release";
    const retargeted = app.pr.event("edited", { changes: { base: { ref: { from: "main" } } } });
    expect(await app.calls(retargeted)).toEqual([]);
    expect(app.state()?.status).toMatchObject({ kind: "reviewed", baseBranch: "release" });
    const writes = app.writes().length;
    expect(await app.calls(retargeted)).toEqual([]);
    expect(app.writes()).toHaveLength(writes);
  });

  it("is the files that differ when the reviewed commit is gone, and its findings are ruled on again", async () => {
    const app = await startShop(TWO_FILES);
    await app.open();
    const reviewed = app.pr.headSha;
    app.git.write({ "src/cart.ts": `${CART_AFTER}// Amended.\n` });
    app.git.git("commit", "--all", "--amend", "--message", "Reworded");
    const event = app.forcePush();
    app.repo.git("gc", "--quiet", "--prune=now");
    expect(app.repo.resolve(reviewed)).toBeUndefined();
    await app.restart({ CROSSCHECK_DATA_DIR: tempDir() });
    app.say.findings = [];
    const calls = await app.calls(event);
    expect(shown(calls)).toEqual(["src/cart.ts"]);
    expect(calls.filter(({ task }) => task === "ruling")).toHaveLength(1);
    expect(app.findings()).toMatchObject([{ number: 1, state: "open" }]);
  });

  it("goes back to the last complete review", async () => {
    const app = await startShop(TWO_FILES, []);
    await app.open();
    app.say.review = () => httpError(400);
    await app.pushed({ "src/a.ts": "export {};\n" });
    expect(app.headline()).toMatch(/^Review incomplete/);
    app.say.review = undefined;
    expect(shown(await app.pushed({ "src/b.ts": "export const b = 1;\n" }))).toEqual(["src/a.ts", "src/b.ts"]);
    expect(app.headline()).toBe(CLEAN);
  });

  it("stays nothing, and says so, when there never was anything to review", async () => {
    const app = await startShop({ head: { "package-lock.json": "{}\n" } });
    await app.open();
    await app.pushed({ "package-lock.json": "[]\n" });
    expect(app.headline()).toBe("Nothing to review; left out: 1 lock file");
  });
});

describe("the pull request's spending", () => {
  it.each([0, 500])("stops at the cap, with %i tokens left, and names the setting", async (left) => {
    const app = await startShop({ policy: "gate: check" });
    await app.open();
    await app.restart({ CROSSCHECK_MAX_PR_TOKENS: String((app.state()?.spent.tokens ?? 0) + left) });
    expect(await app.pushed({ "src/a.ts": "export {};\n" })).toEqual([]);
    expect(app.headline()).toMatch(/^Review incomplete: spending cap reached; the review below is of an older/);
    expect(app.summary()).toMatch(/CROSSCHECK_MAX_PR_TOKENS.*Empty cart throws/s);
    expect(app.check()?.conclusion).toBe("failure");
  });

  it("counts a review once when its job is tried again", async () => {
    const app = await startShop();
    app.say.ruling = () => void app.github.failNext(ROUTE.pull, { status: 404 });
    await app.deliver(app.pr.event("opened"));
    await app.retry();
    const { spent, review } = app.state() ?? {};
    expect(app.model.calls).toHaveLength(3);
    expect(spent?.tokens).toBe((review?.usage.promptTokens ?? 0) + (review?.usage.completionTokens ?? 0));
  });
});
