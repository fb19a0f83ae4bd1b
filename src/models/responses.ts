import * as z from "zod";
import type { ModelSettings } from "../config/settings.js";
import { hashOf } from "../util/hash.js";
import { ModelError, providerError } from "./errors.js";
import {
  answerOf,
  breakpoint,
  type Dialect,
  firstMessage,
  type ModelRequest,
  type Protocol,
  type Reply,
  type Turn,
} from "./protocol.js";

const item = z.looseObject({
  type: z.string(),
  phase: z.string().nullish(),
  call_id: z.string().optional(),
  name: z.string().optional(),
  arguments: z.string().optional(),
  content: z.array(z.looseObject({ type: z.string(), text: z.string().optional() })).nullish(),
});

/** Events that show no work by the model. A request that is refused after them is not billed. */
const NO_OUTPUT = /^(response\.(created|queued|in_progress|failed)|keepalive)$/;

const count = z.number().nonnegative();

const response = z.object({
  status: z.enum(["completed", "incomplete", "failed", "cancelled"]),
  error: z.unknown().optional(),
  incomplete_details: z.object({ reason: z.string().nullish() }).nullish(),
  output: z.array(item).nullish(),
  usage: z
    .object({
      input_tokens: count,
      output_tokens: count,
      input_tokens_details: z.object({ cached_tokens: count.nullish(), cache_write_tokens: count.nullish() }).nullish(),
    })
    .nullish()
    .catch(undefined),
});

const event = z.looseObject({ type: z.string().optional(), delta: z.string().optional().catch(undefined) });

/** OpenAI's Responses API, which its newer models need for tool calls. */
export const responses: Protocol = { path: "/responses", body, translate, read };

function body(model: ModelSettings, dialect: Dialect, request: ModelRequest): Record<string, unknown> {
  const { system, prefix, turns, tools } = request;
  return {
    model: model.name,
    ...(tools.length > 0 && { tools: tools.map((spec) => ({ type: "function", ...spec, strict: false })) }),
    stream: true,
    // The provider keeps no copy of the code, so its reasoning has to travel with the history.
    store: false,
    include: ["reasoning.encrypted_content"],
    ...(model.max_output && { max_output_tokens: model.max_output }),
    ...(model.provider.preset?.cacheHint === "key" && { prompt_cache_key: hashOf([system, prefix]) }),
    ...(system && { instructions: system }),
    input: [firstMessage(request, "input_text", breakpoint(model, dialect)), ...turns.flatMap(toItems)],
  };
}

function translate(fields: Record<string, unknown>): Record<string, unknown> {
  const { reasoning_effort: effort, max_tokens, max_completion_tokens: limit = max_tokens, ...rest } = fields;
  return { ...(effort ? { reasoning: { effort } } : {}), ...(limit ? { max_output_tokens: limit } : {}), ...rest };
}

function toItems(turn: Turn): unknown[] {
  if (turn.role === "user") return [{ role: "user", content: turn.text }];
  if (turn.role === "tool") return [{ type: "function_call_output", call_id: turn.callId, output: turn.text }];
  const { echo, text, toolCalls } = turn.reply;
  if (echo.api === "responses") return echo.items;
  const calls = toolCalls.map(({ id, ...call }) => ({ type: "function_call", call_id: id, ...call }));
  return [...(text ? [{ role: "assistant", content: text }] : []), ...calls];
}

async function read(events: AsyncIterable<unknown>, onProgress: (chars: number) => void): Promise<Reply> {
  let final: z.output<typeof response> | undefined;
  const finishedItems: z.output<typeof item>[] = [];
  for await (const raw of events) {
    const data = event.safeParse(raw).data;
    if (!data || data.type === "error" || data.error) throw providerError(undefined, raw);
    const finished = data.type === "response.output_item.done" && item.safeParse(data.item).data;
    if (finished) finishedItems.push(finished);
    final = response.safeParse(data.response ?? (data.type ? undefined : data)).data ?? final;
    onProgress(data.delta?.length ?? Number(!NO_OUTPUT.test(data.type ?? "")));
  }
  if (!final) throw new ModelError("server", "The reply ended before the model had finished");
  if (final.error || final.status === "failed" || final.status === "cancelled")
    throw providerError(undefined, final.error);

  const items = final.output?.length ? final.output : finishedItems;
  const messages = items.filter(({ type }) => type === "message");
  const parts = messages.flatMap(({ content }) => content ?? []);
  if (final.incomplete_details?.reason === "content_filter" || parts.some(({ type }) => type === "refusal")) {
    throw new ModelError("filtered", "The answer was withheld");
  }
  // Commentary is what the model says along the way. It can look like an answer.
  const answer = messages.flatMap(({ phase, content }) => (phase === "commentary" ? [] : (content ?? [])));
  const reasoning = items.flatMap(({ type, content }) => (type === "reasoning" && content) || []);
  const calls = items.filter(({ type }) => type === "function_call");
  const joined = (pieces: typeof parts): string => pieces.map(({ text = "" }) => text).join("");
  const { usage } = final;
  return {
    ...answerOf(joined(answer), joined(reasoning), calls.length),
    toolCalls: calls.map(({ call_id = "", name = "", arguments: json = "{}" }) => ({
      id: call_id,
      name,
      arguments: json,
    })),
    finish: final.status === "incomplete" ? "length" : "stop",
    echo: { api: "responses", items },
    tokens: usage
      ? {
          promptTokens: usage.input_tokens,
          cachedTokens: usage.input_tokens_details?.cached_tokens ?? 0,
          cacheWriteTokens: usage.input_tokens_details?.cache_write_tokens ?? 0,
          completionTokens: usage.output_tokens,
        }
      : undefined,
  };
}
