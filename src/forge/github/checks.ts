import { CHECK_NAME, type Check, type CiResults, unless } from "../forge.js";
import { writeOnce } from "../write-once.js";
import type { KnownCheck, Scope } from "./scope.js";

export async function setCheck(
  { octokit, repo, number, appId, unlistedChecks }: Scope,
  { head, state, title, summary, yields }: Check,
): Promise<void> {
  if (appId === undefined) return;
  const { checks } = octokit.rest;
  const progress =
    state === "running" ? { status: "in_progress" as const } : { status: "completed" as const, conclusion: state };
  const fields = { ...repo, ...progress, output: { title, summary } };
  const externalId = String(number);
  const key = `${repo.owner}/${repo.repo}#${number}@${head}`;
  let [isListed, isHeldBack] = [true, false];
  const written = (id: number): true => {
    if (!isListed) unlistedChecks?.set(key, { id, ...fields });
    return true;
  };

  async function findLatest(): Promise<KnownCheck | undefined> {
    const query = { ...repo, ref: head, check_name: CHECK_NAME, filter: "all" as const, per_page: 100 };
    const runs = (await unless([404], checks.listForRef(query)))?.data.check_runs;
    isListed = runs !== undefined;
    if (!runs) return unlistedChecks?.get(key);
    // Two pull requests can share a head.
    const ours = runs.filter((run) => (run.app?.id ?? appId) === appId).sort((a, b) => b.id - a.id);
    const latest = ours.find((run) => (run.external_id || externalId) === externalId);
    isHeldBack = ours[0] !== undefined && ours[0] !== latest && (ours[0].conclusion ?? "failure") === "failure";
    return latest;
  }

  async function updateLatest(): Promise<true | undefined> {
    const latest = await findLatest();
    if (yields && isHeldBack) return true;
    if (!latest) return undefined;
    if (latest.conclusion === state && latest.output.title === title && latest.output.summary === summary) return true;
    // A completed run cannot be made to run again.
    if (latest.status === "completed" && state === "running") return undefined;
    await checks.update({ ...fields, check_run_id: latest.id });
    return written(latest.id);
  }

  // A fork's check run names no pull request, so the number travels in `external_id`.
  const identity = { name: CHECK_NAME, head_sha: head, external_id: externalId };
  if (!(await updateLatest()))
    await writeOnce(() => checks.create({ ...fields, ...identity }).then(({ data }) => written(data.id)), updateLatest);
}

/** Commit statuses on a private repository need a permission that we do not ask for, and are then left out. */
export async function readCi({ octokit, repo }: Scope, ref: string): Promise<CiResults> {
  const query = { ...repo, ref, per_page: 100 };
  const [runs, combined] = await Promise.all([
    octokit.paginate(octokit.rest.checks.listForRef, query),
    unless([403, 404], octokit.rest.repos.getCombinedStatusForRef(query)),
  ]);
  const states = [
    ...runs.filter(({ name }) => !/crosscheck/i.test(name)).map(({ conclusion }) => conclusion ?? "pending"),
    ...(combined?.data.statuses.map(({ state }) => state) ?? []),
  ].filter((state) => state !== "skipped" && state !== "neutral");
  const count = (wanted: string): number => states.filter((state) => state === wanted).length;
  return {
    passed: count("success"),
    pending: count("pending"),
    failed: states.length - count("success") - count("pending"),
  };
}
