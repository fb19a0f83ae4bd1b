import { type Content, type Html, html } from "../../render/html/html.js";
import { monthName, scopeOf } from "../../scoreboard/columns.js";
import { daysOf } from "../../scoreboard/filter.js";
import { unique } from "../../util/collections.js";
import { capitalise, isoDate, plural } from "../../util/words.js";
import { dateOf, prose } from "./parts.js";
import { STYLE } from "./style.js";
import { href, periodOf, ROOT, type View } from "./view.js";

/** What surrounds a page's content: the tabs, the heading and the search form. */

const TABS = {
  "": "Overview",
  "/runs": "Runs",
  "/spending": "Spending",
  "/models": "Models",
  "/jobs": "Jobs",
  "/memory": "Memory",
};
const MONTHS_OFFERED = 12;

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

/** A page under its heading and the search form. One that shows the present state has a `subtitle` in place of a period. */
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
    isoDate(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - back)).slice(0, 7),
  );
  const chosen = periodOf(filter);
  return unique(["1", "7", "30", "90", "all", ...months, chosen]).map((value) => {
    const days = value === "all" ? "All" : `Last ${plural(Number(value), "day")}`;
    return html`<option value="${value}"${value === chosen && html` selected`}>${value.includes("-") ? monthName(value) : days}</option>`;
  });
}
