import { describe, expect, it, onTestFinished, vi } from "vitest";
import { loadSettings } from "../../src/config/settings.js";
import { EMPTY_STATE } from "../../src/review/state.js";
import { totalTokens } from "../../src/review/usage.js";
import { reportOf } from "../../src/review/verdict/conclude.js";
import { startWorker } from "../../src/server/server.js";
import { DAY_MS } from "../../src/store/records.js";
import { sum } from "../../src/util/collections.js";
import { chunk, emit } from "../models/harness.js";
import { inBothModes, spend } from "../store/modes.js";
import { startApp, until } from "../support/app.js";
import { tempDir } from "../support/fixtures.js";
import { hang, httpError, raw } from "../support/model.js";
import { listing, ROUTE, type Shop, startShop } from "./shop.js";

const thinks = raw((response) => emit(response, chunk({ role: "assistant", content: "" })));

const today = (app: Pick<Shop, "store" | "repo">) => app.store.records.spentToday(`github/${app.repo.installationId}`);

async function books(shop: Shop) {
  const state = await shop.stored();
  return {
    review: state?.review ? totalTokens(state.review.usage) : 0,
    pull: state?.spent.tokens ?? 0,
    day: (await today(shop)).tokens,
  };
}

async function counted({ url }: Shop) {
  const text = await (await fetch(`${url}/metrics`)).text();
  return sum(
    [...text.matchAll(/^crosscheck_tokens_total.*"(?:prompt|completion)"\} (\d+)/gm)].map(([, n]) => Number(n)),
  );
}

describe("the pull request and the day", () => {
  it("are charged nothing for requests that the provider refuses", async () => {
    const shop = await startShop({ env: { CROSSCHECK_MODELS: "fake/claude-next" } });
    shop.model.script = () => httpError(400);
    await shop.open();

    expect(shop.model.calls).not.toEqual([]);
    expect((await shop.stored())?.spent).toEqual({ tokens: 0, usd: 0, unpriced: false });
    expect(await today(shop)).toEqual({ tokens: 0, usd: 0 });
  });

  it.each([
    ["before its headers", hang],
    ["after them", thinks],
  ])("are charged for a request that a push cancels %s", async (_, silence) => {
    const shop = await startShop({ env: { CROSSCHECK_AUDITOR: "" } });
    shop.say.review = () => silence;
    await shop.deliver(shop.pr.event("opened"));
    await until(() => expect(shop.model.calls).toHaveLength(1));
    shop.say.review = undefined;
    await shop.pushed({ "src/more.ts": "export {};\n" });

    const { review, pull, day } = await books(shop);
    expect(pull - review).toBe(Math.ceil(Buffer.byteLength(shop.model.calls[0].raw) / 3.3));
    expect([day, await counted(shop)]).toEqual([pull, pull]);
  });

  it("are charged once for what a restart replays, and for the request that it cut short", async () => {
    const shop = await startShop();
    shop.say.ruling = () => hang;
    await shop.deliver(shop.pr.event("opened"));
    await until(() => expect(shop.model.of("ruling")).toHaveLength(1));
    shop.say.ruling = undefined;
    await shop.restart();
    await shop.idle();

    const { review, pull, day } = await books(shop);
    expect(pull - review).toBe(Math.ceil(Buffer.byteLength(shop.model.of("ruling")[0].raw) / 3.3));
    expect(day).toBe(pull);
  });

  it("are charged once by a job that is tried again, which its own spending does not stop", async () => {
    const shop = await startShop({ env: { CROSSCHECK_AUDITOR: "", CROSSCHECK_MAX_PR_TOKENS: "9000" } });
    shop.say.ruling = () => void shop.github.failNext(ROUTE.pull, { status: 403 });
    await shop.deliver(shop.pr.event("opened"));
    await shop.retry();

    const { review, pull, day } = await books(shop);
    expect(shop.model.calls.map(({ task }) => task)).toEqual(["review", "ruling"]);
    expect([pull, day, await counted(shop)]).toEqual([review, review, review]);
    expect(reportOf((await shop.stored()) ?? EMPTY_STATE)?.complete).toBe(true);
  });

  it("are charged the assumed price of a hosted model that has none", async () => {
    const shop = await startShop({ env: { CROSSCHECK_MODELS: "fake/claude-next", CROSSCHECK_AUDITOR: "" } });
    await shop.open();

    const { review, spent } = (await shop.stored()) ?? expect.fail("No state");
    const { promptTokens, completionTokens, cost } = review?.usage ?? expect.fail("No review");
    const assumed = expect.closeTo((promptTokens * 10 + completionTokens * 50) / 1e6, 6);
    expect([cost, spent.usd, spent.unpriced, (await today(shop)).usd]).toEqual([null, assumed, true, assumed]);
  });

  it("settle a request that passes midnight on the day that reserved it", async () => {
    const shop = await startShop({ env: { CROSSCHECK_AUDITOR: "" } }, []);
    const { records } = shop.store;
    const add = vi.spyOn(Object.getPrototypeOf(records) as typeof records, "addSpend");
    onTestFinished(() => add.mockRestore());
    await shop.open();
    const [[, reserved], [, settled]] = add.mock.calls;
    const before = await today(shop);
    await spend({ records }, `github/${shop.repo.installationId}`, { ...settled, at: settled.at - DAY_MS });

    expect(settled.at).toBe(reserved.at);
    expect(await today(shop)).toEqual(before);
  });
});

