import type { Snapshot } from "../../repo/snapshot.js";
import { basisOf } from "../carry/basis.js";
import { blockOf, isInChange } from "../carry/follow.js";
import { fileOf, movedTo } from "../citations/citations.js";
import { type Candidate, otherClaims, splitOff, withoutRuling } from "../consensus/consensus.js";
import type { Context } from "../context.js";
import type { Briefing } from "../panel/panel.js";
import type { History, Unnumbered } from "../state.js";
import { isOverruled, isUpheld } from "../verdict/verdict.js";
import { type RulingResult, raisersOf, requestRuling, statusOf, toAudit } from "./judges.js";
import type { RulingSubject } from "./question.js";

export interface AuditContext extends Context {
  /** The model that swept. */
  sweeper: string | undefined;
  briefings: readonly Briefing[];
  /** Collects the files that the judges open. */
  filesRead: string[];
}

export interface Ruled {
  /** What the ruling makes of the candidate, ignoring any history. */
  finding: Unnumbered;
  result: RulingResult;
  /** The merged claims that the judge took for other defects, each with its own ruling. */
  separate: Unnumbered[];
}

export async function ruleOn(
  context: AuditContext,
  candidate: Candidate,
  more?: Pick<RulingSubject, "objection" | "earlier" | "inBase" | "ruleGone" | "neighbours">,
): Promise<Ruled> {
  const { snapshot, plan, sweeper, briefings, filesRead } = context;
  const subject = { ...candidate, citation: candidate, merged: otherClaims(candidate), briefings, ...more };
  const result = await requestRuling(context, subject, raisersOf(candidate, sweeper));
  filesRead.push(...result.filesRead);
  const [kept, ...split] = splitOff(candidate, result.answer?.separate ?? [], plan);
  const separate = await ruleOnEach(context, split);
  const finding = await withHistory(snapshot, applyRuling(context, kept, result), result.filesRead);
  return { finding, result, separate };
}

export async function ruleOnEach(context: AuditContext, candidates: readonly Candidate[]): Promise<Unnumbered[]> {
  const rulings = await Promise.all(candidates.map((candidate) => ruleOn(context, candidate)));
  return rulings.flatMap(({ finding, separate }) => [finding, ...separate]);
}

function applyRuling({ snapshot, sweeper }: AuditContext, candidate: Candidate, result: RulingResult): Unnumbered {
  if (!result.answer) return { ...withoutRuling(candidate, "unaudited", snapshot.head), auditError: result.error };
  const { answer, judge } = result;
  const { models, sweep } = candidate;
  const isSweeper = sweep && judge.model === sweeper;
  const foundBlind = isSweeper && !judge.independent && models.length > 0 && !models.includes(judge.model);
  const audit = { ...toAudit(answer, judge), ...(foundBlind && { foundBlind }) };
  const finding = { ...withoutRuling(candidate, statusOf(audit), snapshot.head), audit };
  // Without evidence a judge can change neither the severity nor whether the finding stands.
  if (audit.evidence.length === 0 || isOverruled(finding)) return finding;

  const { severity = candidate.severity, title = candidate.title, body = candidate.body, preExisting = false } = answer;
  const suggestion = answer.suggestion ?? (answer.suggestionOk ? candidate.suggestion : undefined);
  return {
    ...finding,
    severity,
    title,
    body,
    preExisting,
    suggestion: finding.status === "confirmed" ? suggestion : undefined,
    audit: { ...audit, proposedSeverity: severity === candidate.severity ? undefined : candidate.severity },
  };
}

async function withHistory(snapshot: Snapshot, ruled: Unnumbered, filesRead: string[]): Promise<Unnumbered> {
  const finding = ruled.commit && ruled.status === "confirmed" ? movedToEvidence(ruled) : ruled;
  const { path, severity, preExisting, audit } = finding;
  const block = await blockOf(snapshot, finding);
  const seen = [path, ...(audit?.evidence.map(fileOf) ?? []), ...filesRead];
  const own = audit?.evidence.filter((cited) => !cited.package) ?? [];
  const blocks = await Promise.all([finding, ...own].map((cited) => blockOf(snapshot, cited)));
  const basis = audit && (await basisOf(snapshot, seen));
  const history: History = {
    basis,
    upheld: isUpheld(finding) ? { head: snapshot.head, severity, preExisting, blocks, audit, basis } : undefined,
    introducedOn: (await isInChange(snapshot, finding)) ? snapshot.base : undefined,
    block,
    // Code that is gone can have no thread.
    raisedBlock: finding.commit ? undefined : block,
  };
  return { ...finding, history };
}

/** The quoted code is gone and the defect is not, so the finding moves to where the judge saw it. */
function movedToEvidence(finding: Unnumbered): Unnumbered {
  const atHead = finding.audit?.evidence.filter((at) => at.side === "head" && !at.commit && !at.package) ?? [];
  const place = atHead.find(({ path }) => path === finding.path) ?? atHead[0];
  return place ? movedTo(finding, place) : finding;
}
