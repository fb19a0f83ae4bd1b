import { describe, expect, it, vi } from "vitest";
import { retryDelay } from "../../src/review/failures.js";
import { startModel } from "../support/fixtures.js";
import { shortenWaits } from "../support/mocks.js";
import { events, hang, httpError, type ModelCall, raw } from "../support/model.js";
import {
  busy,
  CLEAN,
  chunk,
  connect,
  connectTo,
  emit,
  ending,
  inOrder,
  LENSES,
  READ_CART,
  refuse,
  steadyClock,
} from "./harness.js";

const waits = shortenWaits();

const triesOf = (calls: ModelCall[], { lens }: ModelCall) => calls.filter((call) => call.lens === lens).length;
const minutesWaited = () => waits.map((ms) => Math.round(ms / 60_000));

describe("Retry-After", () => {
  it.each([
    ["in seconds", () => httpError(429, {}, { "retry-after": "120" })],
    ["in milliseconds", () => httpError(429, {}, { "retry-after-ms": "120000", "retry-after": "1" })],
    ["as a date", () => httpError(503, {}, { "retry-after": new Date(Date.now() + 120_000).toUTCString() })],
    ["in Gemini's body", () => httpError(429, [{ error: { details: [{ retryDelay: "120s" }] } }])],
  ])("%s is honoured", async (_, limited) => {
    const { ask } = await connect(inOrder(limited()));

    expect(ending(await ask())).toBe("done");
    expect(minutesWaited()).toEqual([2]);
  });

  it("holds back the model's other conversations too", async () => {
    const { ask } = await connect(inOrder(httpError(429, {}, { "retry-after": "120" })));
    await ask();
    await ask();

    expect(minutesWaited()).toEqual([2, 2]);
  });

  it("is not waited for past the deadline", async () => {
    const { ask, calls } = await connect(() => httpError(429, {}, { "retry-after": "120" }), {
      env: { CROSSCHECK_TIMEOUT: "200" },
    });

    expect(ending(await ask())).toBe("rate_limit");
    expect([calls.length, minutesWaited()]).toEqual([2, [2]]);
  });
});

describe("a failure that passes", () => {
  const waited = () => waits.reduce((total, ms) => total + ms, 0);
  const inStream = events(
    { type: "response.created" },
    { type: "response.failed", response: { status: "failed", error: { code: "rate_limit_exceeded" } } },
  );

  it.each([
    ["a 429", httpError(429)],
    ["a 429 that asks for a second", httpError(429, {}, { "retry-after": "1" })],
    ["a 503", httpError(503)],
    ["a 529", httpError(529)],
  ])("is waited out for a minute, unbooked: %s", async (_, failure) => {
    const { ask } = await connect(() => (waited() < 60_000 ? failure : undefined));

    expect(await ask()).toMatchObject({ status: "done", usage: { calls: 1 } });
    expect(waited()).toBeLessThan(76_000);
  });

  it.each([
    ["for two minutes inside a Responses stream", { options: { api: "responses" } }, 119, 135],
    ["within the time limit", { env: { CROSSCHECK_TIMEOUT: "40" } }, 20, 40],
    ["only briefly where there is a fallback", { options: { fallback: "other/beta" } }, 3, 6],
  ])("is waited for %s", async (_, setup, least, most) => {
    const { ask } = await connect(({ path }) => (path === "/v1/responses" ? inStream : httpError(429)), setup);

    expect(await ask()).toMatchObject({ failure: { kind: "rate_limit" }, usage: { calls: 0 } });
    expect(waited() / 1000).toBeGreaterThan(least);
    expect(waited() / 1000).toBeLessThan(most);
  });

  it.each([
    [refuse(429, "Please try again in 1h."), 3_600_000],
    [httpError(500), 0],
    [httpError(401), undefined],
  ])("tells the caller when to come back", async (answer, ms) => {
    const outcome = await (await connect(() => answer)).ask();

    expect(outcome.status === "failed" && retryDelay([outcome.failure])).toBe(ms);
  });
});

