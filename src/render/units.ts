import type { Usage } from "../review/report.js";
import { totalTokens } from "../review/usage.js";

/** Times, token counts and costs, as plain text. */

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return ms < 9950 ? `${(ms / 1000).toFixed(1)}s` : `${seconds}s`;
  return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

export function tokenCount(tokens: number): string {
  if (tokens >= 999_500) return `${(tokens / 1e6).toFixed(1)}M`;
  return tokens >= 1000 ? `${Math.round(tokens / 1000)}k` : String(tokens);
}

export function money(usd: number | null): string {
  if (usd === null) return "cost unknown";
  return usd > 0 && usd < 0.005 ? "under $0.01" : `$${usd.toFixed(2)}`;
}

export function spending(usage: Usage): string {
  const cached = Math.round((100 * usage.cachedTokens) / Math.max(1, usage.promptTokens));
  return `${usage.estimated ? "about " : ""}${tokenCount(totalTokens(usage))} tokens, ${cached}% cached · ${money(usage.cost)}`;
}
