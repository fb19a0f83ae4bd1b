import { groupBy } from "../util/collections.js";
import { type Check, type PostedCheck, unless } from "./forge.js";

const HELD = "Held back by";

export interface SharedHead {
  number: number;
  getPull(number: number): Promise<{ state: string; html_url: string; head: { sha: string } }>;
}

/**
 * A host attaches checks to a commit, and only the newest counts. So a pass here would also pass a blocked pull request
 * with the same head. Returns the check to write, if any. `posted` are the commit's, newest first.
 */
export async function reconcile(
  check: Check,
  posted: readonly PostedCheck[],
  { number, getPull }: SharedHead,
): Promise<Check | undefined> {
  const [latest] = posted;
  if (check.skipped && latest && latest.pull !== number && !passes(latest)) return undefined;
  if (!passes(check)) return check;
  for (const [pull, [newest]] of groupBy(posted, (other) => other.pull)) {
    // Two that hold each other back would never pass.
    if (pull === number || newest?.state !== "failure" || newest.title.startsWith(HELD)) continue;
    const other = await unless([404], getPull(pull));
    if (other?.state !== "open" || other.head.sha !== check.head) continue;
    const summary = `This pull request passes (${check.title}), but #${pull} has the same head and fails. If that one is closed, run this check again.`;
    return { ...check, state: "failure", title: `${HELD} #${pull}, which has the same head`, summary };
  }
  return check;
}

export function passes({ state }: Pick<PostedCheck, "state">): boolean {
  return state === "success" || state === "neutral";
}
