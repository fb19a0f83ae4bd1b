import * as z from "zod";
import type { Context } from "../../review/context.js";
import { readAnswer } from "../../review/conversation/answers.js";
import { showDiffs } from "../../review/conversation/briefing.js";
import { describeFile, diffRows } from "../../review/conversation/diff-view.js";
import { clipped, fenced, prompt, systemPrompt } from "../../review/conversation/prompts.js";
import type { Usage } from "../../review/report.js";
import { NO_USAGE } from "../../review/usage.js";
import { unique } from "../../util/collections.js";
import type { Case, Issue } from "../cases.js";
import { fixOf } from "../repositories.js";
import { type CaseWork, type Harness, rolesOf, withCase } from "../run-cases.js";
import { askOnce } from "./whole-change.js";

const MAX_DIFF_CHARS = 24_000;
const MAX_MESSAGE_CHARS = 4000;

export interface Fix {
  commit: string;
  title: string;
  /** Its files, as models may see them. `line` is the first that it changed. */
  files: { path: string; line: number; heading: string; diff: string }[];
}

/** What a fix shows about the change. Without a `defect`, `text` says why there is none. */
export interface Label extends Issue {
  defect: boolean;
  fix: Fix;
  usage: Usage;
}

const answer = z
  .object({
    defect: z.boolean(),
    text: z.string().trim().catch(""),
    path: z.string().min(1).optional().catch(undefined),
    line: z.coerce.number().int().min(1).optional().catch(undefined),
  })
  .refine(({ defect, text }) => !defect || text, "A defect needs its `text`");

/** One label for each fix. They are made in turn, so that a bug which took two commits to fix counts once. */
export async function labelCase(labelled: Case, work: CaseWork, harness: Harness): Promise<Label[]> {
  const labels: Label[] = [];
  for (const commit of unique(labelled.fixedBy ?? [])) {
    harness.say?.(`${labelled.pr}: labelling ${commit.slice(0, 7)}`, { pr: labelled.pr });
    const label = withCase(fixOf(labelled, commit), harness, (onFix) =>
      work((change) => onFix((fix) => labelFix(change, fix, labels))),
    );
    labels.push(await label);
  }
  return labels;
}

/** The fix is read through a snapshot of its own, so it is masked and hidden as any change is. */
async function labelFix(change: Context, { snapshot, plan }: Context, earlier: readonly Label[]): Promise<Label> {
  const shown = snapshot.files.filter(
    ({ path, basePath }) => ![path, basePath].some((each) => change.snapshot.hides(each)),
  );
  // Generated and lock files come last, so that they cannot crowd out the code.
  const files = shown.toSorted((a, b) => Number(plan.files.includes(b)) - Number(plan.files.includes(a)));
  const fix: Fix = { commit: snapshot.head, title: plan.title, files: [] };
  if (files.length === 0)
    return { defect: false, text: "The fix changes no file that models may see.", fix, usage: NO_USAGE };
  for (const file of files) {
    const diff = await snapshot.diff(file);
    fix.files.push({
      path: file.path,
      line: Math.max(1, diff?.edits[0]?.headStart ?? 1),
      heading: describeFile(file),
      diff: diff ? clipped(diffRows(diff).join("\n"), Math.floor(MAX_DIFF_CHARS / files.length)) : "",
    });
  }

  const { scorer } = rolesOf(change.plan);
  const { answer: said, usage } = await askOnce(change, scorer, {
    task: "label",
    system: systemPrompt("label"),
    instruction: prompt("label", {
      known: fenced(earlier.flatMap(({ defect, text }) => (defect ? text : [])).join("\n\n")),
      message: fenced(clipped(`${plan.title}\n\n${plan.description}`.trim(), MAX_MESSAGE_CHARS)),
      diff: await showDiffs(snapshot, files, Math.min(MAX_DIFF_CHARS, Math.floor(scorer.contextTokens / 2))),
    }),
    read: async (reply) => readAnswer(reply, "defect", answer),
  });
  const { path, line, ...verdict } = said;
  const isPlaced = path !== undefined && (await change.snapshot.entry("head", path)) !== undefined;
  return { ...verdict, ...(isPlaced && { path, line }), fix, usage };
}
