import { checkBodyLength, found, paged, unprocessable } from "../http.js";
import { commentJson, nextId, now } from "../records.js";
import { actor, type Call, pullFor, type Routes, repoFor, updatedSince } from "./route.js";

export const commentRoutes: Routes = {
  "GET /repos/{owner}/{repo}/issues/{issue_number}/comments": (call) =>
    paged(call.url, updatedSince(call, pullFor(call, "read").comments).map(commentJson)),

  "POST /repos/{owner}/{repo}/issues/{issue_number}/comments": (call) => {
    const comment = pullFor(call, "write").addComment(actor(call).login, checkedBody(call));
    return { status: 201, body: commentJson(comment) };
  },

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

  "POST /repos/{owner}/{repo}/issues/comments/{comment_id}/reactions": (call) => {
    const { pull, comment } = findComment(call);
    const user = actor(call);
    const { content } = call.body as { content: string };
    const earlier = pull.reactions.find(
      (reaction) => reaction.comment_id === comment.id && reaction.user.id === user.id && reaction.content === content,
    );
    const reaction = earlier ?? { id: nextId(), content, user, created_at: now(), comment_id: comment.id };
    if (!earlier) pull.reactions.push(reaction);
    return { status: earlier ? 200 : 201, body: { ...reaction, comment_id: undefined } };
  },
};

function checkedBody(call: Call) {
  const { body } = call.body as { body: string };
  if (body.trim() === "") throw unprocessable("Body cannot be blank");
  checkBodyLength("IssueComment", body);
  return body;
}

function findComment(call: Call) {
  const { pulls } = repoFor(call, "pull_requests", "write");
  const all = pulls.flatMap((pull) => pull.comments.map((comment) => ({ pull, comment })));
  return found(all.find(({ comment }) => comment.id === Number(call.params.comment_id)));
}

// GitHub lets maintainers change other people's comments, but a reviewer that does so has a bug.
function ownComment(call: Call) {
  const match = findComment(call);
  if (match.comment.user.id !== actor(call).id) throw unprocessable("Only the author can change this comment");
  return match;
}
