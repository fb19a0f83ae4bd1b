import path from "node:path";
import type { Logger } from "probot";
import { messageOf } from "../errors.js";
import type { Forge } from "../forge/forge.js";
import { hashOf } from "../hash.js";
import { redact } from "../render/redact.js";
import type { ReviewEvent } from "../review/events.js";
import type { Report } from "../review/report.js";
import type { Reviewer } from "../reviewer.js";
import type { Store } from "../store/store.js";
import { enqueue, type Turn, Worker } from "../store/worker.js";
import { intake } from "./intake.js";
import { isArrival, type Job, type PullRef, pullKey, repoKey, reviewedHead, Superseded } from "./jobs.js";
import { type DailyAccount, withDailyCap, withResume } from "./resume.js";
import type { Services } from "./session.js";
import { type Moment, toMoment } from "./timeline.js";
import { abandonWork, doWork } from "./work.js";

export interface RunnerOptions {
  store: Store;
  reviewer: Reviewer;
  log: Logger;
  /** Its requests end when `stopped` aborts. */
  openForge(pull: PullRef, stopped: AbortSignal): Forge;
}

export function mirrorDir(
  dataDir: string,
  { forge, installation, repoId }: Pick<PullRef, "forge" | "installation" | "repoId">,
): string {
  return path.join(dataDir, "mirrors", `${forge}-${encodeURIComponent(installation)}`, `${repoId}.git`);
}

function ownership(pull: PullRef): { lane: string; tenant: string; installation: string } {
  return { lane: pullKey(pull), tenant: repoKey(pull), installation: `${pull.forge}/${pull.installation}` };
}

/** Joins the store's jobs to the work that they stand for. */
export class Runner {
  readonly #options: RunnerOptions;
  #worker?: Worker;

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  /** Resolves once the job is stored. */
  submit(id: string, job: Job, delayMs = 0): Promise<void> {
    const [kind, head] = isArrival(job) ? (["arrival", undefined] as const) : (["work", reviewedHead(job)] as const);
    return enqueue(this.#options.store, {
      ...ownership(job.pull),
      id,
      kind,
      head: head ?? null,
      payload: JSON.stringify(job),
      delayMs,
    });
  }

  async start(): Promise<void> {
    const { store, reviewer, log } = this.#options;
    for (const ref of await store.records.abandoned())
      await this.submit(`settle ${ref}`, { type: "settle", pull: JSON.parse(ref) });
    this.#worker = new Worker(store, {
      concurrency: reviewer.settings.jobs,
      run: (turn) => this.#run(turn),
      onError: (error, job) =>
        log.error({ run: job && runId(job), cause: this.#describe(error) }, job ? "Job failed" : "The store failed"),
    });
  }

  async drain(graceMs: number): Promise<void> {
    await this.#worker?.drain(graceMs);
  }

  async #run(turn: Turn): Promise<void> {
    const { id, lane, payload } = turn.job;
    const job: Job = JSON.parse(payload);
    const { pull } = job;
    const services = this.#services(turn, pull);
    if (isArrival(job)) {
      if (turn.hopeless) return;
      const { supersede, work } = await intake(job, services);
      if (supersede !== undefined) await this.#options.store.ledger.supersede(lane, supersede);
      for (const [index, next] of work.entries())
        await this.submit(`${id}/${index}`, { ...next.work, pull }, next.delayMs);
      if (supersede !== undefined) await this.#worker?.heed();
      return;
    }
    if (turn.hopeless) return abandonWork(job, services);
    const head = await doWork(job, services, turn.willRetry);
    // A push whose webhook cancelled this job brings its own review. One that was only noticed may never do so.
    if (head && !turn.cancelled.aborted)
      await this.submit(
        `${id}/${head}`,
        { type: "review", action: "push", head, pull },
        this.#options.reviewer.settings.pushDelayMs,
      );
  }

  #services({ job, cancelled, stopped }: Turn, pull: PullRef): Services {
    const { store, reviewer, openForge } = this.#options;
    const { records } = store;
    const { dataDir, dailyCap } = reviewer.settings;
    const owner = ownership(pull);
    const id = runId(job);
    const repo = `${pull.owner}/${pull.repo}`;
    const log = this.#options.log.child({ run: id, repo, pr: pull.number });
    const onError = (error: unknown): void => log.warn({ cause: this.#describe(error) }, "A step failed");

    const superseded = new AbortController();
    const supersede = (): void => superseded.abort(new Superseded());
    if (cancelled.aborted) supersede();
    cancelled.addEventListener("abort", supersede);
    const account: DailyAccount = {
      charge: (usage) => records.addSpend(owner.installation, usage),
      left: () =>
        records
          .spentToday(owner.installation)
          .then(({ tokens, usd }) => ({ tokens: dailyCap.tokens - tokens, usd: dailyCap.usd - usd })),
    };
    const startedAt = Date.now();
    const timeline: Moment[] = [];

    return {
      forge: openForge(pull, stopped),
      reviewer,
      mirrorDir: mirrorDir(dataDir, pull),
      signal: AbortSignal.any([stopped, superseded.signal]),
      memory: {
        load: () => records.loadState(owner.lane),
        async save(state) {
          stopped.throwIfAborted();
          await records.saveState({ ...owner, ref: JSON.stringify(pull) }, state);
        },
      },
      allowance: account.left,
      wrap: (run) => withResume(withDailyCap(run, account, onError), records, job.id, onError),
      onError,
      onEvent: (event: ReviewEvent) => {
        timeline.push(...toMoment(event, Date.now() - startedAt));
        if (event.type !== "failed") return;
        // Only a provider's refusal is logged: the objection to a bad answer can quote code.
        const { task, model, lens, failure } = event;
        const cause = ["malformed", "uncited"].includes(failure.kind)
          ? undefined
          : this.#describe(failure.detail ?? "");
        log.warn({ task, model, lens, kind: failure.kind, cause }, "A conversation failed");
      },
      onReport: async (report: Report) => {
        const { head, verdict, complete, usage, durationMs } = report;
        log.info({ head, verdict, complete, usage, durationMs }, "Review finished");
        const run = {
          ...owner,
          id,
          repo,
          number: pull.number,
          head,
          verdict,
          started_at: startedAt,
          ended_at: Date.now(),
        };
        await records
          .saveRun({ ...run, report: JSON.stringify(report), timeline: JSON.stringify(timeline) })
          .catch(onError);
      },
    };
  }

  #describe(error: unknown): string {
    return redact(messageOf(error), this.#options.reviewer.settings.secrets).slice(0, 300);
  }
}

/** The same for every attempt at one job. */
function runId({ id, created_at }: Turn["job"]): string {
  return hashOf([id, created_at], 12);
}