inBothModes(
  (mode) => {
    it("charges a request before it is answered", async () => {
      const { databaseUrl = "" } = await mode.place();
      const shop = await startShop({ env: { DATABASE_URL: databaseUrl, CROSSCHECK_AUDITOR: "" } });
      shop.say.review = () => hang;
      await shop.deliver(shop.pr.event("opened"));
      await until(() => expect(shop.model.calls).toHaveLength(1));

      const { pull, day } = await books(shop);
      expect(pull).toBeGreaterThan(shop.model.calls[0].raw.length / 4);
      expect(day).toBe(pull);
    });
  },
  (mode) => {
    it("keeps two processes within one day's cap, though each planned with all of it", async () => {
      const { databaseUrl = "" } = await mode.place();
      const env = { CROSSCHECK_JOBS: "1", CROSSCHECK_MODELS: "fake/alpha", CROSSCHECK_AUDITOR: "" };
      const app = await startApp({
        head: { "src/big.ts": listing(1000) },
        policy: "lenses: [correctness]\n",
        env: { ...env, DATABASE_URL: databaseUrl, CROSSCHECK_MAX_DAILY_TOKENS: "54000" },
      });
      const own = { ...app.env, CROSSCHECK_DATA_DIR: tempDir() };
      const worker = await startWorker(own, loadSettings(own));
      onTestFinished(() => worker.stop(0));
      // Once both reviews are under way, every stream breaks off, and is billed and tried again.
      app.model.script = async () => {
        await until(() => expect(app.model.calls.length).toBeGreaterThan(1));
        return raw((response) => {
          emit(response, chunk({ content: " " }));
          response.end();
        });
      };
      const second = app.repo.openPull({ head: "feature", base: "main" });
      await Promise.all([app.deliver(app.pr.event("opened")), app.deliver(second.event("opened"))]);
      await app.idle();

      const billed = sum(app.model.calls.map((call) => Math.ceil((Buffer.byteLength(call.raw) + 1) / 3.3)));
      expect(app.model.calls).toHaveLength(3);
      expect(Math.abs((await today(app)).tokens - billed)).toBeLessThan(10);
      expect(billed).toBeLessThan(54_000);
      expect([app.pr, second].map(({ comments }) => comments[0]?.body).join()).toContain("today's spending cap");
    });
  },
);
