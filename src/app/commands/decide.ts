import { threadsOf } from "../../forge/inline.js";
import { overrideLine } from "../../render/footer.js";
import { title } from "../../render/markdown.js";
import { redactData } from "../../render/redact-data.js";
import { VERDICT_WORDS } from "../../render/wording.js";
import { conclude } from "../../review/conclude.js";
import type { Finding } from "../../review/report.js";
import type { Command } from "./grammar.js";
import { apply, type Order, type Outcome } from "./order.js";

const MAX_REASON_CHARS = 300;

async function tidy({ session }: Order, reason: string): Promise<string> {
  const { text } = await redactData({ text: reason }, session.services.reviewer.settings.secrets);
  return text.slice(0, MAX_REASON_CHARS);
}

/** `dismiss` and `defer`. */
export async function decide(order: Order, command: Extract<Command, { name: "dismiss" | "defer" }>): Promise<Outcome> {
  const { report } = order.session.state;
  if (!report) return `There is no review yet, so there is nothing to ${command.name}.`;
  const threads = threadsOf(report.findings, order.thread);
  const here = report.findings.find(({ id }) => threads.has(id));
  const named = report.findings.find(({ id, number }) => command.finding === id || command.finding === `${number}`);
  const finding = here ?? named;
  if (!finding) return `Which finding? ${choices(report.findings, command.name)}`;
  if (finding.state === "fixed") return `Finding ${finding.number} is already fixed.`;

  const state = command.name === "dismiss" ? "dismissed" : "deferred";
  const decision = { by: order.author, reason: await tidy(order, finding === named ? command.reason : command.text) };
  const restated = conclude({
    ...report,
    findings: report.findings.map((each) => (each === finding ? { ...each, state, decision } : each)),
  });
  await apply(order, { report: restated });
  const effect =
    state === "dismissed" ? "It stays gone until that code changes." : "It is listed as a known limitation.";
  return `Finding ${finding.number ?? finding.id} is ${state}: ${title(finding.title)}\n\n${effect} The verdict is now: ${VERDICT_WORDS[restated.verdict]}.`;
}

function choices(findings: readonly Finding[], name: string): string {
  const numbers = findings.flatMap(({ number, state }) => (number !== undefined && state === "open" ? number : []));
  if (numbers.length === 0) return "None is open.";
  return `Give its number from the summary (${numbers.sort((a, b) => a - b).join(", ")}), as in \`/crosscheck ${name} ${numbers[0]} <reason>\`, or comment in its thread.`;
}

export async function override(order: Order, reason: string): Promise<Outcome> {
  const { head, author, session } = order;
  if (head !== session.pull.head)
    return "A push came in after that command, so nothing was overridden. Give it again if it holds for the new commit.";
  const record = { head, by: author, reason: await tidy(order, reason) };
  await apply(order, { override: record });
  return `${overrideLine(record)}\n\nThe next push is gated again.`;
}
