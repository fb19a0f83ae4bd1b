import pLimit from "p-limit";
import type { Logger } from "probot";
import type { Job } from "../pull/jobs.js";
import type { Services } from "../pull/session.js";
import { plainText } from "../render/literal.js";
import type { Conversation, Outcome, RunConversation } from "../review/conversation/conversation.js";
import type { Entry } from "../review/conversation/meter.js";
import type { ReviewEvent } from "../review/events.js";
import { FAILURES, type FailureKind, loggable } from "../review/failures.js";
import type { Report } from "../review/report.js";
import type { Notice } from "../review/state.js";
import type { Spend } from "../review/usage.js";
import {
  BLANK,
  ENDINGS,
  type Ending,
  endingOfError,
  endingOfFailure,
  endingOfNotice,
  endingOfReport,
  PROBLEMS,
  resultOf,
} from "../scoreboard/outcomes.js";
import { type TimelineEntry, toTimeline } from "../scoreboard/timeline.js";
import type { HeldJob } from "../store/queue.js";
import type { AttemptRow } from "../store/schema.js";
import { sum } from "../util/collections.js";
import { withRetries } from "../util/waiting.js";
import { Activity } from "./activity.js";
import { describeError } from "./ops/logs.js";
import type { Resources } from "./resources.js";
import { ownership, runId, taskOf } from "./stored-jobs.js";

const TICK_MS = 1000;
/** A running attempt is saved at least this often, which bounds how wrong the time of a lost one can be. */
const HEARTBEAT_MS = 5000;
const LOST_AFTER_MS = 120_000;
const MAX_NOTES = 30;

type RecorderOptions = Pick<Resources, "store" | "log"> & { settings: Pick<Resources["settings"], "secrets"> };

/** Ends the attempts whose process is gone, and whose job has not come back to say so. */
export async function closeLost({ store, log }: RecorderOptions): Promise<void> {
  const lost = await store.records.attempts.close({ silentSince: Date.now() - LOST_AFTER_MS }, ENDINGS.lost);
  for (const attempt of lost) logEnding(log, attempt);
}

/**
 * Keeps the record of one attempt at a job: what it spends, what it waits for, and how it ends. One that had nothing
 * to do, such as a repeated event or `help`, leaves none. Trouble with the record never stops the work.
 */
export class Recorder {
  readonly log: Logger;
  readonly #options: RecorderOptions;
  readonly #job: HeldJob;
  readonly #type: Job["type"];
  readonly #stopped: AbortSignal;
  readonly #row: AttemptRow;
  readonly #timeline: TimelineEntry[] = [];
  readonly #notes = new Set<string>();
  readonly #activity = new Activity();
  /** The last way in which each model failed at a review. */
  readonly #failed = new Map<string, FailureKind>();
  readonly #writes = pLimit(1);
  #opened?: Promise<void>;
  #hasSpent = false;
  #hasAnswer = false;
  #result?: Ending;
  #failure?: Ending;
  #notice?: Notice;
  #error?: { error: unknown };

