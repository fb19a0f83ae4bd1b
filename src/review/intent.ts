import { groupBy } from "../collections.js";
import { hashOf } from "../hash.js";
import { intentAnswer, readAnswer } from "./answers.js";
import { type Context, consult } from "./context.js";
import type { Judged } from "./identity.js";
import { clipped, fenced, message, prompt, systemPrompt } from "./prompts.js";
import type { Criterion, Finding, Intent } from "./report.js";
import { checkEvidence } from "./ruling.js";

const MAX_ISSUE_CHARS = 8000;
/** Free prose is left to the correctness lens, which compares it with the code anyway. */
const LISTS_CRITERIA = /^\s*([-*+]|\d+[.)])\s+\S|acceptance criteria/im;

/** Compares the change with what it promises. `earlier` is reused unless the promises or the diff have changed. */
export async function checkIntent(
  context: Context,
  earlier: Intent | undefined,
  sameDiff: boolean,
): Promise<Intent | undefined> {
  const { snapshot, plan } = context;
  if (!plan.promises) return undefined;
  const { issues, unread } = plan.promises;
  const key = hashOf([plan.description, issues]);
  if (issues.length === 0 && !LISTS_CRITERIA.test(plan.description.replace(/<!--.*?-->/gs, ""))) {
    return unread.length > 0 ? { key, model: "", criteria: [], unread } : undefined;
  }
  if (earlier?.key === key && !earlier.errorKind && sameDiff) return { ...earlier, unread };

  const shown = issues.map(({ number, text }) => `## Issue ${number}\n\n${fenced(clipped(text, MAX_ISSUE_CHARS))}`);
  const isClosed = (issue: number | undefined): boolean => issues.some(({ number }) => number === issue);
  const consulted = await consult<Criterion[]>(context, {
    task: "intent",
    system: systemPrompt("intent"),
    instruction: prompt("intent", { issues: shown.join("\n\n") || message("no_issues") }),
    async read(reply) {
      const reading = readAnswer(reply, "criteria", intentAnswer);
      if (reading.objection) return { objection: reading.objection };
      const checked = reading.answer.criteria.map(async ({ issue, status, ...criterion }): Promise<Criterion> => {
        const evidence = await checkEvidence(snapshot, criterion.evidence);
        return {
          ...criterion,
          evidence,
          issue: isClosed(issue) ? issue : undefined,
          status: evidence.length > 0 ? status : "unclear",
        };
      });
      return { answer: await Promise.all(checked) };
    },
  });
  const { model } = consulted;
  return consulted.answer
    ? { key, model, criteria: consulted.answer, unread }
    : { key, model, criteria: [], unread, errorKind: consulted.error };
}

/** One P2 for each issue that merging would close although a criterion of it is unmet. */
export function intentFindings(
  { snapshot, plan }: Context,
  intent: Intent | undefined,
  earlier: readonly Finding[],
): Judged[] {
  const known = earlier.filter(({ issue }) => plan.promises?.issues.some(({ number }) => number === issue));
  // A check that failed has not shown that anything is met.
  if (intent?.errorKind) return known;
  const unmet = intent?.criteria.filter(({ status, issue }) => status === "unmet" && issue !== undefined) ?? [];
  return [...groupBy(unmet, ({ issue }) => issue)].flatMap(([issue, criteria]): Judged[] => {
    const evidence = criteria.flatMap((criterion) => criterion.evidence);
    const before = known.find((finding) => finding.issue === issue);
    if (!intent || !evidence[0]) return [];
    const missing = criteria.map(({ text }) => `- ${text}`).join("\n");
    const reasoning = criteria.map((criterion) => criterion.reasoning).join(" ");
    return [
      {
        ...evidence[0],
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
        state: before?.state ?? "open",
        decision: before?.decision,
        preExisting: false,
        firstSeen: before?.firstSeen ?? snapshot.head,
        audit: { model: intent.model, ruling: "confirmed", independent: false, reasoning, evidence },
      },
    ];
  });
}
