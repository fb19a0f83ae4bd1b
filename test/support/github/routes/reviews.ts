import { buildComment, buildReview, type DraftReview } from "../drafts.js";
import { found, paged, Refusal, unprocessable } from "../http.js";
import type { FakePull } from "../pull.js";
import { actor, type Call, pullFor, type Routes, reviewCommentFor, updatedSince } from "./route.js";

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
    const comments = pullFor(call, "read").publishedComments();
    if (call.url.searchParams.has("sort") && call.url.searchParams.get("direction") === "desc") comments.reverse();
    return paged(call.url, updatedSince(call, comments));
  },

  "GET /repos/{owner}/{repo}/pulls/comments/{comment_id}": (call) => ({
    status: 200,
    body: reviewCommentFor(call, "read").comment,
  }),

  "POST /repos/{owner}/{repo}/pulls/{pull_number}/comments/{comment_id}/replies": (call) => {
    const { body } = call.body as { body: string };
    const reply = { body, inReplyTo: Number(call.params.comment_id) };
    return { status: 201, body: pullFor(call, "write").addReviewComment(actor(call).login, reply) };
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
