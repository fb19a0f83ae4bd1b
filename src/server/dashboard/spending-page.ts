import { type Content, type Html, html } from "../../render/html/html.js";
import { section, table, tiles } from "../../render/html/parts.js";
import { tokenCount } from "../../render/units.js";
import { costInFull, dollars, knownCost } from "../../scoreboard/columns.js";
import { daysOf } from "../../scoreboard/filter.js";
import { type Breakdown, readBreakdown, type Spending } from "../../scoreboard/spending.js";
import { dayOf } from "../../store/records.js";
import { type Bar, barChart, columnChart } from "./charts.js";
import { searchPage } from "./layout.js";
import { cost, dateOf, link, paged, small, soft } from "./parts.js";
import { href, type View } from "./view.js";

const REPOS_PER_PAGE = 15;
const MAX_DAYS_DRAWN = 366;
const UNKNOWN = "Not recorded";
const UNKNOWN_NOTE = `“${UNKNOWN}” is what the meter counted for a repository that has been removed, or what release 0.1.0 counted without saying whose it was.`;

export async function spendingPage(view: View): Promise<Html> {
  const spent = await readBreakdown(view.db, view.filter);
  const { total, days, repos, models } = spent;
  const [shown, pages] = paged(view, [...repos], REPOS_PER_PAGE);
  const figures = tiles({
    Spent: dollars(total.usd),
    Tokens: tokenCount(total.tokens),
    "Unpriced tokens": tokenCount(total.unpricedTokens),
    "Counted by the caps": dollars(total.usd + total.assumedUsd),
  });
  if (days.size === 0) return searchPage(view, "Spending", [figures, section("By day", dailyChart(view, spent))]);
  const rows = [...days]
    .sort(([a], [b]) => b - a)
    .map(([day, spending]) => [dateOf(day), cost(spending), tokenCount(spending.tokens)]);
  return searchPage(view, "Spending", [
    figures,
    total.unpricedTokens > 0 &&
      soft(
        html`Some models have no known price, so the real cost may be higher. The caps count their tokens as ${dollars(total.assumedUsd)}. Set their <code>price</code> in <code>model_settings</code>.`,
      ),
    section("By day", [
      dailyChart(view, spent),
      html`<details><summary>As a table</summary><div class="figures">${table("By day", ["Day, in UTC", "Spent", "Tokens"], rows)}</div></details>`,
    ]),
    html`<div class="pair">${[
      section("By repository", [shares(shown, total, (repo) => href(view, "/spending", { q: repo })), pages]),
      section("By model", shares([...models], total)),
    ]}</div>`,
    (repos.has("") || models.has("")) && soft(UNKNOWN_NOTE),
  ]);
}

/** In dollars, unless no price at all is known. */
function unitOf({ usd }: Spending): "usd" | "tokens" {
  return usd > 0 ? "usd" : "tokens";
}

export function dailyChart({ filter, now }: View, { total, days }: Breakdown): Html {
  if (days.size === 0) return soft("Nothing was spent in this period.");
  const [from, to] = daysOf(filter, now);
  const last = filter.month ? to - 1 : Math.max(dayOf(now), ...days.keys());
  const first = Math.max(from || Math.min(...days.keys()), last - MAX_DAYS_DRAWN + 1);
  const unit = unitOf(total);
  const columns = Array.from({ length: last - first + 1 }, (_, index) => {
    const [name, spending] = [dateOf(first + index), days.get(first + index)];
    const description = `${name}: ${spending ? costInFull(spending) : "nothing"}`;
    return { name, description, value: spending?.[unit] ?? 0, marked: Boolean(spending?.unpricedTokens) };
  });
  return columnChart(columns, {
    label: `${unit === "usd" ? "Dollars" : "Tokens"} by day`,
    format: unit === "usd" ? dollars : (tokens) => `${tokenCount(Math.round(tokens))} tokens`,
    mark: "has unpriced tokens",
  });
}

export function shares(parts: readonly [string, Spending][], total: Spending, url?: (name: string) => string): Html {
  const unit = unitOf(total);
  const bars = parts.map(([name, spending]): Bar => {
    const { tokens, unpricedTokens } = spending;
    const part = unpricedTokens > 0 && unpricedTokens < tokens ? `, ${tokenCount(unpricedTokens)} unpriced` : "";
    const figure: Content = [small(`${tokenCount(tokens)} tokens${part}`), " ", knownCost(spending)];
    return {
      name: name ? link(url?.(name), name) : UNKNOWN,
      figure,
      description: costInFull(spending),
      spans: [{ from: 0, to: spending[unit], tone: name ? "info" : "plain" }],
    };
  });
  return barChart(bars, total[unit]);
}
