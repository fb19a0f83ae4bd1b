import type { Gate } from "../config/policy.js";
import type { PrState } from "../review/state.js";
import { codeSpan } from "./literal.js";
import { line, shorten, type View } from "./markdown.js";
import { sanitiseInline } from "./sanitise.js";
import { money, tokenCount } from "./wording.js";

const GATE_WORDS: Readonly<Record<Gate, string>> = {
  advisory: "Advisory, does not block merging",
  check: "Gate: a blocking or incomplete review fails the check",
  "request-changes": "Gate: blocking issues request changes",
};

export function footerFor(gate: Gate, { spent, pausedBy }: PrState): View["footer"] {
  const total = `${tokenCount(spent.tokens)} tokens${spent.unpriced ? "" : `, ${money(spent.usd)}`}`;
  return {
    before: line(GATE_WORDS[gate], pausedBy && `paused by ${codeSpan(pausedBy)}`),
    after: line(spent.tokens > 0 && `this PR so far: ${total}`, "`/crosscheck help`"),
  };
}

export function overrideLine({ by, reason }: { by: string; reason: string }): string {
  return `🔓 ${codeSpan(by)} overrode the gate for this commit: ${sanitiseInline(shorten(reason, 300))}`;
}
