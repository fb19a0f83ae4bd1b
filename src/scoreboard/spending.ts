import { type RawBuilder, sql } from "kysely";
import type { Usage } from "../review/report.js";
import type { Database } from "../store/schema.js";
import { CHARGE_SUMS, type ChargeSums } from "../store/schema.js";
import { rounded, toUsage } from "../store/usage.js";
import { type Filter, inScope } from "./filter.js";

/** Every amount on the dashboard and in the total of `stats` is a sum of the meter's own entries. */

export interface Spending {
  /** US dollars, for the tokens whose price is known. */
  usd: number;
  tokens: number;
  unpricedTokens: number;
  /** What the caps count the unpriced tokens as, on top of `usd`. */
  assumedUsd: number;
}

export interface Breakdown {
  total: Spending;
  /** Days since 1970, in UTC. */
  days: Map<number, Spending>;
  /** The most expensive first. The empty name has what cannot be attributed. */
  repos: Map<string, Spending>;
  models: Map<string, Spending>;
}

type Amounts = Pick<ChargeSums, "tokens" | "usd" | "unpriced_tokens" | "assumed_usd">;

const sums = (names: readonly string[]): RawBuilder<unknown> =>
  sql.raw(names.map((name) => `coalesce(sum(${name}), 0) as ${name}`).join(", "));
const AMOUNTS = sums(["tokens", "usd", "unpriced_tokens", "assumed_usd"]);

function toSpending({ tokens, usd, unpriced_tokens, assumed_usd }: Amounts): Spending {
  return { usd: rounded(usd - assumed_usd), tokens, unpricedTokens: unpriced_tokens, assumedUsd: rounded(assumed_usd) };
}

function selected(filter: Filter): RawBuilder<unknown> {
  return sql`${inScope(filter, "day")} ${filter.number === undefined ? sql`` : sql`and number = ${filter.number}`}`;
}

export async function readTotal(db: Database, filter: Filter): Promise<{ spending: Spending; usage: Usage }> {
  const { rows } = await sql<ChargeSums>`select ${sums(CHARGE_SUMS)} from charges where ${selected(filter)}`.execute(
    db,
  );
  const row = rows[0] as ChargeSums;
  return { spending: toSpending(row), usage: toUsage(row) };
}

/** One statement, so that the parts add up to the total even while a review is spending. */
export async function readBreakdown(db: Database, filter: Filter): Promise<Breakdown> {
  const { rows } = await sql<Amounts & { part: keyof Breakdown; day: number; name: string }>`
    with parts as materialized (
      select day, repo, model, ${AMOUNTS} from charges where ${selected(filter)} group by day, repo, model
    )
    select * from (select 'total' as part, 0 as day, '' as name, ${AMOUNTS} from parts
    union all select 'days', day, '', ${AMOUNTS} from parts group by day
    union all select 'repos', 0, repo, ${AMOUNTS} from parts group by repo
    union all select 'models', 0, model, ${AMOUNTS} from parts group by model) sums
    order by usd - assumed_usd desc, tokens desc, name`.execute(db);
  const of = <Key extends "day" | "name">(part: keyof Breakdown, key: Key): Map<(typeof rows)[0][Key], Spending> =>
    new Map(rows.filter((row) => row.part === part && !isRefunded(row)).map((row) => [row[key], toSpending(row)]));
  const total = toSpending(rows.find(({ part }) => part === "total") as Amounts);
  return { total, days: of("days", "day"), repos: of("repos", "name"), models: of("models", "name") };
}

/** What these attempts spent: each of them, or together on each model. */
export async function spendingBy(
  db: Database,
  key: "attempt" | "model",
  attempts: readonly string[],
): Promise<Map<string, Spending>> {
  if (attempts.length === 0) return new Map();
  const { rows } = await sql<Amounts & { name: string }>`
    select ${sql.ref(key)} as name, ${AMOUNTS} from charges where attempt in (${sql.join(attempts)})
    group by name order by sum(usd - assumed_usd) desc, name`.execute(db);
  return new Map(rows.filter((row) => !isRefunded(row)).map((row) => [row.name, toSpending(row)]));
}

/** All that was reserved has been refunded. */
function isRefunded({ tokens, usd }: Amounts): boolean {
  return tokens === 0 && rounded(usd) === 0;
}
