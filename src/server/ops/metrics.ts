import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Conversation, Outcome, RunConversation } from "../../review/conversation/conversation.js";
import type { Usage } from "../../review/report.js";
import type { Backlog } from "../../store/jobs.js";

const REVIEW_SECONDS = [5, 15, 30, 60, 120, 300, 600, 1800, 3600];

let ofProcess: Registry | undefined;

/** What this process has done. No label names a repository or a person, since /metrics has no login. */
export class Metrics {
  readonly #registry = new Registry();
  /** What is counted in the thread that serves HTTP. */
  readonly #server = new Registry();
  readonly webhooks = this.#counter("webhooks", "Webhooks that called for a job", ["result"], this.#server);
  readonly redeliveries = this.#counter("redeliveries", "Failed webhooks that were asked for again", [], this.#server);
  readonly attempts = this.#counter("job_attempts", "Attempts at jobs, by how they ended", ["kind", "result"]);
  readonly reviews = this.#counter("reviews", "Finished reviews", ["verdict", "complete"]);
  readonly reviewSeconds = new Histogram({
    name: "crosscheck_review_seconds",
    help: "How long reviews took",
    buckets: REVIEW_SECONDS,
    registers: [this.#registry],
  });
  readonly mirrorBytes = this.#gauge("mirror_bytes", "The size of this machine's mirrors", []);
  readonly #conversations = this.#counter("conversations", "Conversations with models", ["model", "task", "result"]);
  readonly #tokens = this.#counter("tokens", "Tokens of the requests that providers accepted", ["model", "type"]);
  readonly #usd = this.#counter("cost_usd", "The cost of the requests that providers accepted, where it is known", [
    "model",
  ]);
  readonly #storeUp = this.#gauge("store_up", "Whether the database answers", [], this.#server);
  readonly #jobs = this.#gauge("jobs", "Unfinished jobs of all processes", ["kind", "state"], this.#server);
  readonly #wait = this.#gauge(
    "oldest_wait_seconds",
    "How long the oldest job that is due has waited",
    ["kind"],
    this.#server,
  );

  /** What is counted in the thread that runs the jobs, with Node's own metrics. */
  ofJobs(): Promise<string> {
    if (!ofProcess) {
      ofProcess = new Registry();
      collectDefaultMetrics({ register: ofProcess });
    }
    return Registry.merge([this.#registry, ofProcess]).metrics();
  }

  /** Counts the conversations that really run, and so belongs inside the wrapper that resumes them. */
  counting(run: RunConversation): RunConversation {
    return async <T>(conversation: Conversation<T>, signal: AbortSignal): Promise<Outcome<T>> => {
      const outcome = await run(conversation, signal);
      const { model, task } = conversation;
      this.#conversations.inc({ model, task, result: outcome.status === "done" ? "done" : outcome.failure.kind });
      return outcome;
    };
  }

  spent(model: string, { promptTokens, cachedTokens, completionTokens, cost }: Usage): void {
    const tokens = { prompt: promptTokens, cached: cachedTokens, completion: completionTokens };
    // A counter throws at anything else, and these figures are a provider's.
    for (const [type, count] of Object.entries(tokens)) if (isAmount(count)) this.#tokens.inc({ model, type }, count);
    if (isAmount(cost)) this.#usd.inc({ model }, cost);
  }

  /** `backlog` is absent when the store does not answer. */
  async ofServer(backlog: readonly Backlog[] | undefined): Promise<string> {
    this.#storeUp.set(backlog ? 1 : 0);
    this.#jobs.reset();
    this.#wait.reset();
    for (const kind of backlog ? ["arrival", "work"] : []) {
      for (const state of ["running", "waiting", "delayed"]) {
        const found = backlog?.find((each) => each.kind === kind && each.state === state);
        this.#jobs.set({ kind, state }, found?.count ?? 0);
        if (state === "waiting") this.#wait.set({ kind }, (found?.oldestMs ?? 0) / 1000);
      }
    }
    return this.#server.metrics();
  }

  #counter<Label extends string>(
    name: string,
    help: string,
    labelNames: Label[],
    registry = this.#registry,
  ): Counter<Label> {
    return new Counter({ name: `crosscheck_${name}_total`, help, labelNames, registers: [registry] });
  }

  #gauge<Label extends string>(
    name: string,
    help: string,
    labelNames: Label[],
    registry = this.#registry,
  ): Gauge<Label> {
    return new Gauge({ name: `crosscheck_${name}`, help, labelNames, registers: [registry] });
  }
}

function isAmount(value: number | null): value is number {
  return value !== null && Number.isFinite(value) && value >= 0;
}
