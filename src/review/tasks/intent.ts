import { hashOf } from "../../util/hash.js";
import { identify } from "../carry/numbering.js";
import { checkEvidence } from "../citations/citations.js";
import { squeeze } from "../citations/quotes.js";
import type { Context } from "../context.js";
import { intentAnswer, readAnswer, uncited } from "../conversation/answers.js";
import { clipped, fenced, message, prompt, systemPrompt, visibleText } from "../conversation/prompts.js";
import type { Criterion, Finding, Intent } from "../report.js";
import type { Reviewed, Unnumbered } from "../state.js";
import { addUsage } from "../usage.js";
import { consult } from "./consult.js";

const MAX_ISSUE_CHARS = 8000;
/** Free prose is left to the correctness lens, which compares it with the code anyway. */
const LISTS_CRITERIA = /^[ \t]*([-*+]|\d+[.)])[ \t]+\S|acceptance criteria/im;

/** Compares the change with its description and linked issues. `earlier` is reused unless they or the diff have changed. */
export async function checkIntent(
  context: Context,
  earlier: Intent | undefined,
  sameDiff: boolean,
): Promise<Intent | undefined> {
  const { snapshot, plan } = context;
  if (!plan.linkedIssues) return undefined;
  const { issues, unread, failed } = plan.linkedIssues;
  if (failed) {
    const criteria = await keepUnmet(context, earlier?.criteria ?? [], []);
    return { key: "", model: earlier?.model ?? "", criteria, unread, errorKind: "code_host" };
  }
  const key = hashOf([plan.description, issues]);
  if (issues.length === 0 && !LISTS_CRITERIA.test(visibleText(plan.description))) {
    return unread.length > 0 ? { key, model: "", criteria: [], unread } : undefined;
  }
  // A failure may have been paid for too, so it takes a command to try the same question again.
  if (earlier?.key === key && sameDiff && !(earlier.errorKind && plan.request.afresh)) return { ...earlier, unread };

  const shown = await Promise.all(
    issues.map(
      async ({ number, text }) =>
        `## Issue ${number}\n\n${fenced(clipped(await snapshot.mask(text), MAX_ISSUE_CHARS))}`,
    ),
  );
  const isClosed = (issue: number | undefined): boolean => issues.some(({ number }) => number === issue);
  const before = earlier?.criteria.filter(({ issue }) => isClosed(issue)) ?? [];
  const listed = before.map(({ issue, text }) => `- Issue ${issue}: ${text}`).join("\n");
  const consulted = await consult<Criterion[]>(context, {
    task: "intent",
    system: systemPrompt("intent"),
    instruction: prompt("intent", {
      issues: shown.join("\n\n") || message("no_issues"),
      earlier: listed ? `${prompt("intent-earlier", { criteria: fenced(listed) })}\n\n` : "",
    }),
    async read(reply) {
      const reading = readAnswer(reply, "criteria", intentAnswer);
      if (reading.objection) return { objection: reading.objection };
      const checked = reading.answer.criteria.map(async ({ issue, status, ...criterion }): Promise<Criterion> => {
        const evidence = await checkEvidence(snapshot, criterion.evidence);
        return {
          ...criterion,
          evidence,
          issue: isClosed(issue) ? issue : undefined,
          status: (evidence.length > 0 && status) || "unclear",
        };
      });
      const answer = await Promise.all(checked);
      const offered = reading.answer.criteria.flatMap(({ evidence }) => evidence);
      const invented = offered.length > 0 && answer.every(({ evidence }) => evidence.length === 0);
      if (invented) return uncited(answer, offered);
      if (reading.answer.criteria.every(({ status }) => status)) return { answer };
      const objection = message("malformed", { problem: message("odd_status") });
      return { answer, objection: { kind: "malformed", message: objection, keepAs: "done" } };
    },
  });
  const criteria = await keepUnmet(context, before, consulted.answer ?? []);
  return { key, model: consulted.model, criteria, unread, errorKind: consulted.answer ? undefined : consulted.error };
}

