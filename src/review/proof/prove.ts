import pLimit from "p-limit";
import { compareText } from "../../util/collections.js";
import { chooseJudges, isIndependent, raisersOf, sweeperOf } from "../audit/judges.js";
import type { RulingSubject } from "../audit/question.js";
import { type Context, firstAnswer } from "../context.js";
import { everyModel, type Model } from "../plan.js";
import type { Citation, Finding, Proof } from "../report.js";
import type { Reviewed } from "../state.js";
import type { CrossChecked } from "../tasks/outside-claims.js";
import { addUsage, NO_USAGE } from "../usage.js";
import { byPriority, isStanding } from "../verdict/verdict.js";
import { type Checked, checkTest } from "./check.js";
import { acceptanceQuestion, proofQuestion } from "./questions.js";
import { openRunner, type RunTest, reportFailure } from "./runner.js";

/** Few enough that the most severe are finished before the budget runs out. */
const AT_ONCE = 3;

/** The standing findings that get a test now, most severe first. Tries at this head count against the limit. */
export function dueForProof(
  { snapshot, plan: { prover } }: Pick<Context, "snapshot" | "plan">,
  findings: readonly Finding[],
): Finding[] {
  const tried = findings.filter(({ proof }) => proof?.writtenAt === snapshot.head).length;
  return findings
    .filter((finding) => isStanding(finding) && !finding.proof && finding.issue === undefined)
    .filter(({ path }) => !snapshot.hides(path) && prover?.recipeFor(path))
    .sort(byPriority)
    .slice(0, Math.max(0, (prover?.limit ?? 0) - tried));
}

/** Adds proofs to a review, and their cost. Nothing else in it changes. `onProof` gets the review after each. */
export async function proveFindings(
  context: Context,
  reviewed: Reviewed,
  onProof?: (soFar: Reviewed) => Promise<void>,
): Promise<Reviewed> {
  const started = performance.now();
  const { sweep, durationMs } = reviewed.review;
  let soFar = reviewed;
  await proveEach(context, dueForProof(context, reviewed.findings), async (finding) => {
    const proof = await prove(context, { ...finding, citation: finding }, raisersOf(finding, sweeperOf(sweep)));
    soFar = {
      ...soFar,
      findings: soFar.findings.map((each) => (each.id === finding.id ? { ...each, proof } : each)),
      review: {
        ...soFar.review,
        usage: addUsage(soFar.review.usage, proof.usage),
        durationMs: durationMs + Math.round(performance.now() - started),
      },
    };
    await onProof?.(soFar);
  });
  return soFar;
}

/** The same for others' claims: those that stand, or `all` whatever their ruling. */
export async function proveClaims(
  context: Context,
  claims: readonly CrossChecked[],
  all = false,
): Promise<CrossChecked[]> {
  const { prover } = context.plan;
  const placeOf = (claim: CrossChecked): Citation | undefined => claim.citation ?? claim.asWritten;
  const due = claims
    .filter(
      ({ outcome, auditError }) =>
        auditError !== "hidden" && (all || ["confirmed", "unresolved", "unaudited"].includes(outcome)),
    )
    .filter((claim) => prover?.recipeFor(placeOf(claim)?.path ?? ""))
    .sort((a, b) => compareText(a.severity ?? "P2", b.severity ?? "P2"))
    .slice(0, prover?.limit);
  const proofs = new Map<CrossChecked, Proof>();
  await proveEach(context, due, async (claim) => {
    proofs.set(claim, await prove(context, { ...claim, citation: placeOf(claim) }, claim.models ?? []));
  });
  return claims.map((claim) => ({ ...claim, proof: proofs.get(claim) }));
}

async function proveEach<T>({ emit }: Context, due: readonly T[], work: (each: T) => Promise<void>): Promise<void> {
  let done = 0;
  if (due.length > 0) emit({ type: "proving", done, total: due.length });
  const limit = pLimit(AT_ONCE);
  // None may be left running when another fails.
  const results = await Promise.allSettled(
    due.map((each) => limit(() => work(each).then(() => emit({ type: "proving", done: ++done, total: due.length })))),
  );
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

/** Rejects only if the work is cancelled. */
async function prove(context: Context, subject: RulingSubject, raisers: readonly string[]): Promise<Proof> {
  context.signal.throwIfAborted();
  const started = performance.now();
  let usage = NO_USAGE;
  const ask: Context["ask"] = async (question) => {
    const outcome = await context.ask(question);
    usage = addUsage(usage, outcome.usage);
    return outcome;
  };
  const checked = await writeAndJudge({ ...context, ask }, subject, raisers).catch((error: unknown): Checked => {
    context.signal.throwIfAborted();
    reportFailure(context, error);
    return { status: "inconclusive", reason: "internal" };
  });
  context.signal.throwIfAborted();
  const { head } = context.snapshot;
  return { ...checked, head, writtenAt: head, usage, durationMs: Math.round(performance.now() - started) };
}

/** Whoever made the claim writes its test, which leaves the judge independent of both. */
async function writeAndJudge(context: Context, subject: RulingSubject, raisers: readonly string[]): Promise<Checked> {
  const { plan } = context;
  const path = subject.citation?.path ?? "";
  const [recipe, run] = [plan.prover?.recipeFor(path), await openRunner(context, path)];
  if (!recipe || !run) return { status: "inconclusive", reason: "no_sandbox" };

  let setupFailure: Pick<Proof, "reason" | "output"> | undefined;
  const watched: RunTest = async (request) => {
    const result = await run(request);
    if (result.status === "inconclusive" && result.reason === "setup_failed")
      setupFailure = { reason: result.reason, output: result.output.slice(-2000) };
    return result;
  };
  const rank = (model: Model): number =>
    (raisers.includes(model.id) ? 0 : 2) + (plan.panel.some(({ id }) => id === model.id) ? 0 : 1);
  const writers = everyModel(plan).sort((a, b) => rank(a) - rank(b));
  const written = await firstAnswer(context, writers.slice(0, 2), (model) =>
    proofQuestion(context, model, subject, recipe, watched),
  );
  if (!written.answer) return { status: "inconclusive", reason: "model_failed", errorKind: written.error };
  const { reasoning, test, edits } = written.answer;
  const { model } = written;
  if (!test) return { status: "inconclusive", reason: "untestable", ...setupFailure, model, reasoning };

  const checked = { ...(await checkTest(run, test, edits ?? [])), model, reasoning };
  if (checked.status !== "proven") return checked;
  const authors = [...raisers, model];
  // Where no judge is independent, the writer at least comes last.
  const judges = chooseJudges(plan, authors).sort((a, b) => Number(a.id === model) - Number(b.id === model));
  const ruled = await firstAnswer(context, judges, (judge) => acceptanceQuestion(context, judge, subject, checked));
  const unproven = { ...checked, status: "inconclusive" as const };
  if (!ruled.answer) return { ...unproven, reason: "model_failed", errorKind: ruled.error };
  const independent = isIndependent(plan, authors, ruled.model);
  const judge = { model: ruled.model, independent, reasoning: ruled.answer.reasoning };
  return ruled.answer.ruling === "confirmed" ? { ...checked, judge } : { ...unproven, reason: "not_accepted", judge };
}
