import { execFileSync } from "node:child_process";

export const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  // Pull refs are written as plain files.
  GIT_DEFAULT_REF_FORMAT: "files",
};

export function runGit(cwd: string, args: string[], extra: { env?: Record<string, string>; input?: Buffer } = {}) {
  return execFileSync("git", ["--literal-pathspecs", ...args], {
    cwd,
    env: { ...GIT_ENV, ...extra.env },
    input: extra.input,
    stdio: "pipe",
    maxBuffer: 2 ** 29,
  });
}

export function git(cwd: string, ...args: string[]) {
  return runGit(cwd, args).toString().replace(/\n$/, "");
}

/** For questions that git answers with a failure when there is no answer. */
export function tryGit(cwd: string, ...args: string[]) {
  try {
    return git(cwd, ...args);
  } catch {
    return undefined;
  }
}
