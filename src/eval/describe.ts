import { oneLine } from "../render/literal.js";
import { duration, money, spending, tokenCount } from "../render/units.js";
import { totalTokens } from "../review/usage.js";
import { listed, plural } from "../util/words.js";
import type { AuditorEvaluation } from "./auditor.js";
import type { Backtest } from "./backtest/backtest.js";
import { describeBacktest } from "./backtest/describe.js";
import type { ReviewEvaluation } from "./reviews.js";
import type { Scope } from "./scores.js";
import { percent, table } from "./words.js";

const SCOPES: readonly [Scope, string][] = [
  ["all", "All issues"],
  ["defect", "Defects and security"],
  ["other", "Style and other"],
];

export type Evaluation = ReviewEvaluation | AuditorEvaluation | Backtest;

/** An evaluation as plain text. */
export function describeEvaluation(evaluation: Evaluation): string {
  const { cases } = evaluation;
  const short = cases.filter(({ status }) => status !== "done");
  const heading = [
    `${cases.length - short.length} of ${plural(cases.length, "case")} done`,
    ...short.map(({ pr, status, problem }) => `  ${oneLine(`${pr}: ${status}: ${problem}`)}`),
  ];
  return `${[heading.join("\n"), ...sectionsOf(evaluation)].join("\n\n")}\n`;
}

function sectionsOf(evaluation: Evaluation): string[] {
  if (evaluation.mode === "backtest") return describeBacktest(evaluation);
  return evaluation.mode === "reviews" ? describeReviews(evaluation) : describeAuditor(evaluation);
}

function describeReviews({ stages, matcher, cases }: ReviewEvaluation): string[] {
  const done = cases.filter(({ status }) => status === "done").length;
  if (done === 0) return ["Nothing was scored."];
  const scores = SCOPES.map(([scope, title]) =>
    table([
      [title, "Precision", "Recall", "F1", "Duplicates"],
      ...stages.map(({ name, scores: { [scope]: own } }) => [
        name,
        percent(own.precision),
        percent(own.recall),
        own.f1?.toFixed(3) ?? "n/a",
        own.duplicates,
      ]),
    ]),
  );
  const costs = stages.map(({ name, usage, durationMs }) => [
    name,
    money(usage.cost),
    `${usage.estimated ? "about " : ""}${tokenCount(totalTokens(usage))}`,
    duration(durationMs / done),
  ]);
  return [
    ...scores,
    table([["Spending", "Total cost", "Total tokens", "Time per case"], ...costs]),
    `Scored on ${plural(done, "case")}. A model did the matching: ${matcher.model} (${spending(matcher.usage)}).`,
  ];
}

function describeAuditor({ scores, judges, usage }: AuditorEvaluation): string[] {
  if (judges.length === 0) return ["Nothing was scored."];
  const tables = SCOPES.map(([scope, title]) =>
    table([
      [title, "Refuted", "Confirmed", "Immaterial", "Unresolved", "Unaudited"],
      ...(["wrong", "right"] as const).map((label) => {
        const { refuted, confirmed, immaterial, unresolved, unaudited } = scores[scope][label];
        return [`${label} comments`, percent(refuted), confirmed, immaterial, unresolved, unaudited];
      }),
    ]),
  );
  return [...tables, `Ruled by ${listed(judges)} (${spending(usage)}).`];
}
