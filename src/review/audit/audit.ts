import { flatMapInTurns, ownTurn } from "../../util/turns.js";
import { compareFindings } from "../carry/identity.js";
import type { Pairing } from "../carry/pairing.js";
import { byUrgency, type Candidate, mergeClaims, withoutRuling } from "../consensus/consensus.js";
import type { Context } from "../context.js";
import type { PanelResult } from "../panel/panel.js";
import type { Unnumbered } from "../state.js";
import { isOverruled } from "../verdict/verdict.js";
import { mergeDuplicate, neighboursOf } from "./duplicates.js";
import { auditKnown } from "./known.js";
import { type AuditContext, ruleOn } from "./ruling.js";

export interface Audited {
  findings: Unnumbered[];
  /** The files that the sweep and the judges opened. */
  filesRead: string[];
}

/** What came of one pairing: its own finding first, then any that were split off. */
interface Result {
  findings: Unnumbered[];
  /** What the first finding repeats, according to its judge. */
  duplicateOf?: Candidate;
  /** A real defect that the judge saw beside a false claim. */
  instead?: Candidate;
}

const subjectOf = (each: Pairing): Candidate => each.candidate ?? each.known;

/** Gets every ruling that is due, for new findings and known ones. */
export async function audit(
  review: Context,
  pairings: readonly Pairing[],
  { sweep, sweepRead, briefings }: PanelResult,
): Promise<Audited> {
  const sweeper = sweep?.answeredBy ?? review.plan.auditors[0]?.id;
  const context: AuditContext = { ...review, sweeper, briefings, filesRead: [...sweepRead] };
  // Started in this order, so that a budget that runs out leaves the least serious unaudited.
  const ordered = pairings.toSorted((a, b) => byUrgency(subjectOf(a), subjectOf(b)));
  const subjects = ordered.map(subjectOf);
  const soFar: Unnumbered[] = [];
  let ruled = 0;
  const report = (): void => context.emit({ type: "auditing", ruled, total: subjects.length, findings: [...soFar] });
  const auditOne = async (pairing: Pairing, at: number): Promise<Result> => {
    await ownTurn();
    const result = pairing.known
      ? { findings: await auditKnown(context, pairing.known, pairing.candidate) }
      : await auditNew(context, subjectOf(pairing), subjects.slice(0, at));
    soFar.push(...result.findings);
    ruled++;
    report();
    return result;
  };
  report();
  const results = await Promise.all(ordered.map(auditOne));

  // Only one round of these, so that judges cannot keep a review going.
  const added = await raisedByJudges(context, results);
  const first = subjects.length;
  subjects.push(...added);
  results.push(...(await Promise.all(added.map((candidate, at) => auditOne({ candidate }, first + at)))));
  return { findings: withoutDuplicates(context, subjects, results), filesRead: context.filesRead };
}

async function auditNew(context: AuditContext, candidate: Candidate, before: readonly Candidate[]): Promise<Result> {
  const neighbours = neighboursOf(candidate, before);
  const { finding, result, separate } = await ruleOn(context, candidate, { neighbours });
  const { answer, model } = result;
  const claim = isOverruled(finding) && answer?.instead;
  const [instead] = claim ? mergeClaims([{ ...claim, lens: candidate.lens, model }], context.plan) : [];
  return {
    findings: [finding, ...separate],
    duplicateOf: neighbours[(answer?.duplicateOf ?? 0) - 1],
    // The judge counts as having raised it, so that another model rules on it where there is one.
    instead: instead && model !== context.sweeper ? { ...instead, models: [model], sweep: false } : instead,
  };
}

/** The defects that judges saw beside a false claim, except those that are on record already. */
function raisedByJudges({ snapshot }: Context, results: readonly Result[]): Promise<Candidate[]> {
  const onRecord = results
    .flatMap(({ findings }) => findings)
    .filter((each) => !isOverruled(each) && each.state !== "fixed");
  return flatMapInTurns(results, ({ instead }) => {
    if (!instead || onRecord.some((each) => each.path === instead.path && compareFindings(instead, each).same))
      return [];
    onRecord.push(withoutRuling(instead, "unaudited", snapshot.head));
    return instead;
  });
}

/** From the last, so that a duplicate's own duplicates go along with it. */
function withoutDuplicates(context: AuditContext, subjects: readonly Candidate[], results: Result[]): Unnumbered[] {
  for (const { findings, duplicateOf } of results.toReversed()) {
    const target = duplicateOf && results[subjects.indexOf(duplicateOf)]?.findings;
    const merged = target?.[0] && findings[0] && mergeDuplicate(context, target[0], findings[0]);
    if (!target || !merged) continue;
    target[0] = merged;
    findings.shift();
  }
  return results.flatMap(({ findings }) => findings);
}
