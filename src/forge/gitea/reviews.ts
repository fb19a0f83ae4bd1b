import { ForgeError, type NewReview, type Review, unless } from "../forge.js";
import { findMarked, readReviewMarker, reviewMarker, startsWithMarker } from "../markers.js";
import { type Authored, type Scope, toComment } from "./scope.js";

const SEE_ABOVE = "Crosscheck has blocking findings. See the comments above, and the summary.";

export interface HostedReview extends Authored {
  state: string;
  dismissed: boolean;
  comments_count: number;
}

export function hostedReviews({ api, pull }: Scope): Promise<HostedReview[]> {
  return api.list(`${pull}/reviews`);
}

function stateOf({ state, dismissed }: HostedReview): Review["state"] {
  if (state === "PENDING") return "pending";
  return state === "REQUEST_CHANGES" && !dismissed ? "changes-requested" : "other";
}

export async function listReviews(scope: Scope): Promise<Review[]> {
  // Asking someone for a review is listed as one.
  const written = (await hostedReviews(scope)).filter(({ state }) => state !== "REQUEST_REVIEW");
  return Promise.all(written.map(async (review) => ({ ...(await toComment(scope, review)), state: stateOf(review) })));
}

/**
 * A request for changes goes in a review of its own. Only an administrator can dismiss one, so it may have to be
 * deleted, and that would take its comments and their replies with it.
 */
export async function createReview(scope: Scope, { head, body, requestChanges, comments }: NewReview): Promise<void> {
  const submit = (review: object): Promise<unknown> =>
    scope.api.send("POST", `${scope.pull}/reviews`, { commit_id: head, ...review });
  const label = reviewMarker(head, false, readReviewMarker({ own: true, body })?.findings ?? []);
  const [requestLabel, ...text] = body.split("\n");
  const reviews = await listReviews(scope);
  if (!(await clearPending(scope, reviews)))
    throw new ForgeError(422, "Gitea would publish your own pending review together with this one.");
  try {
    if (comments.length > 0 && !findMarked(reviews, label)) {
      await submit({
        event: "COMMENT",
        body: requestChanges ? [label, ...text].join("\n") : body,
        comments: comments.map(({ path, side, endLine, body }) => ({
          path,
          body,
          [side === "head" ? "new_position" : "old_position"]: endLine,
        })),
      });
    }
    if (requestChanges)
      await submit({ event: "REQUEST_CHANGES", body: comments.length > 0 ? `${requestLabel}\n${SEE_ABOVE}` : body });
  } catch (error) {
    // If this fails too, the next review clears up before it starts.
    await listReviews(scope)
      .then((now) => clearPending(scope, now))
      .catch(() => {});
    throw error;
  }
}

/**
 * Gitea stores a review's comments one by one, so a failure leaves some pending, and the next review would take them
 * in. Returns false if the pending review is a person's own draft, which is theirs to keep.
 */
async function clearPending(scope: Scope, reviews: readonly Review[]): Promise<boolean> {
  for (const pending of reviews.filter(({ own, state }) => own && state === "pending")) {
    const comments = await scope.api.get<Authored[]>(`${scope.pull}/reviews/${pending.id}/comments`);
    if (comments.some(({ body }) => !startsWithMarker(body))) return false;
    await withdrawReview(scope, pending, "");
  }
  return true;
}

export async function withdrawReview({ api, pull }: Scope, { id, state }: Review, message: string): Promise<void> {
  const review = `${pull}/reviews/${id}`;
  const dismissed = state !== "pending" && (await unless([403], api.send("POST", `${review}/dismissals`, { message })));
  if (!dismissed) await unless([404], api.send("DELETE", review));
}
