import { found, paged, Refusal } from "../http.js";
import type { FakePull } from "../pull.js";
import { nextId, now, type Reaction } from "../records.js";
import { actor, type Call, issueCommentFor, pullFor, type Routes, reviewCommentFor } from "./route.js";

export const reactionRoutes: Routes = {
  "POST /repos/{owner}/{repo}/issues/comments/{comment_id}/reactions": (call) => {
    const { pull, comment } = issueCommentFor(call, "write");
    return react(call, pull, comment.id);
  },

  "POST /repos/{owner}/{repo}/pulls/comments/{comment_id}/reactions": (call) => {
    const { pull, comment } = reviewCommentFor(call, "write");
    return react(call, pull, comment.id);
  },

  "GET /repos/{owner}/{repo}/issues/{issue_number}/reactions": (call) => {
    const wanted = call.url.searchParams.get("content");
    const reactions = reactionsTo(pullFor(call, "read"), null).filter(({ content }) => !wanted || content === wanted);
    return paged(call.url, reactions.map(reactionJson));
  },

  "POST /repos/{owner}/{repo}/issues/{issue_number}/reactions": (call) => react(call, pullFor(call, "write"), null),

  "DELETE /repos/{owner}/{repo}/issues/{issue_number}/reactions/{reaction_id}": (call) => {
    const pull = pullFor(call, "write");
    const reaction = found(reactionsTo(pull, null).find(({ id }) => id === Number(call.params.reaction_id)));
    if (reaction.user.id !== actor(call).id) throw new Refusal(403, "Only its author can delete a reaction.");
    pull.reactions.splice(pull.reactions.indexOf(reaction), 1);
    return { status: 204 };
  },
};

function react(call: Call, pull: FakePull, comment_id: number | null) {
  const user = actor(call);
  const { content } = call.body as { content: string };
  const earlier = reactionsTo(pull, comment_id).find((each) => each.user.id === user.id && each.content === content);
  const reaction = earlier ?? { id: nextId(), content, user, created_at: now(), comment_id };
  if (!earlier) pull.reactions.push(reaction);
  return { status: earlier ? 200 : 201, body: reactionJson(reaction) };
}

function reactionsTo(pull: FakePull, commentId: number | null) {
  return pull.reactions.filter(({ comment_id }) => comment_id === commentId);
}

function reactionJson({ comment_id: _, ...reaction }: Reaction) {
  return reaction;
}
