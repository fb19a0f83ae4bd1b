import type { Env } from "../repo/git.js";
import { PRESETS } from "./presets.js";
import { providerVariable } from "./providers.js";
import { type SettingsFile, SIMPLE_SETTINGS, settingVariable } from "./settings-file.js";

/** The variables that have no key in the settings file. */
const OTHER_VARIABLES = ["CROSSCHECK_WORKER_PORT"];

export function knownVariables(env: Env, raw: SettingsFile): string[] {
  const addressed = Object.keys(env).flatMap((name) => /^CROSSCHECK_PROVIDER_(\w+)_URL$/.exec(name)?.[1] ?? []);
  const providers = [...Object.keys(PRESETS), ...Object.keys(raw.providers ?? {}), ...addressed];
  return [
    ...OTHER_VARIABLES,
    ...Object.keys(SIMPLE_SETTINGS).map(settingVariable),
    ...providers.flatMap((name) => (["URL", "KEY", "CONCURRENCY"] as const).map((end) => providerVariable(name, end))),
  ];
}

/** Those that look like ours and are not. A misspelt cap would otherwise leave its default in force unseen. */
export function unknownVariables(env: Env, raw: SettingsFile): string[] {
  const known = knownVariables(env, raw);
  return Object.keys(env).filter((name) => /^cross_?check_/i.test(name) && env[name] && !known.includes(name));
}
