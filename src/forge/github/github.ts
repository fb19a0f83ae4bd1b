import type { PolicyFile } from "../../config/policy.js";
import type { Remote } from "../../repo/mirror/mirror.js";
import type { Citation } from "../../review/report.js";
import {
  type Check,
  type CiResults,
  type Comment,
  type Forge,
  ForgeError,
  type GroupCheck,
  type InlineComment,
  type MergeGroup,
  type NewReview,
  type PostedCheck,
  type PullAddress,
  type PullRequest,
  type Review,
  unless,
} from "../forge.js";
import { writeOnce } from "../retry.js";
import { checkListed, commentedLine, fetchPolicy, type HostedFile, pathAndLines } from "../shared.js";
import { CHECK_RUNS, latestCheck, readCi } from "./checks.js";
import { commitsBetween } from "./compare.js";
import { commitFiles, listResolved, resolveThread } from "./graphql.js";
import { answerMergeGroup, updateMergeGroups } from "./merge-queue.js";
import type { GitHubAccess, Scope } from "./scope.js";

type Authored = { id: number; body?: string | null; html_url: string; user: { login: string } | null };

const PAGE = { per_page: 100 };
/** GitHub lists no more of a pull request's commits. */
const LISTED_COMMITS = 250;
const MAX_COMMITS = 5000;
const REVIEW_STATES: Readonly<Record<string, Review["state"]>> = {
  PENDING: "pending",
  CHANGES_REQUESTED: "changes-requested",
};

/** For `paginate`, on the lists that GitHub does not end by itself. */
function withinListLimit(): <T>(page: { data: T[] }) => T[] {
  let count = 0;
  return ({ data }) => {
    count += data.length;
    checkListed(count);
    return data;
  };
}

export class GitHub implements Forge {
  readonly suggestions = true;
  readonly closesFromAnyBranch = false;
  readonly repliesInThreads = true;
  readonly #scope: Scope;
  readonly #rest: Scope["octokit"]["rest"];
  readonly #paginate: Scope["octokit"]["paginate"];
  readonly #repo: Scope["repo"];
  readonly #pull: Scope["repo"] & { pull_number: number };
  readonly #issue: Scope["repo"] & { issue_number: number };

  constructor(access: GitHubAccess, { owner, repo, number }: PullAddress) {
    this.#repo = { owner, repo };
    this.#scope = { unlistedChecks: new Map(), checks: CHECK_RUNS, ...access, repo: this.#repo, number };
    this.#rest = access.octokit.rest;
    this.#paginate = access.octokit.paginate;
    this.#pull = { owner, repo, pull_number: number };
    this.#issue = { owner, repo, issue_number: number };
  }

  async pull(): Promise<PullRequest> {
    const { data } = await this.#rest.pulls.get(this.#pull);
    const { repo } = data.base;
    return {
      number: data.number,
      title: data.title,
      description: data.body ?? "",
      author: data.user?.login ?? "ghost",
      open: data.state === "open",
      draft: data.draft ?? false,
      labels: data.labels?.map(({ name }) => name) ?? [],
      head: data.head.sha,
      headBranch: data.head.ref,
      baseBranch: data.base.ref,
      defaultBranch: repo.default_branch,
      // A deleted fork has no repository.
      fromFork: data.head.repo?.full_name !== repo.full_name,
      publicRepo: !repo.private,
      repo: repo.full_name,
      cloneUrl: repo.clone_url,
      webUrl: repo.html_url ?? repo.clone_url.replace(/\.git$/, ""),
    };
  }

  remote({ cloneUrl }: PullRequest): Remote {
    return { url: cloneUrl, token: this.#scope.gitToken };
  }

  /** A pull request's `base.sha` is an old tip of its base branch, not the merge base. */
  async mergeBase({ baseBranch, head, open }: PullRequest): Promise<string | undefined> {
    // Once it is merged the branch holds the head, and only that old tip leaves a change to see.
    const base = open ? baseBranch : (await this.#rest.pulls.get(this.#pull)).data.base.sha;
    const comparison = this.#rest.repos.compareCommitsWithBasehead({
      ...this.#repo,
      basehead: `${base}...${head}`,
      per_page: 1,
    });
    return (await unless([404, 422], comparison))?.data.merge_base_commit.sha;
  }

