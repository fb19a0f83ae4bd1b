import type { Usage } from "../../review/report.js";
import { addUsage, totalTokens } from "../../review/usage.js";
import { groupBy, sum } from "../../util/collections.js";
import type { MatchedStage } from "../match.js";
import { catches, interval, type Rate, rate, type Sample, score, signTest } from "../scores.js";
import { kindOfStage, STAGE, type StageKind } from "./stages.js";

export type RateWithInterval = Rate & { interval: ReturnType<typeof interval> };

export interface StageScore {
  name: string;
  kind: StageKind;
  caught: RateWithInterval;
  /** Bug by bug: the share of the baseline's misses that it caught, and of the baseline's catches that it missed. */
  paired?: { gained: RateWithInterval; lost: RateWithInterval; p: number };
  findingsPerChange: number;
  usage: Usage;
  /** Null if it caught nothing. */
  perCaught: { tokens: number; cost: number | null } | null;
}

/** `cases` holds each case's stages, the baseline among them. */
export function scoreStages(cases: readonly (readonly MatchedStage[])[]): StageScore[] {
  const pairs = cases.flatMap((stages) => {
    const baseline = stages.find(({ name }) => name === STAGE.baseline);
    return baseline ? stages.map((own) => ({ own, baseline })) : [];
  });
  return [...groupBy(pairs, ({ own }) => own.name)].map(([name, paired]) => {
    const samples = paired.map(({ own }) => own);
    const { recall } = score(samples, () => true);
    const usage = addUsage(...samples.map((sample) => sample.usage));
    const each = (amount: number): number => amount / recall.hits;
    return {
      name,
      kind: kindOfStage(name),
      caught: withInterval(recall),
      paired: name === STAGE.baseline ? undefined : compare(paired),
      findingsPerChange: sum(samples.map(({ findings }) => findings.length)) / samples.length,
      usage,
      perCaught:
        recall.hits > 0
          ? { tokens: Math.round(each(totalTokens(usage))), cost: usage.cost === null ? null : each(usage.cost) }
          : null,
    };
  });
}

function compare(pairs: readonly { own: Sample; baseline: Sample }[]): StageScore["paired"] {
  const bugs = pairs.flatMap(({ own, baseline }) =>
    own.issues.map((_, bug) => ({ own: catches(own, bug), baseline: catches(baseline, bug) })),
  );
  const differing = (caughtByBaseline: boolean): RateWithInterval => {
    const among = bugs.filter(({ baseline }) => baseline === caughtByBaseline);
    return withInterval(rate(among.filter(({ own }) => own !== caughtByBaseline).length, among.length));
  };
  const [gained, lost] = [differing(false), differing(true)];
  return { gained, lost, p: signTest(gained.hits, lost.hits) };
}

function withInterval(share: Rate): RateWithInterval {
  return { ...share, interval: interval(share) };
}
