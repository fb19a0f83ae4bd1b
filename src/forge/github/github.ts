import type { Octokit } from "@octokit/rest";
import { POLICY_PATH, type PolicyFile } from "../../config/policy.js";
import { PolicyError } from "../../errors.js";
import { formatBytes, LIMITS } from "../../limits.js";
import type { Remote } from "../../repo/mirror.js";
import { decodeText } from "../../repo/text.js";
import type { Citation } from "../../review/report.js";
import {
  type Check,
  type Comment,
  type Forge,
  ForgeError,
  type NewReview,
  type PullRequest,
  type Review,
} from "../forge.js";
import { writeOnce } from "../write-once.js";

export const CHECK_NAME = "Crosscheck";

export interface PullAddress {
  owner: string;
  repo: string;
  number: number;
}

export interface GitHubAccess {
  octokit: Octokit;
  /** The name under which our comments appear. */
  login(): Promise<string>;
  gitToken(): Promise<string | undefined>;
  /** Only an App can write check runs. */
  appId?: number;
}

type Authored = { id: number; body?: string | null; user: { login: string } | null };

export class GitHub implements Forge {
  readonly #access: GitHubAccess;
  readonly #octokit: Octokit;
  readonly #repo: { owner: string; repo: string };
  readonly #pull: { owner: string; repo: string; pull_number: number };
  readonly #issue: { owner: string; repo: string; issue_number: number };

  constructor(access: GitHubAccess, { owner, repo, number }: PullAddress) {
    this.#access = access;
    this.#octokit = access.octokit;
    this.#repo = { owner, repo };
    this.#pull = { owner, repo, pull_number: number };
    this.#issue = { owner, repo, issue_number: number };
  }

  async pull(): Promise<PullRequest> {
    const { data } = await this.#octokit.rest.pulls.get(this.#pull);
    const { repo } = data.base;
    return {
      number: data.number,
      title: data.title,
      description: data.body ?? "",
      author: data.user.login,
      open: data.state === "open",
      draft: data.draft ?? false,
      head: data.head.sha,
      baseBranch: data.base.ref,
      defaultBranch: repo.default_branch,
      // A deleted fork has no repository.
      fromFork: data.head.repo?.full_name !== repo.full_name,
      publicRepo: !repo.private,
      cloneUrl: repo.clone_url,
      webUrl: repo.html_url,
    };
  }

