import { findQuote } from "./citations/quotes.js";
import type { Context } from "./context.js";
import type { Guidance } from "./plan.js";
import type { CitedRule, Finding } from "./report.js";

/** Sharing a model's room among the repository's rules, and checking a quote of one. */

export const MAX_GUIDANCE_CHARS = 48_000;
/** A heading takes about this much besides its file and scope. */
const HEADING_CHARS = 20;
const MIN_PART_CHARS = 200;
const MAX_QUOTE_CHARS = 600;

/** The same array each time, so that it is indexed once. */
const ruleLines = new WeakMap<Guidance, string[]>();

interface Fitted {
  rule: Guidance;
  /** How much of its text there is room for. */
  chars: number;
}

/** The most specific come first. A quarter of the room is held for short rules, which a long one must not push out. */
export function fitRules(rules: readonly Guidance[], maxChars: number): Fitted[] {
  const heading = ({ file, scope }: Guidance): number => file.length + scope.length + HEADING_CHARS;
  const size = (rule: Guidance): number => heading(rule) + rule.text.length;
  const short = new Set<Guidance>();
  let left = maxChars;
  for (const rule of rules) {
    if (size(rule) > maxChars / 16 || left - size(rule) < maxChars * 0.75) continue;
    short.add(rule);
    left -= size(rule);
  }
  return rules.map((rule) => {
    if (short.has(rule)) return { rule, chars: rule.text.length };
    const room = left - heading(rule);
    const chars = room >= Math.min(rule.text.length, MIN_PART_CHARS) ? Math.min(room, rule.text.length) : 0;
    if (chars > 0) left = room - chars;
    return { rule, chars };
  });
}

/** Looks only in the trusted text that covers `path`, so a change cannot write the rule that it is held to. */
export function locateRule(guidance: readonly Guidance[], path: string, quote: string): CitedRule | undefined {
  for (const rule of guidance) {
    const { file, line, text, appliesTo } = rule;
    if (!appliesTo(path)) continue;
    const lines = ruleLines.get(rule) ?? text.split("\n");
    ruleLines.set(rule, lines);
    const span = findQuote(lines, quote, 1);
    if (!span) continue;
    // A quote that ends inside a word would not be found again.
    const kept =
      span.quote.length > MAX_QUOTE_CHARS
        ? span.quote.slice(0, MAX_QUOTE_CHARS).replace(/[\w$\p{Lu}\p{Ll}\p{Cs}]*$/u, "")
        : span.quote;
    return { path: file, line: line && line + span.line - 1, quote: kept };
  }
  return undefined;
}

/** The maintainers have changed or removed the rule that a finding rests on. Hiding its file does neither. */
export function isRuleGone({ snapshot, plan }: Context, { rule, path }: Finding): boolean {
  if (!rule || snapshot.hides(rule.path) || !snapshot.changed(path)) return false;
  return !locateRule(plan.guidance, path, rule.quote);
}
