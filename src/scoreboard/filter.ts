import { type RawBuilder, sql } from "kysely";
import { DAY_MS, dayOf } from "../store/records.js";
import { UsageError } from "../util/errors.js";

/** With neither, all that is stored. */
export interface Period {
  days?: number;
  /** `2026-03`. */
  month?: string;
}

export interface Filter extends Period {
  /** In lower case: `owner/name`, or without the slash any part of that. */
  repo?: string;
  number?: number;
  /** A run's id, or the start of a commit's. */
  id?: string;
}

const MONTH = /^[2-9]\d{3}-(0[1-9]|1[0-2])$/;

/** Reads a period as a person typed it. `prefix` goes before the name of a bad value. */
export function parsePeriod({ days, month }: { days?: string; month?: string }, prefix = ""): Period {
  if (month !== undefined && !MONTH.test(month)) throw new UsageError(`${prefix}month must be written as in 2026-03.`);
  if (days !== undefined && !/^([1-9]\d{0,4}|all)$/.test(days))
    throw new UsageError(`${prefix}days must be a whole number from 1 to 99999, or "all".`);
  return month ? { month } : { days: Number(days) || undefined };
}

/** Reads whatever was typed or pasted into the search box. Text that names nothing finds nothing. */
export function parseSearch(typed: string): Omit<Filter, keyof Period> {
  const text = typed.replace(/\s+/g, "").toLowerCase();
  const path = text.replace(/[?#].*/, "");
  // Gitea can be served under a path, so the repository is what comes last before the kind of page.
  const [, repo, kind, which = ""] =
    /(?:^|\/)([^/]+\/[^/]+)\/(pulls?|issues|commit)\/([0-9a-f]+)(?:[/.]|$)/.exec(path) ?? [];
  if (repo && kind === "commit") return { repo, id: which };
  if (repo && /^\d{1,15}$/.test(which)) return { repo, number: Number(which) };
  if (/^[0-9a-f]{7,64}(-\d+)?$/.test(text)) return { id: text };
  const [, name, number] = /^(?:([^#]*)#)?(\d{1,15})$/.exec(text) ?? [];
  if (number) return { repo: name || undefined, number: Number(number) };
  const parts = (text.includes("://") ? path : text).replace(/\.git$|\/$|(?<=\/.+)\/pulls\/?$/, "").split("/");
  return { repo: parts.slice(-2).join("/").replace(/\0/g, "?") || undefined };
}

/** Whole days in UTC, as the daily cap counts them: the first, and the one after the last. */
export function daysOf({ days, month }: Period, now = Date.now()): [from: number, to: number] {
  if (!month) return [days ? dayOf(now) - days : 0, Number.MAX_SAFE_INTEGER / DAY_MS];
  const start = new Date(`${month}-01T00:00:00Z`);
  return [dayOf(start.getTime()), dayOf(start.setUTCMonth(start.getUTCMonth() + 1))];
}

/** The condition for the rows of a period and a repository. `column` has their time, or their day. */
export function inScope(filter: Filter, column: "day" | "at" | "ended_at"): RawBuilder<boolean> {
  const [from, to] = daysOf(filter).map((day) => (column === "day" ? day : day * DAY_MS));
  const period = sql<boolean>`${sql.ref(column)} >= ${from} and ${sql.ref(column)} < ${to}`;
  const { repo } = filter;
  if (!repo) return period;
  const name = column === "ended_at" ? sql`lower(repo)` : sql`repo`;
  if (repo.includes("/")) return sql`${period} and ${name} = ${repo}`;
  return sql`${period} and ${name} like ${`%${repo.replace(/[!%_]/g, "!$&")}%`} escape '!'`;
}

/** The same test of a repository's name, for what is not in a table. */
export function matchesRepo({ repo }: Filter, name: string): boolean {
  return !repo || (repo.includes("/") ? name.toLowerCase() === repo : name.toLowerCase().includes(repo));
}