describe("a model that is down", () => {
  it.each([
    ["server", 500, 8],
    ["rate_limit", 429, 20],
    ["not_found", 404, 1],
  ])("with %s is given up once, for the rest of that review only", async (kind, status, most) => {
    const { ask, askLenses, newReview, calls, server } = await connect(() => httpError(status));

    expect((await askLenses()).map(ending)).toEqual([kind, kind, kind]);
    expect(calls.length).toBeLessThanOrEqual(most);
    server.script = () => undefined;
    expect(ending(await ask({ task: "ruling" }))).toBe(kind);
    expect(ending(await newReview()())).toBe("done");
  });

  it("costs no more tries for many groups of a single lens", async () => {
    const { ask, calls } = await connect(() => httpError(500), { env: { CROSSCHECK_PROVIDER_FAKE_CONCURRENCY: "1" } });
    await Promise.all(Array.from({ length: 10 }, (_, group) => ask({ lens: "security", prefix: `Group ${group}` })));

    expect(calls).toHaveLength(6);
  });

  it("and silent is not asked by every lens", async () => {
    const { askLenses, calls } = await connect(() => hang, {
      env: { CROSSCHECK_STALL_TIMEOUT: "0.1", CROSSCHECK_PROVIDER_FAKE_CONCURRENCY: "1" },
    });

    expect((await askLenses()).map(ending)).toEqual(["stalled", "stalled", "stalled"]);
    expect(calls.map(({ lens }) => lens)).not.toContain(LENSES[2]);
  });

  it("for a moment lets every lens finish", async () => {
    const { ask, calls } = await connect((call) => (triesOf(calls, call) <= 2 ? httpError(503) : undefined));
    const outcomes = await Promise.all(LENSES.map((lens) => ask({ lens, prefix: lens })));

    expect(outcomes.map(ending)).toEqual(["done", "done", "done"]);
  });
});

describe.each(["1", "16"])("with concurrency %s, one lens", (concurrency) => {
  it.each([
    ["server", httpError(500)],
    ["rate_limit", httpError(429, {}, { "retry-after": "999999" })],
    ["bad_request", httpError(400)],
    ["forbidden", httpError(403)],
    ["stalled", hang],
  ])("that always ends in %s leaves the others their answers and their retries", async (kind, failure) => {
    steadyClock();
    const { askLenses, calls } = await connect(
      (call) => (call.lens === LENSES[0] ? failure : triesOf(calls, call) === 1 ? httpError(502) : undefined),
      {
        env: {
          CROSSCHECK_PROVIDER_FAKE_CONCURRENCY: concurrency,
          CROSSCHECK_STALL_TIMEOUT: failure === hang ? "1" : "",
        },
      },
    );

    expect((await askLenses()).map(ending)).toEqual([kind, "done", "done"]);
  });
});

it("outlasts a rate limit for as long as other requests get through", async () => {
  const { ask, calls } = await connect(async (call) => {
    if (call.lens !== "security" || triesOf(calls, call) > 6) return undefined;
    await ask({ prefix: "Another group." });
    return busy(429);
  });

  expect(ending(await ask({ lens: "security" }))).toBe("done");
});

it("sends one request at a time once llama.cpp's slots have outgrown their shared context", async () => {
  // As sent by build 9222, to every open request.
  const crowded = httpError(500, {
    error: { code: 500, message: "Context size has been exceeded.", type: "server_error" },
  });
  const atOnce: number[] = [];
  const { ask, calls } = await connect(async ({ response }) => {
    if (calls.length <= 3) return vi.waitUntil(() => calls.length >= 3 && crowded, { timeout: 30_000 });
    emit(response, chunk({ content: CLEAN }));
    // Gives the other lenses time to join, if they may.
    await new Promise((resolve) => setTimeout(resolve, 50));
    atOnce.push(calls.slice(3).filter((call) => !call.response.writableEnded).length);
    emit(response, chunk({}, "stop"));
    return raw(() => response.end());
  });
  const outcomes = await Promise.all(LENSES.map((lens) => ask({ lens, prefix: lens })));

  expect(outcomes.map(ending)).toEqual(["done", "done", "done"]);
  expect(atOnce).toEqual([1, 1, 1]);
});

describe("a provider", () => {
  const models = ["fake/alpha", "fake/beta", "other/gamma"];

  it.each([
    ["auth", httpError(401), "auth"],
    ["billing", refuse(429, "Pay", { type: "insufficient_quota" }), "billing"],
    ["billing", refuse(402, "You requested up to 65536 tokens, but can only afford 0."), "done"],
    ["server", httpError(500), "done"],
    ["rate_limit", httpError(429), "done"],
    ["forbidden", httpError(403), "done"],
    ["not_found", httpError(404), "done"],
  ])("is stopped only by its key or its billing: %s", async (kind, failure, sibling) => {
    const { ask, askLenses } = await connect((call) => (call.model === "alpha" ? failure : undefined), { models });

    expect((await askLenses()).map(ending)).toEqual([kind, kind, kind]);
    expect([ending(await ask({ model: models[1] })), ending(await ask({ model: models[2] }))]).toEqual([
      sibling,
      "done",
    ]);
  });

  it("that refuses connections is tried for one model only", async () => {
    const server = await startModel();
    const { ask } = connectTo(server.url, { models });
    await server.stop();

    expect([ending(await ask()), ending(await ask({ model: models[1] }))]).toEqual(["connection", "connection"]);
    expect(waits).toHaveLength(3);
  });

  it("that runs out of credit midway still has the earlier calls counted", async () => {
    const { ask } = await connect(inOrder(READ_CART, httpError(402)));

    expect(await ask()).toMatchObject({ failure: { kind: "billing" }, usage: { calls: 1 } });
  });
});
