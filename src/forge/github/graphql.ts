import type { PullRequest } from "../forge.js";
import type { Scope } from "./scope.js";

/** What GitHub offers only through GraphQL. */

const THREADS = `query ($owner: String!, $repo: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $repo) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $cursor) {
        nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}`;
const RESOLVE = "mutation ($id: ID!) { resolveReviewThread(input: { threadId: $id }) { thread { id } } }";
const COMMIT =
  "mutation ($input: CreateCommitOnBranchInput!) { createCommitOnBranch(input: $input) { commit { oid } } }";

interface ThreadNode {
  id: string;
  isResolved: boolean;
  resolvedBy?: { login: string } | null;
  comments: { nodes: { fullDatabaseId?: string | null }[] };
}

interface ThreadPage {
  repository: {
    pullRequest: { reviewThreads: { nodes: ThreadNode[]; pageInfo?: { hasNextPage: boolean; endCursor: string } } };
  };
}

/** By the id of each thread's first comment. */
async function listThreads({ octokit, repo, number }: Scope): Promise<Map<number, ThreadNode>> {
  const threads = new Map<number, ThreadNode>();
  for (let cursor: string | undefined; ; ) {
    const page = await octokit.graphql<ThreadPage>(THREADS, { ...repo, number, cursor });
    const { nodes, pageInfo } = page.repository.pullRequest.reviewThreads;
    for (const node of nodes) threads.set(Number(node.comments.nodes[0]?.fullDatabaseId), node);
    if (!pageInfo?.hasNextPage) return threads;
    cursor = pageInfo.endCursor;
  }
}

export async function listResolved(scope: Scope): Promise<Map<number, string>> {
  const resolved = new Map<number, string>();
  for (const [id, { isResolved, resolvedBy }] of await listThreads(scope)) {
    if (isResolved && resolvedBy) resolved.set(id, resolvedBy.login);
  }
  return resolved;
}

export async function resolveThread(scope: Scope, firstComment: number): Promise<void> {
  const thread = (await listThreads(scope)).get(firstComment);
  if (thread && !thread.isResolved) await scope.octokit.graphql(RESOLVE, { id: thread.id });
}

/** `expectedHeadOid` makes GitHub refuse if anyone has pushed in the meantime. */
export async function commitFiles(
  scope: Scope,
  pull: PullRequest,
  message: string,
  files: ReadonlyMap<string, Buffer>,
): Promise<string> {
  const [headline, ...body] = message.split("\n");
  const input = {
    branch: { repositoryNameWithOwner: pull.repo, branchName: pull.headBranch },
    expectedHeadOid: pull.head,
    message: { headline, body: body.join("\n").trim() },
    fileChanges: {
      additions: [...files].map(([path, bytes]) => ({ path, contents: bytes.toString("base64") })),
    },
  };
  const result = await scope.octokit.graphql<{ createCommitOnBranch: { commit: { oid: string } } }>(COMMIT, { input });
  return result.createCommitOnBranch.commit.oid;
}
