import { CHECK_NAME, type Check, type CiResults, type PostedCheck, unless } from "../forge.js";
import { writeOnce } from "../retry.js";
import { reconcile, type SharedHead } from "../shared-head.js";
import type { Checks, KnownCheck, Scope } from "./scope.js";

type Listed = KnownCheck & { external_id: string | null };

export const CHECK_RUNS: Checks = {
  list: async (scope, head) => toPosted(scope, await listRuns(scope, head)),
  set: async (scope, check) => (scope.appId === undefined ? [] : setRun(scope, check)),
};

export async function latestCheck(scope: Scope, head: string): Promise<PostedCheck | undefined> {
  return (await scope.checks.list(scope, head)).find(({ pull }) => pull === scope.number);
}

export function sharedHead({ octokit, repo, number }: Scope): SharedHead {
  return { number, getPull: async (pull_number) => (await octokit.rest.pulls.get({ ...repo, pull_number })).data };
}

/** Ours, newest first. Undefined where the host will not list them. */
async function listRuns({ octokit, repo, appId }: Scope, ref: string): Promise<Listed[] | undefined> {
  const query = { ...repo, ref, check_name: CHECK_NAME, filter: "all" as const, per_page: 100 };
  const runs = (await unless([404], octokit.rest.checks.listForRef(query)))?.data.check_runs;
  return runs?.filter((run) => (run.app?.id ?? appId) === appId).sort((a, b) => b.id - a.id);
}

function toPosted({ number }: Scope, runs: readonly Listed[] = []): PostedCheck[] {
  return runs.map(({ external_id, conclusion, output }) => ({
    pull: Number(external_id) || number,
    state: conclusion === "success" || conclusion === "neutral" ? conclusion : conclusion ? "failure" : "running",
    title: output.title ?? "",
  }));
}

async function setRun(scope: Scope, wanted: Check): Promise<PostedCheck[]> {
  const { octokit, repo, number, unlistedChecks } = scope;
  const { checks } = octokit.rest;
  const { head } = wanted;
  const externalId = String(number);
  const key = `${repo.owner}/${repo.repo}#${number}@${head}`;
  const isOwn = (run: Listed): boolean => (run.external_id || externalId) === externalId;

  const listed = await listRuns(scope, head);
  const posted = toPosted(scope, listed);
  const check = await reconcile(wanted, posted, sharedHead(scope));
  if (!check) return posted;
  const { state, title, summary } = check;
  const progress =
    state === "running" ? { status: "in_progress" as const } : { status: "completed" as const, conclusion: state };
  const fields = { ...repo, ...progress, output: { title, summary } };

  /** Returns the run's id, or undefined if a new run is needed. */
  async function updateLatest(runs: Listed[] | undefined): Promise<number | undefined> {
    const latest = runs ? runs.find(isOwn) : unlistedChecks.get(key);
    // A completed run cannot be made to run again.
    if (!latest || (latest.status === "completed" && state === "running")) return undefined;
    const isSet = latest.conclusion === state && latest.output.title === title && latest.output.summary === summary;
    if (!isSet) await checks.update({ ...fields, check_run_id: latest.id });
    const newest = runs?.[0] ?? latest;
    // Only the commit's newest run counts, and that may be another pull request's.
    const isShadowed =
      newest !== latest && state !== "running" && (newest.conclusion === "failure") !== (state === "failure");
    return isShadowed ? undefined : latest.id;
  }

  // A fork's check run names no pull request, so the number travels in `external_id`.
  const identity = { name: CHECK_NAME, head_sha: head, external_id: externalId };
  const create = async (): Promise<number> => (await checks.create({ ...fields, ...identity })).data.id;
  const id = (await updateLatest(listed)) ?? (await writeOnce(create, () => listRuns(scope, head).then(updateLatest)));
  if (!listed) unlistedChecks.set(key, { id, ...fields });
  return posted;
}

/** Commit statuses on a private repository need a permission that we do not ask for, and are then left out. */
export async function readCi({ octokit, repo }: Scope, ref: string): Promise<CiResults> {
  const query = { ...repo, ref, per_page: 100 };
  const [runs, combined] = await Promise.all([
    octokit.paginate(octokit.rest.checks.listForRef, query),
    unless([403, 404], octokit.rest.repos.getCombinedStatusForRef(query)),
  ]);
  const isOurs = (name: string): boolean => /crosscheck/i.test(name);
  const states = [
    ...runs.filter(({ name }) => !isOurs(name)).map(({ conclusion }) => conclusion ?? "pending"),
    ...(combined?.data.statuses.filter(({ context }) => !isOurs(context)).map(({ state }) => state) ?? []),
  ].filter((state) => state !== "skipped" && state !== "neutral");
  const count = (wanted: string): number => states.filter((state) => state === wanted).length;
  return {
    passed: count("success"),
    pending: count("pending"),
    failed: states.length - count("success") - count("pending"),
  };
}
