import { extractAnswer, readAnswer } from "./answers.js";
import { hear, toAudit } from "./audit.js";
import { type Cited, locate } from "./citations.js";
import { type Context, consult } from "./context.js";
import type { FailureKind } from "./failures.js";
import { resolvePath } from "./paths.js";
import { clipped, fenced, message, systemPrompt } from "./prompts.js";
import type { Audit, Citation, Severity } from "./report.js";

const MAX_COMMENT_CHARS = 12_000;
const BATCH_CHARS = 24_000;

/** Something that another reviewer has said. */
export interface OutsideClaim {
  /** Who said it. */
  source: string;
  url?: string;
  title: string;
  body: string;
  severity?: Severity;
  /** `quote` is the code as its writer saw it, or "" if that is unknown. */
  place?: Cited;
  /** The models that made it, who must not judge it. */
  models?: readonly string[];
}

export type OutsideComment = Pick<OutsideClaim, "source" | "url" | "body" | "place">;

export interface CrossChecked extends Omit<OutsideClaim, "place" | "models"> {
  outcome: "confirmed" | "refuted" | "fixed" | "immaterial" | "unresolved" | "unaudited";
  /** Where its code is now, if it is still there. */
  citation?: Citation;
  audit?: Audit;
  auditError?: FailureKind;
}

/** Splits comments into the claims that they make. If no model can, each comment is taken as one claim. */
export async function extractClaims(context: Context, comments: readonly OutsideComment[]): Promise<OutsideClaim[]> {
  const batches: OutsideComment[][] = [];
  let used = Number.POSITIVE_INFINITY;
  const isHidden = ({ place }: OutsideComment): boolean => place !== undefined && context.snapshot.hides(place.path);
  for (const comment of comments.filter((each) => !isHidden(each))) {
    if (used > BATCH_CHARS) {
      batches.push([]);
      used = 0;
    }
    batches.at(-1)?.push(comment);
    used += comment.body.length;
  }
  const extracted = await Promise.all(batches.map((batch) => extractBatch(context, batch)));
  return [...extracted.flat(), ...comments.filter(isHidden).map(asOneClaim)];
}

function asOneClaim(comment: OutsideComment): OutsideClaim {
  return { ...comment, title: comment.body.trim().split("\n")[0] ?? "" };
}

async function extractBatch(context: Context, comments: readonly OutsideComment[]): Promise<OutsideClaim[]> {
  const shown = comments.map(
    ({ body }, index) => `## Comment ${index + 1}\n\n${fenced(clipped(body, MAX_COMMENT_CHARS))}`,
  );
  const { answer } = await consult(context, {
    task: "extract",
    system: systemPrompt("extract"),
    instruction: [...shown, message("extract")].join("\n\n"),
    read: async (reply) => readAnswer(reply, "claims", extractAnswer),
  });
  if (!answer) return comments.map(asOneClaim);
  return answer.claims.flatMap(({ comment: number, title, body, path, line = 1 }) => {
    const comment = comments[number - 1];
    return comment
      ? { ...comment, title, body, place: comment.place ?? (path ? { path, line, quote: "" } : undefined) }
      : [];
  });
}

/** Has the auditor rule on what others have claimed. */
export function crossCheck(context: Context, claims: readonly OutsideClaim[]): Promise<CrossChecked[]> {
  return Promise.all(claims.map((claim) => checkClaim(context, claim)));
}

async function checkClaim(context: Context, { place, models = [], ...claim }: OutsideClaim): Promise<CrossChecked> {
  const { snapshot } = context;
  if (place && snapshot.hides(place.path)) return { ...claim, outcome: "unaudited", auditError: "hidden" };
  const citation = place && (await findPlace(context, place));
  const asWritten = place && { side: "head" as const, ...place, endLine: place.line };
  const hearing = await hear(context, { ...claim, citation: citation ?? asWritten, origin: "outside" }, models);
  if (!hearing.answer) return { ...claim, citation, outcome: "unaudited", auditError: hearing.error };

  const audit = toAudit(hearing.answer, hearing.judge);
  const fixed = audit.ruling === "refuted" && (hearing.answer.alreadyFixed ?? Boolean(place?.quote && !citation));
  return {
    ...claim,
    citation,
    audit,
    outcome: fixed ? "fixed" : audit.ruling === "clarified" ? "confirmed" : audit.ruling,
  };
}

async function findPlace({ snapshot }: Context, place: Cited): Promise<Citation | undefined> {
  const side = place.side ?? "head";
  if (place.quote) {
    const found = (await locate(snapshot, place, "evidence"))?.citation;
    return found?.side === side ? found : undefined;
  }
  const path = await resolvePath(snapshot, place.path);
  const content = path === undefined ? undefined : await snapshot.read(side, path);
  const quote = content?.kind === "text" ? content.lines[place.line - 1]?.trim() : undefined;
  return path === undefined || quote === undefined
    ? undefined
    : { path, side, line: place.line, endLine: place.line, quote };
}
