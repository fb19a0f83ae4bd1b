import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** A loopback model that both reviewers can talk to. Each conversation makes one tool call, and reports one finding. */

export interface Latency {
  firstTokenMs: number;
  totalMs: number;
}

export interface Call {
  model: string;
  task?: string;
  /** The tools and messages, in the order in which a provider's cache reads them. */
  prompt: string;
  arrived: number;
  ended: number;
}

/** A changed line that the model complains of, and every changed path. */
export interface Subject {
  path: string;
  line: number;
  quote: string;
  paths: string[];
}

interface Body {
  model: string;
  stream?: boolean;
  tools?: { function: { name: string } }[];
  messages: { role: string; content: unknown }[];
}

const tool = (name: string, args: object): object => ({
  tool_calls: [{ index: 0, id: `call_${name}`, type: "function", function: { name, arguments: JSON.stringify(args) } }],
});
const text = (content: unknown): object => ({
  content: typeof content === "string" ? content : JSON.stringify(content),
});

function ourAnswer({ messages }: Body, task: string, { path, line, quote }: Subject): object {
  if (!messages.some(({ role }) => role === "tool"))
    return tool("read_file", { path, start_line: Math.max(1, line - 40), end_line: line + 40 });
  if (task === "ruling")
    return text({ reasoning: "It holds.", evidence: [{ path, line, quote }], ruling: "confirmed" });
  return text({
    summary: "Read the diff.",
    findings: [{ path, line, quote, severity: "P2", title: "Wrong value", body: "This line is wrong." }],
  });
}

function peerAnswer({ messages, tools = [] }: Body, { path, quote, paths }: Subject, reviewed: Set<string>): object {
  const system = JSON.stringify(messages[0]?.content);
  const offers = (name: string): boolean => tools.some((each) => each.function.name === name);
  if (system.includes("file grouping assistant")) {
    const folderOf = (file: string): string => file.split("/").slice(0, -1).slice(0, 2).join("/");
    const listed = [...String(messages.at(-1)?.content).matchAll(/^\W*(\d+)\W.*$/gm)].flatMap(([row, index]) => {
      const file = paths.find((each) => row.includes(each));
      return file ? { index: Number(index), label: folderOf(file) } : [];
    });
    const labels = [...new Set(listed.map(({ label }) => label))];
    return text(
      labels.map((label) => ({
        label,
        files: listed.filter((file) => file.label === label).map(({ index }) => index),
      })),
    );
  }
  if (offers("approve_all_comments")) return tool("approve_all_comments", {});
  if (!offers("code_comment")) return text("Read the changed lines.");
  const turn = messages.filter(({ role }) => role === "assistant").length;
  const group = paths.filter((each) => String(messages[1]?.content).includes(`b/${each}`)).join();
  if (turn === 2) reviewed.add(group);
  if (turn >= 2 || reviewed.has(group)) return tool("task_done", { state: "DONE" });
  const comment = { path, content: "This line is wrong.", existing_code: quote, category: "bug", severity: "medium" };
  return turn === 0 ? tool("file_read", { file_path: path }) : tool("code_comment", { comments: [comment] });
}

export async function startModel(subject: Subject, { firstTokenMs, totalMs }: Latency) {
  const calls: Call[] = [];
  const reviewed = new Set<string>();
  const server = createServer(async (request, response) => {
    // The peer has this server as its proxy too, so that nothing else that it might ask for leaves the machine.
    if (request.url !== "/v1/chat/completions") return void response.writeHead(403).end();
    const arrived = performance.now();
    const body: Body = JSON.parse(Buffer.concat(await request.toArray()).toString());
    const task = request.headers["x-crosscheck-task"] as string | undefined;
    const message = {
      role: "assistant",
      ...(task ? ourAnswer(body, task, subject) : peerAnswer(body, subject, reviewed)),
    };
    const finish_reason = "tool_calls" in message ? "tool_calls" : "stop";
    const usage = { prompt_tokens: 1000, completion_tokens: 100, total_tokens: 1100 };
    const event = (choice: object): string =>
      `data: ${JSON.stringify({ choices: [{ index: 0, ...choice }], usage })}\n\n`;

    response.writeHead(200, { "content-type": body.stream ? "text/event-stream" : "application/json" });
    if (firstTokenMs > 0) await sleep(firstTokenMs);
    if (body.stream) response.write(event({ delta: message }));
    if (totalMs > 0) await sleep(totalMs - firstTokenMs);
    calls.push({
      model: body.model,
      task,
      prompt: JSON.stringify([body.tools, body.messages]),
      arrived,
      ended: performance.now(),
    });
    const whole = { id: "bench", object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage };
    response.end(body.stream ? `${event({ delta: {}, finish_reason })}data: [DONE]\n\n` : JSON.stringify(whole));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { origin, calls, stop: () => server.close().closeAllConnections() };
}

/** The most calls that ran one after another. */
export function longestChain(calls: readonly Call[]): number {
  let [length, free] = [0, 0];
  for (const { arrived, ended } of calls.toSorted((a, b) => a.ended - b.ended))
    if (arrived >= free) [length, free] = [length + 1, ended];
  return length;
}

/** The share of prompt bytes that repeat the start of an earlier request to the same model. */
export function repeatedShare(calls: readonly Call[]): number {
  const ordered = calls.toSorted((a, b) => a.arrived - b.arrived);
  const common = (a: string, b: string): number => {
    let length = 0;
    while (length < a.length && a[length] === b[length]) length++;
    return length;
  };
  const repeated = ordered.map((call, index) =>
    Math.max(
      0,
      ...ordered
        .slice(0, index)
        .filter(({ model }) => model === call.model)
        .map(({ prompt }) => common(prompt, call.prompt)),
    ),
  );
  return repeated.reduce((a, b) => a + b, 0) / ordered.reduce((total, { prompt }) => total + prompt.length, 0);
}
