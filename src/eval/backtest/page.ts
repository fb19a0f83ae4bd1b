import { type Content, type Html, html } from "../../render/html/html.js";
import { section, table, tag } from "../../render/html/parts.js";
import { STYLE } from "../../render/html/style.js";
import { money, tokenCount } from "../../render/units.js";
import { plural } from "../../util/words.js";
import type { Backtest, Bug, CaseResult, ShownFinding } from "./backtest.js";
import { costChart } from "./chart.js";
import type { Fix } from "./label.js";
import type { StageScore } from "./score.js";
import { STAGE } from "./stages.js";
import { COLUMN_NOTE, COLUMNS, cells, conclusions, GROUPS, leadingRows, method, share } from "./wording.js";

const OWN_STYLE = html`
.lead { font-size: 17px; }
.tiles small { display: block; }
.chart { margin: 0; }
.chart svg { display: block; width: calc(100% - 52px); height: 280px; margin: 26px 20px 30px 32px; overflow: visible; }
.chart text { fill: var(--soft); font-size: 12px; }
.chart .name { fill: var(--text); font-weight: 600; stroke: var(--card); stroke-width: 4px; paint-order: stroke; }
.chart .grid { stroke: var(--line); }
.chart .span { stroke: currentColor; stroke-width: 3px; opacity: .3; }
.chart .level { stroke: currentColor; stroke-dasharray: 5 4; }
.chart circle { fill: currentColor; stroke: var(--card); stroke-width: 1.5px; }
.chart figcaption { text-align: center; }
.key { display: grid; gap: 6px; align-content: center; margin: 12px 0; padding: 0; list-style: none; }
.key li { display: grid; grid-template-columns: 24px 1fr; gap: 10px; }
.key b { height: 24px; border: 2px solid; border-radius: 12px; font-size: 12px; line-height: 20px; text-align: center; }
.key small { margin-left: 6px; white-space: nowrap; }
.scores .scroll + .scroll { margin-top: 16px; }
.scores table { min-width: 1000px; table-layout: fixed; }
.scores thead th:first-child { width: 150px; color: var(--text); font-weight: 600; }
.scores thead th:nth-last-child(-n + 2) { width: 20%; }
.narrow { display: none; }
@media (max-width: 1060px) { .narrow { display: block; } }
@media (min-width: 700px) { .scores thead th:first-child { width: 200px; } }
summary { cursor: pointer; }
.case { padding: 10px 0; border-top: 1px solid var(--line); }
.case > summary .tag { margin: 2px 0 2px 4px; white-space: nowrap; }
.case h3 { margin-top: 16px; }
.finding { margin: 10px 0; padding-left: 12px; border-left: 3px solid var(--line); }
.finding.hit { border-color: var(--good); }
.diff { overflow-x: auto; white-space: pre; }
.pair > div { min-width: 0; }
`;

