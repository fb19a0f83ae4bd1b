import { compareText } from "../collections.js";
import type { Candidate } from "./consensus.js";
import type { Context } from "./context.js";
import type { FailureKind } from "./failures.js";
import { chooseJudges } from "./judges.js";
import type { Audit, Finding, Usage } from "./report.js";
import { type CheckedRuling, rulingQuestion } from "./ruling.js";
import { addUsage, NO_USAGE } from "./usage.js";
import { votes } from "./verdict.js";

export type Judged = Omit<Finding, "id">;

export interface Hearing {
  finding: Judged;
  filesRead: string[];
  usage: Usage;
}

/** Gets a ruling on each candidate, in a conversation of its own. */
export function auditAll(context: Context, candidates: readonly Candidate[], sweeper?: string): Promise<Hearing[]> {
  const total = candidates.length;
  let ruled = 0;
  context.emit({ type: "auditing", ruled, total });
  // Started in this order, so that a budget that runs out leaves the least serious unaudited.
  const byUrgency = candidates.toSorted((a, b) => compareText(a.severity, b.severity) || votes(b) - votes(a));
  return Promise.all(
    byUrgency.map(async (candidate) => {
      const hearing = await hear(context, candidate, sweeper);
      context.emit({ type: "auditing", ruled: ++ruled, total });
      return hearing;
    }),
  );
}

async function hear(context: Context, candidate: Candidate, sweeper?: string): Promise<Hearing> {
  const { judges, independent } = chooseJudges(context.plan, candidate, sweeper);
  let usage = NO_USAGE;
  let auditError: FailureKind | undefined;
  for (const judge of judges) {
    const outcome = await context.ask(await rulingQuestion(context, judge, candidate));
    usage = addUsage(usage, outcome.usage);
    if (outcome.answer) {
      const finding = applyRuling(candidate, outcome.answer, { model: judge.id, independent });
      return { finding, filesRead: outcome.filesRead, usage };
    }
    if (outcome.status === "failed") auditError ??= outcome.failure.kind;
  }
  return { finding: { ...withoutRuling(candidate, "unaudited"), auditError }, filesRead: [], usage };
}

export function withoutRuling(
  { lens: _lens, suggestion: _unapproved, ...rest }: Candidate,
  status: Finding["status"],
): Judged {
  return { ...rest, status, state: "open", preExisting: false };
}

function applyRuling(candidate: Candidate, answer: CheckedRuling, judge: Pick<Audit, "model" | "independent">): Judged {
  const { ruling, reasoning, evidence } = answer;
  const audit: Audit = { ...judge, ruling, reasoning, evidence };
  // Without evidence a judge changes nothing: not the severity, and not whether the finding stands.
  if (evidence.length === 0) {
    const unsupportedRuling = ruling === "unresolved" ? undefined : ruling;
    return { ...withoutRuling(candidate, "unresolved"), audit: { ...audit, ruling: "unresolved", unsupportedRuling } };
  }
  const finding = { ...withoutRuling(candidate, ruling === "clarified" ? "confirmed" : ruling), audit };
  if (ruling === "refuted" || ruling === "immaterial") return finding;

  const { severity = candidate.severity, title = candidate.title, body = candidate.body, preExisting = false } = answer;
  return {
    ...finding,
    severity,
    title,
    body,
    preExisting,
    suggestion: answer.suggestionOk && finding.status === "confirmed" ? candidate.suggestion : undefined,
    audit: { ...audit, proposedSeverity: severity === candidate.severity ? undefined : candidate.severity },
  };
}