  constructor(options: RecorderOptions, job: HeldJob, stopped: AbortSignal) {
    this.#options = options;
    this.#job = job;
    this.#stopped = stopped;
    const work: Job = JSON.parse(job.payload);
    this.#type = work.type;
    const { owner, repo, number } = work.pull;
    const [run, now] = [runId(job), Date.now()];
    this.#row = {
      ...BLANK,
      ...ENDINGS.running,
      ...ownership(work.pull),
      id: "",
      run,
      attempt: 0,
      job: job.id,
      repo: `${owner}/${repo}`,
      number,
      head: "head" in work ? work.head : "",
      task: taskOf(work),
      started_at: now,
      ended_at: now,
    };
    this.log = options.log.child({ run, repo: this.#row.repo, pr: number });
  }

  /** Runs the attempt, and records how it ended. */
  async record(attempt: () => Promise<void>): Promise<void> {
    // These can take minutes, so they are stored at once, to be seen while they run and found if they crash.
    if (["review", "retry", "command"].includes(this.#type)) await this.#save();
    const timer = setInterval(() => this.#heartbeat(), TICK_MS).unref();
    try {
      await attempt();
    } catch (error) {
      this.#error ??= { error };
      throw error;
    } finally {
      clearInterval(timer);
      await this.#end();
    }
  }

  /** Its job has been given up, for this error. */
  async giveUp(error: unknown): Promise<void> {
    this.#row.given_up = 1;
    if (this.#row.outcome !== "running") return this.#save();
    // The queue ends a job without an attempt of ours only when attempts keep crashing.
    await this.#close(ENDINGS.crashing, this.#describe(error));
  }

  /** Stores an entry of the meter, and returns the installation's total for the day. */
  async charge(entry: Entry): Promise<Spend> {
    this.#activity.onCharge(entry);
    this.#hasSpent = true;
    await this.#open();
    const { id, installation, tenant, repo, number, job } = this.#row;
    return this.#options.store.records.addSpend({ attempt: id, installation, tenant, repo, number }, entry, {
      id: job,
    });
  }

  watch(run: RunConversation): RunConversation {
    return async <T>(conversation: Conversation<T>, signal: AbortSignal): Promise<Outcome<T>> => {
      const outcome = await this.#activity.during(conversation, () => run(conversation, signal));
      this.#hasAnswer ||= outcome.status === "done";
      return outcome;
    };
  }

  onEvent(event: ReviewEvent): void {
    const { started_at, earlier_ms, job } = this.#row;
    this.#timeline.push(...toTimeline(event, earlier_ms + Date.now() - started_at));
    if (event.type === "proving") this.#activity.isProving = true;
    if (event.type === "started") this.log.info({ job, files: event.files }, "Review started");
    if (event.type !== "failed") return;
    const { task, model, lens, failure } = event;
    const cause = this.#describe(loggable(failure));
    this.log.warn({ task, model, lens, kind: failure.kind, cause }, "A conversation failed");
    this.#failure ??= endingOfFailure(model, failure.kind);
    if (task === "review" || task === "sweep") this.#failed.set(model, failure.kind);
    this.#note(`${model} failed (${lens ?? task}): ${FAILURES[failure.kind].label}. ${cause}`.trim());
  }

  /** For failures that do not stop the work. */
  onError(error: unknown): undefined {
    if (this.#stopped.aborted) return;
    const cause = this.#describe(error);
    this.log.warn({ cause }, "A step failed");
    this.#note(`A step failed: ${cause}`);
  }

  onNoResult(why: Parameters<NonNullable<Services["onNoResult"]>>[0]): void {
    if ("notice" in why) this.#notice ??= why.notice;
    else this.#error ??= why;
  }

  async onReport(report: Report): Promise<void> {
    const { run, lane, tenant, installation, repo, number } = this.#row;
    const { head, verdict } = report;
    this.#result = endingOfReport(report, this.#failed);
    Object.assign(this.#row, resultOf(report), { report: run }, this.#type === "review" && { task: "Review" });
    await this.#save();
    const { started_at, earlier_ms, ended_at } = this.#row;
    const place = { id: run, lane, tenant, installation, repo, number, head, verdict };
    const json = { report: JSON.stringify(report), timeline: JSON.stringify(this.#timeline) };
    const stored = { ...place, ...json, started_at: started_at - earlier_ms, ended_at };
    await this.#optional(() => this.#options.store.records.saveRun(stored, { lease: this.#job.lease }));
  }

  /** The proofs go into the review that they are of, whichever job made that. */
  async onProofs(report: Report): Promise<void> {
    const { records } = this.#options.store;
    this.#activity.isProving = false;
    await this.#optional(async () => {
      const id = this.#row.report || (await records.attempts.reportOn(this.#row.lane, report.head));
      if (!id) return;
      await records.amendRun(id, report);
      Object.assign(this.#row, resultOf(report), { report: id });
    });
  }

  #describe(error: unknown): string {
    return describeError(error, this.#options.settings.secrets);
  }

  #note(text: string): void {
    if (this.#notes.size < MAX_NOTES) this.#notes.add(text);
  }

  #heartbeat(): void {
    const { waiting_for, notes, ended_at } = this.#row;
    const isSame = waiting_for === this.#activity.describe() && notes === JSON.stringify([...this.#notes]);
    if (this.#opened && this.#writes.activeCount === 0 && (!isSame || Date.now() - ended_at >= HEARTBEAT_MS))
      void this.#save();
  }

  /** Numbers this attempt after the job's earlier ones. One of those that still seems to run has crashed. */
  #open(): Promise<void> {
    const { store, log } = this.#options;
    const { attempts } = store.records;
    const { run } = this.#row;
    this.#opened ??= (async () => {
      const earlier = await attempts.of(run);
      if (earlier.some(({ outcome }) => outcome === "running"))
        for (const lost of await attempts.close({ run }, ENDINGS.lost)) logEnding(log, lost);
      const attempt = (earlier.at(-1)?.attempt ?? 0) + 1;
      const { report = "", verdict = "", headline = "" } = earlier.at(-1) ?? {};
      const earlier_ms = sum(earlier.map(({ started_at, ended_at }) => ended_at - started_at));
      Object.assign(this.#row, { id: `${run}-${attempt}`, attempt, earlier_ms });
      if (!this.#row.report) Object.assign(this.#row, { report, verdict, headline });
    })().catch((error: unknown) => {
      this.#opened = undefined;
      throw error;
    });
    return this.#opened;
  }

  #save(): Promise<void> {
    return this.#writes(() =>
      this.#optional(async () => {
        await this.#open();
        const row = this.#row;
        if (row.outcome === "running")
          Object.assign(row, { ended_at: Date.now(), waiting_for: this.#activity.describe() });
        row.notes = JSON.stringify([...this.#notes]);
        await this.#options.store.records.attempts.save({ ...row }, { id: row.job });
      }),
    );
  }

  async #end(): Promise<void> {
    const row = this.#row;
    // An attempt that follows one on record is recorded too, to show how the job ended.
    if (this.#job.failures > 0) await this.#optional(() => this.#open());
    const ending = await this.#ending();
    if (!ending) {
      if (row.id) await this.#writes(() => this.#optional(() => this.#options.store.records.attempts.remove(row.id)));
      return;
    }
    const detail = this.#error && ending !== ENDINGS.interrupted ? this.#describe(this.#error.error) : "";
    await this.#close(ending, detail === ending.remedy ? "" : detail);
  }

  async #close(ending: Ending, detail: string): Promise<void> {
    Object.assign(this.#row, ending, { detail: plainText(detail), ended_at: Date.now(), waiting_for: "" });
    await this.#save();
    logEnding(this.#options.log, this.#row);
  }

  async #ending(): Promise<Ending | undefined> {
    const { report, run, attempt } = this.#row;
    if (this.#stopped.aborted) return this.#opened && ENDINGS.interrupted;
    // A command's answer is its result. A review, which has a timeline, has none until its report.
    if (this.#error) return endingOfError(this.#error.error, report !== "" || (this.#hasAnswer && !this.#timeline[0]));
    // Where a status update announces why there will be no review, the review's own job does too.
    if (this.#notice && this.#job.head) return endingOfNotice(this.#notice);
    if (this.#result) return this.#result;
    if (this.#failure && !this.#hasAnswer) return this.#failure;
    // It has finished what an earlier attempt had reviewed.
    const earlier = report === run && (await this.#options.store.records.loadReport(run).catch(() => undefined));
    if (earlier) return endingOfReport(earlier);
    if (this.#hasSpent || report || attempt > 1) return ENDINGS.answered;
    return undefined;
  }

  async #optional(work: () => Promise<void>): Promise<void> {
    await withRetries(work, this.#stopped).catch((error: unknown) => this.onError(error));
  }
}

function logEnding(log: Logger, row: AttemptRow): void {
  const { run, attempt, repo, number: pr, task, outcome, cause, remedy, detail, started_at, ended_at } = row;
  const texts = Object.fromEntries(Object.entries({ cause, remedy, detail }).filter(([, text]) => text));
  const fields = { run, attempt, repo, pr, task, outcome, ...texts, durationMs: ended_at - started_at };
  log[PROBLEMS.includes(outcome) ? "warn" : "info"](fields, "Run ended");
}