/** One page that needs nothing else, and can run nothing. */
export function backtestPage(result: Backtest, subject: string): string {
  const [lead, ...rest] = conclusions(result);
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Backtest of ${subject} · Crosscheck</title>
<style>${STYLE}${OWN_STYLE}</style>
</head>
<body><main>
<h1>Backtest of ${subject}</h1>
<p class="lead">${lead}</p>
<p>${rest.join(" ")}</p>
<p class="soft">${method(result).join(" ")}</p>
${scores(result)}
${section("The changes", result.cases.map(showCase))}
</main></body>
</html>
`.toString();
}

function scores(result: Backtest): Content {
  const rows = leadingRows(result);
  if (!rows) return false;
  const { baseline, inSight, inline } = rows;
  const { stages, folded } = result;
  const perBug = ({ perCaught: each }: StageScore): string =>
    each ? (each.cost ? money(each.cost) : `${tokenCount(each.tokens)} tokens`) : "n/a";
  const tiles = [
    ["Bugs in sight", share(inSight.caught), `Baseline: ${share(baseline.caught)}`],
    ["True bugs folded", folded.length, "Raised, and then out of sight"],
    [
      "Inline comments",
      inline.findingsPerChange.toFixed(1),
      `For each change. Baseline: ${baseline.findingsPerChange.toFixed(1)}`,
    ],
    ["A caught bug costs", perBug(inSight), `Baseline: ${perBug(baseline)}`],
  ];
  const tables = GROUPS.map(([title, kinds]) =>
    table(
      title,
      [title, ...COLUMNS],
      stages.filter(({ kind }) => kinds.includes(kind)).map((row) => [row.name, ...cells(row)]),
    ),
  );
  return [
    html`<dl class="tiles">${tiles.map(([name, figure, note]) => html`<div><dt>${name}</dt><dd>${figure}<small>${note}</small></dd></div>`)}</dl>`,
    section("Bugs caught against cost", costChart(stages)),
    section(
      "Caught and missed",
      html`<p class="narrow soft">The tables scroll sideways.</p><div class="scores">${tables}</div><p class="soft">${COLUMN_NOTE}</p>`,
    ),
    folded.length > 0 &&
      section(
        "True bugs that the audit folded",
        folded.map(({ pr, cause, text }) => html`<article><b>${pr}</b> ${tag("bad", cause)}${prose(text)}</article>`),
      ),
  ];
}

function showCase(each: CaseResult): Html {
  const { pr, title, base, head, problem, bugs, notBugs, findings, baseline } = each;
  const list = (heading: string, items: readonly Html[]): Html =>
    html`<div><h3>${heading}: ${plural(items.length, "finding")}</h3>${items}</div>`;
  const reviews =
    findings &&
    baseline &&
    html`<div class="pair">${[
      list(
        "Crosscheck",
        findings.map((finding) => showFinding(finding, finding.ruling + (finding.inSight ? "" : ", out of sight"))),
      ),
      list(
        "Baseline",
        baseline.map((finding) => showFinding(finding)),
      ),
    ]}</div>`;
  return html`<details class="case"><summary><b>${pr}</b> ${title} ${outcomes(each)}</summary>
<p class="soft"><code>${abbreviate(base)}..${abbreviate(head)}</code></p>
${problem && html`<p class="bad">${problem}</p>`}
${bugs.map((bug, index) => showBug(bug, bugs.length > 1 ? `Bug ${index + 1}` : "The bug"))}
${notBugs.map(({ text, fix }) => html`<h3>Not counted as a bug</h3>${prose(text)}${showFix(fix)}`)}
${reviews}</details>`;
}

function outcomes({ status, bugs }: CaseResult): Content {
  if (status !== "done") return tag("odd", `${status}, not scored`);
  if (bugs.length === 0) return tag("plain", "no defect");
  return Object.entries({ Crosscheck: STAGE.inSight, Baseline: STAGE.baseline }).map(([who, name]) => {
    const caught = bugs.filter(({ caughtBy }) => caughtBy?.includes(name)).length;
    if (caught === 0) return tag("bad", `${who} missed`);
    return caught < bugs.length
      ? tag("warn", `${who} caught ${caught} of ${bugs.length}`)
      : tag("good", `${who} caught`);
  });
}

function showBug({ text, path, line, fix, caughtBy }: Bug, heading: string): Html {
  const caught = caughtBy && `Caught by: ${caughtBy.join(" · ") || "nothing"}`;
  return html`<h3>${heading}</h3>${place(path, line)}${prose(text)}<p class="soft">${caught}</p>${fix && showFix(fix)}`;
}

function showFix({ commit, title, files }: Fix): Html {
  const row = (text: string): Html => {
    const mark = /^\d+ ([+-])/.exec(text)?.[1];
    return mark ? html`<span class="${mark === "+" ? "good" : "bad"}">${text}</span>\n` : html`${text}\n`;
  };
  return html`<details><summary>The fix: <code>${abbreviate(commit)}</code> ${title}</summary>${files.map(
    ({ heading, diff }) =>
      html`<p class="soft">${heading}</p><pre class="diff" tabindex="0">${diff.split("\n").map(row)}</pre>`,
  )}</details>`;
}

function showFinding({ severity, title, body, path, line, bugs }: ShownFinding, ruling?: string): Html {
  const hit = bugs.length > 0;
  return html`<div class="finding${hit && " hit"}"><b>${severity} ${title}</b> ${hit && tag("good", "the bug")} ${ruling && tag("plain", ruling)}
${place(path, line)}${prose(body)}</div>`;
}

function place(path?: string | null, line?: number | null): Content {
  return path ? html`<p class="soft"><code>${path}${line ? `:${line}` : ""}</code></p>` : false;
}

/** Of Markdown, only code spans are set apart. */
function prose(text: string): Html {
  const parts = text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 === 1 ? html`<code>${part}</code>` : part));
  return html`<p class="prose">${parts}</p>`;
}

function abbreviate(ref: string): string {
  return ref.replace(/^([0-9a-f]{7})[0-9a-f]{33,}/, "$1");
}
