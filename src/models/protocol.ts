import type { ModelSettings } from "../config/settings.js";
import type { ToolSpec } from "../review/conversation/conversation.js";
import type { TokenCounts } from "../review/usage.js";
import { parseJson } from "../util/json.js";

export interface ToolCall {
  id: string;
  name: string;
  arguments: string;
}

export interface Reply {
  text: string;
  toolCalls: ToolCall[];
  /** `garbled`: the server could not parse the model's tool call. */
  finish: "stop" | "length" | "garbled";
  /** There was no text but the reasoning, and no answer could be told apart in that. */
  onlyReasoning?: boolean;
  /** The turn as the provider sent it. Providers refuse a history without their reasoning and signatures. */
  echo: { api: Api; items: unknown[] };
  tokens?: TokenCounts;
  /** US dollars, where the provider says. */
  cost?: number;
}

export type Turn =
  { role: "user"; text: string } | { role: "assistant"; reply: Reply } | { role: "tool"; callId: string; text: string };

export interface ModelRequest {
  system: string;
  /** The part of the first user message that other conversations share. */
  prefix: string;
  instruction: string;
  turns: readonly Turn[];
  tools: readonly ToolSpec[];
  headers: Readonly<Record<string, string>>;
}

export type Api = "chat" | "responses" | "messages";

/** The request format that one model accepts. It starts from the settings and learns from refusals. */
export interface Dialect {
  api: Api;
  tools: boolean;
  systemRole: boolean;
  /** The longest reply that the provider lets us ask for. */
  maxOutput?: number;
  /** The longest reply that the account's credit covers. */
  affordable?: number;
  /** Request fields that the provider has refused. */
  refused: Set<string>;
}

/** One wire protocol. A vendor is a row of data in the presets. */
export interface Protocol {
  body(model: ModelSettings, dialect: Dialect, request: ModelRequest): Record<string, unknown>;
  /** The operator's fields, which are written for chat completions, in this protocol's terms. */
  translate(fields: Record<string, unknown>): Record<string, unknown>;
  path: string;
  /** Builds the reply from a stream's events, or from one unstreamed body. */
  read(events: AsyncIterable<unknown>, onProgress: (chars: number) => void): Promise<Reply>;
}

/** The first user message in OpenAI's protocols. A cache mark splits it into two parts of this `type`. */
export function firstMessage({ prefix, instruction }: ModelRequest, type: string, mark: object | undefined): object {
  const shared = { type, text: prefix, ...mark };
  return { role: "user", content: mark ? [shared, { type, text: instruction }] : `${prefix}\n\n${instruction}` };
}

/** The provider has not refused this cache mark, and the operator has not removed it. */
export function mayMark({ body }: ModelSettings, { refused }: Dialect, mark: string): boolean {
  return !refused.has(mark) && body?.[mark] !== null;
}

/** From gpt-5.6 on, a prefix is cached only where it is marked. */
export function breakpoint(model: ModelSettings, dialect: Dialect): object | undefined {
  const needed = model.provider.preset?.cacheHint === "key" && /^gpt-(5\.([6-9]|\d\d)|[6-9])/.test(model.name);
  const marked = needed && mayMark(model, dialect, "prompt_cache_breakpoint");
  return marked ? { prompt_cache_breakpoint: { mode: "explicit" } } : undefined;
}

/**
 * A server with the wrong parser files the whole reply as reasoning. That is taken for the answer only if it is one
 * JSON object and nothing else, since an object among thoughts may be a draft or an example.
 */
export function answerOf(text: string, reasoning: string, calls: number): Pick<Reply, "text" | "onlyReasoning"> {
  if (text.trim() || calls > 0 || !reasoning.trim()) return { text };
  const last = reasoning.split(/^<\/think>|<\/think>$/m).at(-1) ?? "";
  const json = last
    .trim()
    .replace(/^```\w*|```$/g, "")
    .trim();
  return json.startsWith("{") && parseJson(json) ? { text: json } : { text, onlyReasoning: true };
}
