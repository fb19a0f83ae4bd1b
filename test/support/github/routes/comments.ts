import { checkBodyLength, paged, unprocessable } from "../http.js";
import { commentJson, now } from "../records.js";
import { actor, type Call, issueCommentFor, pullFor, type Routes, updatedSince } from "./route.js";

export const commentRoutes: Routes = {
  "GET /repos/{owner}/{repo}/issues/{issue_number}/comments": (call) =>
    paged(call.url, updatedSince(call, pullFor(call, "read").comments).map(commentJson)),

  "POST /repos/{owner}/{repo}/issues/{issue_number}/comments": (call) => {
    const comment = pullFor(call, "write").addComment(actor(call).login, checkedBody(call));
    return { status: 201, body: commentJson(comment) };
  },

  "GET /repos/{owner}/{repo}/issues/comments/{comment_id}": (call) => ({
    status: 200,
    body: commentJson(issueCommentFor(call, "read").comment),
  }),

  "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}": (call) => {
    const { comment } = ownComment(call);
    comment.body = checkedBody(call);
    comment.updated_at = now();
    comment.history.push(comment.body);
    return { status: 200, body: commentJson(comment) };
  },

  "DELETE /repos/{owner}/{repo}/issues/comments/{comment_id}": (call) => {
    const { pull, comment } = ownComment(call);
    pull.comments.splice(pull.comments.indexOf(comment), 1);
    return { status: 204 };
  },
};

function checkedBody(call: Call) {
  const { body } = call.body as { body: string };
  if (body.trim() === "") throw unprocessable("Body cannot be blank");
  checkBodyLength("IssueComment", body);
  return body;
}

// GitHub lets maintainers change other people's comments, but a reviewer that does so has a bug.
function ownComment(call: Call) {
  const match = issueCommentFor(call, "write");
  if (match.comment.user.id !== actor(call).id) throw unprocessable("Only the author can change this comment");
  return match;
}
