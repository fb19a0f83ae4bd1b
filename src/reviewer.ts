import { type Prepared, prepare } from "./config/plan.js";
import type { Policy } from "./config/policy.js";
import type { Settings } from "./config/settings.js";
import { ModelPool } from "./models/pool.js";
import { redactReport } from "./render/redact-report.js";
import type { Source } from "./repo/source.js";
import type { EventSink } from "./review/events.js";
import { runReview } from "./review/pipeline.js";
import type { Report } from "./review/report.js";
import { EMPTY_STATE, type PrState } from "./review/state.js";

export interface RunOptions {
  prior?: PrState;
  signal: AbortSignal;
  onEvent?: EventSink;
}

/** The engine joined to the operator's models. The App, the command line and the library all review through it. */
export class Reviewer {
  readonly #pool: ModelPool;

  constructor(readonly settings: Settings) {
    this.#pool = new ModelPool(settings.models);
  }

  prepare(source: Source, policy: Policy): Promise<Prepared> {
    return prepare(source, policy, this.settings, this.#pool);
  }

  /** No report leaves here with a secret in it. */
  async run(prepared: Prepared, { prior = EMPTY_STATE, signal, onEvent = () => {} }: RunOptions): Promise<Report> {
    const report = await runReview({ ...prepared, prior, signal, onEvent, runConversation: this.#pool.runner() });
    return redactReport(report, this.settings.secrets);
  }
}
