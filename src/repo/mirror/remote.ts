import { deadline, timedOut } from "../../util/deadline.js";
import { GitError, gitWithChildren, isolatedEnv } from "../git.js";

const TIME_LIMIT_MS = 15 * 60_000;

export interface Remote {
  url: string;
  /** A read-only token, or undefined to fetch anonymously. */
  token(): Promise<string | undefined>;
}

export class FetchError extends Error {
  override name = "FetchError";
}

/** The token travels in git's environment, which keeps it out of URLs, argument lists and files. */
export async function overNetwork(
  remote: Remote,
  gitDir: string,
  args: readonly string[],
  stop: AbortSignal,
): Promise<string> {
  const token = await remote.token();
  const credentials = Buffer.from(`x-access-token:${token}`).toString("base64");
  const env = isolatedEnv(gitDir, {
    "protocol.ext.allow": "never",
    // Git would send the header on to wherever a redirect points.
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    // Git would tell the host of every commit in a repository that it borrows from, as if it had their history too.
    "core.alternateRefsCommand": ": ",
    ...(token && { "http.extraHeader": `Authorization: Basic ${credentials}` }),
  });
  const signal = deadline(TIME_LIMIT_MS, stop);
  try {
    return await gitWithChildren(args, { env, signal });
  } catch (error) {
    stop.throwIfAborted();
    if (timedOut(signal)) throw new FetchError("The fetch timed out");
    throw error instanceof GitError ? new FetchError(error.message, { cause: error }) : error;
  }
}
