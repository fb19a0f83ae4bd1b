import { LimitError } from "../../util/errors.js";
import { parseJson } from "../../util/json.js";
import { LIMITS } from "../../util/limits.js";
import { ownTurn } from "../../util/turns.js";
import { grouped } from "../../util/words.js";
import { requestRuling, statusOf, toAudit } from "../audit/judges.js";
import { type Cited, locateOnSide, placeInFile } from "../citations/citations.js";
import { resolvePath } from "../citations/paths.js";
import type { Context } from "../context.js";
import type { FailureKind } from "../failures.js";
import type { Audit, Citation, Proof, Severity } from "../report.js";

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

export interface CrossChecked extends Omit<OutsideClaim, "place"> {
  /** The place as its writer gave it. Nothing in it has been checked. */
  asWritten?: Citation;
  outcome: "confirmed" | "refuted" | "fixed" | "immaterial" | "unresolved" | "unaudited";
  /** Where its code is now, if it is still there. */
  citation?: Citation;
  audit?: Audit;
  auditError?: FailureKind;
  proof?: Proof;
}

export function checkCount(count: number, what: string, remedy: string): void {
  if (count <= LIMITS.findings) return;
  throw new LimitError(`${grouped(count)} ${what} are over the limit of ${LIMITS.findings} for one audit. ${remedy}`);
}

/** A quote must be masked as its file is, or it would not be found there. */
export async function masked<T extends OutsideComment>({ snapshot }: Context, said: T): Promise<T> {
  const place = said.place && { ...said.place, quote: await snapshot.mask(said.place.quote, said.place.path) };
  return { ...said, body: await snapshot.mask(said.body), place };
}

/** Has the auditor rule on what others have claimed. */
export function crossCheck(context: Context, claims: readonly OutsideClaim[]): Promise<CrossChecked[]> {
  return Promise.all(
    claims.map(async (claim) =>
      checkClaim(context, { ...(await masked(context, claim)), title: await context.snapshot.mask(claim.title) }),
    ),
  );
}

async function checkClaim(context: Context, { place, ...said }: OutsideClaim): Promise<CrossChecked> {
  await ownTurn();
  if (place && (await mayBeHidden(context, place.path))) return { ...said, outcome: "unaudited", auditError: "hidden" };
  const citation = place && (await findPlace(context, place));
  const asWritten = place && { side: "head" as const, ...place, endLine: place.line };
  const claim = { ...said, asWritten };
  const result = await requestRuling(
    context,
    { ...claim, citation: citation ?? asWritten, outside: true },
    claim.models ?? [],
  );
  if (!result.answer) return { ...claim, citation, outcome: "unaudited", auditError: result.error };

  const audit = toAudit(result.answer, result.judge);
  const fixed = audit.ruling === "refuted" && (result.answer.alreadyFixed ?? (hasCode(place) && !citation));
  return {
    ...claim,
    citation,
    audit,
    outcome: fixed ? "fixed" : statusOf(audit),
  };
}

/** A path from another machine can end in a hidden file's, which the repository's listing leaves out. */
async function mayBeHidden({ snapshot }: Context, written: string): Promise<boolean> {
  if (written.length > LIMITS.pathChars || snapshot.hides(written)) return true;
  const path = await resolvePath(snapshot, written);
  if (path !== undefined) return snapshot.hides(path);
  const parts = written.split(/[/\\]/);
  return parts.some((_, index) => snapshot.hides(parts.slice(index).join("/")));
}

/** A lone brace cannot be looked up, so missing it does not show that the code has changed. */
function hasCode(place: Cited | undefined): boolean {
  return /[\p{L}\p{N}]/u.test(place?.quote ?? "");
}

async function findPlace({ snapshot }: Context, place: Cited): Promise<Citation | undefined> {
  const side = place.side ?? "head";
  const path = await resolvePath(snapshot, place.path);
  const content = path === undefined ? undefined : await snapshot.read(side, path);
  if (path === undefined || content?.kind !== "text") return undefined;
  // Others see a notebook as JSON: they count its lines, and quote a line of code as a string.
  const line = content.origins ? content.origins.findIndex((origin) => origin.line === place.line) + 1 : place.line;
  const code = content.origins && parseJson(place.quote.trim().replace(/,$/, ""));
  if (hasCode(place))
    return locateOnSide(
      snapshot,
      { ...place, side, line, quote: typeof code === "string" ? code : place.quote },
      "evidence",
    );
  const quote = content.lines[line - 1]?.trim();
  return quote === undefined ? undefined : { path, side, ...placeInFile(content, { line, endLine: line }), quote };
}
