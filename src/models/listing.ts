import * as z from "zod";
import type { Provider } from "../config/providers.js";
import { deadline } from "../util/deadline.js";
import { ModelError } from "./errors.js";
import { exchange } from "./transport.js";

const PS_TIMEOUT_MS = 3000;
const loadedModels = z.object({
  models: z.array(z.object({ name: z.string(), context_length: z.number().positive().optional().catch(undefined) })),
});
const listedModels = z.object({ data: z.array(z.object({ id: z.string() })) });

async function get(provider: Provider, path: string, signal: AbortSignal): Promise<unknown> {
  for await (const body of exchange(provider, { path, signal })) return body;
  return undefined;
}

export async function listModels(provider: Provider, signal: AbortSignal): Promise<string[]> {
  const body = await get(provider, "/models", signal);
  const list = listedModels.safeParse(body).data;
  if (!list) throw new ModelError("not_found", "The answer is not a list of models");
  return list.data.map(({ id }) => id.replace(/^models\//, ""));
}

/** The context with which Ollama has loaded a model. Nothing if it is not loaded, or the server does not say. */
export async function loadedContext(provider: Provider, model: string): Promise<number | undefined> {
  const url = provider.url.replace(/\/v1(?=$|\?)/, "");
  const body = await get({ ...provider, url }, "/api/ps", deadline(PS_TIMEOUT_MS)).catch(() => {});
  const plain = (name: string): string => name.toLowerCase().replace(/:latest$/, "");
  return loadedModels.safeParse(body).data?.models.find(({ name }) => plain(name) === plain(model))?.context_length;
}