  async policyFile(from: "own" | "owner", { publicRepo }: PullRequest): Promise<PolicyFile | undefined> {
    const where = from === "own" ? this.#repo : { ...this.#repo, repo: ".github" };
    const shared = from === "owner" && (await unless([404], this.#rest.repos.get(where)));
    if (shared === undefined) return undefined;
    return fetchPolicy(
      `${where.owner}/${where.repo}`,
      shared !== false && shared.data.private && publicRepo,
      async (path) =>
        (await unless([404], this.#rest.repos.getContent({ ...where, path })))?.data as HostedFile | undefined,
    );
  }

  async commitMessages(): Promise<string[]> {
    const listed = await unless([404], this.#paginate(this.#rest.pulls.listCommits, { ...this.#pull, ...PAGE }));
    const commits = listed?.length === LISTED_COMMITS ? await this.#allCommits() : listed;
    return commits?.map(({ commit }) => commit.message) ?? [];
  }

  async #allCommits(): ReturnType<typeof commitsBetween> {
    const { base, head, state, commits } = (await this.#rest.pulls.get(this.#pull)).data;
    if (commits > MAX_COMMITS) throw new ForgeError(422, `The pull request has over ${MAX_COMMITS} commits.`);
    return commitsBetween(this.#scope, state === "open" ? base.ref : base.sha, head.sha);
  }

  async issue(issue_number: number): Promise<string | undefined> {
    const issue = (await unless([403, 404, 410], this.#rest.issues.get({ ...this.#repo, issue_number })))?.data;
    // GitHub redirects to an issue that has been moved, perhaps into a private repository.
    const here = `/${this.#repo.owner}/${this.#repo.repo}`.toLowerCase();
    const moved = issue?.repository_url !== undefined && !issue.repository_url.toLowerCase().endsWith(here);
    return issue && !moved ? `${issue.title}\n\n${issue.body ?? ""}` : undefined;
  }

  ci(head: string): Promise<CiResults> {
    return readCi(this.#scope, head);
  }

  login(): Promise<string> {
    return this.#scope.login();
  }

  async canWrite(username: string): Promise<boolean> {
    const answer = await unless([404], this.#rest.repos.getCollaboratorPermissionLevel({ ...this.#repo, username }));
    return ["admin", "maintain", "write"].includes(answer?.data.permission ?? "");
  }

  permalink({ webUrl }: PullRequest, commit: string, citation: Citation): string {
    return `${webUrl}/blob/${commit}/${pathAndLines(citation, "?plain=1")}`;
  }

  async comments(): Promise<Comment[]> {
    const all = await this.#paginate(this.#rest.issues.listComments, { ...this.#issue, ...PAGE }, withinListLimit());
    return Promise.all(all.map((comment) => this.#toComment(comment)));
  }

  async createComment(body: string): Promise<Comment> {
    const { data } = await this.#rest.issues.createComment({ ...this.#issue, body });
    // Nothing may fail between the write and its return, or the comment would be written again.
    return { id: data.id, body, author: data.user?.login ?? "ghost", url: data.html_url, own: true };
  }

  async updateComment(comment_id: number, body: string): Promise<void> {
    await this.#rest.issues.updateComment({ ...this.#repo, comment_id, body });
  }

  async acknowledge({ id, inline }: { id: number; inline: boolean }): Promise<void> {
    const { createForIssueComment, createForPullRequestReviewComment } = this.#rest.reactions;
    await (inline ? createForPullRequestReviewComment : createForIssueComment)({
      ...this.#repo,
      comment_id: id,
      content: "eyes",
    });
  }

  async patches(): Promise<Map<string, string>> {
    const files = await this.#paginate(this.#rest.pulls.listFiles, { ...this.#pull, ...PAGE });
    return new Map(files.map(({ filename, patch }) => [filename, patch ?? ""]));
  }

  async inlineComments(): Promise<InlineComment[]> {
    const all = await this.#paginate(
      this.#rest.pulls.listReviewComments,
      { ...this.#pull, ...PAGE },
      withinListLimit(),
    );
    return Promise.all(
      all.map(async (comment) => ({
        ...(await this.#toComment(comment)),
        thread: comment.in_reply_to_id ?? comment.id,
        place: {
          path: comment.path,
          line: comment.line ?? comment.original_line ?? 1,
          side: comment.side === "LEFT" ? "base" : "head",
          quote: commentedLine(comment.diff_hunk),
        },
      })),
    );
  }

  async reply({ thread }: InlineComment, body: string): Promise<void> {
    await this.#rest.pulls.createReplyForReviewComment({ ...this.#pull, comment_id: thread, body });
  }

  resolvedThreads(): Promise<Map<number, string> | undefined> {
    return unless([403, 404, 422], listResolved(this.#scope));
  }

  async resolveThread(thread: number): Promise<void> {
    // Each try checks whether the thread is resolved already.
    const resolving = writeOnce(
      () => resolveThread(this.#scope, thread),
      async () => undefined,
    );
    await unless([403, 404, 422], resolving);
  }

  async reviews(): Promise<Review[]> {
    const all = await this.#paginate(this.#rest.pulls.listReviews, { ...this.#pull, ...PAGE }, withinListLimit());
    return Promise.all(
      all.map(async (review) => ({
        ...(await this.#toComment(review)),
        state: REVIEW_STATES[review.state] ?? "other",
      })),
    );
  }

  async createReview({ head, body, requestChanges, comments }: NewReview): Promise<void> {
    await this.#rest.pulls.createReview({
      ...this.#pull,
      commit_id: head,
      body,
      event: requestChanges ? "REQUEST_CHANGES" : "COMMENT",
      comments: comments.map(({ path, line, endLine, body, ...anchor }) => {
        const side = anchor.side === "head" ? "RIGHT" : "LEFT";
        return { path, body, side, line: endLine, ...(line < endLine && { start_line: line, start_side: side }) };
      }),
    });
  }

  async withdrawReview({ id, state }: Review, message: string): Promise<void> {
    const review = { ...this.#pull, review_id: id };
    // It may be gone by now: withdrawn by someone else, or by a try of ours that seemed to fail.
    if (state === "pending") await unless([404], this.#rest.pulls.deletePendingReview(review));
    else await unless([403, 404, 422], this.#rest.pulls.dismissReview({ ...review, message }));
  }

  async setCheck(check: Check): Promise<void> {
    const scope = this.#scope;
    const before = await scope.checks.set(scope, check);
    if (before.some(({ pull }) => pull === scope.number)) await updateMergeGroups(scope);
  }

  latestCheck(head: string): Promise<PostedCheck | undefined> {
    return latestCheck(this.#scope, head);
  }

  answerMergeGroup(group: MergeGroup): Promise<GroupCheck> {
    return answerMergeGroup(this.#scope, group);
  }

  async setLabel(name: string, present: boolean): Promise<void> {
    if (present) await this.#rest.issues.addLabels({ ...this.#issue, labels: [name] });
    else await unless([404], this.#rest.issues.removeLabel({ ...this.#issue, name }));
  }

  /** Adding a reaction that is already there returns it, which is the cheapest way to learn its id. */
  async setThumbsUp(present: boolean): Promise<void> {
    const { data } = await this.#rest.reactions.createForIssue({ ...this.#issue, content: "+1" });
    if (!present) await unless([404], this.#rest.reactions.deleteForIssue({ ...this.#issue, reaction_id: data.id }));
  }

  commit(pull: PullRequest, message: string, files: ReadonlyMap<string, Buffer>): Promise<string> {
    return commitFiles(this.#scope, pull, message, files);
  }

  async #toComment({ id, body, user, html_url }: Authored): Promise<Comment> {
    const author = user?.login ?? "ghost";
    return {
      id,
      body: body ?? "",
      author,
      url: html_url,
      own: author.toLowerCase() === (await this.#scope.login()).toLowerCase(),
    };
  }
}
