import { sum } from "../collections.js";
import type { Conversation, Reading } from "../review/conversation.js";
import type { Failure } from "../review/failures.js";
import { message } from "../review/prompts.js";
import { BYTES_PER_TOKEN, estimateTokens } from "../review/usage.js";
import { type Client, NoTools } from "./client.js";
import { ModelError } from "./errors.js";
import type { ModelRequest, Reply, ToolCall, Turn } from "./protocol.js";

const MAX_TOOL_TURNS = 12;
const MAX_CALLS_PER_TURN = 12;
const MAX_RESULT_CHARS = 20_000;
const MIN_RESULT_CHARS = 600;
const MAX_SURROUNDINGS_CHARS = 120_000;
/** The rest of the context is for the answer. */
const PROMPT_SHARE = 0.8;
/** What a server leaves in the text when it cannot parse a model's tool call. */
const UNPARSED_CALL =
  /\[TOOL_REQUEST\]|\[TOOL_CALLS\]|<tool_call>|<function[=_]|^\s*(```\w*\s*)?\{\s*"name"\s*:[^{]*"(arguments|parameters)"/;

export type Ending<T> = { status: "done"; answer: T } | { status: "failed"; failure: Failure; answer?: T };

export interface LoopOptions {
  client: Client;
  contextTokens: number;
  tools: boolean;
  /** Compare the server's token counts with ours, since it would not say that it had cut the prompt. */
  distrustContext: boolean;
  filesRead: Set<string>;
}

/** Runs one conversation to its end: tool calls within bounds, then an answer, which may be sent back once. */
export async function converse<T>(conversation: Conversation<T>, options: LoopOptions): Promise<Ending<T>> {
  try {
    return await loop(conversation, options);
  } catch (error) {
    if (error instanceof NoTools && options.tools) return converse(conversation, { ...options, tools: false });
    if (error instanceof ModelError) return { status: "failed", failure: { kind: error.kind, detail: error.message } };
    throw error;
  }
}

async function loop<T>(conversation: Conversation<T>, options: LoopOptions): Promise<Ending<T>> {
  const opening = await openingRequest(conversation, options);
  const turns: Turn[] = [];
  const room = (): number => options.contextTokens * PROMPT_SHARE - sizeOf(opening, turns);
  let [toolTurns, toolsClosed, objected, lastCount] = [0, !options.tools, false, 0];

  for (;;) {
    const allowance = conversation.meter?.before(sizeOf(opening, turns)) ?? "go";
    if (allowance === "stop") throw new ModelError("budget", "Out of tokens or money");
    const mustAnswer =
      allowance === "last" || toolTurns >= MAX_TOOL_TURNS || room() * BYTES_PER_TOKEN < MIN_RESULT_CHARS;
    const latest = turns.at(-1);
    if (mustAnswer && !toolsClosed) {
      // The notice rides on the last message, since some chat templates refuse a user message after a tool's.
      if (latest && "text" in latest) latest.text += `\n\n${message("last_turn")}`;
      else opening.instruction += `\n\n${message("last_turn")}`;
      toolsClosed = true;
    }

    const reply = await options.client.send({ ...opening, turns }, conversation.meter).catch(keepRunaway);
    // Chat templates drop earlier thinking at a new user message, so the count may rightly fall there.
    if (latest?.role === "user") lastCount = 0;
    if (options.distrustContext) lastCount = checkWhole(reply, sizeOf(opening, turns), lastCount);
    if (reply?.finish === "stop" && reply.toolCalls.length > 0 && !toolsClosed) {
      toolTurns++;
      turns.push(
        { role: "assistant", reply },
        ...(await runCalls(conversation, reply.toolCalls, room(), options.filesRead)),
      );
      continue;
    }

    const reading = await readReply(conversation, reply);
    if (!reading.objection) return { status: "done", answer: reading.answer };
    const { kind, message: objection } = reading.objection;
    if (kind === "malformed" && options.tools && UNPARSED_CALL.test(reply?.text ?? "")) throw new NoTools();
    if (objected) return { status: "failed", failure: { kind, detail: objection }, answer: reading.answer };
    objected = true;
    turns.push(...sendBack(reply, objection));
  }
}

async function openingRequest<T>(conversation: Conversation<T>, options: LoopOptions): Promise<ModelRequest> {
  const { task, lens, system, prefix, instruction } = conversation;
  const headers = { "X-Crosscheck-Task": task, ...(lens && { "X-Crosscheck-Lens": encodeURIComponent(lens) }) };
  const request = { system, prefix, instruction, headers, turns: [], tools: conversation.tools.specs };
  if (options.tools) return request;
  // Rounded, and blind to the instruction's length, so that the lenses still share one prefix.
  const spare = options.contextTokens * PROMPT_SHARE - estimateTokens(system + prefix) - 2000;
  const code = await conversation.surroundings(Math.max(0, Math.min(MAX_SURROUNDINGS_CHARS, spare * BYTES_PER_TOKEN)));
  return { ...request, tools: [], prefix: `${prefix}\n\n${message("no_tools", { code })}` };
}

function sizeOf({ system, prefix, instruction, tools }: ModelRequest, turns: readonly Turn[]): number {
  const history = turns.map((turn) =>
    turn.role === "assistant" ? turn.reply.text + JSON.stringify(turn.reply.toolCalls) : turn.text,
  );
  return sum([system, prefix, instruction, JSON.stringify(tools), ...history].map(estimateTokens));
}

/** A reply that never ends is a bad answer, not a failed call, and gets its second try. */
function keepRunaway(error: unknown): undefined {
  if (error instanceof ModelError && error.kind === "runaway") return undefined;
  throw error;
}

/** A cut prompt shows as a count that is far too low, stops at a context size, or fails to grow. */
function checkWhole(reply: Reply | undefined, estimate: number, lastCount: number): number {
  const count = reply?.tokens?.promptTokens ?? 0;
  const atContextSize = 2 ** Math.ceil(Math.log2(count)) - count <= 2 && count < estimate;
  if (count > 0 && (count < lastCount || (count > 1024 && (count < estimate * 0.55 || atContextSize)))) {
    throw new ModelError("truncated", `The server counted ${count} tokens of about ${estimate}`);
  }
  return count;
}

function runCalls<T>(
  conversation: Conversation<T>,
  calls: readonly ToolCall[],
  room: number,
  filesRead: Set<string>,
): Promise<Turn[]> {
  const share = (room * BYTES_PER_TOKEN) / Math.min(calls.length, MAX_CALLS_PER_TURN);
  const maxChars = Math.max(MIN_RESULT_CHARS, Math.min(MAX_RESULT_CHARS, share));
  return Promise.all(
    calls.map(async (call, index): Promise<Turn> => {
      const result =
        index < MAX_CALLS_PER_TURN
          ? await conversation.tools.call(call.name, call.arguments, maxChars)
          : { text: message("too_many_calls", { limit: MAX_CALLS_PER_TURN }) };
      if (result.read) filesRead.add(result.read);
      return { role: "tool", callId: call.id, text: result.text };
    }),
  );
}

function readReply<T>(conversation: Conversation<T>, reply: Reply | undefined): Promise<Reading<T>> | Reading<T> {
  if (!reply) return { objection: { kind: "runaway", message: message("cut_off") } };
  if (reply.finish === "length") return { objection: { kind: "cut_off", message: message("cut_off") } };
  if (reply.toolCalls.length > 0) return { objection: { kind: "runaway", message: message("last_turn") } };
  return conversation.read(reply.text);
}

function sendBack(reply: Reply | undefined, objection: string): Turn[] {
  if (reply?.finish === "stop") {
    const refusals = reply.toolCalls.map(({ id }): Turn => ({ role: "tool", callId: id, text: objection }));
    return [
      { role: "assistant", reply },
      ...(refusals.length > 0 ? refusals : [{ role: "user" as const, text: objection }]),
    ];
  }
  // Half a reply would only use up the room that the next one needs.
  const text = reply?.text.slice(0, 200) || "...";
  const stub: Reply = {
    text,
    toolCalls: [],
    finish: "length",
    echo: { api: "chat", items: [{ role: "assistant", content: text }] },
  };
  return [
    { role: "assistant", reply: stub },
    { role: "user", text: objection },
  ];
}
