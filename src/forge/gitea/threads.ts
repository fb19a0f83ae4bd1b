import pLimit from "p-limit";
import { groupBy } from "../../util/collections.js";
import type { InlineComment } from "../forge.js";
import { findingIdOf } from "../markers.js";
import { commentedLine } from "../shared.js";
import { hostedReviews } from "./reviews.js";
import { type Authored, type Scope, toComment, type User } from "./scope.js";

/** Gitea's API cannot reply in a thread, so our notes are added to the end of our own comment, each under a rule. */
const RULE = "\n\n---\n\n";
const BEFORE_NOTE = new RegExp(`${RULE}(?=<!-- crosscheck:)`);
const READS_AT_ONCE = 4;

interface HostedComment extends Authored {
  pull_request_review_id: number;
  path: string;
  /** The line at head, or else 0 and the line at base in `original_position`. */
  position: number;
  original_position: number;
  diff_hunk: string;
  resolver: User | null;
}

/** What Gitea shows as one box: a review's comments on one line, and the replies to them. Oldest first. */
async function conversations(scope: Scope): Promise<HostedComment[][]> {
  const reviews = (await hostedReviews(scope)).filter(
    ({ state, comments_count }) => state !== "PENDING" && comments_count,
  );
  const lists = await pLimit(READS_AT_ONCE).map(reviews, ({ id }) =>
    scope.api.get<HostedComment[]>(`${scope.pull}/reviews/${id}/comments`),
  );
  const groups = groupBy(
    lists.flat().sort((a, b) => a.id - b.id),
    (each) => [each.pull_request_review_id, each.position, each.original_position, each.path].join(),
  );
  return [...groups.values()];
}

async function toThreads(scope: Scope, conversation: readonly HostedComment[]): Promise<InlineComment[]> {
  const comments = await Promise.all(
    conversation.map(async (hosted) => {
      const { path, position, original_position, diff_hunk } = hosted;
      const side = position ? ("head" as const) : ("base" as const);
      const place = { path, side, line: position || original_position, quote: commentedLine(diff_hunk) };
      return { ...(await toComment(scope, hosted)), place };
    }),
  );
  // Where two findings share a line, nothing tells which of them a reply is about.
  const shared = comments.filter(findingIdOf).length > 1 ? undefined : comments[0]?.id;
  return comments.flatMap((comment) =>
    (comment.own ? comment.body.split(BEFORE_NOTE) : [comment.body]).map((body) => ({
      ...comment,
      body,
      thread: shared ?? comment.id,
    })),
  );
}

/** Each of our notes is listed as a comment of its own. */
export async function listInlineComments(scope: Scope): Promise<InlineComment[]> {
  return (await Promise.all((await conversations(scope)).map((each) => toThreads(scope, each)))).flat();
}

/** The comment's whole text, with one more note. */
export async function withNote(scope: Scope, id: number, note: string): Promise<string> {
  const parts = (await listInlineComments(scope)).filter((comment) => comment.id === id);
  return [...parts.map(({ body }) => body), note].join(RULE);
}

/** Gitea records who resolved a conversation on its first comment. */
export async function listResolved(scope: Scope): Promise<Map<number, string>> {
  return new Map(
    (await conversations(scope)).flatMap((conversation) => {
      const by = conversation[0]?.resolver?.login;
      return by ? conversation.map(({ id }) => [id, by] as const) : [];
    }),
  );
}
