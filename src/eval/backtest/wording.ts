import { money, spending, tokenCount } from "../../render/units.js";
import { totalTokens } from "../../review/usage.js";
import { sum } from "../../util/collections.js";
import { plural } from "../../util/words.js";
import type { Backtest } from "./backtest.js";
import type { RateWithInterval, StageScore } from "./score.js";
import { STAGE, type StageKind } from "./stages.js";

/** The words that the terminal and the page share, as plain text. */

export const GROUPS: readonly [title: string, kinds: StageKind[]][] = [
  ["By stage", ["baseline", "stage"]],
  ["By model", ["model"]],
  ["By lens", ["lens"]],
];

export const COLUMNS = ["Caught", "95% interval", "Gained", "Lost", "Findings", "Spent", "Per caught bug"];

export const COLUMN_NOTE =
  "Gained: the baseline's misses that it caught. Lost: the baseline's catches that it missed. Findings: for each change.";

export function share({ hits, total }: RateWithInterval): string {
  return `${hits} of ${total}`;
}

export function range({ interval }: RateWithInterval): string {
  return interval ? `${Math.round(100 * interval[0])}–${Math.round(100 * interval[1])}%` : "n/a";
}

/** Tokens, and dollars where the price is known. */
export function price(tokens: number, cost: number | null): string {
  return cost === null ? `${tokenCount(tokens)} tokens` : `${money(cost)}, ${tokenCount(tokens)} tokens`;
}

export function cells({ caught, paired, findingsPerChange, usage, perCaught }: StageScore): string[] {
  return [
    share(caught),
    range(caught),
    paired ? share(paired.gained) : "",
    paired ? share(paired.lost) : "",
    findingsPerChange.toFixed(1),
    price(totalTokens(usage), usage.cost),
    perCaught ? price(perCaught.tokens, perCaught.cost) : "n/a",
  ];
}

/** The rows that the headline is about. Absent if nothing was scored. */
export function leadingRows({ stages }: Backtest): Record<"baseline" | "inSight" | "inline", StageScore> | undefined {
  const [baseline, inSight, inline] = [STAGE.baseline, STAGE.inSight, STAGE.inline].map((wanted) =>
    stages.find(({ name }) => name === wanted),
  );
  return baseline && inSight && inline && { baseline, inSight, inline };
}

export function conclusions(result: Backtest): string[] {
  const rows = leadingRows(result);
  if (!rows?.inSight.paired) return ["Nothing was scored."];
  const { baseline, inSight, inline } = rows;
  const { gained, lost, p } = rows.inSight.paired;
  const chance = p < 0.05 ? "more than chance would explain" : "no more than chance would explain";
  const odds = p < 0.01 ? "p < 0.01" : `p = ${p.toFixed(2)}`;
  const spanned = (each: RateWithInterval): string => (each.interval ? ` (${range(each)})` : "");
  return [
    `Crosscheck showed ${inSight.caught.hits} of ${plural(inSight.caught.total, "escaped bug")}. The baseline, one plain review by ${result.baselineModel}, found ${baseline.caught.hits}.`,
    `It caught ${share(gained)} that the baseline missed${spanned(gained)}, and lost ${share(lost)} that the baseline caught${spanned(lost)}.`,
    ...(gained.hits === lost.hits ? [] : [`That difference is ${chance} (sign test, ${odds}).`]),
    `For each change it had ${inSight.findingsPerChange.toFixed(1)} findings in sight and ${inline.findingsPerChange.toFixed(1)} inline comments. The baseline had ${baseline.findingsPerChange.toFixed(1)} findings.`,
  ];
}

export function method({ cases, scorer }: Backtest): string[] {
  const done = cases.filter(({ status }) => status === "done");
  const scored = done.filter(({ bugs }) => bugs.length > 0);
  const bugs = sum(scored.map((each) => each.bugs.length));
  const leftOut = [
    done.length > scored.length && `${done.length - scored.length} with no defect of their own`,
    cases.length > done.length && `${cases.length - done.length} that failed or are incomplete`,
  ].filter(Boolean);
  return [
    `Scored on ${plural(bugs, "bug")} in ${plural(scored.length, "change")}.${leftOut.length > 0 ? ` Changes left out: ${leftOut.join(", and ")}.` : ""}`,
    `The bugs are model-labelled and model-matched, by ${scorer.model} (${spending(scorer.usage)}). A finding that matches no bug need not be wrong.`,
  ];
}
