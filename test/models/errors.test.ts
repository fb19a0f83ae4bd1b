import { describe, expect, it } from "vitest";
import { shortenWaits } from "../support/mocks.js";
import { events, httpError, raw } from "../support/model.js";
import { busy, CLEAN, chunk, connect, emit, ending, inOrder } from "./harness.js";

shortenWaits();

const error = (fields: object) => ({ error: { message: "Refused", ...fields } });
const saying = (message: string) => error({ message });

describe("an error", () => {
  it.each([
    ["billing", 429, error({ type: "insufficient_quota" })],
    ["billing", 200, error({ code: 402 })],
    ["auth", 401, error({})],
    ["forbidden", 403, error({})],
    ["not_found", 404, error({})],
    ["filtered", 400, error({ code: "content_filter" })],
    ["overflow", 413, "Too large"],
    ["overflow", 429, saying("Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 35064.")],
    ["bad_request", 422, { detail: "Unprocessable" }],
  ])("is %s, and never retried: %i %j", async (kind, status, body) => {
    const { ask, calls } = await connect(() => busy(status, body));

    expect(ending(await ask())).toBe(kind);
    expect(calls).toHaveLength(1);
  });

  it.each([
    ["rate_limit", 429, error({ code: "rate_limit_exceeded" })],
    ["rate_limit", 429, error({ code: "slow_down" })],
    ["rate_limit", 429, { error: "timed out waiting for a concurrent request slot" }],
    ["server", 503, { error: "server busy, please try again. maximum pending requests exceeded" }],
    ["server", 529, error({ type: "overloaded_error" })],
    ["server", 408, error({})],
    ["server", 409, error({})],
  ])("is %s after four tries, with none added by the SDK: %i %j", async (kind, status, body) => {
    const { ask, calls } = await connect(() => busy(status, body));

    expect(ending(await ask())).toBe(kind);
    expect(calls).toHaveLength(4);
  });

  it("keeps the words of a body that is an array", async () => {
    const { ask } = await connect(() => httpError(400, [saying("Request contains an invalid argument.")]));

    expect(await ask()).toMatchObject({ failure: { detail: expect.stringContaining("an invalid argument") } });
  });
});

describe("a failure inside a 200 is retried, not read as an answer", () => {
  const answer = chunk({ content: CLEAN });

  it.each([
    ["an error in place of choices", httpError(200, error({ code: 502 }))],
    ["no choices", httpError(200, {})],
    ["an error in the stream", events(answer, error({ code: 502 }))],
    ["an error on the choice", events(answer, { choices: [{ ...error({}), finish_reason: "stop" }] })],
    ["finish_reason error, whatever the model wrote", events(chunk({ content: "insufficient_quota" }, "error"))],
    ["a stream without a finish_reason", events(answer)],
    [
      "a connection that breaks",
      raw((response) => {
        emit(response, answer);
        response.socket?.end();
      }),
    ],
  ])("%s", async (_, failure) => {
    const { ask, calls } = await connect(inOrder(failure));

    expect(ending(await ask())).toBe("done");
    expect(calls.map(({ turn }) => turn)).toEqual([0, 0]);
  });
});

describe("a garbled tool call", () => {
  const usage = { prompt_tokens: 900, completion_tokens: 40 };
  const groq = httpError(400, error({ code: "tool_use_failed" }));
  const openRouter = { choices: [{ finish_reason: "error", native_finish_reason: "MALFORMED_FUNCTION_CALL" }], usage };

  it.each([
    ["Groq", groq, 1],
    ["Gemini", events({ ...chunk({ content: CLEAN }, "function_call_filter: MALFORMED_FUNCTION_CALL"), usage }), 2],
    ["OpenRouter", events(openRouter), 2],
  ])("from %s is asked for again, and booked if it was accepted", async (_, garbled, booked) => {
    const { ask, calls } = await connect(inOrder(garbled));

    expect(await ask()).toMatchObject({ status: "done", usage: { calls: booked, estimated: false } });
    expect(calls[1].raw).toBe(calls[0].raw);
  });

  it("three times over costs the conversation its tools, and then its lens", async () => {
    const { ask, calls } = await connect(() => groq);

    expect(ending(await ask())).toBe("malformed");
    expect(calls.map(({ body }) => "tools" in body)).toEqual([true, true, true, false, false, false]);
  });
});

it.each([
  ["abort", "server"],
  ["insufficient_system_resource", "server"],
  ["model_length", "cut_off"],
  ["sensitive", "filtered"],
])("a reply that stops early for %s does not pass its draft off as the answer", async (reason, kind) => {
  const { ask } = await connect(() => events(chunk({ content: `A draft: ${CLEAN} But wait, the` }, reason)));

  expect(ending(await ask())).toBe(kind);
});
