import { CHECK_NAME, unless } from "../forge.js";
import { listStatuses, type StatusHost, setStatus } from "../statuses.js";
import { CHECK_RUNS, sharedHead } from "./checks.js";
import type { Checks, Scope } from "./scope.js";

const NO_APP = 0;

/**
 * How a workflow reports. A check run made with its token joins the commit's first suite, which a rerun replaces, and a
 * required check then stays "Expected". So it writes a commit status, and a check run only if it may not.
 */
export function workflowChecks(appSlug: string, warn: (message: string) => void): Checks {
  let warned = "";
  const listRuns: Checks["list"] = async (scope, head) => CHECK_RUNS.list(await withAppId(scope, appSlug, head), head);
  const setRun: Checks["set"] = async (scope, check) =>
    CHECK_RUNS.set(await withAppId(scope, appSlug, check.head), check);
  return {
    async list(scope, head) {
      const statuses = (await unless([403], listStatuses(statusHost(scope), head))) ?? [];
      return statuses.length > 0 ? statuses : ((await unless([403], listRuns(scope, head))) ?? []);
    },
    async set(scope, check) {
      const before = await unless([403], setStatus(statusHost(scope), check));
      if (before) return before;
      const asRun = await unless([403], setRun(scope, check));
      const outcome = asRun
        ? `The ${CHECK_NAME} check can stay "Expected" after a rerun`
        : `There is no ${CHECK_NAME} check`;
      if (outcome !== warned) warn(`${outcome}. Add \`statuses: write\` to the job's \`permissions\`.`);
      warned = outcome;
      return asRun ?? [];
    },
  };
}

function statusHost(scope: Scope): StatusHost {
  const { octokit, repo } = scope;
  const { repos } = octokit.rest;
  return {
    ...sharedHead(scope),
    async list(ref) {
      const all = await octokit.paginate(repos.listCommitStatusesForRef, { ...repo, ref, per_page: 100 });
      return all.filter(({ context }) => context.toLowerCase() === CHECK_NAME.toLowerCase());
    },
    post: (sha, { state, ...status }) =>
      repos.createCommitStatus({ ...repo, ...status, sha, state: state === "warning" ? "error" : state }),
  };
}

/** The id of GitHub Actions differs from server to server, so it is read from a check run of ours, if there is one. */
async function withAppId(scope: Scope, slug: string, ref: string): Promise<Scope> {
  const query = { ...scope.repo, ref, check_name: CHECK_NAME, per_page: 100 };
  const { check_runs } = (await scope.octokit.rest.checks.listForRef(query)).data;
  return { ...scope, appId: check_runs.find(({ app }) => app?.slug === slug)?.app?.id ?? NO_APP };
}
