import * as z from "zod";
import type { Context } from "../review/context.js";
import { readAnswer } from "../review/conversation/answers.js";
import { clipped, fenced, prompt, showPath, systemPrompt } from "../review/conversation/prompts.js";
import { FAILURES } from "../review/failures.js";
import type { Usage } from "../review/report.js";
import { NO_USAGE } from "../review/usage.js";
import { compareText, unique } from "../util/collections.js";
import { type Issue, KINDS } from "./cases.js";
import { type CaseWork, rolesOf } from "./run-cases.js";
import type { Match, Sample } from "./scores.js";
import { type FindingText, type Spent, type Stage, textOf } from "./stages.js";

const MAX_TEXT_CHARS = 4000;

interface Entry extends Pick<Match, "issues" | "kind"> {
  finding: number;
}

export function keyOf(finding: FindingText): string {
  return JSON.stringify(textOf(finding));
}

export type MatchedStage = Sample & Spent & { name: string };

/**
 * Matches the findings of `stages`, and any `others`, with the known issues. It takes one conversation for all, so that
 * a finding which several stages share is judged alike in each.
 */
export async function matchStages(
  work: CaseWork,
  stages: readonly Stage[],
  issues: readonly Issue[],
  others: readonly FindingText[] = [],
): Promise<{ stages: MatchedStage[]; issuesOf(finding: FindingText): number[]; usage: Usage }> {
  const all = [...stages.flatMap(({ findings }) => findings), ...others];
  // In the order of their content, which tells nothing of their stage.
  const distinct = [...new Map(all.map((finding) => [keyOf(finding), textOf(finding)]))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, finding]) => finding);
  const { entries, usage } =
    distinct.length > 0
      ? await work((context) => askForMatches(context, distinct, issues))
      : { entries: [], usage: NO_USAGE };
  const matches = new Map<string, Match>();
  for (const { finding, kind, issues: numbers } of entries) {
    const text = distinct[finding - 1];
    if (text) matches.set(keyOf(text), { ...text, kind, issues: unique(numbers).map((number) => number - 1) });
  }
  const matchOf = (finding: FindingText): Match | undefined => matches.get(keyOf(finding));
  return {
    stages: stages.map((each) => ({ ...each, issues, findings: each.findings.flatMap((own) => matchOf(own) ?? []) })),
    issuesOf: (finding) => matchOf(finding)?.issues ?? [],
    usage,
  };
}

async function askForMatches(
  { ask, snapshot, plan }: Context,
  findings: readonly FindingText[],
  issues: readonly Issue[],
): Promise<{ entries: Entry[]; usage: Usage }> {
  const model = rolesOf(plan).scorer.id;
  const masked = await Promise.all(issues.map(async (each) => ({ ...each, text: await snapshot.mask(each.text) })));
  const found = findings.map((finding) => ({ ...finding, text: `${finding.title}\n${finding.body}` }));
  const outcome = await ask({
    task: "match",
    model,
    system: systemPrompt("match"),
    prefix: "",
    instruction: prompt("match", {
      issueCount: issues.length,
      findingCount: findings.length,
      issues: show("Issue", masked),
      findings: show("Finding", found),
    }),
    // It compares texts, and needs no code.
    addTools: (tools) => ({ ...tools, specs: [] }),
    surroundings: async () => "",
    read: async (reply) => readAnswer(reply, "matches", answerSchema(findings.length, issues.length)),
  });
  if (outcome.status === "failed")
    throw new Error(`${model} could not match the findings. ${FAILURES[outcome.failure.kind].advice}`);
  return { entries: outcome.answer.matches, usage: outcome.usage };
}

function show(noun: string, items: readonly Issue[]): string {
  const sections = items.map(({ path, line, text }, index) => {
    const place = path ? `${showPath(path)}${line ? `:${line}` : ""}\n` : "";
    return `## ${noun} ${index + 1}\n\n${fenced(place + clipped(text, MAX_TEXT_CHARS))}`;
  });
  return sections.join("\n\n");
}

/** An answer that skips a finding is sent back: taking silence for "no match" would lower the scores unseen. */
function answerSchema(findings: number, issues: number): z.ZodType<{ matches: Entry[] }> {
  const upTo = (most: number): z.ZodType<number> => z.coerce.number().int().min(1).max(most);
  const entry = z.object({
    finding: upTo(findings),
    kind: z.string().trim().toLowerCase().pipe(z.enum(KINDS)),
    issues: z.array(upTo(issues)),
  });
  const isWhole = (entries: readonly Entry[]): boolean =>
    entries.length === findings && unique(entries.map(({ finding }) => finding)).length === findings;
  return z.object({ matches: z.array(entry).refine(isWhole, `Expected one entry each for findings 1 to ${findings}`) });
}
