import path from "node:path";
import type { Registries } from "../packages/pins.js";
import type { Env } from "../repo/git.js";
import type { Budget } from "../review/plan.js";
import type { Spend } from "../review/usage.js";
import { unique } from "../util/collections.js";
import { UsageError } from "../util/errors.js";
import { inferFamily } from "./presets.js";
import { type Provider, resolveProvider } from "./providers.js";
import { knownSecrets } from "./secrets.js";
import {
  defaultSettingsPath,
  type ModelOptions,
  readSettingsFile,
  readVariable,
  type SettingsFile,
  SIMPLE_SETTINGS,
  settingVariable,
  userFolder,
} from "./settings-file.js";
import { unknownVariables } from "./variables.js";

export interface ModelSettings extends Omit<ModelOptions, "fallback"> {
  /** `provider/model`, as the operator spelled it. */
  id: string;
  /** What the provider calls it. */
  name: string;
  provider: Provider;
  family: string;
  fallback?: ModelSettings;
  /** How long one conversation may work, not counting time in any queue. */
  timeoutMs: number;
  /** How long a provider may send nothing. */
  stallMs: number;
}

/** What the operator owns: endpoints, keys and spending. Nothing in a reviewed repository can reach these. */
export interface Settings {
  panel: readonly ModelSettings[];
  auditors: readonly ModelSettings[];
  /** The panel, the auditors and their fallbacks. */
  models: readonly ModelSettings[];
  budget: Budget;
  /** For all reviews and commands on one pull request. */
  prCap: Spend;
  /** For one installation, each UTC day. */
  dailyCap: Spend;
  /** How many pull requests one process works on at once. */
  jobs: number;
  mirrorBytes: number;
  keepMs: number;
  dashboardToken?: string;
  databaseUrl?: string;
  dataDir: string;
  /** Where dependencies' source is downloaded from. */
  registries: Registries;
  allowedOwners?: readonly string[];
  pushDelayMs: number;
  forks: "wait" | "review";
  /** What a change's code may run in. Only the operator can switch it on. */
  sandbox: "off" | "bubblewrap";
  /** For how many findings one review or command writes a test. */
  maxProofs: number;
  /** Values that must never be posted or printed. */
  secrets: readonly string[];
  /** What the operator should hear, though it stops nothing. */
  warnings: readonly string[];
}

const MINUTE = 60;
const HOSTED_TIMES = { timeout: 20 * MINUTE, stall: 5 * MINUTE, minutes: 60 };
const LOCAL_TIMES = { timeout: 120 * MINUTE, stall: 30 * MINUTE, minutes: 480 };

/** The settings as they were written. A misspelt limit is refused, since its default would stay in force. */
export function readRawSettings(env: Env, configPath?: string): SettingsFile {
  const raw = mergeSettings(env, configPath);
  const limits = unknownVariables(env, raw).filter(({ isLimit }) => isLimit);
  if (limits.length === 0) return raw;
  throw new UsageError(limits.map(({ name, fix }) => `${name} is no setting, so it limits nothing. ${fix}`).join("\n"));
}

/** The settings file, overlaid with the environment. */
export function mergeSettings(env: Env, configPath?: string): SettingsFile {
  const fromEnv = Object.entries(SIMPLE_SETTINGS).flatMap(([key, schema]) => {
    const value = readVariable<unknown>(env, settingVariable(key), schema);
    return value === undefined ? [] : [[key, value]];
  });
  return { ...readSettingsFile(env, configPath), ...Object.fromEntries(fromEnv) };
}

/** Where the data is. Needs no model to be set. */
export function storageOf(env: Env, raw: SettingsFile): Pick<Settings, "dataDir" | "databaseUrl"> {
  return {
    dataDir: path.resolve(raw.data_dir ?? userFolder(env, "XDG_DATA_HOME")),
    databaseUrl: env.DATABASE_URL?.trim() || undefined,
  };
}

