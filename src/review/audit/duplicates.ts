import { unique } from "../../util/collections.js";
import { type Candidate, otherWordings } from "../consensus/consensus.js";
import type { Finding } from "../report.js";
import type { Unnumbered } from "../state.js";
import { isStanding } from "../verdict/verdict.js";
import { isIndependent, raisersOf } from "./judges.js";
import type { AuditContext } from "./ruling.js";

type Votes = Pick<Finding, "models" | "sweep" | "lenses" | "raisedBy">;

export function joinVotes(one: Votes, other: Votes): Votes {
  const raisedBy = new Map([...one.raisedBy, ...other.raisedBy].map((each) => [`${each.model} ${each.lens}`, each]));
  return {
    models: unique([...one.models, ...other.models]),
    sweep: one.sweep || other.sweep,
    lenses: unique([...one.lenses, ...other.lenses]),
    raisedBy: [...raisedBy.values()],
  };
}

const MAX_NEIGHBOURS = 4;

/** The findings that a candidate may repeat. Only earlier ones count, so that two cannot repeat each other. */
export function neighboursOf(candidate: Candidate, before: readonly Candidate[]): Candidate[] {
  const distance = ({ line }: Candidate): number => Math.abs(line - candidate.line);
  return before
    .filter(({ path }) => path === candidate.path)
    .sort((a, b) => distance(a) - distance(b))
    .slice(0, MAX_NEIGHBOURS);
}

/** The two as one finding. Undefined unless both are confirmed and standing, and the original is at least as severe. */
export function mergeDuplicate(
  context: AuditContext,
  original: Unnumbered,
  duplicate: Unnumbered,
): Unnumbered | undefined {
  const { audit } = original;
  const isSure = (each: Unnumbered): boolean => each.status === "confirmed" && isStanding(each);
  if (!audit || !isSure(original) || !isSure(duplicate) || duplicate.severity < original.severity) return undefined;
  const votes = joinVotes(original, duplicate);
  const independent = audit.independent && isIndependent(context.plan, raisersOf(votes, context.sweeper), audit.model);
  return {
    ...original,
    ...votes,
    rule: original.rule ?? duplicate.rule,
    claims: otherWordings(original, [...(original.claims ?? []), duplicate, ...(duplicate.claims ?? [])]),
    audit: { ...audit, independent },
  };
}
