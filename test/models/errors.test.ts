import "./short-waits.js";
import { describe, expect, it } from "vitest";
import { events, httpError, raw } from "../support/model.js";
import { busy, CLEAN, chunk, connect, emit, ending, inOrder } from "./harness.js";

const error = (fields: object) => ({ error: { message: "Refused", ...fields } });
const saying = (message: string) => error({ message });

/** As sent by llama.cpp's server, build 9222. */
const LLAMA_CPP_OVERFLOW = {
  error: {
    code: 400,
    message: "request (20052 tokens) exceeds the available context size (16384 tokens), try increasing it",
    type: "exceed_context_size_error",
    n_prompt_tokens: 20052,
    n_ctx: 16384,
  },
};

describe("an error", () => {
  it.each([
    ["billing", 429, error({ type: "insufficient_quota" })],
    ["billing", 429, error({ code: "credit_balance_exhausted" })],
    ["billing", 429, error({ code: "project_spend_limit_exceeded" })],
    ["billing", 429, error({ code: "organization_usage_limit_exceeded" })],
    ["billing", 429, { error: "you have reached your weekly usage limit" }],
    ["billing", 402, error({})],
    ["billing", 200, error({ code: 402 })],
    ["billing", 400, saying("Your credit balance is too low to access the API.")],
    ["auth", 401, error({})],
    ["auth", 400, [saying("API key not valid. Please pass a valid API key.")]],
    ["forbidden", 403, error({})],
    ["not_found", 404, error({})],
    ["not_found", 410, { error: "this model was retired" }],
    ["not_found", 200, { error: "Unexpected endpoint or method. (POST /chat/completions)" }],
    ["filtered", 400, error({ code: "content_filter" })],
    ["overflow", 400, saying("This model's maximum context length is 8192 tokens.")],
    ["overflow", 400, saying("prompt is too long: 210000 tokens > 200000 maximum")],
    ["overflow", 400, { error: "The number of tokens to keep is greater than the context length" }],
    ["overflow", 400, LLAMA_CPP_OVERFLOW],
    ["overflow", 413, "Too large"],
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
