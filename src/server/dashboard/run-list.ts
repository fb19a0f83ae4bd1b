import { type Content, type Html, html } from "../../render/html/html.js";
import { section, type Tone, tag } from "../../render/html/parts.js";
import { costInFull } from "../../scoreboard/columns.js";
import { countOutcomes, findRun, type ListedRun, listRuns } from "../../scoreboard/history.js";
import { PROBLEMS } from "../../scoreboard/outcomes.js";
import { readTotal } from "../../scoreboard/spending.js";
import type { AttemptRow, RunOutcome } from "../../store/schema.js";
import { sum } from "../../util/collections.js";
import { UsageError } from "../../util/errors.js";
import { searchPage } from "./layout.js";
import { linksTo } from "./links.js";
import { cards, choices, cost, elapsed, inline, link, more, small, soft, time } from "./parts.js";
import { href, ROOT, type View } from "./view.js";

const RUNS_PER_PAGE = 50;
const SILENT_AFTER_MS = 30_000;
const HEADS = ["Run", "Outcome", "Commit", "Time", "Cost", "Ended"];
const OUTCOMES: Readonly<Record<RunOutcome, [label: string, tone: Tone]>> = {
  running: ["Running", "info"],
  reviewed: ["Reviewed", "good"],
  answered: ["Done", "good"],
  failed: ["Failed", "bad"],
  unposted: ["Not posted", "bad"],
  lost: ["Lost", "bad"],
  capped: ["Capped", "warn"],
  incomplete: ["Incomplete", "warn"],
  unreadable: ["Unreadable", "warn"],
  interrupted: ["Interrupted", "plain"],
  superseded: ["Superseded", "plain"],
  cancelled: ["Cancelled", "plain"],
  held: ["Held", "plain"],
  skipped: ["Skipped", "plain"],
};

export async function runsPage(view: View): Promise<Html | undefined> {
  const { db, filter, params } = view;
  const [outcome, from] = [params.get("outcome") ?? "", params.get("before")];
  if (outcome && outcome !== "problems" && !Object.hasOwn(OUTCOMES, outcome))
    throw new UsageError(`outcome must be problems, or one of ${Object.keys(OUTCOMES).join(", ")}.`);
  const before = from ? await findRun(db, from) : undefined;
  if (from && !before) return undefined;
  const outcomes = outcome === "problems" ? PROBLEMS : outcome ? [outcome as RunOutcome] : undefined;
  const [runs, counts, total] = await Promise.all([
    listRuns(db, { ...filter, outcomes, before }, RUNS_PER_PAGE + 1),
    countOutcomes(db, filter),
    filter.number !== undefined && readTotal(db, filter),
  ]);
  const options = [
    { value: "", label: "All", count: sum(Object.values(counts)) },
    { value: "problems", label: "Problems", count: countProblems(counts) },
    ...Object.entries(OUTCOMES).map(([value, [label]]) => ({ value, label, count: counts[value as RunOutcome] ?? 0 })),
  ];
  const shown = runs.slice(0, RUNS_PER_PAGE);
  const older = href(view, "/runs", { outcome, before: shown.at(-1)?.id ?? "" });
  return searchPage(view, "Runs", [
    choices(view, "outcome", options),
    section(outcome === "problems" ? "Problems, newest first" : "Newest first", [
      runList(view, shown, "Runs"),
      runs.length > shown.length && more(older, "Older runs"),
      total && runs.length > 0 && soft(`Spent on #${filter.number} in this period: ${costInFull(total.spending)}.`),
    ]),
  ]);
}

export function countProblems(counts: Partial<Record<RunOutcome, number>>): number {
  return sum(PROBLEMS.map((outcome) => counts[outcome] ?? 0));
}

export function runList(view: View, runs: readonly ListedRun[], label: string): Html {
  if (runs.length === 0)
    return soft(
      view.q
        ? "No run matches. Search by a repository, a pull request's number or URL, a commit, or a run's id."
        : "No runs here. Every attempt at a review adds one, as does every command that asks a model.",
    );
  const rows = runs.map((run): Content[] => [
    [link(runUrl(run), `${run.repo} #${run.number}`), small(taskLabel(run))],
    outcomeCell(run, view.now),
    run.head ? link(linksTo(view.sites, run)?.commit(run.head), html`<code>${run.head.slice(0, 7)}</code>`) : "–",
    timeOf(run, view.now),
    cost(run.spending),
    run.outcome === "running" ? "–" : time(run.ended_at),
  ]);
  return cards("runs", label, HEADS, rows);
}

export function runUrl({ id }: AttemptRow): string {
  return `${ROOT}/runs/${encodeURIComponent(id)}`;
}

export function taskLabel({ task, attempt, given_up }: AttemptRow): string {
  return `${task}${attempt > 1 ? `, attempt ${attempt}` : ""}${given_up ? ", given up" : ""}`;
}

export function outcomeTag({ outcome }: AttemptRow): Html {
  const [label, tone] = OUTCOMES[outcome];
  return tag(tone, label);
}

function outcomeCell(run: AttemptRow, now: number): Content {
  const { outcome, headline, cause, remedy, waiting_for } = run;
  const silence =
    now - run.ended_at > SILENT_AFTER_MS && `Its process has been silent for ${elapsed(now - run.ended_at)}.`;
  if (outcome === "running") return [outcomeTag(run), ` Waiting for ${waiting_for}`, small(silence)];
  if (outcome === "reviewed")
    return [
      outcomeTag(run),
      html` <span class="${run.verdict === "blocking" && "bad"}">${headline}</span>`,
      small(cause),
    ];
  return [outcomeTag(run), " ", cause, PROBLEMS.includes(outcome) && small(inline(remedy))];
}

/** A job that was resumed took as long as all of its attempts. */
export function timeOf({ outcome, started_at, ended_at, earlier_ms }: AttemptRow, now: number): Content {
  const own = (outcome === "running" ? now : ended_at) - started_at;
  return [elapsed(earlier_ms + own), earlier_ms > 0 && small(`${elapsed(own)} in this attempt`)];
}
