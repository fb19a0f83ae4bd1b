import { overrideLine } from "../../render/footer.js";
import { blocks, shorten } from "../../render/markdown.js";
import { decisionReply } from "../../render/replies.js";
import type { Finding } from "../../review/report.js";
import { decided, findingNamed, MAX_REASON_CHARS, whyUndecidable } from "../../review/tasks/decide.js";
import { reportOf } from "../../review/verdict/conclude.js";
import { findingOf } from "../posting/threads.js";
import type { Command } from "./grammar.js";
import { type Answer, apply, type Invocation } from "./invocation.js";
import { addToMemory, rememberedAs } from "./memory.js";

type Decision = Extract<Command, { name: "dismiss" | "defer" }>;

async function maskedReason({ session }: Invocation, reason: string): Promise<string> {
  return shorten(await session.services.reviewer.masker.text(reason), MAX_REASON_CHARS);
}

/** `dismiss` and `defer`. */
export async function decide(invocation: Invocation, command: Decision): Promise<Answer> {
  const { session, thread } = invocation;
  const { findings, review } = session.state;
  if (!review) return `There is no review yet, so there is nothing to ${command.name}.`;
  const here = findingOf(thread, findings);
  const named = findingNamed(findings, command.finding);
  // In a thread, a reason can itself start with a number.
  if (here && named && here !== named && command.reason)
    return `This thread is about finding ${label(here)}, but the command names finding ${label(named)}, so nothing was done. Leave the number out, or give the command in the conversation.`;
  const finding = named ?? (isBareNumber(command) ? undefined : here);
  if (!finding) return `Which finding? ${choices(findings, command.name)}`;
  const problem = whyUndecidable(finding);
  if (problem === "does not stand")
    return `Finding ${label(finding)} ${problem}, so there is nothing to ${command.name}.`;
  if (problem) return `Finding ${label(finding)} ${problem}.`;

  const state = command.name === "dismiss" ? "dismissed" : "deferred";
  const reason = finding === named ? command.reason : command.text;
  const decision = { by: invocation.author, reason: await maskedReason(invocation, reason) };
  const entry = state === "dismissed" && !invocation.repeated && (await addToMemory(invocation, reason, finding));
  const after = decided(finding, state, decision);
  await apply(invocation, { findings: findings.map((each) => (each === finding ? after : each)) });
  // Its thread has just been told the same.
  const isTold =
    here === finding && session.status?.kind === "reviewed" && (finding.state !== state || invocation.repeated);
  return isTold && session.forge.repliesInThreads
    ? undefined
    : blocks(decisionReply(after, reportOf({ ...session.state, review })), entry ? rememberedAs(entry) : undefined);
}

function label({ number, id }: Finding): string {
  return `${number ?? id}`;
}

function isBareNumber({ finding, reason }: Decision): boolean {
  return finding !== undefined && reason === "";
}

function choices(findings: readonly Finding[], name: string): string {
  const numbers = findings.flatMap(({ number, state }) => (number !== undefined && state === "open" ? number : []));
  if (numbers.length === 0) return "None is open.";
  return `Give its number from the summary (${numbers.sort((a, b) => a - b).join(", ")}), as in \`/crosscheck ${name} ${numbers[0]} <reason>\`, or comment in its thread.`;
}

export async function override(invocation: Invocation, reason: string): Promise<Answer> {
  const { head, author, session } = invocation;
  const { review, status } = session.state;
  // A command may be read long after it was typed. A head of which we have said nothing yet came after it.
  const announced = [review?.head, status?.head].filter(Boolean);
  if (head !== session.pull.head || (announced.length > 0 && !announced.includes(head)))
    return "A push came in after that command, so nothing was overridden. Give it again if it holds for the new commit.";
  const record = {
    head,
    baseBranch: session.pull.baseBranch,
    by: author,
    reason: await maskedReason(invocation, reason),
  };
  await apply(invocation, { override: record });
  const next =
    session.policy.gate === "advisory"
      ? "The gate is advisory, so it blocked nothing."
      : "The next push is gated again.";
  return `${overrideLine(record)}\n\n${next}`;
}
