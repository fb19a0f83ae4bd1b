import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import * as z from "zod";
import type { Env } from "../repo/git.js";
import { decodeText } from "../repo/text.js";
import { messageOf, UsageError } from "../util/errors.js";
import { formatBytes, LIMITS } from "../util/limits.js";
import { flag, listOf, number, oneOf, section, text } from "./schema.js";
import { parseYaml } from "./yaml.js";

function mapOf<T>(value: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z.record(z.string(), value, "must hold `name: value` lines.");
}

export const httpUrl: z.ZodType<string> = text.refine((value) => {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  return /^https?:$/.test(url?.protocol ?? "") && !url?.password;
}, "must be a URL that starts with http:// or https:// and holds no password.");

const registryUrl: z.ZodType<string> = httpUrl.refine(
  (value) => !URL.canParse(value) || !(new URL(value).username || /[?#]/.test(value)),
  "must hold no user name and no query, since no credential is sent to a registry.",
);

export const apiKey: z.ZodType<string> = text.refine(
  (value) => /^[ -~]+$/.test(value),
  "holds a line break or a character that no key has. Copy it again.",
);

const headers = mapOf(apiKey).refine(
  (map) => Object.keys(map).every((name) => /^[\w.-]+$/.test(name)),
  "has a name that is no HTTP header.",
);

const providerSchema = section({
  url: httpUrl.optional(),
  key: apiKey.optional(),
  concurrency: number(1, "whole").optional(),
  headers: headers.optional(),
});

const modelSchema = section({
  family: text.optional(),
  context: number(2048, "whole").optional(),
  max_output: number(256, "whole").optional(),
  price: section({ input: number(0), cached_input: number(0).optional(), output: number(0) }).optional(),
  headers: headers.optional(),
  body: mapOf(z.unknown()).optional(),
  fallback: text.optional(),
  api: oneOf(["chat", "responses", "messages"]).optional(),
  tools: flag.optional(),
});

/** The settings that are one value or one list. Each is also the variable `CROSSCHECK_<KEY>`, which wins. */
export const SIMPLE_SETTINGS = {
  models: listOf(text).optional(),
  // An empty variable counts as unset, so it takes a word to overrule the file.
  auditor: listOf(text)
    .transform((ids) => (/^none$/i.test(ids.join()) ? [] : ids))
    .optional(),
  timeout: number(0.1).optional(),
  stall_timeout: number(0.1).optional(),
  max_tokens: number(1, "whole").optional(),
  max_usd: number(0).optional(),
  max_minutes: number(0.001).optional(),
  max_pr_tokens: number(1, "whole").optional(),
  max_pr_usd: number(0).optional(),
  max_daily_tokens: number(1, "whole").optional(),
  max_daily_usd: number(0).optional(),
  jobs: number(1, "whole").optional(),
  mirror_gb: number(0).optional(),
  keep_days: number(1).optional(),
  dashboard_token: text.refine((token) => token.length >= 16, "must be at least 16 characters long.").optional(),
  data_dir: text.optional(),
  allowed_owners: listOf(text).optional(),
  push_delay: number(0).optional(),
  forks: oneOf(["wait", "review"]).optional(),
  sandbox: oneOf(["off", "bubblewrap"]).optional(),
  max_proofs: number(0, "whole").optional(),
  npm_registry: registryUrl.optional(),
  pypi_registry: registryUrl.optional(),
  go_registry: registryUrl.optional(),
  public_url: httpUrl.optional(),
};

export function settingVariable(key: string): string {
  return `CROSSCHECK_${key.toUpperCase()}`;
}

const fileSchema = section({
  ...SIMPLE_SETTINGS,
  providers: mapOf(providerSchema).optional(),
  model_settings: mapOf(modelSchema).optional(),
});

export type SettingsFile = z.output<typeof fileSchema>;
export type ModelOptions = z.output<typeof modelSchema>;

export function userFolder(env: Env, variable: "XDG_CONFIG_HOME" | "XDG_DATA_HOME"): string {
  const usual = variable === "XDG_CONFIG_HOME" ? ".config" : ".local/share";
  // A relative folder would resolve inside the reviewed repository.
  const root = [env[variable], env.APPDATA].find((folder) => folder && path.isAbsolute(folder));
  return path.join(root ?? path.join(env.HOME || homedir(), usual), "crosscheck");
}

export function defaultSettingsPath(env: Env): string {
  const paths = ["settings.yml", "settings.yaml"].map((name) => path.join(userFolder(env, "XDG_CONFIG_HOME"), name));
  return paths.find((file) => existsSync(file)) ?? paths[0] ?? "";
}

/** A file named with `--config` must exist; the one in the user's folder need not. */
export function readSettingsFile(env: Env, chosen?: string): SettingsFile {
  const file = chosen ?? defaultSettingsPath(env);
  const errorFor = (problem: string): Error => new UsageError(`${file}: ${problem}`);
  // A service's or a container's user can have a home that it cannot enter.
  if (chosen === undefined && !existsSync(file)) return {};
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw errorFor("no such file. Check --config.");
  if (stats.size > LIMITS.configBytes) throw errorFor(`is over the limit of ${formatBytes(LIMITS.configBytes)}.`);
  const content = decodeText(readBytes(file, errorFor));
  if (!content) throw errorFor("is not a text file. Save it as UTF-8.");
  // A model's `body` is the provider's to judge.
  return parseYaml(content.text, fileSchema, errorFor, /^body$/);
}

function readBytes(file: string, errorFor: (problem: string) => Error): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw errorFor(`cannot be read (${messageOf(error)}).`);
  }
}

/** Reads one variable by the same rules as its key in the file. An empty one counts as unset. */
export function readVariable<T>(env: Env, name: string, schema: z.ZodType<T>): T | undefined {
  // Docker's --env-file keeps the quotes that a shell would remove.
  const value = env[name]?.trim().replace(/^(["'])(.*)\1$/s, "$2");
  if (!value) return undefined;
  const result = schema.safeParse(value);
  if (!result.success) throw new UsageError(`${name} ${result.error.issues[0]?.message}`);
  return result.data;
}
