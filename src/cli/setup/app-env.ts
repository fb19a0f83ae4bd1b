import { statSync } from "node:fs";
import { ENV_FILE, withEnvFile } from "../../config/app.js";
import { apiUrl } from "../../forge/github/client.js";
import { type Env, GitError, type GitOptions, git } from "../../repo/git.js";
import { listed } from "../../util/words.js";
import { type Check, failedWith } from "./check.js";

const CREDENTIALS = ["APP_ID", "PRIVATE_KEY", "PRIVATE_KEY_PATH", "WEBHOOK_SECRET"];
const SERVER_SETTING = /^(CROSSCHECK_\w+|\w+_API_KEY|GHE_HOST|GHE_PROTOCOL)$/;

export interface AppEnv {
  env: Env;
  /** Where to ask about the App. Unset when only `.env` says where that is. */
  api?: string;
  checks: Check[];
}

/**
 * The environment, with the App's credentials from the `.env` in the current folder. That folder may be a stranger's
 * repository or archive, so the file never chooses a model, an endpoint or a host.
 */
export async function readAppEnv(env: Env, options: GitOptions): Promise<AppEnv> {
  const without = (...checks: Check[]): AppEnv => ({ env, api: apiUrl(env), checks });
  let file: Env;
  try {
    if (!statSync(ENV_FILE, { throwIfNoEntry: false })?.isFile()) return without();
    if (await mayBeCommitted(options)) {
      return without({ status: "skip", subject: ENV_FILE, text: "not read, since it may belong to the repository" });
    }
    file = withEnvFile({});
  } catch (error) {
    return without({ ...failedWith(ENV_FILE, error), status: "warn" });
  }

  const served = { ...file, ...env };
  // Many other programs have an APP_ID or a PRIVATE_KEY; few have both.
  const hasApp = Boolean(served.APP_ID && (served.PRIVATE_KEY || served.PRIVATE_KEY_PATH));
  const ignored = Object.keys(file).filter(
    (name) => SERVER_SETTING.test(name) && file[name] && env[name] === undefined,
  );
  const isOurs = hasApp || ignored.some((name) => name.startsWith("CROSSCHECK_"));
  const text = `sets ${listed(ignored)}, which \`serve\` reads, and \`doctor\` and \`review\` do not`;
  const fix = "If the file is your own, export what it sets, and run this again.";
  const checks: Check[] = isOurs && ignored.length > 0 ? [{ status: "warn", subject: ENV_FILE, text, fix }] : [];
  if (!hasApp) return without(...checks);
  return {
    env: { ...env, ...Object.fromEntries(CREDENTIALS.map((name) => [name, served[name]])) },
    // A token for one host must not go to another, github.com included.
    api: apiUrl(served) === apiUrl(env) ? apiUrl(env) : undefined,
    checks,
  };
}

async function mayBeCommitted(options: GitOptions): Promise<boolean> {
  try {
    return (await git(["-c", "core.fsmonitor=false", "ls-files", "--", `:(icase)${ENV_FILE}`], options)) !== "";
  } catch (error) {
    return !(error instanceof GitError && error.stderr.includes("not a git repository"));
  }
}