/** Looks again at what the pull request says that it does, and leaves the review of its code as it is. */
export async function reviseIntent(
  context: Context,
  { review, findings, numbered, coverage }: Reviewed,
): Promise<Reviewed> {
  const intent = await checkIntent(context, review.intent, true);
  const revised = [
    ...findings.filter(({ issue }) => issue === undefined),
    ...intentFindings(context, intent, findings),
  ];
  const usage = addUsage(review.usage, context.spent());
  return { ...identify(revised, numbered), coverage, review: { ...review, intent, usage } };
}

/** What was unmet stays so until a check shows it met. An unclear, missing or failed answer does not. */
async function keepUnmet({ snapshot }: Context, before: Criterion[], now: Criterion[]): Promise<Criterion[]> {
  const sameIn = (criterion: Criterion, among: Criterion[]): Criterion | undefined =>
    among.find(({ issue, text }) => issue === criterion.issue && squeeze(text) === squeeze(criterion.text));
  const isUndecided = (criterion: Criterion): boolean => {
    const again = sameIn(criterion, now);
    if (again) return again.status === "unclear";
    // It has been reworded or dropped, so any new doubt about its issue may be about it.
    const siblings = now.filter(({ issue }) => issue === criterion.issue);
    const doubted = siblings.some((each) => each.status === "unclear" && !sameIn(each, before));
    return siblings.length === 0 || (doubted && siblings.every(({ status }) => status !== "unmet"));
  };
  const kept = before.filter((criterion) => criterion.status === "unmet" && isUndecided(criterion));
  const moved = kept.map(async (each) => ({ ...each, evidence: await checkEvidence(snapshot, each.evidence) }));
  return [...now.filter((criterion) => !sameIn(criterion, kept)), ...(await Promise.all(moved))];
}

/** One P2 for each issue that merging would close although a criterion of it is unmet. */
export function intentFindings(
  { snapshot, plan }: Context,
  intent: Intent | undefined,
  earlier: readonly Finding[],
): Unnumbered[] {
  if (!intent || plan.linkedIssues?.closesNone) return [];
  const issues = plan.linkedIssues?.failed
    ? earlier.flatMap(({ issue }) => issue ?? [])
    : (plan.linkedIssues?.issues ?? []).map(({ number }) => number);
  return issues.flatMap((issue): Unnumbered | [] => {
    const before = earlier.find((finding) => finding.issue === issue);
    const unmet = intent.criteria.filter((criterion) => criterion.issue === issue && criterion.status === "unmet");
    const evidence = unmet.flatMap((criterion) => criterion.evidence);
    const place = evidence.find((cited) => !cited.package);
    if (!place) {
      if (!before || before.state === "fixed") return before ?? [];
      const past = { ...before, commit: before.commit ?? before.firstSeen };
      if (unmet.length > 0 || intent.errorKind)
        return { ...past, audit: past.audit && { ...past.audit, evidence: [] } };
      return { ...past, audit: undefined, state: "fixed", fixedIn: snapshot.head };
    }
    const known = before?.state === "fixed" ? undefined : before;
    const missing = unmet.map(({ text }) => `- ${text}`).join("\n");
    const reasoning = unmet.map((criterion) => criterion.reasoning).join(" ");
    return {
      ...place,
      id: hashOf(["issue", issue], 10),
      number: before?.number,
      issue,
      severity: "P2",
      title: `Closes #${issue}, but does not meet all of its criteria`,
      body: `Merging would close the issue with this still missing:\n\n${missing}\n\nMeet it, or write \`Refs #${issue}\` in place of the closing keyword, in the description and in commit messages.`,
      models: [],
      sweep: false,
      lenses: ["intent"],
      raisedBy: [],
      status: "confirmed",
      state: known?.state ?? "open",
      decision: known?.decision,
      preExisting: false,
      firstSeen: known?.firstSeen ?? snapshot.head,
      audit: { model: intent.model, ruling: "confirmed", independent: false, reasoning, evidence },
    };
  });
}
