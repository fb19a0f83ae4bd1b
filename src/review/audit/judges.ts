import { unique } from "../../util/collections.js";
import { overlaps } from "../citations/citations.js";
import { type Answered, type Context, firstAnswer } from "../context.js";
import { everyModel, type Model, type Plan } from "../plan.js";
import type { Audit, Finding, Ruling, Run } from "../report.js";
import { type CheckedRuling, type RulingSubject, rulingQuestion } from "./question.js";
import { testimonyOn } from "./testimony.js";

export type RulingResult = Answered<CheckedRuling> & { judge: Pick<Audit, "model" | "independent" | "testimony"> };

/** The model that swept, which may be the auditor's fallback. */
export function sweeperOf(sweep: Run | undefined): string | undefined {
  return sweep?.answeredBy ?? sweep?.model;
}

export function raisersOf({ models, sweep }: Pick<Finding, "models" | "sweep">, sweeper?: string): string[] {
  return sweep && sweeper ? [...models, sweeper] : models;
}

function independentModels(plan: Plan, raisers: readonly string[]): Model[] {
  const models = everyModel(plan);
  const families = models.filter(({ id }) => raisers.includes(id)).map(({ family }) => family);
  return models.filter(({ family }) => !families.includes(family));
}

export function isIndependent(plan: Plan, raisers: readonly string[], judge: string): boolean {
  return independentModels(plan, raisers).some(({ id }) => id === judge);
}

/**
 * In the order in which to try them: the auditors, then the panel, leaving out the families that raised the finding.
 * Those judge only when there is nobody else, or as a judge's own fallback. So if the independent judges fail, the
 * finding is unaudited rather than quietly self-checked.
 */
export function chooseJudges(plan: Plan, raisers: readonly string[]): Model[] {
  const [models, independent] = [everyModel(plan), independentModels(plan, raisers)];
  const fallbacks = models.filter(({ id }) => independent.some(({ fallback }) => fallback?.id === id));
  return independent.length > 0 ? unique([...independent, ...fallbacks]) : models;
}

/**
 * Gets a ruling on one subject, in a conversation of its own. Testimony alone must not weaken a finding, so a ruling
 * that may rest on it alone is asked for again without it.
 */
export async function requestRuling(
  context: Context,
  subject: RulingSubject,
  raisers: readonly string[],
): Promise<RulingResult> {
  const testimony = testimonyOn(context, subject);
  const result = await askJudges(context, { ...subject, testimony }, raisers);
  if (testimony.length === 0 || !result.answer) return result;
  if (mayRestOnTestimony(result.answer, subject)) return askJudges(context, subject, raisers);
  return { ...result, judge: { ...result.judge, testimony: testimony.map(({ number }) => number) } };
}

/** The ruling is unresolved, has no evidence, or is milder while citing only the finding's own lines. */
function mayRestOnTestimony(answer: CheckedRuling, { citation, severity = "P3" }: RulingSubject): boolean {
  const { ruling, evidence, preExisting } = answer;
  if (ruling === "unresolved" || evidence.length === 0) return true;
  const isMilder =
    ruling === "refuted" || ruling === "immaterial" || preExisting || (answer.severity ?? severity) > severity;
  return Boolean(isMilder && citation && evidence.every((cited) => overlaps(cited, citation)));
}

/** If a judge fails, the next one tries. */
async function askJudges(context: Context, subject: RulingSubject, raisers: readonly string[]): Promise<RulingResult> {
  const { plan } = context;
  const result = await firstAnswer(context, chooseJudges(plan, raisers), (judge) =>
    rulingQuestion(context, judge, subject),
  );
  return { ...result, judge: { model: result.model, independent: isIndependent(plan, raisers, result.model) } };
}

/** Without evidence a ruling is `unresolved`, whatever the judge said. */
export function toAudit(answer: CheckedRuling, judge: RulingResult["judge"]): Audit {
  const { ruling, reasoning, evidence } = answer;
  if (evidence.length > 0 || ruling === "unresolved") return { ...judge, ruling, reasoning, evidence };
  return { ...judge, ruling: "unresolved", reasoning, evidence, unsupportedRuling: ruling };
}

export function statusOf({ ruling }: Audit): Exclude<Ruling, "clarified"> {
  return ruling === "clarified" ? "confirmed" : ruling;
}
