import type { Comment, InlineComment } from "../../forge/forge.js";
import { answerComment, crossCheckComment } from "../../render/replies.js";
import type { Snapshot } from "../../repo/snapshot.js";
import { visibleText } from "../../review/conversation/prompts.js";
import { FAILURES } from "../../review/failures.js";
import { explain } from "../../review/tasks/ask.js";
import { extractClaims } from "../../review/tasks/extract-claims.js";
import { crossCheck } from "../../review/tasks/outside-claims.js";
import { viewOf } from "../posting/publish.js";
import { mayHoldCommand } from "./grammar.js";
import { type Answer, deliver, type Invocation } from "./invocation.js";

/** The commands that put a question to the models. */

export async function ask(invocation: Invocation, question: string): Promise<Answer> {
  const { session, repeated } = invocation;
  if (repeated) return undefined;
  const prepared = await session.prepare();
  const context = discussion(invocation, prepared.snapshot);
  if (context === undefined) return `This cannot be answered here. ${FAILURES.hidden.advice}`;

  const result = await session.work(prepared, (engine) => explain(engine, question, context));
  if (!result.answer) return deliver(invocation, `No model could answer that. ${FAILURES[result.error].advice}`);
  const view = viewOf(session, prepared.snapshot);
  return deliver(invocation, (detail) => answerComment(result.answer, result.model, session.pull.head, view, detail));
}

/** What came before the comment. Undefined in a thread on a file that is never sent. */
export function discussion(invocation: Invocation, snapshot: Snapshot): string | undefined {
  const { thread } = invocation;
  const place = thread[0]?.place;
  if (!place) return listFindings(invocation, snapshot);
  if (snapshot.hides(place.path)) return undefined;
  const said = thread.slice(0, -1).map(({ author, body }) => `${author}:\n${visibleText(body)}`);
  return [`On ${place.path}, line ${place.line}: ${place.quote}`, ...said].join("\n\n");
}

/** People ask about "finding 2". */
function listFindings({ session }: Invocation, snapshot: Snapshot): string {
  return session.state.findings
    .filter(({ number, path }) => number !== undefined && !snapshot.hides(path))
    .map(
      ({ number, state, path, line, title, body }) =>
        `Finding ${number} (${state}), on ${path}, line ${line}: ${title}\n${body}`,
    )
    .join("\n\n");
}

export async function audit(invocation: Invocation, commentId: number | undefined): Promise<Answer> {
  const { session, repeated } = invocation;
  if (repeated) return undefined;
  const { forge, pull } = session;
  const [inline, reviews, general] = await Promise.all([forge.inlineComments(), forge.reviews(), forge.comments()]);
  const all: (Comment & Partial<InlineComment>)[] = [...inline, ...reviews, ...general];
  const isOthers = ({ own, body }: Comment): boolean => !own && visibleText(body) !== "" && !isCommand(body);
  // The author's remarks and the replies in a thread are discussion, not review.
  const isReview = ({ id, thread = id, author }: (typeof all)[number]): boolean =>
    thread === id && author !== pull.author;
  const chosen = all.filter(
    (comment) => isOthers(comment) && (commentId === undefined ? isReview(comment) : comment.id === commentId),
  );
  if (chosen.length === 0) {
    return commentId === undefined
      ? "No other reviewer has commented here, so there is nothing to audit."
      : "That link is not to another reviewer's comment on this pull request.";
  }

  const prepared = await session.prepare();
  const comments = chosen.map(({ author, url, body, place }) => ({ source: author, url, body, place }));
  const claims = await session.work(prepared, async (context) =>
    crossCheck(context, await extractClaims(context, comments)),
  );
  const view = viewOf(session, prepared.snapshot);
  return deliver(invocation, (detail) => crossCheckComment(claims, pull.head, view, detail));
}

/** A review that only ends with a command is still a review. */
function isCommand(body: string): boolean {
  return mayHoldCommand(body.trim().split("\n", 1)[0] ?? "");
}
