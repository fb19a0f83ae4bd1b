import * as z from "zod";
import type { ModelSettings } from "../config/settings.js";
import { hashOf } from "../util/hash.js";
import { parseJson } from "../util/json.js";
import { ModelError, providerError } from "./errors.js";
import {
  answerOf,
  breakpoint,
  type Dialect,
  firstMessage,
  type ModelRequest,
  mayMark,
  type Protocol,
  type Reply,
  type Turn,
} from "./protocol.js";

type Fields = Record<string, unknown>;

const GARBLED = /malformed_function_call|unexpected_tool_call/i;
/** The reasons for which a reply ends early. What it holds by then may be a draft. */
const BROKEN_OFF = /^(abort|insufficient_system_resource|network_error)$/i;
const WITHHELD = /^(content_filter|sensitive|safety|recitation|refusal)/i;
const CUT_OFF = /^((model_)?length|max_tokens|model_context_window_exceeded|repetition)$/i;

const fields = z.record(z.string(), z.unknown());
const count = z.number().nonnegative().nullish().catch(undefined);

const chunkSchema = z.object({
  error: z.unknown().optional(),
  choices: z
    .array(
      z.object({
        delta: fields.nullish(),
        message: fields.nullish(),
        finish_reason: z.string().nullish(),
        native_finish_reason: z.string().nullish().catch(undefined),
        error: z.unknown().optional(),
      }),
    )
    .nullish(),
  usage: z
    .object({
      prompt_tokens: count,
      completion_tokens: count,
      total_tokens: count,
      prompt_cache_hit_tokens: count,
      prompt_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
      cost: count,
    })
    .nullish(),
});

/** Chat completions, which every provider speaks. */
export const chat: Protocol = { path: "/chat/completions", body, translate: (own) => own, read };

function body(model: ModelSettings, dialect: Dialect, request: ModelRequest): Fields {
  const { system, prefix, turns, tools } = request;
  const hint = model.provider.preset?.cacheHint;
  // Claude caches only up to a mark. One after the shared prefix serves the other lenses; the top-level one, later turns.
  const marked = hint === "control" && /claude|anthropic/i.test(model.name) && mayMark(model, dialect, "cache_control");
  const mark = marked ? { cache_control: { type: "ephemeral" } } : breakpoint(model, dialect);
  const outputField = [model.provider.preset?.outputField, "max_tokens", "max_completion_tokens"].find(
    (field) => field && !dialect.refused.has(field),
  );
  return {
    model: model.name,
    ...(tools.length > 0 && { tools: tools.map((spec) => ({ type: "function", function: spec })) }),
    stream: true,
    stream_options: { include_usage: true },
    ...(model.max_output && outputField && { [outputField]: model.max_output }),
    ...(hint === "key" && { prompt_cache_key: hashOf([system, prefix]) }),
    ...(marked && mark),
    messages: [
      ...(system ? [{ role: "system", content: system }] : []),
      firstMessage(request, "text", mark),
      ...turns.flatMap((turn) => toMessages(turn, dialect)),
    ],
  };
}

function toMessages(turn: Turn, { refused }: Dialect): unknown[] {
  if (turn.role === "assistant") {
    const accepted = (item: unknown): [string, unknown][] =>
      Object.entries(item as Fields).filter(([field]) => !refused.has(field));
    return turn.reply.echo.items.map((item) => Object.fromEntries(accepted(item)));
  }
  return [
    turn.role === "user"
      ? { role: "user", content: turn.text }
      : { role: "tool", tool_call_id: turn.callId, content: turn.text },
  ];
}

async function read(events: AsyncIterable<unknown>, onProgress: (chars: number) => void): Promise<Reply> {
  const message: Fields = {};
  const calls: Fields[] = [];
  let finish: string | undefined;
  let garbled = false;
  let usage: z.output<typeof chunkSchema>["usage"];
  for await (const event of events) {
    const chunk = chunkSchema.safeParse(event).data;
    const choice = chunk?.choices?.[0];
    // OpenRouter passes Gemini's reason on beside its own, which is "error".
    garbled ||= GARBLED.test(`${choice?.finish_reason} ${choice?.native_finish_reason}`);
    if (!chunk || chunk.error || (!garbled && (choice?.error || choice?.finish_reason === "error"))) {
      // The text beside an error is the model's, and must not decide what kind of error it is.
      throw providerError(undefined, chunk ? chunk.error || choice?.error || "The reply ended in an error" : event);
    }
    const { tool_calls, role: _role, ...delta } = choice?.delta ?? choice?.message ?? {};
    let chars = append(message, delta);
    for (const call of z.array(fields).safeParse(tool_calls).data ?? []) chars += appendCall(calls, call);
    finish = choice?.finish_reason || (choice?.message && !choice.delta ? "stop" : finish);
    usage = chunk.usage ?? usage;
    onProgress(chars);
  }
  if (!finish || BROKEN_OFF.test(finish))
    throw new ModelError("server", "The reply ended before the model had finished");
  if (WITHHELD.test(finish) || message.refusal) throw new ModelError("filtered", "The answer was withheld");
  const ending = garbled ? "garbled" : CUT_OFF.test(finish) ? "length" : "stop";
  return { ...toReply(message, calls), finish: ending, ...toTokens(usage) };
}

