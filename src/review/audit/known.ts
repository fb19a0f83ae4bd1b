import { type Drift, driftOf, hasJoinedBase } from "../carry/basis.js";
import { linesOverlap } from "../citations/citations.js";
import { type Candidate, otherClaims, splitOff } from "../consensus/consensus.js";
import type { Plan } from "../plan.js";
import type { Finding } from "../report.js";
import { isRuleGone, locateRule } from "../rules.js";
import type { TrackedFinding, Unnumbered } from "../state.js";
import { isBlocking, isStanding, isUpheld } from "../verdict/verdict.js";
import { joinVotes } from "./duplicates.js";
import { adopt, isReconsidered, reconcile, withFailure } from "./reconcile.js";
import { type AuditContext, ruleOn, ruleOnEach } from "./ruling.js";

/** What becomes of a finding from an earlier review. `candidate` is what the panel has said of it now, if anything. */
export async function auditKnown(
  context: AuditContext,
  recalled: TrackedFinding,
  candidate?: Candidate,
): Promise<Unnumbered[]> {
  const votes = candidate && joinVotes(recalled, candidate);
  const known = { ...recalled, ...votes };
  const drift = await driftOf(context.snapshot, known.history?.basis);
  if (!candidate || !isEscalation(context, known, candidate, drift)) return recheck(context, known, drift, candidate);
  const { finding, separate } = await ruleOn(context, { ...candidate, ...votes });
  // A look-alike that is milder or false must not take the known finding's place, which then gets its own ruling.
  const own = replacesKnown(finding, known) ? [adopt(known, finding)] : await recheck(context, known, drift);
  return [...own, ...separate];
}

/** The panel says more than is on record: it is more severe, or it stands after all in code that has changed. */
function isEscalation({ plan }: AuditContext, known: TrackedFinding, candidate: Candidate, drift: Drift): boolean {
  if (candidate.severity < (known.audit?.proposedSeverity ?? known.severity)) return true;
  return !known.decision && !isStanding(known) && (drift.code || drift.base || plan.request.afresh);
}

function replacesKnown(ruled: Unnumbered, known: TrackedFinding): boolean {
  if (known.state === "fixed" && ruled.status === "confirmed") return true;
  if (!isStanding(ruled)) return false;
  if (known.decision) return ruled.severity < known.severity;
  return !isStanding(known) || (ruled.status !== "unresolved" && ruled.severity <= known.severity);
}

/**
 * A ruling holds only for the code that its judge saw. A blocking finding's fix can be in any file, and so can
 * a change of the base that makes it pre-existing.
 */
function isDue(context: AuditContext, known: TrackedFinding, drift: Drift): boolean {
  if (known.state === "dismissed") return false;
  const isAskedFor = isReconsidered(context, known) && isUpheld(known) && known.state !== "fixed";
  const hasMoved = !known.history?.basis?.files.includes(known.path);
  if (known.auditError || isAskedFor || hasMoved || drift.head || drift.base) return true;
  return (drift.code && isBlocking(known)) || (drift.restacked && isBlocking({ ...known, preExisting: false }));
}

async function recheck(
  context: AuditContext,
  known: TrackedFinding,
  drift: Drift,
  candidate?: Candidate,
): Promise<Unnumbered[]> {
  const { snapshot, plan } = context;
  const withoutJudge = async (finding: TrackedFinding): Promise<Unnumbered[]> => {
    // No judge will see these claims beside the known one, and so none could tell that they are other defects.
    const [, ...apart] = candidate ? splitOff(candidate, claimsElsewhere(candidate, known), plan) : [];
    return [finding, ...(await ruleOnEach(context, apart))];
  };
  if (!isDue(context, known, drift)) return withoutJudge(known);
  if (snapshot.hides(known.path)) return withoutJudge(isStanding(known) ? withFailure(known, "hidden") : known);

  const { upheld } = known.history ?? {};
  const isSameCode = upheld?.head === snapshot.head;
  const earlier = upheld && !isSameCode ? { ...upheld, files: known.history?.basis?.files ?? [known.path] } : undefined;
  const suggestion =
    (candidate && isSamePlace(candidate, known) ? candidate.suggestion : undefined) ?? known.suggestion;
  // The judge rules on the known wording, so that a milder look-alike cannot replace it.
  const subject = { ...asCandidate(known, plan), suggestion, members: candidate?.members };
  const inBase = await hasJoinedBase(snapshot, known);
  const ruled = await ruleOn(context, subject, { earlier, inBase, ruleGone: isRuleGone(context, known) });
  return [await reconcile(context, known, ruled, drift, inBase), ...ruled.separate];
}

function isSamePlace(a: Candidate, b: Candidate): boolean {
  return !b.commit && a.side === b.side && a.line === b.line && a.endLine === b.endLine;
}

/** The numbers of the merged claims that are about other lines than the known finding, and that it does not list. */
function claimsElsewhere(candidate: Candidate, known: Finding): number[] {
  const listed = [known, ...(known.claims ?? [])].map(({ title }) => title);
  return otherClaims(candidate).flatMap((claim, at) =>
    listed.includes(claim.title) || linesOverlap(claim, known) ? [] : at + 1,
  );
}

export function asCandidate(finding: Finding, { guidance }: Plan): Candidate {
  const { path, basePath, side, line, endLine, quote, cell, indent, commit, severity, title, body, claims } = finding;
  const { models, sweep, lenses, raisedBy } = finding;
  const place = { path, basePath, side, line, endLine, quote, cell, indent, commit };
  const rule = finding.rule && locateRule(guidance, path, finding.rule.quote);
  return { ...place, severity, title, body, rule, claims, models, sweep, lenses, raisedBy, lens: lenses[0] };
}
