import { isDeepStrictEqual } from "node:util";
import { unique } from "../../util/collections.js";
import { type GroupCheck, type MergeGroup, type PostedCheck, unless } from "../forge.js";
import { latestCheck } from "./checks.js";
import { commitsBetween } from "./compare.js";
import type { Scope } from "./scope.js";

/** A merge queue asks for the required checks again, on a commit of its own. It gets its pull requests' results. */

const QUEUE_REFS = "heads/gh-readonly-queue/";
const QUEUE_REF = new RegExp(`^refs/${QUEUE_REFS}(.+)/pr-(\\d+)-([0-9a-f]+)$`);
const WORST_FIRST: readonly PostedCheck["state"][] = ["failure", "running", "warning", "neutral", "success"];
const MAX_WRITES = 3;

/** The event does not list a group's pull requests. Its branch is named after the last, and the commit before it. */
export function readMergeGroup(ref: string, head: string): MergeGroup | undefined {
  const [, baseBranch, number, parent] = QUEUE_REF.exec(ref) ?? [];
  return baseBranch && parent ? { head, parent, baseBranch, number: Number(number) } : undefined;
}

export async function answerMergeGroup(scope: Scope, group: MergeGroup): Promise<GroupCheck> {
  return setGroupCheck(scope, group, await membersOf(scope, group, await listGroups(scope, `${group.baseBranch}/`)));
}

/** A pull request can be reviewed again while it waits in a queue, and every group that holds it then follows. */
export async function updateMergeGroups(scope: Scope): Promise<void> {
  const groups = await listGroups(scope);
  const own = groups.find(({ number }) => number === scope.number);
  for (const group of groups.filter(({ baseBranch }) => baseBranch === own?.baseBranch)) {
    // A group that has just been removed from the queue needs no answer.
    const members = await unless([404], membersOf(scope, group, groups));
    if (members?.includes(scope.number)) await setGroupCheck(scope, group, members);
  }
}

async function listGroups({ octokit, repo }: Scope, prefix = ""): Promise<MergeGroup[]> {
  const refs = await unless([404], octokit.rest.git.listMatchingRefs({ ...repo, ref: QUEUE_REFS + prefix }));
  return refs?.data.flatMap(({ ref, object }) => readMergeGroup(ref, object.sha) ?? []) ?? [];
}

/**
 * A queue can be set to merge a whole group once its last commit passes, so the entries ahead count too.
 * Undefined if the group holds one that is no longer known.
 */
async function membersOf(
  scope: Scope,
  group: MergeGroup,
  groups: readonly MergeGroup[],
): Promise<number[] | undefined> {
  const unmerged = new Set((await commitsBetween(scope, group.baseBranch, group.head)).map(({ sha }) => sha));
  const members = [...groups.filter(({ head }) => unmerged.has(head)), group];
  const isWhole = members.every(({ parent }) => !unmerged.has(parent) || members.some(({ head }) => head === parent));
  return isWhole ? unique(members.map(({ number }) => number)).sort((a, b) => a - b) : undefined;
}

/** Looks again after each write, since a review that ends meanwhile may have written first. */
async function setGroupCheck(
  scope: Scope,
  group: MergeGroup,
  members: readonly number[] | undefined,
): Promise<GroupCheck> {
  const resultOf = async (pull: number): Promise<PostedCheck> => {
    const { head } = (await scope.octokit.rest.pulls.get({ ...scope.repo, pull_number: pull })).data;
    const posted = await latestCheck({ ...scope, number: pull }, head.sha);
    return posted ?? { pull, state: "failure", title: "Not reviewed at its present head" };
  };
  const look = async (): Promise<GroupCheck> => ({
    head: group.head,
    ...(members ? combine(await Promise.all(members.map(resultOf))) : UNKNOWN),
  });
  let check = await look();
  for (let writes = 1; ; writes++) {
    await scope.checks.set({ ...scope, number: group.number }, check);
    const now = writes < MAX_WRITES ? await look() : check;
    if (isDeepStrictEqual(now, check)) return check;
    check = now;
  }
}

const UNKNOWN = {
  state: "failure",
  title: "A pull request ahead has left the queue",
  summary: "This commit holds a change that is neither merged nor queued. Add the pull request to the queue again.",
  results: [],
} as const;

function combine(results: readonly PostedCheck[]): Omit<GroupCheck, "head"> {
  const rank = ({ state }: PostedCheck): number => WORST_FIRST.indexOf(state);
  const { pull, state, title } = results.reduce((worst, each) => (rank(each) <= rank(worst) ? each : worst));
  const rows = results.map((each) => `- #${each.pull}: ${each.title}`);
  return {
    state: state === "warning" ? "neutral" : state,
    unfinished: state === "warning",
    title: `#${pull}: ${title}`,
    summary: `The results of this group's pull requests. Their combination has not been reviewed.\n\n${rows.join("\n")}`,
    results,
  };
}
