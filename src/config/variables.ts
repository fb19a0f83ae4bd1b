import { diffChars } from "diff";
import type { Env } from "../repo/git.js";
import { sum } from "../util/collections.js";
import { PRESETS } from "./presets.js";
import { providerVariable } from "./providers.js";
import { type SettingsFile, SIMPLE_SETTINGS, settingVariable } from "./settings-file.js";

/** The variables that have no key in the settings file. */
const OTHER_VARIABLES = ["CROSSCHECK_WORKER_PORT"];

const MAX_TYPO_CHARS = 5;
const NEVER_SEND = /NEVER_?SEND/i;
const LIMIT = /_MAX|BUDGET|LIMIT|CAPS?(_|$)/i;
/** A provider may have any name, and so may a service for which Kubernetes sets variables. */
const ADDRESS_OR_KEY = /_(HOST|PORT|URL|KEY)(_|$)/;

function knownVariables(env: Env, raw: SettingsFile): string[] {
  const addressed = Object.keys(env).flatMap((name) => /^CROSSCHECK_PROVIDER_(\w+)_URL$/.exec(name)?.[1] ?? []);
  const providers = [...Object.keys(PRESETS), ...Object.keys(raw.providers ?? {}), ...addressed];
  return [
    ...OTHER_VARIABLES,
    ...Object.keys(SIMPLE_SETTINGS).map(settingVariable),
    ...providers.flatMap((name) => (["URL", "KEY", "CONCURRENCY"] as const).map((end) => providerVariable(name, end))),
  ];
}

interface UnknownVariable {
  name: string;
  /** To go on without it could spend or send more than the operator meant to allow. */
  isLimit: boolean;
  fix: string;
}

/** Those that look like ours and are not. */
export function unknownVariables(env: Env, raw: SettingsFile): UnknownVariable[] {
  const known = knownVariables(env, raw);
  return Object.keys(env)
    .filter((name) => /^cross_?check_/i.test(name) && env[name] && !known.includes(name))
    .map((name) => {
      const isLimit = (LIMIT.test(name) || NEVER_SEND.test(name)) && !ADDRESS_OR_KEY.test(name);
      return { name, isLimit, fix: suggestName(name, known) ?? remedy(name, isLimit, known) };
    });
}

function remedy(name: string, isLimit: boolean, known: readonly string[]): string {
  if (NEVER_SEND.test(name)) return "Unset it, and list the paths under `never_send` in .github/crosscheck.yml.";
  const limits = known.filter((each) => each.startsWith("CROSSCHECK_MAX_"));
  if (isLimit) return `${suggestName(name, limits, Infinity)}`;
  return name.includes("_PROVIDER_")
    ? "A provider needs CROSSCHECK_PROVIDER_<NAME>_URL, and may have _KEY and _CONCURRENCY."
    : "Check its spelling, or unset it.";
}

export function suggestName(written: string, known: readonly string[], within = MAX_TYPO_CHARS): string | undefined {
  const distance = (name: string): number =>
    sum(diffChars(written, name, { ignoreCase: true }).map((part) => (part.added || part.removed ? part.count : 0)));
  const [nearest] = known.filter((name) => distance(name) <= within).sort((a, b) => distance(a) - distance(b));
  return nearest && `Did you mean ${nearest}?`;
}
