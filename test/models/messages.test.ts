import Anthropic from "@anthropic-ai/sdk";
import { describe, expect, it } from "vitest";
import { shortenWaits } from "../support/mocks.js";
import { httpError, raw, type Script } from "../support/model.js";
import { CLEAN, connect, ending, inOrder, refuse, type Setup } from "./harness.js";

shortenWaits();

type Event = { type: string; [field: string]: unknown };

const cache_control = { type: "ephemeral" };
const USAGE = {
  input_tokens: 100,
  cache_read_input_tokens: 20_000,
  cache_creation_input_tokens: 4000,
  output_tokens: 1,
};
const start = (usage: object = USAGE) => ({
  type: "message_start",
  message: { role: "assistant", content: [], usage },
});
const stop = (stop_reason: string) => [
  { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 500 } },
  { type: "message_stop" },
];
const block = (index: number, content_block: object, ...deltas: object[]) => [
  { type: "content_block_start", index, content_block },
  ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
  { type: "content_block_stop", index },
];
const text = (index: number, text: string) => block(index, { type: "text", text: "" }, { type: "text_delta", text });
const call = (index: number, ...pieces: string[]) =>
  block(
    index,
    { type: "tool_use", id: `toolu_${index}`, name: "grep", input: {} },
    ...pieces.map((partial_json) => ({ type: "input_json_delta", partial_json })),
  );
const stream = (...events: (Event | Event[])[]) =>
  raw((response) => {
    const lines = events.flat().map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" }).end(lines.join(""));
  });
const ANSWER = stream(start(), text(0, CLEAN), stop("end_turn"));

/** Answers cleanly where the script gives nothing. */
const claude = (script?: Script, { options, ...setup }: Setup = {}) =>
  connect(async (request) => (await script?.(request)) ?? ANSWER, {
    models: ["anthropic/claude-sonnet-4-5"],
    env: { ANTHROPIC_API_KEY: "secret" },
    options: { api: "messages", ...options },
    ...setup,
  });

