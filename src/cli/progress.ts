import { oneLine } from "../render/literal.js";
import type { Paint } from "../render/paint.js";
import { duration } from "../render/units.js";
import { panelSize, progressLabel } from "../render/wording.js";
import type { EventSink, ReviewEvent } from "../review/events.js";
import { FAILURES } from "../review/failures.js";
import { advance, type Finished, finishedReview, NOT_STARTED, type Progress } from "../review/progress.js";
import { redact } from "../secrets/mask.js";
import { plural } from "../util/words.js";
import { type Io, painterFor } from "./io.js";
import { withLiveLines } from "./live-lines.js";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const MAX_DETAIL_CHARS = 300;

/** Shows each model and lens on standard error: redrawn in place on a terminal, a line each elsewhere. */
export function withProgress<T>(
  io: Io,
  secrets: readonly string[],
  work: (onEvent: EventSink) => Promise<T>,
): Promise<T> {
  const paint = painterFor(io.stderr, io.env);
  const said = new Set<string>();
  let progress = NOT_STARTED;
  let frame = 0;
  const draw = (): string => board(progress, SPINNER[frame++ % SPINNER.length] ?? "", paint);

  return withLiveLines(io, draw, ({ shown, say }) =>
    work((event) => {
      progress = advance(progress, event);
      const text = shown && event.type !== "failed" ? undefined : describe(event, progress, secrets);
      if (!text || said.has(text)) return;
      said.add(text);
      say(text);
    }),
  );
}

function opening(progress: Progress): string {
  if (progress.lenses.length === 0 && !progress.sweeper) return "Nothing new to review";
  return `Reviewing ${plural(progress.files, "file")} with ${panelSize(progress)}`;
}

function outcome(finished: Finished): string {
  return `${progressLabel(finished)} (${duration(finished.run.durationMs)})`;
}

function describe(event: ReviewEvent, progress: Progress, secrets: readonly string[]): string | undefined {
  switch (event.type) {
    case "started":
      return opening(progress);
    case "reviewed":
      return progress.files > 0 ? `  ${event.run.model} ${event.lens}: ${outcome(event)}` : undefined;
    case "swept":
      return `  ${event.run.model} sweep: ${outcome(event)}`;
    case "auditing":
      return event.total > 0 && event.ruled === 0 ? `Auditing ${plural(event.total, "finding")}` : undefined;
    case "proving":
      return `Writing and running tests for ${plural(event.total, "finding")}`;
    case "spent":
      return undefined;
    case "failed": {
      const { kind, detail = "" } = event.failure;
      return `  ${event.model}: ${FAILURES[kind].label}. ${oneLine(redact(detail, secrets)).slice(0, MAX_DETAIL_CHARS)}`;
    }
  }
}

function board(progress: Progress, spinner: string, paint: Paint): string {
  const { models, lenses, sweeper, sweep, audit, proofs } = progress;
  if (proofs) return `${paint("cyan", spinner)} Writing and running tests: ${proofs.done} of ${proofs.total}`;
  if (models.length === 0) return `${spinner} Working`;
  const row = (name: string, finished: Finished | undefined): string => {
    if (!finished) return `  ${paint("cyan", spinner)} ${name}`;
    const mark = finished.run.status === "done" ? paint("green", "✓") : paint("red", "✗");
    return `  ${mark} ${name} ${paint("dim", outcome(finished))}`;
  };
  return [
    opening(progress),
    ...models.flatMap((model) =>
      lenses.map(({ name }) => row(`${model} ${name}`, finishedReview(progress, model, name))),
    ),
    ...(sweeper ? [row(`${sweeper} sweep`, sweep)] : []),
    ...(audit ? [`  ${paint("cyan", spinner)} audit: ${audit.ruled} of ${audit.total}`] : []),
  ].join("\n");
}
