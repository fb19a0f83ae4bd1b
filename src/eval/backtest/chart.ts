import { type Html, html } from "../../render/html/html.js";
import type { Tone } from "../../render/html/parts.js";
import { tokenCount } from "../../render/units.js";
import { totalTokens } from "../../review/usage.js";
import type { StageScore } from "./score.js";
import type { StageKind } from "./stages.js";
import { price, share } from "./wording.js";

const TONES: Readonly<Partial<Record<StageKind, Tone>>> = { baseline: "warn", stage: "info", model: "odd" };
/** Points closer than these shares of the plot get one label. */
const NEAR = { x: 0.07, y: 0.04 };

interface Point {
  row: StageScore;
  number: number;
  x: number;
  y: number;
}

/** Bugs caught against cost. Places are percentages and there is no view box, so text keeps its size on a phone. */
export function costChart(stages: readonly StageScore[]): Html {
  const rows = stages.filter(({ kind }) => TONES[kind]);
  const priced = rows.every(({ usage }) => usage.cost !== null) && rows.some(({ usage }) => usage.cost);
  const costOf = ({ usage }: StageScore): number => (priced ? (usage.cost ?? 0) : totalTokens(usage));
  const bugs = rows[0]?.caught.total ?? 1;
  const costs = ticks(Math.max(...rows.map(costOf)) || 1);
  const most = costs.at(-1) ?? 1;
  const points = rows.map((row, at) => ({ row, number: at + 1, x: costOf(row) / most, y: row.caught.hits / bugs }));
  const counts = [...ticks(bugs).filter((count) => Number.isInteger(count) && count < 0.93 * bugs), bugs];

  const grid = [
    counts.map(
      (count) =>
        html`<line class="grid" x2="100%" y1="${up(count / bugs)}" y2="${up(count / bugs)}"/><text x="-10" y="${up(count / bugs)}" dy="4" text-anchor="end">${count}</text>`,
    ),
    costs.map(
      (cost) =>
        html`<text x="${across(cost / most)}" y="100%" dy="22" text-anchor="middle">${priced ? `$${cost}` : tokenCount(cost)}</text>`,
    ),
  ];
  const marks = points.map(({ row, x, y }) => {
    const [low, high] = row.caught.interval ?? [y, y];
    return html`<g class="${TONES[row.kind]}"><title>${row.name}: ${summary(row)}</title>
${row.kind === "baseline" && html`<line class="level" x2="100%" y1="${up(y)}" y2="${up(y)}"/>`}
<line class="span" x1="${across(x)}" x2="${across(x)}" y1="${up(low)}" y2="${up(high)}"/>
<circle cx="${across(x)}" cy="${up(y)}" r="6"/></g>`;
  });
  const labels = clusters(points).map(
    ([first, ...rest]) =>
      html`<text class="name" x="${across(first.x)}" y="${up(first.y)}" dy="-11" text-anchor="middle">${[first, ...rest].map(({ number }) => number).join(",")}</text>`,
  );
  const axis = priced ? "Cost of all the reviews, in US dollars" : "Tokens of all the reviews";
  return html`<div class="pair"><figure class="chart"><p class="soft">Bugs caught</p>
<svg role="img" aria-label="Bugs caught against cost. The list that follows gives each point.">${grid}${marks}${labels}</svg>
<figcaption class="soft">${axis}</figcaption></figure>
<ol class="key">${points.map(
    ({ row, number }) =>
      html`<li><b class="${TONES[row.kind]}">${number}</b><span>${row.name} <small>${summary(row)}</small></span></li>`,
  )}</ol></div>
<p class="soft">Higher and further left is better. The bars are 95% intervals, and the dashed line is the baseline.</p>`;
}

function summary({ caught, usage }: StageScore): string {
  return `${share(caught)} · ${price(totalTokens(usage), usage.cost)}`;
}

function across(fraction: number): string {
  return `${(100 * fraction).toFixed(2)}%`;
}

function up(fraction: number): string {
  return across(1 - fraction);
}

/** Round numbers from 0 to at least `most`, in up to five steps. */
function ticks(most: number): number[] {
  const unit = 10 ** Math.floor(Math.log10(most / 5));
  const step = unit * ([1, 2, 5].find((each) => 5 * each * unit >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => Number((at * step).toPrecision(3)));
}

function clusters(points: readonly Point[]): [Point, ...Point[]][] {
  const groups: [Point, ...Point[]][] = [];
  for (const point of points.toSorted((a, b) => b.y - a.y || a.x - b.x)) {
    const near = groups.find(([{ x, y }]) => Math.abs(x - point.x) < NEAR.x && Math.abs(y - point.y) < NEAR.y);
    if (near) near.push(point);
    else groups.push([point]);
  }
  return groups;
}
