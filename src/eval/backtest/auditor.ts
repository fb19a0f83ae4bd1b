import { addUsage } from "../../review/usage.js";
import { type AuditorEvaluation, evaluateAuditor } from "../auditor.js";
import type { Case } from "../cases.js";
import { fixOf } from "../repositories.js";
import { type Harness, runCases } from "../run-cases.js";
import { type Label, labelCase } from "./label.js";

/** Scores the auditor where the truth is known: a bug's label is right at its change, and wrong at its fix. */
export async function backtestAuditor(cases: readonly Case[], harness: Harness): Promise<AuditorEvaluation> {
  const runs = await runCases(cases, harness, async (labelled, work) => ({
    result: await labelCase(labelled, work, harness),
  }));
  const pairs = runs.flatMap(({ labelled, result = [] }) => {
    const bugs = result.filter(({ defect }) => defect);
    const claims = bugs.map(({ text, path, line }) => ({ pr: labelled.pr, text, path, line, correct: true }));
    return [{ ...labelled, comments: [...labelled.comments, ...claims] }, ...bugs.map((bug) => atFix(labelled, bug))];
  });
  const evaluation = await evaluateAuditor(
    pairs.filter(({ comments }) => comments.length > 0),
    harness,
  );
  return {
    ...evaluation,
    usage: addUsage(evaluation.usage, ...runs.flatMap(({ result = [] }) => result.map(({ usage }) => usage))),
    cases: [...runs.map(({ ending }) => ending).filter(({ status }) => status !== "done"), ...evaluation.cases],
  };
}

/** The code has moved since the change, so the claim is placed where the fix is. */
function atFix(labelled: Case, { text, path, fix }: Label): Case {
  const pr = `${labelled.pr} at its fix ${fix.commit.slice(0, 7)}`;
  const file = fix.files.find((each) => each.path === path) ?? fix.files[0];
  return {
    ...fixOf(labelled, fix.commit),
    pr,
    comments: [{ pr, text, path: file?.path, line: file?.line, correct: false }],
  };
}
