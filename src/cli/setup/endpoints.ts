import { calcPrice } from "@pydantic/genai-prices";
import { inferFamily } from "../../config/presets.js";
import { type Provider, resolveProvider } from "../../config/providers.js";
import { optionsFor } from "../../config/settings.js";
import type { SettingsFile } from "../../config/settings-file.js";
import { ModelError } from "../../models/errors.js";
import { listModels } from "../../models/listing.js";
import type { Env } from "../../repo/git.js";
import { FAILURES } from "../../review/failures.js";
import { unique } from "../../util/collections.js";
import { deadline } from "../../util/deadline.js";
import { messageOf, UsageError } from "../../util/errors.js";
import { fixFor } from "./advice.js";

const LIST_SECONDS = 20;
/** What the settings can hold as one item of a list, and a terminal shows as it is. */
const USABLE_NAME = /^(?!.*[,;{}])[!-~\p{Ll}\p{Lu}\p{Lo}]{1,200}$/u;
/** A list of models says nothing of what they do, so this goes by the kind of work that a name gives. */
const NOT_CHAT =
  /embed|rerank|moderation|guard|whisper|transcri|realtime|dall-e|imagen|diffusion|minilm|computer-use|deep-research|(^|[^a-z])(tts|audio|speech|image|video|live|search|sora|veo|lyria|bge|aqa|davinci|babbage)([^a-z]|$)/i;

/** A model that the user can choose. */
export interface ListedModel {
  id: string;
  name: string;
  provider: Provider;
  family: string;
  context?: number;
  /** Dollars for a million tokens. */
  price?: { input: number; output: number };
}

interface Endpoint {
  name: string;
  models: ListedModel[];
  /** How many listed names were not fit to show or to save. */
  unusable: number;
  failure?: { text: string; detail?: string; fix?: string };
}

/** Asks one provider for its chat models. Rejects only when `signal` aborts. */
export async function askEndpoint(name: string, env: Env, file: SettingsFile, signal: AbortSignal): Promise<Endpoint> {
  const failed = (failure: Endpoint["failure"]): Endpoint => ({ name, models: [], unusable: 0, failure });
  let provider: Provider;
  try {
    provider = resolveProvider(name, env, file);
  } catch (error) {
    return failed({ text: "not set up", fix: messageOf(error) });
  }
  const limited = deadline(LIST_SECONDS * 1000, signal);
  try {
    const names = unique(await listModels(forListing(provider), limited));
    const usable = names.filter((each) => USABLE_NAME.test(each));
    const models = usable.filter((each) => !NOT_CHAT.test(each)).map((each) => describe(provider, each, file));
    return { name, models, unusable: names.length - usable.length };
  } catch (error) {
    signal.throwIfAborted();
    if (limited.aborted) return failed({ text: `silent for ${LIST_SECONDS} s`, fix: fixFor("connection", provider) });
    const kind = error instanceof ModelError ? error.kind : "internal";
    const text = kind === "not_found" ? "no list of models" : FAILURES[kind].label;
    return failed({ text, detail: messageOf(error), fix: fixFor(kind, provider) });
  }
}

/** A model that the user typed as `provider/model`, which no endpoint need have listed. */
export function namedModel(id: string, env: Env, file: SettingsFile): ListedModel {
  const [, provider, name = ""] = /^([\w.-]+)\/(.*)$/.exec(id) ?? [];
  if (!provider || !USABLE_NAME.test(name)) throw new UsageError(`"${id}" is not a model. Write provider/model.`);
  return { ...describe(resolveProvider(provider, env, file), name, file), id };
}

/** Anthropic's list belongs to its own API, which has its own headers and short pages. */
function forListing(provider: Provider): Provider {
  if (provider.name !== "anthropic" || !provider.key) return provider;
  const url = new URL(provider.url);
  url.searchParams.set("limit", "1000");
  const headers = { "x-api-key": provider.key, "anthropic-version": "2023-06-01", ...provider.headers };
  return { ...provider, url: url.href, headers };
}

function describe(provider: Provider, name: string, file: SettingsFile): ListedModel {
  const id = `${provider.name}/${name}`;
  const own = optionsFor(id, file);
  const providerId = provider.preset?.priceList;
  // A thousand tokens, since some models cost more past a long prompt.
  const listed = providerId ? calcPrice({ input_tokens: 1000, output_tokens: 1000 }, name, { providerId }) : null;
  const perMillion = (usd: number): number => Number((usd * 1000).toFixed(4));
  const price = listed ? { input: perMillion(listed.input_price), output: perMillion(listed.output_price) } : undefined;
  return {
    id,
    name,
    provider,
    family: own?.family?.toLowerCase() ?? inferFamily(name),
    context: own?.context ?? listed?.model.context_window,
    price: own?.price ?? price,
  };
}
