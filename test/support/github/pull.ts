import { APP, BOT_LOGIN } from "./app.js";
import { followLine } from "./diff.js";
import { type IssueComment, nextId, now, type Reaction, type Review, type ReviewComment, user } from "./records.js";
import type { FakeRepo } from "./repo.js";
import { commentEvent, type PullAction, pullEvent } from "./webhooks.js";

export interface PullOptions {
  head: string;
  base?: string;
  title?: string;
  body?: string | null;
  author?: string;
  draft?: boolean;
  fork?: boolean;
  labels?: string[];
}

export class FakePull {
  readonly id = nextId();
  readonly repo: FakeRepo;
  readonly number: number;
  readonly url: string;
  readonly head: string;
  readonly base: string;
  readonly author: string;
  readonly fork: boolean;
  /** The base's tip when the pull request was opened: possibly stale, and not the merge base. */
  readonly baseSha: string;
  readonly createdAt = now();
  readonly comments: IssueComment[] = [];
  readonly reactions: Reaction[] = [];
  readonly reviews: Review[] = [];
  readonly reviewComments: ReviewComment[] = [];
  title: string;
  body: string | null;
  labels: string[];
  draft: boolean;
  state: "open" | "closed" = "open";
  headSha: string;
  previousHeadSha: string;

  constructor(repo: FakeRepo, number: number, options: PullOptions) {
    this.repo = repo;
    this.number = number;
    this.url = `${repo.url}/pull/${number}`;
    this.head = options.head;
    this.base = options.base ?? repo.defaultBranch;
    this.author = options.author ?? "contributor";
    this.fork = options.fork ?? false;
    this.title = options.title ?? "Change";
    // GitHub sends an empty description as null.
    this.body = options.body || null;
    this.labels = options.labels ?? [];
    this.draft = options.draft ?? false;
    this.baseSha = repo.git("rev-parse", "--verify", `refs/heads/${this.base}`);
    this.headSha = this.#copyHead();
    this.previousHeadSha = this.headSha;
  }

  /** Reads the head branch again, force-pushes included, and returns the new head. */
  push() {
    this.previousHeadSha = this.headSha;
    this.headSha = this.#copyHead();
    for (const comment of this.reviewComments) this.#moveToHead(comment);
    return this.headSha;
  }

  addComment(login: string, body: string) {
    const id = nextId();
    const comment: IssueComment = {
      id,
      body,
      user: user(login),
      html_url: `${this.url}#issuecomment-${id}`,
      author_association: this.associationOf(login),
      performed_via_github_app: login === BOT_LOGIN ? APP : null,
      created_at: now(),
      updated_at: now(),
      history: [body],
    };
    this.comments.push(comment);
    return comment;
  }

  /** The payload only describes the pull request: set `state` or `draft` first. */
  event(action: PullAction, extra: Record<string, unknown> = {}) {
    return pullEvent(this, action, extra);
  }

  commentEvent(comment: IssueComment) {
    return commentEvent(this, comment);
  }

  /** Everyone looks like an outsider, as private members of an organisation do. */
  associationOf(login: string) {
    return login === this.author ? "CONTRIBUTOR" : "NONE";
  }

  commits() {
    return this.repo.commitsBetween(this.#baseTip(), this.headSha);
  }

  files(commit = this.headSha) {
    return this.repo.diff(this.repo.mergeBase(this.#baseTip(), commit) ?? this.baseSha, commit);
  }

  json() {
    const files = this.files();
    const end = (ref: string, sha: string, repo: ReturnType<FakeRepo["json"]>) => {
      return { label: `${repo.owner.login}:${ref}`, ref, sha, user: repo.owner, repo };
    };
    return {
      id: this.id,
      number: this.number,
      url: `${this.repo.json().url}/pulls/${this.number}`,
      html_url: this.url,
      state: this.state,
      locked: false,
      draft: this.draft,
      merged: false,
      title: this.title,
      body: this.body,
      user: user(this.author),
      author_association: this.associationOf(this.author),
      labels: this.labels.map((name) => ({ name })),
      created_at: this.createdAt,
      updated_at: now(),
      head: end(this.head, this.headSha, this.repo.json(this.fork ? this.author : undefined)),
      base: end(this.base, this.baseSha, this.repo.json()),
      comments: this.comments.length,
      review_comments: this.reviewComments.length,
      commits: this.commits().length,
      additions: files.reduce((sum, file) => sum + file.additions, 0),
      deletions: files.reduce((sum, file) => sum + file.deletions, 0),
      changed_files: files.length,
    };
  }

  #baseTip() {
    return this.repo.resolve(`refs/heads/${this.base}`) ?? this.baseSha;
  }

  #copyHead() {
    const pullRef = `refs/pull/${this.number}/head`;
    this.repo.copyBranch(this.head, this.fork ? [pullRef] : [pullRef, `refs/heads/${this.head}`]);
    return this.repo.git("rev-parse", pullRef);
  }

  #moveToHead(comment: ReviewComment) {
    const follow = (line: number | null, side: string | null) => {
      if (line === null || side === "LEFT") return line;
      return followLine(this.repo.bareDir, comment.commit_id, this.headSha, comment.path, line);
    };
    const line = follow(comment.line, comment.side);
    const start = follow(comment.start_line, comment.start_side);
    const isOutdated = line === null || (start === null && comment.start_line !== null);
    const moved = { line, start_line: start, commit_id: this.headSha };
    Object.assign(comment, isOutdated ? { line: null, start_line: null } : moved);
  }
}
