import { createInterface } from "node:readline";
import { estimateBacktest } from "../../eval/backtest/estimate.js";
import type { Case } from "../../eval/cases.js";
import type { Harness } from "../../eval/run-cases.js";
import { oneLine } from "../../render/literal.js";
import { money, tokenCount } from "../../render/units.js";
import { totalTokens } from "../../review/usage.js";
import { plural } from "../../util/words.js";
import type { Io } from "../io.js";
import { toJson } from "../print.js";

/** Shows what a backtest should cost, and at a terminal asks whether to start. Resolves to whether it may. */
export async function agreeOnCost(
  cases: readonly Case[],
  harness: Harness,
  { yes, dryRun, format }: { yes?: boolean; dryRun?: boolean; format: string },
  io: Io,
): Promise<boolean> {
  io.stderr.write(`Estimating the cost of ${plural(cases.length, "change")}\n`);
  const { cases: opened, usage, notes } = await estimateBacktest(cases, harness);
  const { dailyCap } = harness.reviewer.settings;
  const lines = [
    `Estimate for ${plural(opened, "change")}: ${plural(usage.calls, "call")}, ${tokenCount(totalTokens(usage))} tokens, ${money(usage.cost)}`,
    "Caching, replies kept from an earlier run, and changes that turn out to have no bug all lower it.",
    `This run stops spending at ${tokenCount(dailyCap.tokens)} tokens or ${money(dailyCap.usd)} (CROSSCHECK_MAX_DAILY_TOKENS, CROSSCHECK_MAX_DAILY_USD).`,
    ...(opened < cases.length ? [`${plural(cases.length - opened, "change")} cannot be opened, and will fail.`] : []),
    ...notes.map(oneLine),
  ];
  const text = `${lines.join("\n")}\n`;
  if (dryRun) {
    io.stdout.write(format === "json" ? toJson({ version: 1, dryRun, cases: opened, estimate: usage, notes }) : text);
    return false;
  }
  io.stderr.write(text);
  if (yes || !io.stderr.isTTY || !io.stdin.isTTY || (await confirm("Start?", io))) return true;
  io.stderr.write("No model was called.\n");
  return false;
}

/** No, unless the user says yes. The terminal edits the line itself, so Ctrl-C stays a signal. */
async function confirm(question: string, { stdin, stderr, signal }: Io): Promise<boolean> {
  stderr.write(`${question} [y/N] `);
  const reader = createInterface({ input: stdin, terminal: false, signal });
  const { value = "" } = await reader[Symbol.asyncIterator]().next();
  reader.close();
  signal.throwIfAborted();
  return /^y(es)?$/i.test(value.trim());
}
