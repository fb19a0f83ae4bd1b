import { StringDecoder } from "node:string_decoder";
import { GitError, streamGit } from "./git.js";
import type { ObjectStore } from "./objects.js";

const TIME_LIMIT_MS = 10_000;
const MAX_MATCHES = 2000;
const MAX_TEXT = 2000;

export interface Match {
  path: string;
  line: number;
  text: string;
}

export interface GrepQuery {
  pattern: string;
  /** A file, a folder or a glob. */
  path?: string;
  /** Match the pattern as a whole word, not as a regular expression. */
  word?: boolean;
}

export interface GrepResult {
  matches: Match[];
  /** Why there may be further matches. */
  stopped?: "count" | "time";
  /** The pattern was no valid regular expression, and was searched for as plain text. */
  literal?: boolean;
}

/** Searches in a child process with a time limit, so that no pattern can stall this one. */
export async function grep(
  store: ObjectStore,
  commit: string,
  query: GrepQuery,
  visible: (path: string) => boolean,
): Promise<GrepResult> {
  const run = (syntax: readonly string[]): Promise<GrepResult> => search(store, commit, query, syntax, visible);
  if (query.word) return run(["-F", "-w"]);
  for (const syntax of ["-P", "-E"]) {
    try {
      return await run([syntax]);
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      if (/match failed/.test(error.stderr)) return { matches: [], stopped: "time" };
      if (!/USE_LIBPCRE/.test(error.stderr)) break;
    }
  }
  return { ...(await run(["-F"])), literal: true };
}

async function search(
  store: ObjectStore,
  commit: string,
  { pattern, path }: GrepQuery,
  syntax: readonly string[],
  visible: (path: string) => boolean,
): Promise<GrepResult> {
  const signal = AbortSignal.timeout(TIME_LIMIT_MS);
  const pathspec = path ? [`:(top)${path}`] : [];
  const args = ["grep", "-n", "-z", "-I", ...syntax, "-e", pattern, commit, "--", ...pathspec];
  const record = /([^\0]*)\0(\d+)\0([^\n]*)\n/y;
  const decoder = new StringDecoder();
  const matches: Match[] = [];
  let rest = "";
  try {
    for await (const chunk of streamGit(args, { env: store.env, signal })) {
      const text = decoder.write(chunk);
      rest += text;
      if (!text.includes("\n")) continue;
      let consumed = 0;
      for (let found = record.exec(rest); found; found = record.exec(rest)) {
        consumed = record.lastIndex;
        const [, name = "", line, content = ""] = found;
        const match = { path: name.slice(commit.length + 1), line: Number(line), text: content.slice(0, MAX_TEXT) };
        if (visible(match.path) && matches.push(match) === MAX_MATCHES) return { matches, stopped: "count" };
      }
      rest = rest.slice(consumed);
    }
  } catch (error) {
    if (signal.aborted) return { matches, stopped: "time" };
    if (!(error instanceof GitError && error.exitCode === 1)) throw error;
  }
  return { matches };
}
