import { anchor, type DraftComment } from "./anchors.js";
import { checkBodyLength, unprocessable } from "./http.js";
import type { FakePull } from "./pull.js";
import { nextId, now, type Review, type ReviewComment, type User } from "./records.js";

const STATES = { APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED", COMMENT: "COMMENTED" } as const;

export interface DraftReview {
  commit_id?: string;
  body?: string;
  event?: keyof typeof STATES;
  comments?: DraftComment[];
}

export function buildReview(
  pull: FakePull,
  user: User,
  { event, body = "", commit_id = pull.headSha }: DraftReview,
): Review {
  if (pull.reviews.some((review) => review.state === "PENDING" && review.user.id === user.id)) {
    throw unprocessable("User can only have one pending review per pull request");
  }
  // This also refuses a commit that a force-push has dropped.
  if (commit_id !== pull.headSha && !pull.commits().includes(commit_id)) {
    throw unprocessable("The commitOID is not part of the pull request");
  }
  if (user.login === pull.author && (event === "APPROVE" || event === "REQUEST_CHANGES")) {
    throw unprocessable(`Can not ${event === "APPROVE" ? "approve" : "request changes on"} your own pull request`);
  }
  if ((event === "COMMENT" || event === "REQUEST_CHANGES") && body.trim() === "") {
    throw unprocessable(`A body is required for the ${event} event`);
  }
  checkBodyLength("PullRequestReview", body);
  const id = nextId();
  return {
    id,
    body,
    user,
    commit_id,
    state: event ? STATES[event] : "PENDING",
    html_url: `${pull.url}#pullrequestreview-${id}`,
    author_association: pull.associationOf(user.login),
    submitted_at: event && now(),
  };
}

export function buildComment(pull: FakePull, review: Review, draft: DraftComment): ReviewComment {
  const place = anchor(pull.files(review.commit_id), draft);
  return {
    ...place,
    original_line: place.line,
    original_start_line: place.start_line,
    commit_id: review.commit_id,
    original_commit_id: review.commit_id,
    ...authored(pull, review, draft.body),
  };
}

/** A reply takes the place of its thread, even an outdated one. */
export function buildReply(pull: FakePull, review: Review, parent: ReviewComment, body: string): ReviewComment {
  if (parent.in_reply_to_id !== undefined) throw unprocessable("Replies to replies are not supported");
  return { ...parent, in_reply_to_id: parent.id, ...authored(pull, review, body) };
}

function authored(pull: FakePull, review: Review, body: string) {
  if (body.trim() === "") throw unprocessable("Pull request review comment body can't be blank");
  checkBodyLength("PullRequestReviewComment", body);
  const id = nextId();
  return {
    id,
    pull_request_review_id: review.id,
    body,
    user: review.user,
    html_url: `${pull.url}#discussion_r${id}`,
    author_association: review.author_association,
    created_at: now(),
    updated_at: now(),
  };
}
