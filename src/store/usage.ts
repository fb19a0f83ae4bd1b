import type { Usage } from "../review/report.js";
import { totalTokens } from "../review/usage.js";
import type { UsageSums } from "./schema.js";

export function toSums(usage: Usage): UsageSums {
  return {
    calls: usage.calls,
    prompt_tokens: usage.promptTokens,
    cached_tokens: usage.cachedTokens,
    completion_tokens: usage.completionTokens,
    estimated: Number(usage.estimated),
    usd: usage.cost ?? 0,
    unpriced_tokens: usage.cost === null ? totalTokens(usage) : 0,
  };
}

export function toUsage(row: UsageSums): Usage {
  return {
    calls: row.calls,
    promptTokens: row.prompt_tokens,
    cachedTokens: row.cached_tokens,
    completionTokens: row.completion_tokens,
    cost: row.unpriced_tokens > 0 ? null : rounded(row.usd),
    estimated: row.estimated > 0,
  };
}

/** Dollars are rounded, so that a reservation and its refund leave no remainder. */
export function rounded(usd: number): number {
  return Math.round(usd * 1e9) / 1e9 || 0;
}
