import { type Html, html } from "../../render/html/html.js";
import { section, tiles } from "../../render/html/parts.js";
import { FINDING_COLUMNS, rowName, uncountedNote } from "../../scoreboard/columns.js";
import { countUncounted } from "../../scoreboard/earlier-runs.js";
import { countOutcomes, countPulls, listRuns } from "../../scoreboard/history.js";
import { PROBLEMS } from "../../scoreboard/outcomes.js";
import { readBreakdown } from "../../scoreboard/spending.js";
import { byModel, type CreditGroup, readCredits, scoreFindings } from "../../scoreboard/tally.js";
import { compareText, sum } from "../../util/collections.js";
import { grouped, plural } from "../../util/words.js";
import { jobList, listJobs } from "./jobs-page.js";
import { searchPage } from "./layout.js";
import { scoreTable } from "./models-page.js";
import { cost, link, more, small } from "./parts.js";
import { countProblems, runList } from "./run-list.js";
import { dailyChart } from "./spending-page.js";
import { href, periodOf, type View } from "./view.js";

const SHOWN = { problems: 5, jobs: 5, runs: 10 };

export async function overviewPage(view: View): Promise<Html> {
  const { db, filter } = view;
  const [spent, credits, counts, pulls, problems, runs, jobs, uncounted] = await Promise.all([
    readBreakdown(db, filter),
    readCredits(db, filter),
    countOutcomes(db, filter),
    countPulls(db, filter),
    // One job that keeps failing would hide all other problems.
    listRuns(db, { ...filter, outcomes: PROBLEMS, lastOnly: true }, SHOWN.problems),
    listRuns(db, filter, SHOWN.runs),
    listJobs(view),
    countUncounted(db),
  ]);
  const to = (path: string, extra = {}): string => href(view, path, { period: periodOf(filter), ...extra });
  const [allRuns, allProblems] = [sum(Object.values(counts)), countProblems(counts)];
  const { findings, confirmed } = scoreFindings(credits.filter(({ model }) => !model));
  const models = [...byModel(credits.filter(({ lens }) => !lens))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, groups]) => [rowName(groups[0] as CreditGroup), scoreFindings(groups)] as const);
  return searchPage(view, "Overview", [
    uncounted > 0 && html`<p class="notice">${uncountedNote(uncounted)}</p>`,
    tiles({
      Runs: [link(to("/runs"), grouped(allRuns)), small(`on ${plural(pulls, "pull request")}`)],
      Problems: [link(to("/runs", { outcome: "problems" }), grouped(allProblems)), small("among those runs")],
      Spent: link(to("/spending"), cost(spent.total)),
      Findings: [link(to("/models"), grouped(findings)), small(`${grouped(confirmed.count)} confirmed`)],
      "In the queue": [
        link(href(view, "/jobs"), grouped(jobs.length)),
        small(`${grouped(jobs.filter(({ state }) => state === "running").length)} running`),
      ],
    }),
    problems.length > 0 &&
      section("Latest problems", [
        runList(view, problems, "Problems"),
        allProblems > problems.length &&
          more(to("/runs", { outcome: "problems" }), `All ${grouped(allProblems)} problems`),
      ]),
    section("Spending", [
      dailyChart(view, spent),
      spent.days.size > 0 && more(to("/spending"), "By repository and model"),
    ]),
    section("Queue", [
      await jobList(view, jobs.slice(0, SHOWN.jobs)),
      jobs.length > SHOWN.jobs && more(href(view, "/jobs"), `All ${grouped(jobs.length)} jobs`),
    ]),
    models.length > 0 &&
      section("Findings by model", [
        scoreTable("Model", FINDING_COLUMNS, models),
        more(to("/models"), "Failures, times, cost and lenses"),
      ]),
    section("Recent runs", [
      runList(view, runs, "Runs"),
      allRuns > runs.length && more(to("/runs", { before: runs.at(-1)?.id }), "Older runs"),
    ]),
  ]);
}
