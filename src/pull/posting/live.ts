import { marker } from "../../forge/markers.js";
import { liveBoard, provisionalComment } from "../../render/board.js";
import type { ReviewEvent } from "../../review/events.js";
import { advance, hasFinished, NOT_STARTED } from "../../review/progress.js";
import { reportOf } from "../../review/verdict/conclude.js";
import { type Posting, putComment, putSummary, viewOf } from "./publish.js";

/** An installation may write about 500 times an hour, so progress is shown sparingly. */
const UPDATE_EVERY_MS = 15_000;

/** Shows a running review's progress in the pull request's comments. */
export class LiveBoard {
  readonly #announced = new Set<string>();
  #progress = NOT_STARTED;
  #writing: Promise<void> = Promise.resolve();
  #timer?: NodeJS.Timeout;
  #stopped = false;

  constructor(
    readonly posting: Posting,
    readonly commits: { base: string; head: string },
  ) {}

  onEvent(event: ReviewEvent): void {
    const before = this.#progress;
    this.#progress = advance(before, event);
    if (this.#progress === before || this.#progress.files === 0 || this.#stopped) return;
    if (event.type === "started") this.#write(() => this.#showBoard());
    else this.#timer ??= setTimeout(() => this.#write(() => this.#showBoard()), UPDATE_EVERY_MS);
    if (event.type === "reviewed" && this.posting.policy.comments === "per-model") this.#announce(event.run.model);
  }

  /** Waits for the write in flight, so that it cannot land on top of the result. */
  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#writing;
  }

  /** A board that cannot be shown is no reason to stop the review. */
  #write(work: () => Promise<void>): void {
    this.#writing = this.#writing.then(() => (this.#stopped ? undefined : work())).catch(this.posting.services.onError);
  }

  #showBoard(): Promise<void> {
    const { posting, commits } = this;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const progress = this.#progress;
    const report = reportOf(posting.state);
    const earlier = report && { report, view: viewOf(posting, report) };
    return putSummary(posting, (detail) =>
      liveBoard(progress, commits.head, viewOf(posting, commits), detail, earlier),
    );
  }

  #announce(model: string): void {
    if (this.#announced.has(model) || !hasFinished(this.#progress, model)) return;
    this.#announced.add(model);
    this.#write(() => {
      const { posting, commits } = this;
      const progress = this.#progress;
      return putComment(posting, marker("model", model), (detail) =>
        provisionalComment(progress, model, commits.head, viewOf(posting, commits), detail),
      );
    });
  }
}
