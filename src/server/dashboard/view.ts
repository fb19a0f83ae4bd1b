import { type Filter, parsePeriod, parseSearch } from "../../scoreboard/filter.js";
import type { Database } from "../../store/schema.js";
import type { Sites } from "./links.js";

export const ROOT = "/dashboard";

/** One request: what was asked for, and what there is to answer it from. */
export interface View {
  db: Database;
  sites: Sites;
  /** After the root, as in `/runs`. */
  path: string;
  /** The search and the period as they were given, which links pass on. */
  q: string;
  period: string;
  filter: Filter;
  params: URLSearchParams;
  now: number;
}

/** `period` is a number of days, a month or `all`. `repo` and `days` are the older names of the two. */
export function readQuery(params: URLSearchParams, days: string): Pick<View, "q" | "period" | "filter"> {
  const q = (params.get("q") ?? params.get("repo") ?? "").trim();
  const period = params.get("period") || params.get("days") || "";
  const chosen = parsePeriod(period.includes("-") ? { month: period } : { days: period || days });
  return { q, period, filter: { ...chosen, ...parseSearch(q) } };
}

/** The address of a page, with the same search and period unless `more` has others. */
export function href(
  { q, period }: Pick<View, "q" | "period">,
  path: string,
  more: Record<string, string> = {},
): string {
  const query = new URLSearchParams(Object.entries({ q, period, ...more }).filter(([, value]) => value));
  return `${ROOT}${path}${query.size > 0 ? `?${query}` : ""}`;
}

/** The period in force, for a link to a page that has another by default. */
export function periodOf({ days, month }: Filter): string {
  return month ?? String(days ?? "all");
}
