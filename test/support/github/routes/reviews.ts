import { checkBodyLength, found, paged, Refusal, unprocessable } from "../http.js";
import type { FakePull } from "../pull.js";
import { nextId, now, type Review, type ReviewComment, type User } from "../records.js";
import { anchor, type DraftComment } from "./anchors.js";
import { actor, type Call, pullFor, type Routes, updatedSince } from "./route.js";

const STATES = { APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED", COMMENT: "COMMENTED" } as const;

interface DraftReview {
  commit_id?: string;
  body?: string;
  event?: keyof typeof STATES;
  comments?: DraftComment[];
}

export const reviewRoutes: Routes = {
  "GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews": (call) =>
    paged(call.url, visibleReviews(call, pullFor(call, "read"))),

  "POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews": (call) => {
    const pull = pullFor(call, "write");
    const draft = call.body as DraftReview;
    const review = buildReview(pull, actor(call), draft);
    const comments = (draft.comments ?? []).map((comment) => buildComment(pull, review, comment));
    // Stored only now, because one bad comment refuses the whole review.
    pull.reviews.push(review);
    pull.reviewComments.push(...comments);
    return { status: 200, body: review };
  },

  "DELETE /repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}": (call) => {
    const { pull, review } = findReview(call);
    if (review.state !== "PENDING") throw unprocessable("Can not delete a non-pending pull request review");
    pull.reviews.splice(pull.reviews.indexOf(review), 1);
    const kept = pull.reviewComments.filter((comment) => comment.pull_request_review_id !== review.id);
    pull.reviewComments.splice(0, Infinity, ...kept);
    return { status: 200, body: review };
  },

  "PUT /repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}/dismissals": (call) => {
    const { pull, review } = findReview(call);
    if (call.caller.kind !== "installation" && !pull.repo.canWrite(actor(call).login)) {
      throw new Refusal(403, "Must have push access to dismiss a review.");
    }
    if (review.state !== "APPROVED" && review.state !== "CHANGES_REQUESTED") {
      throw unprocessable(`Can not dismiss a ${review.state.toLowerCase()} pull request review`);
    }
    review.state = "DISMISSED";
    return { status: 200, body: review };
  },

  "GET /repos/{owner}/{repo}/pulls/{pull_number}/comments": (call) => {
    const pull = pullFor(call, "read");
    const pending = pull.reviews.filter(({ state }) => state === "PENDING").map(({ id }) => id);
    const comments = pull.reviewComments.filter((comment) => !pending.includes(comment.pull_request_review_id));
    if (call.url.searchParams.has("sort") && call.url.searchParams.get("direction") === "desc") comments.reverse();
    return paged(call.url, updatedSince(call, comments));
  },
};

function visibleReviews({ caller }: Call, pull: FakePull) {
  return pull.reviews.filter(
    ({ state, user }) => state !== "PENDING" || ("user" in caller && caller.user.id === user.id),
  );
}

function findReview(call: Call) {
  const pull = pullFor(call, "write");
  return { pull, review: found(visibleReviews(call, pull).find(({ id }) => id === Number(call.params.review_id))) };
}

function buildReview(pull: FakePull, user: User, { event, body = "", commit_id = pull.headSha }: DraftReview): Review {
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

function buildComment(pull: FakePull, review: Review, draft: DraftComment): ReviewComment {
  if (draft.body.trim() === "") throw unprocessable("Pull request review comment body can't be blank");
  checkBodyLength("PullRequestReviewComment", draft.body);
  const place = anchor(pull.files(review.commit_id), draft);
  const id = nextId();
  return {
    id,
    pull_request_review_id: review.id,
    body: draft.body,
    user: review.user,
    ...place,
    original_line: place.line,
    original_start_line: place.start_line,
    commit_id: review.commit_id,
    original_commit_id: review.commit_id,
    html_url: `${pull.url}#discussion_r${id}`,
    author_association: review.author_association,
    created_at: now(),
    updated_at: now(),
  };
}
