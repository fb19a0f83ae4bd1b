import type { ReviewEvent } from "./events.js";

type Payload<T extends ReviewEvent["type"]> = Omit<Extract<ReviewEvent, { type: T }>, "type">;

export type Finished = Payload<"swept">;

/** A review in flight, as far as its events have told. */
export interface Progress extends Payload<"started"> {
  reviews: Payload<"reviewed">[];
  sweep?: Finished;
  /** Provisional while any model is still working. */
  audit?: Payload<"auditing">;
  proofs?: Payload<"proving">;
}

export const NOT_STARTED: Progress = { models: [], lenses: [], files: 0, reviews: [] };

export function advance(progress: Progress, event: ReviewEvent): Progress {
  switch (event.type) {
    case "started":
      return { ...progress, ...event };
    case "reviewed":
      return { ...progress, reviews: [...progress.reviews, event] };
    case "swept":
      return { ...progress, sweep: event };
    case "auditing":
      return { ...progress, audit: event };
    case "proving":
      return { ...progress, proofs: event };
    case "spent":
    case "failed":
      return progress;
  }
}

export function finishedReview(progress: Progress, model: string, lens: string): Finished | undefined {
  return progress.reviews.find((review) => review.run.model === model && review.lens === lens);
}

export function hasFinished(progress: Progress, model: string): boolean {
  return progress.lenses.every(({ name }) => finishedReview(progress, model, name));
}
