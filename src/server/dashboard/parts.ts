import { type Content, type Html, html } from "../../render/html/html.js";
import { table } from "../../render/html/parts.js";
import { duration, tokenCount } from "../../render/units.js";
import { knownCost, monthName, scopeOf, unpriced } from "../../scoreboard/columns.js";
import { daysOf } from "../../scoreboard/filter.js";
import type { Spending } from "../../scoreboard/spending.js";
import { DAY_MS } from "../../store/records.js";
import { unique } from "../../util/collections.js";
import { capitalise, grouped, plural } from "../../util/words.js";
import { STYLE } from "./style.js";
import { href, periodOf, ROOT, type View } from "./view.js";

/** What the pages are made of. */

const TABS = {
  "": "Overview",
  "/runs": "Runs",
  "/spending": "Spending",
  "/models": "Models",
  "/jobs": "Jobs",
  "/memory": "Memory",
};
const MONTHS_OFFERED = 12;
const MINUTE_MS = 60_000;

export function page(title: string, content: Content, view?: View): Html {
  const { q = "", period = "", filter = {}, path: here } = view ?? {};
  // Totals are of whole repositories, so their pages take only that part of a search.
  const isNarrower = filter.number !== undefined || filter.id !== undefined;
  const tabs = Object.entries(TABS).map(([path, name]) => {
    const url = href({ period, q: isNarrower && path !== "/runs" && path !== "/jobs" ? (filter.repo ?? "") : q }, path);
    return html`<a href="${url}"${path === here && html` aria-current="page"`}>${name}</a>`;
  });
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Crosscheck</title>
<style>${STYLE}</style>
</head>
<body>
<header><nav><strong>Crosscheck</strong>${tabs}</nav></header>
<main>${content}</main>
</body>
</html>`;
}

export function messagePage(title: string, message: string): Html {
  return page(title, html`<h1>${title}</h1>${prose(message)}`);
}

/** A page under its heading and the search form. One that is about now has a `subtitle` in place of a period. */
export function searchPage(view: View, title: string, content: Content, subtitle?: string): Html {
  const { filter, path, q, now } = view;
  const only = filter.id ?? (filter.number !== undefined && `#${filter.number}`);
  const since = filter.days ? ` and today, from ${dateOf(daysOf(filter, now)[0])} UTC` : "";
  const scope = subtitle ?? `${only ? `${only} in ` : ""}${scopeOf(filter)}${since}`;
  const kept = ["outcome", "state"].flatMap((name) => view.params.getAll(name).map((value) => [name, value]));
  const form = html`<form action="${ROOT}${path}" role="search">
<label>Search<input type="search" name="q" value="${q}" placeholder="Repository, #2 or URL" autocapitalize="none" spellcheck="false"></label>
${!subtitle && html`<label>Period<select name="period">${periods(view)}</select></label>`}
${kept.map(([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`)}<button>Show</button></form>`;
  const heading = html`<div><h1>${title}</h1><div class="soft">${scope.startsWith("all ") ? capitalise(scope) : scope}</div></div>`;
  return page(title, [html`<div class="top">${heading}${form}</div>`, content], view);
}

function periods({ filter, now }: View): Html[] {
  const today = new Date(now);
  const months = Array.from({ length: MONTHS_OFFERED }, (_, back) =>
    new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - back)).toISOString().slice(0, 7),
  );
  const chosen = periodOf(filter);
  return unique(["1", "7", "30", "90", "all", ...months, chosen]).map((value) => {
    const days = value === "all" ? "All" : `Last ${plural(Number(value), "day")}`;
    return html`<option value="${value}"${value === chosen && html` selected`}>${value.includes("-") ? monthName(value) : days}</option>`;
  });
}

/** Links that narrow a list, by the query parameter `name`. The first is to the whole list. */
export function choices(
  view: View,
  name: string,
  options: readonly { value: string; label: string; count: number }[],
): Html {
  const chosen = view.params.get(name) ?? "";
  const links = options
    .filter(({ value, count }) => count > 0 || value === chosen || value === "")
    .map(
      ({ value, label, count }) =>
        html`<a href="${href(view, view.path, { [name]: value })}"${value === chosen && html` aria-current="true"`}>${label} <small>${grouped(count)}</small></a>`,
    );
  return html`<p class="choices">${links}</p>`;
}

/** The part of a list that the query's `page` asks for, and the links to the parts beside it. */
export function paged<Item>(view: View, items: readonly Item[], size: number): [shown: Item[], links: Content] {
  const last = Math.max(1, Math.ceil(items.length / size));
  const at = Math.min(last, Math.max(1, Number.parseInt(view.params.get("page") ?? "", 10) || 1));
  const to = (number: number, text: string): Content =>
    number >= 1 &&
    number <= last &&
    html`<a href="${href(view, view.path, { ...Object.fromEntries(view.params), page: String(number) })}">${text}</a>`;
  const links = html`<p class="pages">${to(at - 1, "Previous")}<span class="soft">Page ${at} of ${last}</span>${to(at + 1, "Next")}</p>`;
  return [items.slice((at - 1) * size, at * size), last > 1 && links];
}

/** A table that a narrow screen shows as one card for each row. `kind` is its class in the style sheet. */
export function cards(kind: string, ...content: Parameters<typeof table>): Html {
  return html`<div class="cards ${kind}">${table(...content)}</div>`;
}

export function link(url: string | undefined, content: Content): Content {
  return url ? html`<a href="${url}">${content}</a>` : content;
}

export function more(url: string, text: string): Html {
  return html`<p class="pages"><a href="${url}">${text}</a></p>`;
}

export function soft(content: Content): Html {
  return html`<p class="soft">${content}</p>`;
}

export function small(content: Content): Content {
  return content ? html` <small>${content}</small>` : "";
}

export function cost(spending: Spending | undefined): Content {
  if (!spending) return "–";
  const { usd, unpricedTokens } = spending;
  return [
    knownCost(spending),
    small(usd > 0 || !unpricedTokens ? unpriced(spending) : `${tokenCount(unpricedTokens)} tokens`),
  ];
}

export function time(ms: number): Html {
  const iso = new Date(ms).toISOString();
  return html`<time datetime="${iso}">${iso.slice(0, 16).replace("T", " ")} UTC</time>`;
}

export function dateOf(day: number): string {
  return new Date(day * DAY_MS).toISOString().slice(0, 10);
}

/** A length of time, up to days. */
export function span(ms: number): string {
  const minutes = Math.round(ms / MINUTE_MS);
  if (minutes < 60) return duration(Math.max(0, ms));
  const hours = Math.floor(minutes / 60);
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** Of Markdown, only code spans are set apart. The rest stays as it was typed. */
export function inline(text: string): Content {
  return text.split(/(?<!`)`([^`\n]+)`(?!`)/).map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));
}

export function prose(text: string): Html {
  return html`<p class="prose">${inline(text)}</p>`;
}