export function loadSettings(env: Env, configPath?: string): Settings {
  const raw = readRawSettings(env, configPath);
  if (!raw.models?.length) throw noModels(env);

  const [panel = [], auditors = []] = [raw.models, raw.auditor].map((ids) =>
    unique(ids ?? []).map((id) => resolveModel(id, env, raw)),
  );
  const named = [...panel, ...auditors];
  const withFallbacks = [...named, ...named.flatMap((model) => model.fallback ?? [])];
  const models = withFallbacks.filter((model, index) => withFallbacks.findIndex(({ id }) => id === model.id) === index);
  const { minutes } = models.some((model) => model.provider.local) ? LOCAL_TIMES : HOSTED_TIMES;
  return {
    panel,
    auditors,
    models,
    budget: {
      tokens: raw.max_tokens ?? 5_000_000,
      usd: raw.max_usd ?? 10,
      ms: timerMs((raw.max_minutes ?? minutes) * MINUTE),
    },
    prCap: { tokens: raw.max_pr_tokens ?? 15_000_000, usd: raw.max_pr_usd ?? 30 },
    dailyCap: { tokens: raw.max_daily_tokens ?? 100_000_000, usd: raw.max_daily_usd ?? 200 },
    jobs: raw.jobs ?? 8,
    mirrorBytes: (raw.mirror_gb ?? 10) * 1e9,
    keepMs: (raw.keep_days ?? 90) * 24 * 60 * MINUTE * 1000,
    dashboardToken: raw.dashboard_token,
    ...storageOf(env, raw),
    registries: registriesOf(raw),
    allowedOwners: raw.allowed_owners?.map((owner) => owner.toLowerCase().replace(/^@/, "")),
    pushDelayMs: timerMs(raw.push_delay ?? 30),
    forks: raw.forks ?? "wait",
    sandbox: raw.sandbox ?? "off",
    maxProofs: raw.max_proofs ?? 5,
    secrets: knownSecrets(env, raw),
    warnings: unknownVariables(env, raw).map(({ name, fix }) => `${name} is set, and has no effect. ${fix}`),
  };
}

/** A fallback's own fallback is not used. */
export function resolveModel(id: string, env: Env, raw: SettingsFile, withFallback = true): ModelSettings {
  const [, providerName, name] = /^([\w.-]+)\/(\S+)$/.exec(id) ?? [];
  if (!providerName || !name) {
    throw new UsageError(
      `"${id}" is not a model. Write provider/model, with commas between models, in CROSSCHECK_MODELS and CROSSCHECK_AUDITOR, or under \`models\` and \`auditor\` in the settings file.`,
    );
  }
  const provider = resolveProvider(providerName, env, raw);
  const { fallback, ...options } = optionsFor(id, raw);
  const times = provider.local ? LOCAL_TIMES : HOSTED_TIMES;
  return {
    ...options,
    id,
    name,
    provider,
    family: options.family?.toLowerCase() ?? inferFamily(name),
    fallback: fallback && withFallback ? resolveModel(fallback, env, raw, false) : undefined,
    timeoutMs: timerMs(raw.timeout ?? times.timeout),
    stallMs: timerMs(raw.stall_timeout ?? times.stall),
  };
}

function registriesOf(raw: SettingsFile): Registries {
  const named = Object.entries({ npm: raw.npm_registry, pypi: raw.pypi_registry, go: raw.go_registry });
  return Object.fromEntries(named.flatMap(([ecosystem, url]) => (url ? [[ecosystem, url.replace(/\/+$/, "")]] : [])));
}

export function optionsFor(id: string, raw: SettingsFile): ModelOptions {
  return Object.entries(raw.model_settings ?? {}).find(([key]) => key.toLowerCase() === id.toLowerCase())?.[1] ?? {};
}

/** Node fires a timer of more than 24 days at once. */
function timerMs(seconds: number): number {
  return Math.min(Math.round(seconds * 1000), 2 ** 31 - 1);
}

function noModels(env: Env): UsageError {
  return new UsageError(
    [
      "No model is set. Run `crosscheck init`, or set the panel and its providers' keys yourself:",
      "",
      "  export CROSSCHECK_MODELS=openai/<model>,gemini/<model>   # provider/model, comma-separated",
      "  export CROSSCHECK_AUDITOR=anthropic/<model>              # optional; best from another family",
      "  export OPENAI_API_KEY=... GEMINI_API_KEY=... ANTHROPIC_API_KEY=...",
      "",
      "ollama/<model> needs no key. For any other OpenAI-compatible endpoint, use <name>/<model> and set",
      `CROSSCHECK_PROVIDER_<NAME>_URL and _KEY. Settings can also go in ${defaultSettingsPath(env)}.`,
    ].join("\n"),
  );
}