  remote({ cloneUrl }: PullRequest): Remote {
    return { url: cloneUrl, token: () => this.#access.gitToken() };
  }

  /** A pull request's `base.sha` is an old tip of its base branch, not the merge base. */
  async mergeBase({ baseBranch, head }: PullRequest): Promise<string> {
    const query = { ...this.#repo, basehead: `${baseBranch}...${head}`, per_page: 1 };
    return (await this.#octokit.rest.repos.compareCommitsWithBasehead(query)).data.merge_base_commit.sha;
  }

  ownPolicy(): Promise<PolicyFile | undefined> {
    return this.#policyIn(this.#repo.repo);
  }

  async ownerPolicy({ publicRepo }: PullRequest): Promise<PolicyFile | undefined> {
    const shared = await orMissing(this.#octokit.rest.repos.get({ ...this.#repo, repo: ".github" }));
    return !shared || (shared.data.private && publicRepo) ? undefined : this.#policyIn(".github");
  }

  async canWrite(username: string): Promise<boolean> {
    const answer = await orMissing(
      this.#octokit.rest.repos.getCollaboratorPermissionLevel({ ...this.#repo, username }),
    );
    return ["admin", "maintain", "write"].includes(answer?.data.permission ?? "");
  }

  permalink({ webUrl }: PullRequest, commit: string, { path, basePath, line, endLine }: Citation): string {
    const encode = (part: string): string =>
      encodeURIComponent(part).replace(/[()!*'~]/g, (char) => `%${char.charCodeAt(0).toString(16)}`);
    // Rendered files, such as Markdown, have no line anchors.
    const plain = /\.(md|markdown|mdx|rst|adoc|ipynb)$/i.test(path) ? "?plain=1" : "";
    const lines = endLine > line ? `L${line}-L${endLine}` : `L${line}`;
    return `${webUrl}/blob/${commit}/${(basePath ?? path).split("/").map(encode).join("/")}${plain}#${lines}`;
  }

  async comments(): Promise<Comment[]> {
    const all = await this.#octokit.paginate(this.#octokit.rest.issues.listComments, { ...this.#issue, per_page: 100 });
    return Promise.all(all.map((comment) => this.#toComment(comment)));
  }

  async createComment(body: string): Promise<Comment> {
    const { data } = await this.#octokit.rest.issues.createComment({ ...this.#issue, body });
    return { id: data.id, body, own: true };
  }

  async updateComment(comment_id: number, body: string): Promise<void> {
    await this.#octokit.rest.issues.updateComment({ ...this.#repo, comment_id, body });
  }

  async react(comment_id: number): Promise<void> {
    await this.#octokit.rest.reactions.createForIssueComment({ ...this.#repo, comment_id, content: "eyes" });
  }

  async patches(): Promise<Map<string, string>> {
    const files = await this.#octokit.paginate(this.#octokit.rest.pulls.listFiles, { ...this.#pull, per_page: 100 });
    return new Map(files.map(({ filename, patch }) => [filename, patch ?? ""]));
  }

  async inlineComments(): Promise<Comment[]> {
    const all = await this.#octokit.paginate(this.#octokit.rest.pulls.listReviewComments, {
      ...this.#pull,
      per_page: 100,
    });
    return Promise.all(all.map((comment) => this.#toComment(comment)));
  }

  async reviews(): Promise<Review[]> {
    const states: Record<string, Review["state"]> = { PENDING: "pending", CHANGES_REQUESTED: "changes-requested" };
    const all = await this.#octokit.paginate(this.#octokit.rest.pulls.listReviews, { ...this.#pull, per_page: 100 });
    return Promise.all(
      all.map(async (review) => ({ ...(await this.#toComment(review)), state: states[review.state] ?? "other" })),
    );
  }

  async createReview({ head, body, requestChanges, comments }: NewReview): Promise<void> {
    await this.#octokit.rest.pulls.createReview({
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
    if (state === "pending") await this.#octokit.rest.pulls.deletePendingReview(review);
    else await this.#octokit.rest.pulls.dismissReview({ ...review, message });
  }

  async setCheck({ head, state, title, summary }: Check): Promise<void> {
    const { appId } = this.#access;
    if (appId === undefined) return;
    const { checks } = this.#octokit.rest;
    const progress =
      state === "running" ? { status: "in_progress" as const } : { status: "completed" as const, conclusion: state };
    const fields = { ...this.#repo, ...progress, output: { title, summary } };
    const update = async (): Promise<true | undefined> => {
      const query = { ...this.#repo, ref: head, check_name: CHECK_NAME, app_id: appId, per_page: 100 };
      const latest = (await checks.listForRef(query)).data.check_runs.toSorted((a, b) => b.id - a.id)[0];
      if (!latest) return undefined;
      if (latest.status !== "completed") return checks.update({ ...fields, check_run_id: latest.id }).then(() => true);
      return (
        (latest.conclusion === state && latest.output.title === title && latest.output.summary === summary) || undefined
      );
    };
    // A fork's check run names no pull request, so the number travels in `external_id`.
    const identity = { name: CHECK_NAME, head_sha: head, external_id: String(this.#pull.pull_number) };
    if (!(await update())) await writeOnce(() => checks.create({ ...fields, ...identity }).then(() => true), update);
  }

  async #toComment({ id, body, user }: Authored): Promise<Comment> {
    return { id, body: body ?? "", own: user?.login.toLowerCase() === (await this.#access.login()).toLowerCase() };
  }

  async #policyIn(repo: string): Promise<PolicyFile | undefined> {
    for (const path of [POLICY_PATH, POLICY_PATH.replace(/yml$/, "yaml")]) {
      const file = (await orMissing(this.#octokit.rest.repos.getContent({ ...this.#repo, repo, path })))?.data;
      if (!file) continue;
      const name = `${this.#repo.owner}/${repo}/${path}`;
      const readable = !Array.isArray(file) && file.type === "file" && !(file.size > LIMITS.configBytes);
      const content = readable ? decodeText(Buffer.from(file.content, "base64")) : undefined;
      if (!content) throw new PolicyError(`${name} must be a text file of at most ${formatBytes(LIMITS.configBytes)}.`);
      return { name, text: content.text };
    }
    return undefined;
  }
}

async function orMissing<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof ForgeError && error.status === 404) return undefined;
    throw error;
  }
}
