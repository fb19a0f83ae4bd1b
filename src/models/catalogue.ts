import { isOllama } from "../config/providers.js";
import type { ModelSettings } from "../config/settings.js";
import type { Model } from "../review/plan.js";
import type { Pricing } from "../review/usage.js";

const DEFAULT_CONTEXT = 128_000;
/** Ollama's own default on a mid-sized card. */
const OLLAMA_CONTEXT = 32_768;

interface Listing {
  contextTokens?: number;
  price?: Pricing;
}

/** What the engine needs to know of a model: the operator's word, else the offline price list's, else a default. */
export async function describeModel(settings: ModelSettings): Promise<Model> {
  const { id, family, context, provider } = settings;
  const listing = context && settings.price ? {} : await lookUp(settings);
  const ownHardware = isOllama(provider) && !/[:-]cloud$/.test(settings.name);
  return {
    id,
    family,
    contextTokens: context ?? listing.contextTokens ?? (ownHardware ? OLLAMA_CONTEXT : DEFAULT_CONTEXT),
    price: ownPrice(settings) ?? listing.price ?? (() => (ownHardware ? 0 : null)),
    fallback: settings.fallback && (await describeModel(settings.fallback)),
  };
}

function ownPrice({ price }: ModelSettings): Pricing | undefined {
  if (!price) return undefined;
  const { input, cached_input = input, output } = price;
  return ({ promptTokens, cachedTokens, completionTokens }) =>
    ((promptTokens - cachedTokens) * input + cachedTokens * cached_input + completionTokens * output) / 1e6;
}

async function lookUp({ name, provider }: ModelSettings): Promise<Listing> {
  const providerId = provider.preset?.priceList;
  if (!providerId) return {};
  const { calcPrice } = await import("@pydantic/genai-prices");
  const known = calcPrice({ input_tokens: 1 }, name, { providerId });
  if (!known) return {};
  return {
    contextTokens: known.model.context_window,
    price({ promptTokens, cachedTokens, completionTokens }) {
      const cached = Math.min(cachedTokens, promptTokens);
      const usage = { input_tokens: promptTokens, cache_read_tokens: cached, output_tokens: completionTokens };
      return calcPrice(usage, name, { providerId })?.total_price ?? null;
    },
  };
}