describe("Anthropic's own API", () => {
  it("gets its key, a limit, and marks after the shared prefix and on the newest turn", async () => {
    const { ask, calls } = await claude(inOrder(stream(start(), call(0, "{}"), stop("tool_use"))));
    await ask({ lens: "security" });

    const [{ path, headers, body }, second] = calls;
    expect([path, headers["x-api-key"], headers.authorization]).toEqual(["/v1/messages", "secret", undefined]);
    expect(headers["anthropic-version"]).toBe("2023-06-01");
    expect(body).toMatchObject({ system: "Review the change.", max_tokens: 32_000 });
    expect(body.tools).toContainEqual(expect.objectContaining({ name: "grep", input_schema: expect.anything() }));
    const [prefix, lens] = [
      { type: "text", text: "The diff.", cache_control },
      { type: "text", text: "Look at security." },
    ];
    expect(body.messages).toEqual([{ role: "user", content: [prefix, { ...lens, cache_control }] }]);
    expect([second.body.messages[0].content, second.body.messages[2].content]).toEqual([
      [prefix, lens],
      [{ type: "tool_result", tool_use_id: "toolu_0", content: "grep {}", cache_control }],
    ]);
  });

  it("gets a turn back as its own SDK reads it, with signatures, and all results in one message", async () => {
    const thought = [
      { type: "thinking_delta", thinking: "Let " },
      { type: "thinking_delta", thinking: "me" },
      { type: "signature_delta", signature: "c2ln" },
    ];
    const turn = stream(
      start(),
      block(0, { type: "thinking", thinking: "", signature: "" }, ...thought),
      { type: "ping" },
      block(1, { type: "redacted_thinking", data: "ZW5j" }),
      text(2, "Looking."),
      call(3, '{"pattern":', '"x"}'),
      call(4, ""),
      stop("tool_use"),
    );
    const { ask, calls, server } = await claude(inOrder(turn, ANSWER, turn));
    await ask();
    const sdk = new Anthropic({ baseURL: new URL(server.url).origin, apiKey: "secret", authToken: null });
    const { content } = await sdk.messages.stream({ model: "m", max_tokens: 1, messages: [] }).finalMessage();

    expect(content[0]).toEqual({ type: "thinking", thinking: "Let me", signature: "c2ln" });
    expect(calls[1].body.messages.slice(1)).toEqual([
      { role: "assistant", content },
      {
        role: "user",
        content: ['grep {"pattern":"x"}', "grep {}"].map((content) => expect.objectContaining({ content })),
      },
    ]);
  });

  it.each([
    ["an empty reply", stream(start(), text(0, "\n"), stop("end_turn")), [{ type: "text", text: "..." }]],
    ["a reply that was cut off", stream(start(), text(0, '{"a'), stop("max_tokens")), [{ type: "text", text: '{"a' }]],
    ["a broken call", stream(start(), call(0, '{"a'), stop("tool_use")), [expect.objectContaining({ input: {} })]],
  ])("gets a history that it accepts after %s", async (_, reply, content) => {
    const { ask, calls } = await claude(inOrder(reply));

    expect(ending(await ask())).toBe("done");
    expect(calls[1].body.messages[1]).toEqual({ role: "assistant", content });
  });

  it.each([
    [USAGE, 24_100, 100 * 3 + 20_000 * 0.3 + 4000 * 3.75],
    // Close to the dearer rate for prompts of over 200,000 tokens.
    [{ input_tokens: 0, cache_creation_input_tokens: 190_000 }, 190_000, 190_000 * 3.75],
  ])("counts and prices the cache's reads and writes in %j", async (usage, promptTokens, input) => {
    const { ask } = await claude(() => stream(start(usage), text(0, CLEAN), stop("end_turn")));

    expect((await ask()).usage).toMatchObject({
      promptTokens,
      completionTokens: 500,
      cost: expect.closeTo((input + 500 * 15) / 1e6, 6),
      estimated: false,
    });
  });

  it("gets the operator's chat fields in its own terms, less those that it refuses", async () => {
    const body = { reasoning_effort: "high", max_completion_tokens: 9000, stop: "END", seed: 1, cache_control: null };
    const { ask, calls } = await claude(inOrder(refuse(400, "seed: Extra inputs are not permitted")), {
      options: { body },
    });
    await ask();

    const { model, system, tools, messages, stream, ...rest } = calls[1].body;
    expect(rest).toEqual({ output_config: { effort: "high" }, max_tokens: 9000, stop_sequences: ["END"] });
    expect(calls[1].raw).not.toContain("cache_control");
  });

  it.each([
    ["max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for claude-3-5-haiku", 8192, 8192],
    ["input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", 10_000, 32_000],
  ])("gets a lower limit after: %s", async (message, next, later) => {
    const { ask, calls } = await claude(inOrder(refuse(400, message)));

    expect([(await ask()).usage.calls, (await ask()).usage.calls]).toEqual([1, 1]);
    expect(calls.map(({ body }) => body.max_tokens)).toEqual([32_000, next, later]);
  });

  const overloaded = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };

  it.each([
    ["an overload before any token", stream(start(), overloaded), "done", 1],
    ["an overload midway", stream(start(), text(0, CLEAN), overloaded), "done", 2],
    ["a stream that stops short", stream(start(), text(0, CLEAN)), "done", 2],
    ["a refusal", stream(start(), text(0, CLEAN), stop("refusal")), "filtered", 1],
    ["a full context", stream(start(), text(0, CLEAN), stop("model_context_window_exceeded")), "overflow", 1],
    ["a bad key", httpError(401), "auth", 0],
  ])("takes no answer from %s, and books what was accepted", async (_, reply, kind, booked) => {
    const { ask, calls } = await claude(inOrder(reply));
    const outcome = await ask();

    expect([ending(outcome), outcome.usage.calls, calls.length]).toEqual([kind, booked, kind === "done" ? 2 : 1]);
  });
});
