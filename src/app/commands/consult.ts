import type { Comment, InlineComment } from "../../forge/forge.js";
import { viewOf } from "../../forge/publish.js";
import { answerComment, crossCheckComment } from "../../render/replies.js";
import { explain } from "../../review/ask.js";
import { crossCheck, extractClaims } from "../../review/cross-check.js";
import { FAILURES } from "../../review/failures.js";
import { republish } from "../review-job.js";
import { mayHoldCommand } from "./grammar.js";
import type { Order, Outcome } from "./order.js";

/** The commands that put a question to the models. */

/** Books what the answer cost. The summary carries the state, and shows the total. */
async function book({ session, repeated, done }: Order): Promise<void> {
  if (repeated) return;
  await session.update(done);
  await republish(session).catch(session.services.onError);
}

export async function ask(order: Order, question: string): Promise<Outcome> {
  const { session, thread } = order;
  const prepared = await session.prepare();
  const place = thread[0]?.place;
  if (place && prepared.snapshot.hides(place.path)) return `This cannot be answered here. ${FAILURES.hidden.advice}`;
  const said = thread.map(({ author, body }) => `${author}:\n${body.replace(/<!--.*?-->/gs, "").trim()}`);
  const context = place
    ? [`On ${place.path}, line ${place.line}: ${place.quote}`, ...said].join("\n\n")
    : listFindings(order);

  const result = await session.work(prepared, (engine) => explain(engine, question, context));
  await book(order);
  if (!result.answer) return `No model could answer that. ${FAILURES[result.error].advice}`;
  const view = viewOf(session, prepared.snapshot);
  return (detail) => answerComment(result.answer, result.model, session.pull.head, view, detail);
}

/** People ask about "finding 2". */
function listFindings({ session }: Order): string {
  const open =
    session.state.report?.findings.filter(({ number, state }) => number !== undefined && state === "open") ?? [];
  return open
    .map(({ number, path, line, title, body }) => `Finding ${number}, on ${path}, line ${line}: ${title}\n${body}`)
    .join("\n\n");
}

export async function audit(order: Order, commentId: number | undefined): Promise<Outcome> {
  const { session } = order;
  const { forge, pull } = session;
  const [inline, reviews, general] = await Promise.all([forge.inlineComments(), forge.reviews(), forge.comments()]);
  const all: (Comment & Partial<InlineComment>)[] = [...inline, ...reviews, ...general];
  const isOthers = ({ own, body }: Comment): boolean => !own && body.trim() !== "" && !mayHoldCommand(body);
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
  await book(order);
  const view = viewOf(session, prepared.snapshot);
  return (detail) => crossCheckComment(claims, pull.head, view, detail);
}
