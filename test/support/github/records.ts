// What the stand-in stores, in GitHub's field names.

export interface User {
  login: string;
  id: number;
  type: "User" | "Bot" | "Organization";
}

export interface AppSummary {
  id: number;
  slug: string;
  name: string;
}

export interface Issue {
  id: number;
  number: number;
  title: string;
  body: string | null;
  state: "open" | "closed";
  user: User;
  html_url: string;
  created_at: string;
}

export interface CommitStatus {
  id: number;
  context: string;
  state: "error" | "failure" | "pending" | "success";
  description: string | null;
  target_url: string | null;
  created_at: string;
  /** Never sent to clients. */
  sha: string;
}

export interface IssueComment {
  id: number;
  body: string;
  user: User;
  html_url: string;
  author_association: string;
  performed_via_github_app: AppSummary | null;
  created_at: string;
  updated_at: string;
  /** Every body the comment has had, oldest first. Never sent to clients. */
  history: string[];
}

export interface Reaction {
  id: number;
  content: string;
  user: User;
  created_at: string;
  /** An issue comment, a review comment, or null for the pull request itself. Never sent to clients. */
  comment_id: number | null;
}

export interface Review {
  id: number;
  body: string;
  user: User;
  state: "PENDING" | "COMMENTED" | "APPROVED" | "CHANGES_REQUESTED" | "DISMISSED";
  commit_id: string;
  html_url: string;
  author_association: string;
  submitted_at?: string;
}

export type Side = "LEFT" | "RIGHT";

export interface ReviewComment {
  id: number;
  pull_request_review_id: number;
  /** The first comment of the thread; absent on that comment. */
  in_reply_to_id?: number;
  body: string;
  user: User;
  path: string;
  /** Follows the code across pushes; null once that code has changed. */
  line: number | null;
  start_line: number | null;
  side: Side;
  start_side: Side | null;
  original_line: number;
  original_start_line: number | null;
  commit_id: string;
  original_commit_id: string;
  diff_hunk: string;
  html_url: string;
  author_association: string;
  created_at: string;
  updated_at: string;
}

export interface CheckRun {
  id: number;
  name: string;
  head_sha: string;
  status: string;
  conclusion: string | null;
  external_id: string;
  details_url: string | null;
  html_url: string;
  started_at: string;
  completed_at: string | null;
  app: AppSummary;
  output: { title: string | null; summary: string | null; text: string | null; annotations_count: number };
  /** Never sent to clients, like `actions`. */
  annotations: Record<string, unknown>[];
  actions: Record<string, string>[];
}

// Above 2^32, as GitHub's ids are, and never shared between kinds of record.
let lastId = 5_000_000_000;
const userIds = new Map<string, number>();

export function nextId() {
  return ++lastId;
}

export function now() {
  return timestamp(Date.now());
}

export function timestamp(milliseconds: number) {
  return new Date(milliseconds).toISOString().replace(/\.\d+Z$/, "Z");
}

export function user(login: string): User {
  const id = userIds.get(login) ?? nextId();
  userIds.set(login, id);
  return { login, id, type: login.endsWith("[bot]") ? "Bot" : "User" };
}

export function commentJson({ history: _, ...comment }: IssueComment) {
  return comment;
}

export function checkJson({ annotations: _annotations, actions: _actions, ...run }: CheckRun) {
  return run;
}

export function queuedCheckRun(repoUrl: string, app: AppSummary, name: string, head_sha: string): CheckRun {
  const id = nextId();
  return {
    id,
    name,
    head_sha,
    status: "queued",
    conclusion: null,
    external_id: "",
    details_url: null,
    html_url: `${repoUrl}/runs/${id}`,
    started_at: now(),
    completed_at: null,
    app,
    output: { title: null, summary: null, text: null, annotations_count: 0 },
    annotations: [],
    actions: [],
  };
}
