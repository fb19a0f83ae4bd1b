import { type Content, type Html, html } from "../../render/html/html.js";
import { section, type Tone } from "../../render/html/parts.js";
import {
  type Cell,
  COLUMNS,
  type Column,
  costInFull,
  costPerConfirmed,
  notesOf,
  percent,
  rowName,
  totalsOf,
} from "../../scoreboard/columns.js";
import { type ModelScore, readScoreboard, type Scoreboard } from "../../scoreboard/scoreboard.js";
import type { Score } from "../../scoreboard/tally.js";
import { sum } from "../../util/collections.js";
import { grouped, plural } from "../../util/words.js";
import { type Bar, barChart, legend } from "./charts.js";
import { searchPage } from "./layout.js";
import { cards, soft } from "./parts.js";
import type { View } from "./view.js";

const OUTCOMES: readonly { name: string; tone: Tone; of(score: Score): number }[] = [
  { name: "confirmed", tone: "good", of: ({ confirmed }) => confirmed.count },
  {
    name: "undecided",
    tone: "plain",
    of: ({ findings, confirmed, immaterial, refuted, rejected }) =>
      findings - confirmed.count - immaterial.count - refuted.count - rejected.count,
  },
  { name: "immaterial", tone: "warn", of: ({ immaterial }) => immaterial.count },
  { name: "refuted", tone: "bad", of: ({ refuted }) => refuted.count },
  { name: "rejected", tone: "odd", of: ({ rejected }) => rejected.count },
];

export async function modelsPage(view: View): Promise<Html> {
  const board = await readScoreboard(view.db, view.filter);
  const none = section("By model", soft("No model has reviewed anything in this period."));
  return searchPage(view, "Models", [
    html`<p class="pages">${totalsOf(board)}</p>`,
    board.models.length > 0 ? scores(board) : none,
  ]);
}

function scores(board: Scoreboard): Html {
  const { models } = board;
  const most = (pick: (score: Score) => number): number => Math.max(...models.map(pick));
  const outcomes = barChart(
    models.map(outcomeBar),
    most(({ findings }) => findings),
  );
  const costs = barChart(
    models.map(costBar),
    most((score) => score.costPerConfirmed ?? 0),
  );
  const byModel = scoreTable(
    "Model",
    COLUMNS,
    models.map((score) => [rowName(score), score]),
  );
  const byLens = scoreTable(
    "Model and lens",
    COLUMNS,
    models.flatMap(({ model, lenses }) => lenses.map((score) => [html`${score.lens} <small>${model}</small>`, score])),
  );
  const notes = html`<ul class="notes soft">${notesOf(board).map((note) => html`<li>${note}</li>`)}</ul>`;
  return html`<div class="pair">${section("Findings, by ruling", [outcomes, legend(OUTCOMES)])}
${section("Cost per confirmed finding", costs)}</div>
${section("By model", [byModel, notes])}${section("By model and lens", byLens)}`;
}

function outcomeBar(score: ModelScore): Bar {
  const counts = OUTCOMES.map(({ of }) => of(score));
  const upTo = (index: number): number => sum(counts.slice(0, index));
  return {
    name: rowName(score),
    figure:
      score.findings > 0
        ? withSample({ figure: `${percent(score.confirmed)} confirmed`, sample: score.findings })
        : "no findings",
    description: OUTCOMES.map(({ name, of }) => `${grouped(of(score))} ${name}`).join(", "),
    spans: OUTCOMES.map(({ tone }, index) => ({ from: upTo(index), to: upTo(index + 1), tone })),
  };
}

function costBar(score: ModelScore): Bar {
  return {
    name: rowName(score),
    figure: withSample(costPerConfirmed(score)),
    description: `${plural(score.confirmed.count, "confirmed finding")}; total cost ${costInFull(score.spending)}`,
    spans: [{ from: 0, to: score.costPerConfirmed ?? 0, tone: "info" }],
  };
}

function withSample({ figure, sample }: Cell): Html {
  return html`${figure}${sample !== undefined && html` <small>n=${grouped(sample)}</small>`}`;
}

export function scoreTable<Of>(
  subject: string,
  columns: readonly Column<Of>[],
  rows: readonly (readonly [Content, Of])[],
): Html {
  const cells = rows.map(([name, score]) => [name, ...columns.map(({ cell }) => withSample(cell(score)))]);
  return cards("scores", subject, [subject, ...columns.map(({ title }) => title)], cells);
}
