import type { Context } from "../context.js";
import { extractAnswer, readAnswer } from "../conversation/answers.js";
import { fenced, message, systemPrompt, visibleText } from "../conversation/prompts.js";
import { consult } from "./consult.js";
import { checkCount, masked, type OutsideClaim, type OutsideComment } from "./outside-claims.js";

/** Up to 12,000 characters, ending with a line where there is one. */
const PIECE = /.{1,12000}(?:\n|$)|.{1,12000}/gsu;
const BATCH_CHARS = 24_000;

/** Splits comments into the claims that they make. If no model can, each comment is taken as one claim. */
export async function extractClaims(context: Context, written: readonly OutsideComment[]): Promise<OutsideClaim[]> {
  checkCount(written.length, "comments", "Give a link to the one to audit.");
  const comments = await Promise.all(written.map((comment) => masked(context, comment)));
  const batches: OutsideComment[][] = [];
  let used = Number.POSITIVE_INFINITY;
  const isHidden = ({ place }: OutsideComment): boolean => place !== undefined && context.snapshot.hides(place.path);
  for (const comment of comments.filter((each) => !isHidden(each)).flatMap(inPieces)) {
    if (used > BATCH_CHARS) {
      batches.push([]);
      used = 0;
    }
    batches.at(-1)?.push(comment);
    used += comment.body.length;
  }
  const extracted = await Promise.all(batches.map((batch) => extractBatch(context, batch)));
  const claims = [...extracted.flat(), ...comments.filter(isHidden).map(asOneClaim)];
  checkCount(claims.length, "claims", "Give a link to the comment to audit.");
  return claims;
}

/** A bot's review can be longer than a model should read at once, and a claim at its end counts too. */
function inPieces(comment: OutsideComment): OutsideComment[] {
  return (visibleText(comment.body).match(PIECE) ?? []).map((body) => ({ ...comment, body }));
}

function asOneClaim(comment: OutsideComment): OutsideClaim {
  return { ...comment, title: visibleText(comment.body).split("\n")[0] ?? "" };
}

async function extractBatch(context: Context, comments: readonly OutsideComment[]): Promise<OutsideClaim[]> {
  const shown = comments.map(({ body }, index) => `## Comment ${index + 1}\n\n${fenced(body)}`);
  // A claim that belongs to no comment would be lost, and the report would say that there was none.
  const schema = extractAnswer.refine(
    ({ claims }) => claims.every(({ comment }) => comments[comment - 1]),
    `Each \`comment\` must be a number from 1 to ${comments.length}.`,
  );
  const { answer } = await consult(context, {
    task: "extract",
    system: systemPrompt("extract"),
    instruction: [...shown, message("extract")].join("\n\n"),
    read: async (reply) => readAnswer(reply, "claims", schema),
  });
  if (!answer) return comments.map(asOneClaim);
  return answer.claims.flatMap(({ comment: number, title, body, path, line = 1 }) => {
    const comment = comments[number - 1];
    return comment
      ? { ...comment, title, body, place: comment.place ?? (path ? { path, line, quote: "" } : undefined) }
      : [];
  });
}
