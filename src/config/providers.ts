import type { Env } from "../repo/git.js";
import { unique } from "../util/collections.js";
import { UsageError } from "../util/errors.js";
import { PRESETS, type Preset } from "./presets.js";
import { number } from "./schema.js";
import { apiKey, httpUrl, readVariable, type SettingsFile } from "./settings-file.js";

const DEFAULT_CONCURRENCY = 16;
const PRIVATE_ADDRESS =
  /^(0|10|127|192\.168|172\.(1[6-9]|2\d|3[01])|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))(\.\d+)+$|^\[(::1\]|f[cd]\w\w:)/;
const PRIVATE_NAME = /^[\w-]+$|\.(local|localhost|internal|lan|svc|home\.arpa|ts\.net)$/;

export interface Provider {
  name: string;
  url: string;
  key?: string;
  concurrency: number;
  headers: Readonly<Record<string, string>>;
  preset?: Preset;
  /** The preset's protocol. A gateway at another address may not speak it. */
  api?: Preset["api"];
  /** On this machine or its own network, where a model may be very slow and still be working. */
  local: boolean;
}

function canonicalName(name: string): string {
  return name.toLowerCase().replace(/[^a-z0-9]/g, "-");
}

export function providerVariable(name: string, suffix: "URL" | "KEY" | "CONCURRENCY"): string {
  return `CROSSCHECK_PROVIDER_${canonicalName(name).toUpperCase().replaceAll("-", "_")}_${suffix}`;
}

/** The one place where a name becomes an address and a key, so that no key can reach another provider. */
export function resolveProvider(spelling: string, env: Env, file: SettingsFile): Provider {
  const name = canonicalName(spelling);
  const preset = Object.hasOwn(PRESETS, name) ? PRESETS[name] : undefined;
  const written = Object.entries(file.providers ?? {}).find(([key]) => canonicalName(key) === name)?.[1];

  const ownUrl = readVariable(env, providerVariable(name, "URL"), httpUrl) ?? written?.url;
  const url = ownUrl ?? preset?.url;
  if (!url) {
    throw new UsageError(
      `The provider "${spelling}" has no address. Set ${providerVariable(name, "URL")} to its OpenAI-compatible ` +
        `endpoint, or use one of: ${Object.keys(PRESETS).join(", ")}.`,
    );
  }
  const key =
    readVariable(env, providerVariable(name, "KEY"), apiKey) ??
    (preset?.keyVariable ? readVariable(env, preset.keyVariable, apiKey) : undefined) ??
    written?.key;
  if (!key && !ownUrl && preset?.keyVariable) {
    throw new UsageError(`The provider "${spelling}" needs a key. Set ${preset.keyVariable}.`);
  }
  const concurrency = readVariable(env, providerVariable(name, "CONCURRENCY"), number(1, "whole"));
  return {
    name,
    url: baseUrl(url, preset),
    key,
    concurrency: concurrency ?? written?.concurrency ?? preset?.concurrency ?? DEFAULT_CONCURRENCY,
    headers: written?.headers ?? {},
    preset,
    api: preset && new URL(url).origin === new URL(preset.url).origin ? preset.api : undefined,
    local: [PRIVATE_ADDRESS, PRIVATE_NAME].some((pattern) => pattern.test(new URL(url).hostname)),
  };
}

/** People paste the whole endpoint from a provider's examples, or Ollama's address without its `/v1`. */
function baseUrl(written: string, preset?: Preset): string {
  const { origin, pathname, search } = new URL(written);
  const path = pathname.replace(/(\/chat\/completions|\/responses|\/messages)?\/*$/, "");
  return origin + (path || (isOllama({ url: written, preset }) ? "/v1" : "")) + search;
}

/** What an operator should hear before using a model through this provider, with this `api` setting. */
export function providerWarning({ provider, api = provider.api }: { provider: Provider; api?: string }): string[] {
  const { preset } = provider;
  return preset?.warning && api !== preset.api ? [preset.warning] : [];
}

/** Ollama under any name is known by its port. */
export function isOllama({ url, preset }: Pick<Provider, "url" | "preset">): boolean {
  return Boolean(preset?.truncatesSilently) || new URL(url).port === "11434";
}

/** The providers for which the operator has given a key or an address. */
export function configuredProviderNames(env: Env, file: SettingsFile): string[] {
  const withKey = Object.entries(PRESETS).filter(([, preset]) => preset.keyVariable && env[preset.keyVariable]);
  const withVariable = Object.keys(env).flatMap((variable) => {
    const name = /^CROSSCHECK_PROVIDER_(\w+)_(?:URL|KEY)$/.exec(variable)?.[1];
    return name && env[variable] ? [name] : [];
  });
  return unique(
    [...withKey.map(([name]) => name), ...withVariable, ...Object.keys(file.providers ?? {})].map(canonicalName),
  );
}
