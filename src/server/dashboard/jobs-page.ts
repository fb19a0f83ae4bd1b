import { isArrival, type Job } from "../../pull/jobs.js";
import { type Content, type Html, html } from "../../render/html/html.js";
import { section, type Tone, tag } from "../../render/html/parts.js";
import { matchesRepo } from "../../scoreboard/filter.js";
import { attemptsAt } from "../../scoreboard/history.js";
import { Jobs } from "../../store/jobs.js";
import type { StoredJob } from "../../store/queue.js";
import type { AttemptRow } from "../../store/schema.js";
import { groupBy } from "../../util/collections.js";
import { plural } from "../../util/words.js";
import { runId, taskOf } from "../stored-jobs.js";
import { searchPage } from "./layout.js";
import { linksTo } from "./links.js";
import { cards, choices, elapsed, link, paged, small, soft } from "./parts.js";
import { runUrl } from "./run-list.js";
import type { View } from "./view.js";

const JOBS_PER_PAGE = 50;
const HEADS = ["Job", "Waits for", "Last error", "Age"];
/** In the order in which they are listed. */
const STATES = {
  running: ["Running", "info"],
  failing: ["Failing", "bad"],
  waiting: ["Waiting", "plain"],
  scheduled: ["Scheduled", "plain"],
} as const satisfies Record<string, [string, Tone]>;

export interface ListedJob {
  job: StoredJob;
  work: Job;
  repo: string;
  state: keyof typeof STATES;
  /** Another job of its pull request is running. */
  isBehind: boolean;
}

/** The jobs that match the search: the running ones first, then those that have failed, each oldest first. */
export async function listJobs({ db, filter, now }: View): Promise<ListedJob[]> {
  const jobs = await new Jobs(db).list();
  const busy = new Set(jobs.flatMap(({ lease, kind, lane }) => (lease ? `${kind} ${lane}` : [])));
  const listed = jobs.flatMap((job): ListedJob | [] => {
    const work: Job = JSON.parse(job.payload);
    const repo = `${work.pull.owner}/${work.pull.repo}`;
    const { number = work.pull.number, id } = filter;
    if (!matchesRepo(filter, repo) || number !== work.pull.number) return [];
    if (id && !id.startsWith(runId(job)) && !job.head?.startsWith(id)) return [];
    const idle = job.failures > 0 ? "failing" : job.run_at > now ? "scheduled" : "waiting";
    return { job, work, repo, state: job.lease ? "running" : idle, isBehind: busy.has(`${job.kind} ${job.lane}`) };
  });
  return Object.keys(STATES).flatMap((state) => listed.filter((each) => each.state === state));
}

export async function jobsPage(view: View): Promise<Html> {
  const jobs = await listJobs(view);
  const inState = (state: string | null): ListedJob[] => jobs.filter((job) => !state || job.state === state);
  const options = [["", ["All"]] as const, ...Object.entries(STATES)].map(([value, [label]]) => ({
    value,
    label,
    count: inState(value).length,
  }));
  const [shown, pages] = paged(view, inState(view.params.get("state")), JOBS_PER_PAGE);
  const content = [choices(view, "state", options), section("Queue", [await jobList(view, shown), pages])];
  return searchPage(view, "Jobs", content, "What is running or waiting now, in all processes");
}

export async function jobList(view: View, jobs: readonly ListedJob[]): Promise<Html> {
  if (jobs.length === 0) return soft(view.q ? "No job matches." : "Nothing is waiting or running.");
  const runs = jobs.map(({ job }) => runId(job));
  const attempts = groupBy(await attemptsAt(view.db, runs), ({ run }) => run);
  const rows = jobs.map((each): Content[] => {
    const { job, work, repo, state } = each;
    const { number } = work.pull;
    const tried = attempts.get(runId(job)) ?? [];
    const [label, tone] = STATES[state];
    return [
      [link(linksTo(view.sites, { ...job, repo, number })?.pull, `${repo} #${number}`), small(describe(work))],
      [tag(tone, label), " ", waitsFor(each, tried.at(-1), view.now)],
      lastError(job, tried),
      elapsed(view.now - job.created_at),
    ];
  });
  return cards("jobs", "Queue", HEADS, rows);
}

function describe(work: Job): string {
  return `${taskOf(work)}${"head" in work && !isArrival(work) ? ` at ${work.head.slice(0, 7)}` : ""}`;
}

function waitsFor({ job, work, isBehind }: ListedJob, latest: AttemptRow | undefined, now: number): Content {
  if (job.lease && job.cancelled) return "Its own clearing up, since it was cancelled";
  if (job.lease) return latest?.outcome === "running" ? link(runUrl(latest), latest.waiting_for) : "the code host";
  if (job.run_at <= now) return isBehind ? "This pull request's running job" : "A free slot";
  const wait = elapsed(job.run_at - now);
  return job.failures > 0 || work.type === "retry" ? `Its next try, in ${wait}` : `Further pushes, for ${wait}`;
}

function lastError({ failures }: StoredJob, tried: readonly AttemptRow[]): Content {
  const count = failures > 0 && plural(failures, "failure");
  const running = tried.find(({ outcome }) => outcome === "running");
  const note = (JSON.parse(running?.notes ?? "[]") as string[]).at(-1);
  if (note) return [note, small(count)];
  const failed = tried.findLast(({ cause }) => cause);
  if (!failed) return count || "–";
  return html`${link(runUrl(failed), failed.cause)}${small([count, failed.detail].filter(Boolean).join(" · "))}`;
}
