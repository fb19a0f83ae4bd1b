import type { Gate } from "../config/policy.js";
import type { Report } from "../review/report.js";
import { totalTokens } from "../review/usage.js";
import { codeSpan } from "./literal.js";
import { line, shorten, type View } from "./markdown.js";
import { sanitiseInline } from "./sanitise.js";
import { duration, money, spending, tokenCount } from "./units.js";

const SO_FAR = "this PR so far:";
const HELP = "`/crosscheck help`";
const GATE_WORDS: Readonly<Record<Gate, string>> = {
  advisory: "Advisory, does not block merging",
  check: "Gate: a blocking or incomplete review fails the check",
  "request-changes": "Gate: blocking issues request changes",
};

export function reviewFooter({ durationMs, usage }: Report, { state }: View): string {
  // The review's cost and the pull request's are said once while they are the same.
  const isFirstCost = state && state.spent.tokens > 0 && state.spent.tokens === totalTokens(usage);
  const cost = isFirstCost ? `${SO_FAR} ${spending(usage)}` : line(spending(usage), totalCost(state));
  return `<sub>${line(paused(state), duration(durationMs), cost, state && HELP)}</sub>`;
}

export function noticeFooter(head: string, gate: Gate, { state }: View): string {
  return `<sub>${line(GATE_WORDS[gate], paused(state), `commit ${head.slice(0, 7)}`, totalCost(state), HELP)}</sub>`;
}

function paused(state: View["state"]): string | undefined {
  return state?.pausedBy && `paused by ${codeSpan(state.pausedBy)}`;
}

function totalCost(state: View["state"]): string | false {
  const { tokens = 0, usd = 0, unpriced } = state?.spent ?? {};
  return tokens > 0 && `${SO_FAR} ${tokenCount(tokens)} tokens${unpriced ? "" : `, ${money(usd)}`}`;
}

export function overrideLine({ by, reason }: { by: string; reason: string }): string {
  return `🔓 ${codeSpan(by)} overrode the gate for this commit: ${sanitiseInline(shorten(reason, 300))}`;
}
