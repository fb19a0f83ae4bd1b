import type { Conversation, Reading, ToolResult } from "../review/conversation/conversation.js";
import { message } from "../review/conversation/prompts.js";
import type { Failure } from "../review/failures.js";
import { BYTES_PER_TOKEN, estimateTokens } from "../review/usage.js";
import { sum } from "../util/collections.js";
import { messageOf } from "../util/errors.js";
import { LIMITS } from "../util/limits.js";
import { type Client, NoTools } from "./client.js";
import type { ContextWindow, PromptSize } from "./context-window.js";
import { ModelError } from "./errors.js";
import type { ModelRequest, Reply, ToolCall, Turn } from "./protocol.js";

const TOOL_TURNS = 12;
const MAX_GARBLED_CALLS = 3;
const MAX_RESULT_CHARS = 20_000;
const MIN_RESULT_CHARS = 600;
const MAX_SURROUNDINGS_CHARS = 120_000;
/** The rest of the context is for the answer. */
const PROMPT_SHARE = 0.8;
/** What a server leaves in the text when it cannot parse a model's tool call. */
const UNPARSED_CALL =
  /\[TOOL_REQUEST\]|\[TOOL_CALLS\]|<tool_call>|<function[=_]|^\s*(```\w*\s*)?\{\s*"name"\s*:[^{]*"(arguments|parameters)"/;

type Ending<T> = { status: "done"; answer: T } | { status: "failed"; failure: Failure; answer?: T };

interface LoopOptions {
  client: Client;
  window: ContextWindow;
  tools: boolean;
}

/** What outlasts a failed request, or a new start without tools. */
interface Progress<T> {
  kept?: { answer: T; as: "done" | "failed" };
  filesRead: Set<string>;
  calls: number;
  /** The tool calls that the repository could not answer. */
  failedCalls: number;
}

/** Runs one conversation to its end: tool calls within bounds, then an answer, which may be sent back once. */
export async function converse<T>(
  conversation: Conversation<T>,
  options: LoopOptions,
): Promise<Ending<T> & { filesRead: string[] }> {
  const progress: Progress<T> = { filesRead: new Set(), calls: 0, failedCalls: 0 };
  const ending = await attempt(conversation, options, progress);
  const { calls, failedCalls } = progress;
  const filesRead = [...progress.filesRead];
  // A model that could not look things up has not shown that nothing is wrong.
  const toolsFailed = failedCalls > 1 || (failedCalls === 1 && calls === 1);
  if (!toolsFailed || ending.status === "failed") return { ...ending, filesRead };
  // Findings are checked again by a judge. Any other answer would be final.
  const answer = conversation.task === "review" || conversation.task === "sweep" ? ending.answer : undefined;
  return { status: "failed", failure: { kind: "repository" }, answer, filesRead };
}

async function attempt<T>(
  conversation: Conversation<T>,
  options: LoopOptions,
  progress: Progress<T>,
): Promise<Ending<T>> {
  try {
    return await loop(conversation, options, progress);
  } catch (error) {
    if (error instanceof NoTools && options.tools) return attempt(conversation, { ...options, tools: false }, progress);
    // An answer that was kept outlasts even the review's time running out during the second try.
    if (!(error instanceof ModelError)) return giveUp(progress, { kind: "internal", detail: messageOf(error) });
    const { kind, message: detail, refusal, retryAfterMs } = error;
    if (kind === "overflow" && refusal?.sizes.context) options.window.limitTo(refusal.sizes.context);
    return giveUp(progress, { kind, detail, retryAfterMs });
  }
}

function giveUp<T>({ kept }: Progress<T>, failure: Failure, answer = kept?.answer): Ending<T> {
  return kept?.as === "done" ? { status: "done", answer: kept.answer } : { status: "failed", failure, answer };
}

async function loop<T>(conversation: Conversation<T>, options: LoopOptions, progress: Progress<T>): Promise<Ending<T>> {
  const opening = await openingRequest(conversation, options);
  const turns: Turn[] = [];
  const { client, window } = options;
  /** By how much the server's last counts exceeded our estimate of the same text. Thinking is in them, too. */
  let correction: number | undefined;
  const size = (): number => sizeOf(opening, turns) + Math.max(0, correction ?? 0);
  const room = (): number => window.tokens * PROMPT_SHARE - size();
  let [toolTurns, toolsClosed, objected, lastCount] = [0, !options.tools, false, 0];

  for (;;) {
    const mustAnswer =
      conversation.meter?.mustAnswer(size()) ||
      toolTurns >= (conversation.toolTurns ?? TOOL_TURNS) ||
      room() * BYTES_PER_TOKEN < MIN_RESULT_CHARS;
    const latest = turns.at(-1);
    if (mustAnswer && !toolsClosed) {
      // The notice is appended to the last message, since some chat templates refuse a user message after a tool's.
      if (latest && "text" in latest) latest.text += `\n\n${message("last_turn")}`;
      else opening.instruction += `\n\n${message("last_turn")}`;
      toolsClosed = true;
    }

    const estimate = sizeOf(opening, turns);
    const prompt: PromptSize = {
      estimate,
      projected: correction === undefined ? undefined : estimate + correction,
      // Chat templates drop earlier thinking at a new user message, so the count may rightly fall there.
      least: latest?.role === "user" ? 0 : lastCount,
    };
    window.checkFits(prompt);
    const reply = await sendUntilParsed(client, { ...opening, turns }, size()).catch(unlessRunaway);
    if (reply) await window.checkWhole(prompt, reply.tokens);
    lastCount = reply?.tokens?.promptTokens ?? 0;
    if (reply?.tokens) {
      // A reply that was cut off is not sent back.
      const kept = reply.finish === "stop" ? reply.tokens.completionTokens - turnSize({ role: "assistant", reply }) : 0;
      correction = lastCount - estimate + kept;
    }
    if (reply?.finish === "stop" && reply.toolCalls.length > 0 && !toolsClosed) {
      toolTurns++;
      const results = await runCalls(conversation, reply.toolCalls, room());
      for (const path of results.flatMap(({ read = [] }) => read)) progress.filesRead.add(path);
      progress.calls += results.length;
      progress.failedCalls += results.filter(({ failed }) => failed).length;
      turns.push(
        { role: "assistant", reply },
        ...results.map(({ callId, text }): Turn => ({ role: "tool", callId, text })),
      );
      continue;
    }

    const reading = await readReply(conversation, reply, progress.kept?.answer);
    if (!reading.objection) return { status: "done", answer: reading.answer };
    const { kind, message: objection, keepAs } = reading.objection;
    if (keepAs && reading.answer) progress.kept = { answer: reading.answer, as: keepAs };
    else if (kind === "malformed" && options.tools && UNPARSED_CALL.test(reply?.text ?? "")) throw new NoTools();
    if (!objection) return giveUp(progress, { kind }, reading.answer);
    if (objected && kind === "malformed" && reply?.onlyReasoning) return giveUp(progress, { kind: "only_reasoning" });
    if (objected) return giveUp(progress, { kind, detail: `It was told: ${objection}` }, reading.answer);
    objected = true;
    turns.push(...sendBack(reply, objection));
  }
}

async function openingRequest<T>(conversation: Conversation<T>, options: LoopOptions): Promise<ModelRequest> {
  const { task, lens, system, prefix, instruction } = conversation;
  const headers = { "X-Crosscheck-Task": task, ...(lens && { "X-Crosscheck-Lens": encodeURIComponent(lens) }) };
  const request = { system, prefix, instruction, headers, turns: [], tools: conversation.tools.specs };
  if (options.tools) return request;
  // Rounded, and independent of the instruction's length, so that the lenses still share one prefix.
  const spare = options.window.tokens * PROMPT_SHARE - estimateTokens(system + prefix) - 2000;
  const code = await conversation.surroundings(Math.max(0, Math.min(MAX_SURROUNDINGS_CHARS, spare * BYTES_PER_TOKEN)));
  return { ...request, tools: [], prefix: `${prefix}\n\n${message("no_tools", { code })}` };
}

function sizeOf({ system, prefix, instruction, tools }: ModelRequest, turns: readonly Turn[]): number {
  return sum([system, prefix, instruction, JSON.stringify(tools)].map(estimateTokens)) + sum(turns.map(turnSize));
}

function turnSize(turn: Turn): number {
  return estimateTokens(turn.role === "assistant" ? turn.reply.text + JSON.stringify(turn.reply.toolCalls) : turn.text);
}

/** A garbled tool call is a matter of chance, so the same request is sent again. After that, tools are given up. */
async function sendUntilParsed(client: Client, request: ModelRequest, promptTokens: number): Promise<Reply> {
  for (let tries = 0; tries < MAX_GARBLED_CALLS; tries++) {
    try {
      const reply = await client.send(request, promptTokens);
      if (reply.finish !== "garbled") return reply;
    } catch (error) {
      if (!(error instanceof ModelError && error.refusal?.remedy === "ask_again")) throw error;
    }
  }
  throw request.tools.length > 0
    ? new NoTools()
    : new ModelError("malformed", "The server could not parse its replies");
}

/** A reply that never ends is a bad answer, not a failed call, and gets its second try. */
function unlessRunaway(error: unknown): undefined {
  if (error instanceof ModelError && error.kind === "runaway") return undefined;
  throw error;
}

function runCalls<T>(
  conversation: Conversation<T>,
  calls: readonly ToolCall[],
  room: number,
): Promise<(ToolResult & { callId: string })[]> {
  const share = (room * BYTES_PER_TOKEN) / Math.min(calls.length, LIMITS.toolCallsPerTurn);
  const maxChars = Math.max(MIN_RESULT_CHARS, Math.min(MAX_RESULT_CHARS, share));
  return Promise.all(
    calls.map(async (call, index) => {
      const result =
        index < LIMITS.toolCallsPerTurn
          ? await conversation.tools.call(call.name, call.arguments, maxChars)
          : { text: message("too_many_calls", { limit: LIMITS.toolCallsPerTurn }) };
      return { ...result, callId: call.id };
    }),
  );
}

function readReply<T>(
  conversation: Conversation<T>,
  reply: Reply | undefined,
  kept?: T,
): Promise<Reading<T>> | Reading<T> {
  if (!reply) return { objection: { kind: "runaway", message: message("cut_off") } };
  if (reply.finish === "length") return { objection: { kind: "cut_off", message: message("cut_off") } };
  if (reply.toolCalls.length > 0) return { objection: { kind: "runaway", message: message("last_turn") } };
  return conversation.read(reply.text, kept);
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
