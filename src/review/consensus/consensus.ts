import { compareText, groupBy, unique } from "../../util/collections.js";
import { LIMITS } from "../../util/limits.js";
import type { Context } from "../context.js";
import type { Claim } from "../panel/claims.js";
import type { Plan } from "../plan.js";
import type { Finding, MergedClaim } from "../report.js";
import type { Unnumbered } from "../state.js";
import { votes } from "../verdict/verdict.js";
import { cluster } from "./cluster.js";
import { textOf } from "./similarity.js";

/** A finding before its audit. Its `suggestion` is not approved yet. */
export interface Candidate extends Omit<Finding, "id" | "status" | "state" | "preExisting" | "firstSeen"> {
  /** The lens that its judge is shown. */
  lens?: string;
  /** Every claim that it was merged from. */
  members?: readonly Claim[];
}

type Panel = Pick<Plan, "panel" | "lenses">;

/** Merges the claims about one defect, across models and lenses. The order of `claims` makes no difference. */
export function mergeClaims(claims: readonly Claim[], plan: Panel): Candidate[] {
  const remarks = claims
    .filter(({ cited }) => cited)
    .toSorted((a, b) => compareText(tieBreaker(a), tieBreaker(b)))
    .map((claim) => ({
      claim,
      text: textOf(claim),
      place: claim,
      reply: claim.seat ? `${claim.seat} ${claim.lens}` : "sweep",
    }));
  // Files never merge with each other, so comparing within each saves time and changes nothing.
  return [...groupBy(remarks, ({ claim }) => claim.path).values()]
    .flatMap((inFile) => cluster(inFile))
    .map((group) => group.map(({ claim }) => claim))
    .flatMap((group) => merge(group, plan) ?? []);
}

export function byUrgency(a: Candidate, b: Candidate): number {
  return compareText(a.severity, b.severity) || votes(b) - votes(a);
}

/** Orders the files, and the claims that `cluster` cannot tell apart. */
function tieBreaker({ path, title, severity, quote, suggestion, lens, model }: Claim): string {
  return JSON.stringify([path, title, severity, quote, suggestion, lens, model]);
}

/** `claims` starts with the most typical, which gives the candidate its wording unless another is more severe. */
function merge(claims: readonly Claim[], plan: Panel): Candidate | undefined {
  const [lead] = claims.toSorted((a, b) => compareText(a.severity, b.severity));
  if (!lead) return undefined;
  const { cited: _cited, model: _model, seat: _seat, outside, ...said } = lead;
  // Any lens may report a severe defect, but only the lenses that it belongs to are listed.
  const within = claims.filter((claim) => !claim.outside);
  const owners = within.length > 0 ? within : claims;
  const sameLines = (claim: Claim): boolean =>
    claim.side === lead.side && claim.line === lead.line && claim.endLine === lead.endLine;
  const raised = plan.panel.flatMap((seat) =>
    plan.lenses.flatMap((lens) => claims.find((claim) => claim.seat === seat.id && claim.lens === lens.name) ?? []),
  );
  return {
    ...said,
    lens: (outside ? owners[0] : lead)?.lens,
    members: claims,
    rule: lead.rule ?? claims.find(({ rule }) => rule)?.rule,
    claims: otherWordings(lead, claims),
    suggestion: lead.suggestion || claims.find((claim) => claim.suggestion && sameLines(claim))?.suggestion,
    models: unique(raised.map((claim) => claim.model)),
    sweep: claims.some((claim) => claim.seat === undefined),
    lenses: plan.lenses.map(({ name }) => name).filter((name) => owners.some((claim) => claim.lens === name)),
    raisedBy: raised.map(({ seat = "", lens = "" }) => ({ model: seat, lens })),
  };
}

/** Each wording once, other than the lead's. */
export function otherWordings(lead: MergedClaim, claims: readonly MergedClaim[]): MergedClaim[] | undefined {
  const distinct = new Map(claims.map((claim) => [textOf(claim), claim]));
  distinct.delete(textOf(lead));
  const others = [...distinct.values()].map(({ line, endLine, severity, title, body }) => ({
    line,
    endLine,
    severity,
    title,
    body,
  }));
  return others.length > 0 ? others : undefined;
}

/** The claims of this review that a judge is shown beside the candidate's own words, and may call other defects. */
export function otherClaims(candidate: Candidate): MergedClaim[] {
  return otherWordings(candidate, candidate.members ?? []) ?? [];
}

/** Takes out the `otherClaims` with these numbers, from 1. Returns what is left, then the candidates that they make. */
export function splitOff(candidate: Candidate, numbers: readonly number[], plan: Panel): [Candidate, ...Candidate[]] {
  const { members = [] } = candidate;
  const leaving = otherClaims(candidate).flatMap((claim, at) => (numbers.includes(at + 1) ? textOf(claim) : []));
  const staying = members.filter((claim) => !leaving.includes(textOf(claim)));
  // A known finding keeps the claims and the votes that it has on record.
  const isNew = members.some((claim) => textOf(claim) === textOf(candidate));
  const kept =
    leaving.length > 0 && isNew
      ? { ...candidate, ...merge(staying, plan) }
      : { ...candidate, claims: otherWordings(candidate, [...(candidate.claims ?? []), ...staying]) };
  return [
    kept,
    ...mergeClaims(
      members.filter((claim) => !staying.includes(claim)),
      plan,
    ),
  ];
}

/** Claims whose quotes are not in the repository are kept for the record, and get no ruling. */
export function rejectedClaims({ snapshot, plan }: Context, claims: readonly Claim[]): Unnumbered[] {
  const uncited = claims.filter(({ cited }) => !cited).slice(0, LIMITS.findings);
  const candidates = uncited.flatMap((claim) => merge([claim], plan) ?? []);
  return candidates.map((candidate) => withoutRuling(candidate, "rejected", snapshot.head));
}

export function withoutRuling(candidate: Candidate, status: Finding["status"], head: string): Unnumbered {
  const { lens: _lens, members: _members, suggestion: _unapproved, ...rest } = candidate;
  return { ...rest, status, state: "open", preExisting: false, firstSeen: head };
}
