import type { Check, PostedCheck } from "./forge.js";
import { reconcile, type SharedHead } from "./shared-head.js";
import { writeOnce } from "./write-once.js";

/** A check as a commit status, which has no neutral state and no text but one line. */

/** A green tick must not pass for a clean review. */
const NEUTRAL = " (does not block merging)";
/** GitHub's limit. */
const MAX_DESCRIPTION = 140;

export interface Status {
  state: "pending" | "success" | "failure" | "warning";
  description: string;
}

export interface StatusHost extends SharedHead {
  /** Our statuses on a commit, newest first. A status cannot be edited: the newest is the one that counts. */
  list(head: string): Promise<(Status & { pull: number })[]>;
  post(head: string, status: Status): Promise<unknown>;
}

/** Returns the commit's checks as they were before. */
export async function setStatus(host: StatusHost, wanted: Check): Promise<PostedCheck[]> {
  const listed = await host.list(wanted.head);
  const posted = listed.map(fromStatus);
  const check = await reconcile(wanted, posted, host);
  if (!check) return posted;
  const status = toStatus(check);
  const isSet = ([now]: typeof listed): boolean =>
    now?.pull === host.number && now.state === status.state && now.description === status.description;
  if (!isSet(listed)) {
    await writeOnce(
      () => host.post(check.head, status),
      async () => isSet(await host.list(check.head)),
    );
  }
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

export function fromStatus({ pull, state, description }: Status & { pull: number }): PostedCheck {
  if (description.endsWith(NEUTRAL) && state === "success")
    return { pull, state: "neutral", title: description.slice(0, -NEUTRAL.length) };
  return { pull, state: state === "pending" ? "running" : state, title: description };
}

/** A status names its pull request only by its link. */
export function linkedPull(url: string | null | undefined): number | undefined {
  return Number(/\/pulls?\/(\d+)(?:#.*)?$/.exec(url ?? "")?.[1]) || undefined;
}