/** Adds a delta to what came before, whatever its fields, and returns how much text it held. */
function append(target: Fields, delta: Fields): number {
  let chars = 0;
  for (const [key, value] of Object.entries(delta)) {
    const before = target[key];
    if (value === null || value === undefined) continue;
    if (typeof value === "string") target[key] = (typeof before === "string" ? before : "") + value;
    else if (key === "content") target[key] = textOf(before) + textOf(value);
    else if (Array.isArray(value)) target[key] = joinPieces([...(Array.isArray(before) ? before : []), ...value]);
    else target[key] = isFields(before) && isFields(value) ? { ...before, ...value } : value;
    chars += typeof value === "string" ? value.length : 1;
  }
  return chars;
}

/** OpenRouter streams one reasoning block as many pieces with one index; its signature covers the whole text. */
function joinPieces(pieces: readonly unknown[]): unknown[] {
  const blocks: unknown[] = [];
  for (const piece of pieces) {
    const last = blocks.at(-1);
    const key = isFields(piece) && /^reasoning\.(text|summary)$/.exec(String(piece.type))?.[1];
    if (key && isFields(last) && last.type === piece.type && last.index === piece.index && !last.signature) {
      const given = Object.fromEntries(Object.entries(piece).filter(([, value]) => value));
      blocks[blocks.length - 1] = { ...last, ...given, [key]: textOf(last[key]) + textOf(piece[key]) };
    } else blocks.push(piece);
  }
  return blocks;
}

/** Gemini leaves out `index`, or gives every call the same one and no id, so a name can also start a new call. */
function continues(call: Fields, delta: Fields, name: unknown, added: string): boolean {
  if (!name) return true;
  if (delta.id && delta.id !== call.id) return false;
  const before = call.function as Fields;
  return (!before.name || before.name === name) && !(added && isJson(textOf(before.arguments)));
}

function appendCall(calls: Fields[], delta: Fields): number {
  const part = isFields(delta.function) ? delta.function : {};
  const added = isFields(part.arguments) ? JSON.stringify(part.arguments) : textOf(part.arguments);
  const open = calls.findLast((call) => (delta.index ?? call.index) === call.index);
  const call = open && continues(open, delta, part.name, added) ? open : {};
  if (call !== open) calls.push(call);
  const before = isFields(call.function) ? call.function : {};
  Object.assign(call, Object.fromEntries(Object.entries(delta).filter(([, value]) => value !== null && value !== "")), {
    function: { name: before.name || part.name, arguments: textOf(before.arguments) + added },
  });
  return added.length + 1;
}

function toReply(message: Fields, received: readonly Fields[]): Omit<Reply, "finish"> {
  const calls = received.map(({ index: _index, ...call }, at) => {
    const { name, arguments: json } = call.function as Fields;
    const own = received.findIndex(({ id }) => id === call.id) === at && textOf(call.id);
    return { call, id: own || `call_${at}`, name: textOf(name), arguments: textOf(json) || "{}" };
  });
  const reasoning = textOf(message.reasoning_content) || textOf(message.reasoning);
  const { text, onlyReasoning } = answerOf(textOf(message.content), reasoning, calls.length);
  const tool_calls = calls.map(({ call, id, name, arguments: json }) => ({
    ...call,
    id,
    type: "function",
    // Servers parse the history's arguments, and would refuse every later turn over one broken call.
    function: { name, arguments: isJson(json) ? json : "{}" },
  }));
  // Some providers refuse an empty assistant message.
  const echo = calls.length > 0 ? { content: text || null, tool_calls } : { content: text || "..." };
  return {
    text,
    onlyReasoning,
    toolCalls: calls.map(({ call: _call, ...call }) => call),
    echo: { api: "chat", items: [{ role: "assistant", ...message, ...echo }] },
  };
}

function toTokens(usage: z.output<typeof chunkSchema>["usage"]): Pick<Reply, "tokens" | "cost"> {
  if (!usage?.prompt_tokens) return {};
  const tokens = {
    promptTokens: usage.prompt_tokens,
    cachedTokens: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0,
    cacheWriteTokens: usage.prompt_tokens_details?.cache_write_tokens ?? 0,
    // Gemini bills thinking, but counts it only in the total.
    completionTokens: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - usage.prompt_tokens),
  };
  return { tokens, cost: usage.cost ?? undefined };
}

function isJson(text: string): boolean {
  return parseJson(text) !== undefined;
}

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Content is a string, or a list of parts of which only the text counts. */
function textOf(value: unknown): string {
  if (Array.isArray(value))
    return value.map((part) => (isFields(part) && part.type === "text" ? textOf(part.text) : "")).join("");
  return typeof value === "string" ? value : "";
}
