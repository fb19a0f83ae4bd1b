import { CHECK_NAME, type CiResults, unless } from "../forge.js";
import type { StatusHost } from "../statuses.js";
import type { Scope } from "./scope.js";

interface HostedStatus {
  id: number;
  context: string;
  status: string;
  description: string;
  target_url?: string;
}

/** Newest first. */
async function list({ api, repo }: Scope, head: string): Promise<HostedStatus[]> {
  // The default order is by the second, and ties could fall between two pages.
  const all = await api.list<HostedStatus>(`${repo}/commits/${head}/statuses?sort=highestindex`);
  return all.sort((a, b) => b.id - a.id);
}

export function statusHost(scope: Scope, number: number): StatusHost {
  const { api, repo } = scope;
  return {
    number,
    getPull: (pull) => api.get(`${repo}/pulls/${pull}`),
    list: async (head) =>
      (await list(scope, head)).flatMap((each) => (each.context === CHECK_NAME ? { ...each, state: each.status } : [])),
    post: (head, status) => api.send("POST", `${repo}/statuses/${head}`, status),
  };
}

export async function readCi(scope: Scope, head: string): Promise<CiResults> {
  const results = { passed: 0, failed: 0, pending: 0 };
  const all = (await unless([403, 404], list(scope, head))) ?? [];
  for (const { context, status } of new Map(all.toReversed().map((each) => [each.context, each])).values()) {
    if (/crosscheck/i.test(context)) continue;
    if (status === "success") results.passed++;
    else if (status === "pending") results.pending++;
    else if (status === "failure" || status === "error") results.failed++;
  }
  return results;
}
