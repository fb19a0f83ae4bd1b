import type { PolicyFile } from "../config/policy.js";
import type { Side } from "../repo/diff.js";
import type { Remote } from "../repo/mirror/mirror.js";
import type { Cited } from "../review/citations/citations.js";
import type { Citation } from "../review/report.js";

export interface PullAddress {
  owner: string;
  repo: string;
  number: number;
}

export interface PullRequest {
  number: number;
  title: string;
  description: string;
  author: string;
  open: boolean;
  draft: boolean;
  labels: string[];
  head: string;
  headBranch: string;
  baseBranch: string;
  defaultBranch: string;
  fromFork: boolean;
  publicRepo: boolean;
  /** `owner/name`. */
  repo: string;
  cloneUrl: string;
  webUrl: string;
}

export interface Comment {
  id: number;
  body: string;
  author: string;
  url: string;
  /** Written under our own name. Markers in anyone else's comment mean nothing. */
  own: boolean;
}

export interface InlineComment extends Comment {
  /** The id of its thread's first comment. */
  thread: number;
  /** `quote` is the line as it was when the comment was written. */
  place: Cited;
}

export interface Review extends Comment {
  state: "pending" | "changes-requested" | "other";
}

export interface Anchor {
  path: string;
  side: Side;
  line: number;
  endLine: number;
}

export interface NewReview {
  head: string;
  body: string;
  requestChanges: boolean;
  comments: readonly (Anchor & { body: string })[];
}

export interface Check {
  head: string;
  state: "running" | "success" | "neutral" | "failure";
  title: string;
  summary: string;
  /** It passes without a review, so it must not replace another pull request's check that holds this commit back. */
  skipped?: boolean;
  /** The review failed or is incomplete, and nobody has excused that. It must not look clean, whatever the gate. */
  unfinished?: boolean;
}

/** A check of ours, as the host has it. */
export interface PostedCheck {
  /** The pull request that it is about. */
  pull: number;
  /** A `warning` is a commit status that neither passes nor fails. */
  state: Check["state"] | "warning";
  title: string;
}

/** A commit that a merge queue has made: one pull request, on top of the base branch or of the entry ahead. */
export interface MergeGroup {
  head: string;
  parent: string;
  baseBranch: string;
  number: number;
}

/** A merge group's check, and those of its pull requests. */
export interface GroupCheck extends Check {
  results: readonly PostedCheck[];
}

export const CHECK_NAME = "Crosscheck";

export type CiResults = Record<"passed" | "failed" | "pending", number>;

/** A request that failed. Without a status, it may or may not have been carried out. */
export class ForgeError extends Error {
  override name = "ForgeError";

  constructor(
    readonly status: number | undefined,
    message: string,
    /** How long the host asked us to stay away. */
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }

  get ambiguous(): boolean {
    return this.status === undefined || this.status >= 500;
  }

  /** The host is down or rate limiting us, so other requests would fail too, and this one may succeed later. */
  get outage(): boolean {
    return this.ambiguous || this.status === 429;
  }
}

/** Gives undefined where the host refuses with one of these statuses. */
export async function unless<T>(statuses: readonly number[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof ForgeError && statuses.includes(error.status ?? 0)) return undefined;
    throw error;
  }
}

/** False where the host refuses with one of these statuses. */
export async function succeeds(statuses: readonly number[], request: Promise<unknown>): Promise<boolean> {
  const done = request.then(() => true);
  return (await unless(statuses, done)) ?? false;
}

/** One pull request on a code host. Creating methods are never retried here, since they may have succeeded. */
export interface Forge {
  pull(): Promise<PullRequest>;
  remote(pull: PullRequest): Remote;
  /** Undefined if the host cannot say, and git must work it out. */
  mergeBase(pull: PullRequest): Promise<string | undefined>;
  /** The policy file on the default branch of this repository, or of its owner's `.github` repository. */
  policyFile(from: "own" | "owner", pull: PullRequest): Promise<PolicyFile | undefined>;
  commitMessages(): Promise<string[]>;
  /** The title and text of an issue of this repository. */
  issue(number: number): Promise<string | undefined>;
  ci(head: string): Promise<CiResults>;
  /** The name under which our comments appear. */
  login(): Promise<string>;
  canWrite(login: string): Promise<boolean>;
  permalink(pull: PullRequest, commit: string, citation: Citation): string;

  comments(): Promise<Comment[]>;
  createComment(body: string): Promise<Comment>;
  updateComment(id: number, body: string): Promise<void>;
  acknowledge(comment: { id: number; inline: boolean }): Promise<void>;

  /** The host's own patch for each file, which decides where inline comments may go. */
  patches(): Promise<Map<string, string>>;
  inlineComments(): Promise<InlineComment[]>;
  reply(thread: InlineComment, body: string): Promise<void>;
  /** Who resolved each resolved thread. Undefined where we may not ask. */
  resolvedThreads(): Promise<Map<number, string> | undefined>;
  /** Does nothing where we lack the permission. */
  resolveThread(thread: number): Promise<void>;
  reviews(): Promise<Review[]>;
  createReview(review: NewReview): Promise<void>;
  /** Deletes a pending review, or withdraws a request for changes, unless the branch's protection forbids that. */
  withdrawReview(review: Review, reason: string): Promise<void>;

  /** Updates the head's running check, or adds one unless the latest already says the same. */
  setCheck(check: Check): Promise<void>;
  /** What this pull request's check on a commit says now. */
  latestCheck?(head: string): Promise<PostedCheck | undefined>;
  /** Gives a merge queue's commit the worst result among its pull requests, and returns that. */
  answerMergeGroup?(group: MergeGroup): Promise<GroupCheck>;
  setLabel(name: string, present: boolean): Promise<void>;
  setThumbsUp(present: boolean): Promise<void>;
  /** Commits on top of `pull.head`, and only if that is still the head. Returns the new commit. */
  commit(pull: PullRequest, message: string, files: ReadonlyMap<string, Buffer>): Promise<string>;

  /** Whether inline comments can span lines and carry one-click suggestions. */
  readonly suggestions: boolean;
  /** Whether a merge into a branch other than the default one closes the linked issues. */
  readonly closesFromAnyBranch: boolean;
  /** A note in our thread is a comment of its own. Otherwise it is an edit, of which nobody is notified. */
  readonly repliesInThreads: boolean;
}

/** Links each citation of a change to the commit that has its code. */
export function linker(forge: Forge, pull: PullRequest, commits: Record<Side, string>): (citation: Citation) => string {
  return (citation) => forge.permalink(pull, citation.commit ?? commits[citation.side], citation);
}
