import { type Content, type Html, html } from "../../render/html/html.js";
import { table } from "../../render/html/parts.js";
import { duration, tokenCount } from "../../render/units.js";
import { knownCost, unpriced } from "../../scoreboard/columns.js";
import type { Spending } from "../../scoreboard/spending.js";
import { DAY_MS } from "../../store/records.js";
import { grouped, isoDate } from "../../util/words.js";
import { href, type View } from "./view.js";

/** What the pages are made of. */

const MINUTE_MS = 60_000;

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
  return isoDate(day * DAY_MS);
}

/** A length of time, up to days. */
export function elapsed(ms: number): string {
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
