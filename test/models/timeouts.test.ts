import type { ServerResponse } from "node:http";
import pLimit from "p-limit";
import { beforeEach, describe, expect, it } from "vitest";
import { shortenWaits } from "../support/mocks.js";
import { hang, type ModelCall, raw } from "../support/model.js";
import { CLEAN, chunk, connect, emit, ending, inOrder, LENSES, steadyClock } from "./harness.js";

shortenWaits();

beforeEach(steadyClock);

/** Thinks aloud for `ms`, then answers. */
async function answerSlowly({ response }: ModelCall, ms: number) {
  for (let left = ms; left > 0; left -= 20) {
    emit(response, chunk({ reasoning: "." }));
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  emit(response, chunk({ content: CLEAN }, "stop"));
  response.end();
}

const repeating = (write: (response: ServerResponse) => void) =>
  raw((response) => {
    emit(response, chunk({ role: "assistant" }));
    const timer = setInterval(() => write(response), 10);
    response.on("close", () => clearInterval(timer));
  });

describe("a request", () => {
  it.each([
    ["gets no headers", hang],
    ["stops after a whole answer, with no finish_reason", raw((response) => emit(response, chunk({ content: CLEAN })))],
    ["gets only keep-alive comments", repeating((response) => response.write(": PROCESSING\n\n"))],
  ])("that %s has stalled, and is closed", async (_, answer) => {
    const { ask, calls } = await connect(() => answer, { env: { CROSSCHECK_STALL_TIMEOUT: "0.2" } });

    expect(ending(await ask())).toBe("stalled");
    await Promise.all(calls.map(({ closed }) => closed));
  });

  it("that stalls is tried once more", async () => {
    const { ask } = await connect(inOrder(hang), { env: { CROSSCHECK_STALL_TIMEOUT: "1" } });

    expect(ending(await ask())).toBe("done");
  });

  it("that trickles for ever meets the deadline", async () => {
    const trickle = repeating((response) => emit(response, chunk({ content: " " })));
    const { ask } = await connect(() => trickle, { env: { CROSSCHECK_TIMEOUT: "0.3" } });

    expect(ending(await ask())).toBe("timeout");
  });
});

describe("time in a queue is not counted", () => {
  // Each answer takes a fifth of the limits, and all of them together take longer.
  const limits = { CROSSCHECK_TIMEOUT: "1.5", CROSSCHECK_STALL_TIMEOUT: "1.5" };
  const groups = ["a", "b", "c", "d", "e", "f", "g"];

  it.each([
    ["ours", "1"],
    ["that of a server that takes one request at a time", "16"],
  ])("in %s", async (_, concurrency) => {
    const slot = pLimit(1);
    const { ask, calls } = await connect((call) => slot(() => answerSlowly(call, 300)).then(() => hang), {
      env: { ...limits, CROSSCHECK_PROVIDER_FAKE_CONCURRENCY: concurrency },
    });

    const outcomes = await Promise.all(groups.map((prefix) => ask({ prefix })));
    expect(outcomes.map(ending)).toEqual(groups.map(() => "done"));
    expect(calls).toHaveLength(groups.length);
  });

  it("behind a lens that hangs in a server's only slot", async () => {
    const slot = pLimit(1);
    const { ask } = await connect(
      (call) => slot(() => (call.lens === LENSES[0] ? call.closed : answerSlowly(call, 0))).then(() => hang),
      { env: { CROSSCHECK_TIMEOUT: "1" } },
    );

    const outcomes = await Promise.all(LENSES.map((lens) => ask({ lens, prefix: lens })));
    expect(outcomes.map(ending)).toEqual(["timeout", "done", "done"]);
  });
});
