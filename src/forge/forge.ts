import type { Side } from "../repo/diff.js";
import type { Remote } from "../repo/mirror.js";
import type { Citation } from "../review/report.js";

export interface PullRequest {
  number: number;
  title: string;
  description: string;
  author: string;
  open: boolean;
  draft: boolean;
  head: string;
  baseBranch: string;
  defaultBranch: string;
  fromFork: boolean;
  publicRepo: boolean;
  cloneUrl: string;
  webUrl: string;
}

export interface Comment {
  id: number;
  body: string;
  /** Written under our own name. Markers in anyone else's comment mean nothing. */
  own: boolean;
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
}

/** A request that failed. Without a status, it may or may not have been carried out. */
export class ForgeError extends Error {
  override name = "ForgeError";

  constructor(
    readonly status: number | undefined,
    message: string,
  ) {
    super(message);
  }

  get ambiguous(): boolean {
    return this.status === undefined || this.status >= 500;
  }
}

/** One pull request on a code host. Creating methods are never retried here, since they may have succeeded. */
export interface Forge {
  pull(): Promise<PullRequest>;
  remote(pull: PullRequest): Remote;
  mergeBase(pull: PullRequest): Promise<string>;
  /** The policy file on the default branch, without git. */
  ownPolicy(): Promise<{ name: string; text: string } | undefined>;
  /** The policy file in the owner's `.github` repository, unless it is private and this one is public. */
  ownerPolicy(pull: PullRequest): Promise<{ name: string; text: string } | undefined>;
  canWrite(login: string): Promise<boolean>;
  permalink(pull: PullRequest, commit: string, citation: Citation): string;

  comments(): Promise<Comment[]>;
  createComment(body: string): Promise<Comment>;
  updateComment(id: number, body: string): Promise<void>;
  react(commentId: number): Promise<void>;

  /** The host's own patch for each file, which decides where inline comments may go. */
  patches(): Promise<Map<string, string>>;
  inlineComments(): Promise<Comment[]>;
  reviews(): Promise<Review[]>;
  createReview(review: NewReview): Promise<void>;
  /** Deletes a pending review, or withdraws a request for changes. */
  withdrawReview(review: Review, reason: string): Promise<void>;

  /** Updates the head's running check, or adds one unless the latest already says the same. */
  setCheck(check: Check): Promise<void>;
}
