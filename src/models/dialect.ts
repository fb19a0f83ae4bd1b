import type { ModelSettings } from "../config/settings.js";
import { chat } from "./chat.js";
import type { ModelError } from "./errors.js";
import { messages } from "./messages.js";
import type { Api, Dialect, ModelRequest, Protocol } from "./protocol.js";
import { namesField } from "./refusals.js";
import { responses } from "./responses.js";

type Body = Readonly<Record<string, unknown>>;

export const PROTOCOLS: Readonly<Record<Api, Protocol>> = { chat, responses, messages };

/** The conversation itself, which the operator's `body` cannot replace. */
const CONTENT = ["messages", "input", "instructions", "system", "tools"];
/** Never dropped. `provider` holds OpenRouter's rules on who may see the code. */
const ESSENTIAL = [...CONTENT, "model", "provider"];
const MESSAGE_FIELDS = ["role", "content", "tool_calls", "tool_call_id"];
const CACHE_MARKS = ["cache_control", "prompt_cache_breakpoint"];
const OUTPUT_LIMITS = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/** A limit below this leaves no room for an answer. */
export const MIN_OUTPUT = 1024;
/** These do no reasoning unless they are asked to. */
const REASONS_ON_REQUEST = /^gpt-5\.[124](?!\d|.*(chat|codex|pro))/;

export function initialDialect(model: Pick<ModelSettings, "api" | "provider" | "tools">): Dialect {
  const api = model.api ?? model.provider.api ?? "chat";
  return { api, tools: model.tools ?? true, systemRole: true, refused: new Set() };
}

/** The protocol's fields, then the operator's, less those that are set to null or have been refused. */
export function requestBody(model: ModelSettings, dialect: Dialect, request: ModelRequest, room?: number): Body {
  const protocol = PROTOCOLS[dialect.api];
  const own = Object.entries(model.body ?? {}).filter(([field]) => !CONTENT.includes(field));
  const asksToReason = model.provider.name === "openai" && REASONS_ON_REQUEST.test(model.name);
  const extra = protocol.translate({ ...(asksToReason && { reasoning_effort: "medium" }), ...Object.fromEntries(own) });
  const maxOutput = lowest(room, dialect.maxOutput, dialect.affordable);
  // `maxOutput` lowers any limit of the operator's. Providers refuse a second field for it.
  const limited = { ...model, max_output: model.max_output ?? (outputLimit(extra) ? undefined : maxOutput) };
  const { system, prefix } = request;
  const adapted = dialect.systemRole ? request : { ...request, system: "", prefix: `${system}\n\n${prefix}` };
  const whole = { ...protocol.body(limited, dialect, adapted), ...extra };
  for (const field of OUTPUT_LIMITS) {
    const limit = whole[field];
    if (maxOutput && typeof limit === "number") whole[field] = Math.min(limit, maxOutput);
  }
  const kept = Object.entries(whole).filter(([field, value]) => value !== null && !dialect.refused.has(field));
  const body = Object.fromEntries(kept);
  if (!body.stream) delete body.stream_options;
  return body;
}

function lowest(...limits: (number | undefined)[]): number | undefined {
  const set = limits.filter((limit) => limit !== undefined);
  return set.length > 0 ? Math.min(...set) : undefined;
}

export function outputLimit(body: Body): number | undefined {
  return OUTPUT_LIMITS.map((field) => body[field]).find((limit) => typeof limit === "number");
}

/** Learns from a refusal of `sent`, which was made in the dialect `was`, and says whether a new request would differ. */
export function adapt(dialect: Dialect, { kind, message, refusal }: ModelError, sent: Body, was: Dialect): boolean {
  if (!refusal || !["bad_request", "not_found", "server", "billing"].includes(kind)) return false;
  const { remedy, sizes } = refusal;
  const { output = 0 } = sizes;
  const field = kind === "bad_request" ? refusedField(message, sent, was) : undefined;
  const limit = kind === "billing" ? "affordable" : "maxOutput";
  if (output >= MIN_OUTPUT && output < (outputLimit(sent) ?? was[limit] ?? Number.POSITIVE_INFINITY))
    dialect[limit] = lowest(output, dialect[limit]);
  else if (kind === "billing") return false;
  else if (remedy === "use_responses" && was.api === "chat") dialect.api = "responses";
  else if (remedy === "no_system_role" && was.systemRole) dialect.systemRole = false;
  else if (field) dialect.refused.add(field);
  else if (remedy === "no_tools" && "tools" in sent) dialect.tools = false;
  else return false;
  return true;
}

function refusedField(message: string, sent: Body, { api, refused }: Dialect): string | undefined {
  const history = (api === "chat" ? sent.messages : []) as object[];
  // DeepSeek also names a field of the history when it is missing.
  const echoed = /must be passed|missing|required/i.test(message) ? [] : history.flatMap(Object.keys);
  const marks = CACHE_MARKS.filter((mark) => JSON.stringify(sent).includes(`"${mark}":`));
  const needed = [...ESSENTIAL, ...MESSAGE_FIELDS, ...refused, ...(api === "messages" ? ["max_tokens"] : [])];
  const named = [...Object.keys(sent), ...marks, ...echoed].filter(
    (field) => !needed.includes(field) && namesField(message, field),
  );
  // A complaint about another field often mentions one of these, which are the greater loss.
  return named.find((field) => field !== "stream" && field !== "store") ?? named[0];
}
