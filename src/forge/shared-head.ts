import { groupBy } from "../util/collections.js";
import type { Check, PostedCheck } from "./forge.js";

const HELD = "Held back by";

export interface SharedHead {
  number: number;
  /** The head of another pull request, if that is open. */
  openHead(pull: number): Promise<string | undefined>;
}

/**
 * A host attaches checks to a commit, and only the newest counts. So a pass here would also pass a blocked pull request
 * with the same head. Returns the check to write, if any. `posted` are the commit's, newest first.
 */
export async function reconcile(
  check: Check,
  posted: readonly PostedCheck[],
  { number, openHead }: SharedHead,
): Promise<Check | undefined> {
  const [latest] = posted;
  if (check.skipped && latest && latest.pull !== number && !passes(latest)) return undefined;
  if (!passes(check)) return check;
  for (const [pull, [newest]] of groupBy(posted, (other) => other.pull)) {
    // Two that hold each other back would never pass.
    if (pull === number || newest?.state !== "failure" || newest.title.startsWith(HELD)) continue;
    if ((await openHead(pull)) !== check.head) continue;
    const summary = `This pull request passes (${check.title}), but #${pull} has the same head and fails. If that one is closed, run this check again.`;
    return { ...check, state: "failure", title: `${HELD} #${pull}, which has the same head`, summary };
  }
  return check;
}

export function passes({ state }: Pick<PostedCheck, "state">): boolean {
  return state === "success" || state === "neutral";
}
