import { found, paged } from "../http.js";
import type { CommitStatus } from "../records.js";
import { type Routes, repoFor } from "./route.js";

export const statusRoutes: Routes = {
  "GET /repos/{owner}/{repo}/commits/{ref}/status": (call) => {
    const repo = repoFor(call, "metadata", "read");
    if (repo.private) repoFor(call, "statuses", "read");
    const sha = found(repo.resolve(String(call.params.ref)), "Ref not found");
    const all = repo.statuses.filter((status) => status.sha === sha);
    const latest = [...new Map(all.map((status) => [status.context.toLowerCase(), status])).values()];
    const page = paged(
      call.url,
      latest.map(({ sha: _, ...status }) => status),
    );
    return { ...page, body: { sha, state: combine(latest), total_count: latest.length, statuses: page.body } };
  },
};

function combine(statuses: CommitStatus[]) {
  if (statuses.some(({ state }) => state === "error" || state === "failure")) return "failure";
  // A commit without any status counts as pending too.
  return statuses.length === 0 || statuses.some(({ state }) => state === "pending") ? "pending" : "success";
}
