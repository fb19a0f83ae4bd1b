import { existsSync } from "node:fs";
import { providerWarning } from "../../config/providers.js";
import { type ModelSettings, mergeSettings, resolveModel } from "../../config/settings.js";
import { defaultSettingsPath, type SettingsFile } from "../../config/settings-file.js";
import { suggestName, unknownVariables } from "../../config/variables.js";
import type { Env } from "../../repo/git.js";
import { unique } from "../../util/collections.js";
import { plural } from "../../util/words.js";
import { familyWarnings } from "./advice.js";
import { type Check, failedWith } from "./check.js";

const SUBJECT = "Settings";

interface CheckedSettings {
  checks: Check[];
  /** Empty when the settings cannot be read. */
  raw: SettingsFile;
  /** Every model that can be called, fallbacks too. */
  models: ModelSettings[];
}

export function checkSettings(env: Env, config: string | undefined): CheckedSettings {
  let raw: SettingsFile;
  try {
    raw = mergeSettings(env, config);
  } catch (error) {
    return { checks: [failedWith(SUBJECT, error), ...misspeltVariables(env, {})], raw: {}, models: [] };
  }

  // One at a time, so that a provider without a key does not hide the state of the others.
  const models = new Map<string, ModelSettings>();
  const failures: Check[] = [];
  const named = unique([...(raw.models ?? []), ...(raw.auditor ?? [])]);
  for (const id of named) {
    try {
      const model = resolveModel(id, env, raw);
      models.set(id, model);
      if (model.fallback && !models.has(model.fallback.id)) models.set(model.fallback.id, model.fallback);
    } catch (error) {
      failures.push(failedWith(id, error));
    }
  }

  const [panel = [], auditors = []] = [raw.models, raw.auditor].map((ids) =>
    ids?.flatMap((id) => models.get(id) ?? []),
  );
  const warnings = failures.length > 0 ? [] : familyWarnings(panel, auditors);
  const checks = [
    summary(raw, config ?? defaultSettingsPath(env)),
    ...failures,
    ...misspeltVariables(env, raw),
    ...unusedModelSettings(raw, named),
    ...warnings.map((warning): Check => ({ status: "warn", subject: "Families", ...warning })),
    ...providerWarnings([...models.values()]),
  ];
  return { checks, raw, models: [...models.values()] };
}

function summary({ models = [], auditor = [] }: SettingsFile, file: string): Check {
  if (models.length === 0) {
    const fix = "Run `crosscheck init`, or set CROSSCHECK_MODELS to provider/model, with commas between models.";
    return { status: "fail", subject: SUBJECT, text: "no model is set", fix };
  }
  const source = existsSync(file) ? `${file} and the environment` : "the environment";
  const text = `a panel of ${unique(models).length} and ${plural(unique(auditor).length, "auditor")}, from ${source}`;
  return { status: "ok", subject: SUBJECT, text };
}

function providerWarnings(models: readonly ModelSettings[]): Check[] {
  const warnings = new Map(
    models.flatMap((model) => providerWarning(model).map((text) => [model.provider.name, text])),
  );
  return [...warnings].map(([subject, text]) => ({ status: "warn", subject, text }));
}

function unusedModelSettings({ model_settings: entries = {} }: SettingsFile, named: readonly string[]): Check[] {
  const isAmong = (ids: readonly string[], key: string): boolean =>
    ids.some((id) => id.toLowerCase() === key.toLowerCase());
  const fallbacks = Object.entries(entries).flatMap(([key, { fallback }]) => (isAmong(named, key) && fallback) || []);
  const used = [...named, ...fallbacks];
  return Object.keys(entries)
    .filter((key) => !isAmong(used, key))
    .map((key) => ({
      status: "warn",
      subject: SUBJECT,
      text: `\`model_settings\` has an entry for ${key}, which is no model in use`,
      fix: suggestName(key, used) ?? "Name it provider/model, as in the panel, or remove it.",
    }));
}

function misspeltVariables(env: Env, raw: SettingsFile): Check[] {
  return unknownVariables(env, raw).map(({ name, isLimit, fix }) => ({
    status: isLimit ? "fail" : "warn",
    subject: SUBJECT,
    text: `${name} is set, and has no effect`,
    fix,
  }));
}
