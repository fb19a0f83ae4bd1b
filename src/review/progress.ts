import type { ReviewEvent } from "./events.js";
import type { CheckedClaim } from "./panel/claims.js";
import type { LensInfo, Run } from "./report.js";
import type { Unnumbered } from "./state.js";

export interface Finished {
  run: Run;
  claims: CheckedClaim[];
}

/** A review in flight, as far as its events have told. */
export interface Progress {
  models: string[];
  lenses: LensInfo[];
  sweeper?: string;
  files: number;
  reviews: (Finished & { lens: string })[];
  sweep?: Finished;
  /** Provisional while any model is still working. */
  audit?: { ruled: number; total: number; findings: Unnumbered[] };
  proofs?: { done: number; total: number };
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
