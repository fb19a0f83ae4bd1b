import type { Gate } from "../config/policy.js";
import type { Usage } from "../review/report.js";
import type { PrState } from "../review/state.js";
import { totalTokens } from "../review/usage.js";
import { codeSpan } from "./literal.js";
import { line, shorten, type View } from "./markdown.js";
import { sanitiseInline } from "./sanitise.js";
import { money, spending, tokenCount } from "./units.js";

const SO_FAR = "this PR so far:";
const GATE_WORDS: Readonly<Record<Gate, string>> = {
  advisory: "Advisory, does not block merging",
  check: "Gate: a blocking or incomplete review fails the check",
  "request-changes": "Gate: blocking issues request changes",
};

export function footerFor(gate: Gate, { spent, pausedBy }: PrState): View["footer"] {
  const total = `${tokenCount(spent.tokens)} tokens${spent.unpriced ? "" : `, ${money(spent.usd)}`}`;
  return {
    gate: GATE_WORDS[gate],
    paused: pausedBy && `paused by ${codeSpan(pausedBy)}`,
    total: spent.tokens > 0 ? { tokens: spent.tokens, words: `${SO_FAR} ${total}` } : undefined,
    after: "`/crosscheck help`",
  };
}

/** What a review cost and what its pull request has cost, said once while they are the same. */
export function costLine(usage: Usage, { footer }: View): string {
  const { tokens, words } = footer?.total ?? {};
  return tokens === totalTokens(usage) ? `${SO_FAR} ${spending(usage)}` : line(spending(usage), words);
}

export function overrideLine({ by, reason }: { by: string; reason: string }): string {
  return `🔓 ${codeSpan(by)} overrode the gate for this commit: ${sanitiseInline(shorten(reason, 300))}`;
}
