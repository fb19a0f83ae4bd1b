import { sql } from "kysely";
import type { Usage } from "../review/report.js";
import { isUpheld } from "../review/verdict/verdict.js";
import type { Database } from "../store/schema.js";
import { type CreditRow, type ReviewRow, type Scored, USAGE_SUMS, type UsageSums } from "../store/schema.js";
import { rounded, toUsage } from "../store/usage.js";
import { groupBy, sum } from "../util/collections.js";
import { type Filter, inScope } from "./filter.js";

/** One row of the scoreboard, from the groups that the database has counted. */

/** `share` is null when `of` is 0. */
export interface Share {
  count: number;
  of: number;
  share: number | null;
}

export interface FindingScore {
  findings: number;
  /** These four are shares of `findings`. The rest were unresolved or unaudited. */
  confirmed: Share;
  refuted: Share;
  rejected: Share;
  immaterial: Share;
  /** Of the confirmed: those that nobody else raised, and those whose judge was not independent. */
  unique: Share;
  selfChecked: Share;
  /** Of the findings that were upheld, since nobody is asked to act on the others. */
  proven: Share;
  fixed: Share;
  dismissed: Share;
  deferred: Share;
}

export interface Score extends FindingScore {
  /** Of its reviews. One that its fallback answered counts in both. */
  failures: Share;
  fallbacks: Share;
  /** Of the reviews that it finished. */
  latency: { medianMs: number | null; p95Ms: number | null; of: number };
  usage: Usage;
  /** The US dollars that are known, and the tokens whose price is not. */
  spending: { usd: number; unpricedTokens: number };
  /** US dollars; null when the price is unknown or nothing was confirmed. */
  costPerConfirmed: number | null;
}

const ROW = ["role", "model", "lens"] as const;
const STATUS = ["status", "state", "proven", "self_checked", "alone"] as const;
const COUNT = sql<number>`count(*)`.as("count");

export type CreditGroup = Scored & Pick<CreditRow, (typeof STATUS)[number]> & { count: number };
type ReviewGroup = Scored & UsageSums & Pick<ReviewRow, "result" | "ms"> & { count: number };

export function readCredits(db: Database, filter: Filter): Promise<CreditGroup[]> {
  const columns = [...ROW, ...STATUS];
  return db.selectFrom("credits").select(columns).select(COUNT).where(inScope(filter, "at")).groupBy(columns).execute();
}

export function readReviews(db: Database, filter: Filter): Promise<ReviewGroup[]> {
  const columns = [...ROW, "result", "ms"] as const;
  return db
    .selectFrom("reviews")
    .select([...columns, COUNT, ...USAGE_SUMS.map((name) => sql<number>`sum(${sql.ref(name)})`.as(name))])
    .where(inScope(filter, "at"))
    .groupBy(columns)
    .execute();
}

export function scoreFindings(credits: readonly CreditGroup[]): FindingScore {
  const confirmed = credits.filter(({ status }) => status === "confirmed");
  const upheld = credits.filter(isUpheld);
  const ruled = (status: CreditRow["status"]): Share => shareOf(credits, (each) => each.status === status);
  const became = (state: CreditRow["state"]): Share => shareOf(upheld, (each) => each.state === state);
  return {
    findings: counted(credits),
    confirmed: ruled("confirmed"),
    refuted: ruled("refuted"),
    rejected: ruled("rejected"),
    immaterial: ruled("immaterial"),
    unique: shareOf(confirmed, ({ alone }) => alone > 0),
    selfChecked: shareOf(confirmed, ({ self_checked }) => self_checked > 0),
    proven: shareOf(upheld, ({ proven }) => proven > 0),
    fixed: became("fixed"),
    dismissed: became("dismissed"),
    deferred: became("deferred"),
  };
}

export function score(credits: readonly CreditGroup[], reviews: readonly ReviewGroup[]): Score {
  const found = scoreFindings(credits);
  const totals = Object.fromEntries(
    USAGE_SUMS.map((name) => [name, sum(reviews.map((each) => each[name]))]),
  ) as UsageSums;
  const usage = toUsage(totals);
  return {
    ...found,
    failures: shareOf(reviews, ({ result }) => result !== "done"),
    fallbacks: shareOf(reviews, ({ result }) => result === "replaced"),
    latency: latencyOf(reviews.filter(({ result }) => result === "done")),
    usage,
    spending: { usd: rounded(totals.usd), unpricedTokens: totals.unpriced_tokens },
    costPerConfirmed: usage.cost !== null && found.confirmed.count > 0 ? usage.cost / found.confirmed.count : null,
  };
}

/** The groups of each model in each role, without the rows that only count each finding once. */
export function byModel<Group extends Scored>(groups: readonly Group[]): Map<string, Group[]> {
  return groupBy(
    groups.filter(({ model }) => model),
    ({ role, model }) => `${role} ${model}`,
  );
}

function counted(groups: readonly { count: number }[]): number {
  return sum(groups.map(({ count }) => count));
}

function shareOf<Group extends { count: number }>(groups: readonly Group[], is: (group: Group) => boolean): Share {
  const [count, of] = [counted(groups.filter(is)), counted(groups)];
  return { count, of, share: of > 0 ? count / of : null };
}

/** Percentiles by nearest rank. */
function latencyOf(reviews: readonly ReviewGroup[]): Score["latency"] {
  const [steps, of] = [reviews.toSorted((a, b) => a.ms - b.ms), counted(reviews)];
  const percentile = (percent: number): number | null => {
    let seen = 0;
    for (const { ms, count } of steps) {
      seen += count;
      if (100 * seen >= percent * of) return ms;
    }
    return null;
  };
  return { medianMs: percentile(50), p95Ms: percentile(95), of };
}
