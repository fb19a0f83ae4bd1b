import { sum } from "../util/collections.js";
import type { Usage } from "./report.js";

export const NO_USAGE: Usage = Object.freeze({
  calls: 0,
  promptTokens: 0,
  cachedTokens: 0,
  completionTokens: 0,
  cost: 0,
  estimated: false,
});

export function addUsage(...parts: readonly Usage[]): Usage {
  return parts.reduce(
    (a, b) => ({
      calls: a.calls + b.calls,
      promptTokens: a.promptTokens + b.promptTokens,
      cachedTokens: a.cachedTokens + b.cachedTokens,
      completionTokens: a.completionTokens + b.completionTokens,
      cost: a.cost === null || b.cost === null ? null : a.cost + b.cost,
      estimated: a.estimated || b.estimated,
    }),
    NO_USAGE,
  );
}

export function totalTokens(usage: Pick<Usage, "promptTokens" | "completionTokens">): number {
  return usage.promptTokens + usage.completionTokens;
}

/** Tokenisers give numbered code three to four bytes a token. Erring high keeps prompts inside their limits. */
export const BYTES_PER_TOKEN = 3.3;

export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

export type TokenCounts = Pick<Usage, "promptTokens" | "cachedTokens" | "completionTokens"> & {
  /** The part of the prompt that was written to the provider's cache. */
  cacheWriteTokens?: number;
};

/** US dollars for one call, or null when the price is unknown. */
export type Pricing = (tokens: TokenCounts) => number | null;

/** An amount in the two units that caps count: spent, allowed or left. */
export interface Spend {
  tokens: number;
  usd: number;
}

export const SPEND_UNITS = ["tokens", "usd"] as const;

export const NO_SPEND: Spend = Object.freeze({ tokens: 0, usd: 0 });

/** Dollars are rounded, so that a reservation and its refund leave no remainder. */
export function addSpend(...parts: readonly Spend[]): Spend {
  const total = (unit: keyof Spend): number => sum(parts.map((part) => part[unit]));
  return { tokens: total("tokens"), usd: Math.round(total("usd") * 1e9) / 1e9 || 0 };
}

export function remaining(cap: Spend, spent: Spend): Spend {
  return addSpend(cap, { tokens: -spent.tokens, usd: -spent.usd });
}

/** Exactly $0 left does not count, since a cap of $0 allows models that are free. */
export function isUsedUp(left: Spend | undefined): boolean {
  return left !== undefined && (left.tokens <= 0 || left.usd < 0);
}
