import type { Usage } from "../review/report.js";
import type { Database, RunOutcome, Scored } from "../store/schema.js";
import { sum, unique } from "../util/collections.js";
import { countUncounted } from "./earlier-runs.js";
import type { Filter } from "./filter.js";
import { countOutcomes, countPulls } from "./history.js";
import { readTotal, type Spending } from "./spending.js";
import { byModel, readCredits, readReviews, type Score, score, scoreFindings } from "./tally.js";

export interface ModelScore extends Score {
  model: string;
  /** An auditor's sweep has a row of its own, even when the same model sits on the panel. */
  role: Scored["role"];
  lenses: (Score & { lens: string })[];
}

export interface Scoreboard {
  version: 1;
  asOf: string;
  days: number | null;
  repo: string | null;
  /** However they ended. */
  runs: number;
  outcomes: Partial<Record<RunOutcome, number>>;
  /** Runs that are left out because their reports cannot be read. */
  unreadable: number;
  /** Runs from before an upgrade, which the server has yet to count. */
  uncounted: number;
  pulls: number;
  /** Each counted once, however many raised it. */
  findings: number;
  confirmed: number;
  /** All that the meter counted, so it includes the rulings, proofs and commands, which no row pays for. */
  usage: Usage;
  spending: Spending;
  models: ModelScore[];
}

export async function readScoreboard(db: Database, filter: Filter = {}): Promise<Scoreboard> {
  const [reviews, credits, total, outcomes, pulls, uncounted] = await Promise.all([
    readReviews(db, filter),
    readCredits(db, filter),
    readTotal(db, filter),
    countOutcomes(db, filter),
    countPulls(db, filter),
    countUncounted(db),
  ]);
  const [creditsOf, reviewsOf] = [byModel(credits), byModel(reviews)];
  const models = unique([...creditsOf.keys(), ...reviewsOf.keys()])
    .sort()
    .map((key): ModelScore => {
      const [found = [], asked = []] = [creditsOf.get(key), reviewsOf.get(key)];
      const { model, role } = (found[0] ?? asked[0]) as Scored;
      const through = <Group extends Scored>(groups: Group[], lens: string): Group[] =>
        groups.filter((group) => group.lens === lens);
      const lenses = unique([...found, ...asked].flatMap(({ lens }) => lens || []))
        .sort()
        .map((lens) => ({ lens, ...score(through(found, lens), through(asked, lens)) }));
      return { model, role, ...score(through(found, ""), asked), lenses };
    });
  const { findings, confirmed } = scoreFindings(credits.filter(({ model }) => !model));
  const { unreadable = 0 } = outcomes;
  return {
    version: 1,
    asOf: new Date().toISOString(),
    days: filter.days ?? null,
    repo: filter.repo ?? null,
    runs: sum(Object.values(outcomes)) - unreadable,
    outcomes,
    unreadable,
    uncounted,
    pulls,
    findings,
    confirmed: confirmed.count,
    ...total,
    models,
  };
}
