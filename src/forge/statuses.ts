import { isDeepStrictEqual } from "node:util";
import { CHECK_NAME, type Check, type PostedCheck } from "./forge.js";
import { writeOnce } from "./retry.js";
import { reconcile, type SharedHead } from "./shared-head.js";

/** A check as a commit status, which has no neutral state and no text but one line. */

/** A green tick must not pass for a clean review. */
const NEUTRAL = " (does not block merging)";
/** GitHub's limit. */
const MAX_DESCRIPTION = 140;

interface Status {
  state: "pending" | "success" | "failure" | "warning";
  description: string;
}

export interface StatusHost extends SharedHead {
  /** Our statuses on a commit, newest first. A status cannot be edited: the newest is the one that counts. */
  list(head: string): Promise<{ state: string; description: string | null; target_url?: string | null }[]>;
  post(head: string, status: Status & { context: string; target_url: string }): Promise<unknown>;
}

export async function listStatuses(host: StatusHost, head: string): Promise<PostedCheck[]> {
  return (await host.list(head)).map(({ state, description, target_url }) => ({
    // A status names its pull request only by its link.
    pull: Number(/\/pulls?\/(\d+)(?:#.*)?$/.exec(target_url ?? "")?.[1]) || host.number,
    ...fromStatus(state, description ?? ""),
  }));
}

/** Returns the commit's checks as they were before. */
export async function setStatus(host: StatusHost, wanted: Check): Promise<PostedCheck[]> {
  const { head } = wanted;
  const posted = await listStatuses(host, head);
  const check = await reconcile(wanted, posted, host);
  if (!check) return posted;
  const status = toStatus(check);
  const isSet = ([newest]: PostedCheck[]): boolean =>
    isDeepStrictEqual(newest, { pull: host.number, ...fromStatus(status.state, status.description) });
  const post = async (): Promise<unknown> =>
    host.post(head, { context: CHECK_NAME, ...status, target_url: (await host.getPull(host.number)).html_url });
  if (!isSet(posted)) await writeOnce(post, () => listStatuses(host, head).then(isSet));
  return posted;
}

/** A warning can block a merge, so it is kept for unfinished reviews. */
function toStatus({ state, title, unfinished }: Check): Status {
  const suffix = state === "neutral" && !unfinished ? NEUTRAL : "";
  // GitHub refuses any character that takes four bytes.
  const plain = title.replace(/[\u{10000}-\u{10ffff}]/gu, "").trim();
  const room = MAX_DESCRIPTION - suffix.length;
  const description = (plain.length > room ? `${plain.slice(0, room - 1)}…` : plain) + suffix;
  if (state === "neutral") return { state: unfinished ? "warning" : "success", description };
  return { state: state === "running" ? "pending" : state, description };
}

function fromStatus(state: string, title: string): Omit<PostedCheck, "pull"> {
  if (state === "success" && title.endsWith(NEUTRAL))
    return { state: "neutral", title: title.slice(0, -NEUTRAL.length) };
  if (state === "success" || state === "failure") return { state, title };
  return { state: state === "pending" ? "running" : "warning", title };
}
