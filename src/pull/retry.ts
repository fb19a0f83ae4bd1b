import { type Failure, isTransient, retryDelay } from "../review/failures.js";
import type { Report } from "../review/report.js";
import type { PrState } from "../review/state.js";
import { missedBy } from "../review/verdict/completeness.js";
import { isoDate } from "../util/words.js";
import type { Retry, Work } from "./jobs.js";

/** A server finishes a review that ended incomplete for a temporary cause. Coverage tells what is still missing. */

const MINUTE_MS = 60_000;
const WAITS_MS = [1, 5, 20, 60].map((minutes) => minutes * MINUTE_MS);
/** A provider's daily quota is the longest that is worth the wait. */
const MAX_WAIT_MS = 24 * 60 * MINUTE_MS;

/** The next retry of the review that this work has just made, and in which these conversations failed. */
export function planRetry(work: Work, report: Report, failures: readonly Failure[]): Retry | undefined {
  const { reviews, sweep, findings } = report;
  // A model's failure leaves no gap where another has finished its lens.
  const causes = [
    ...reviews.map(({ lens, errorKind }) => (missedBy(reviews, lens).length > 0 ? errorKind : undefined)),
    sweep?.errorKind,
    ...findings.map(({ auditError, decision }) => (decision ? undefined : auditError)),
  ];
  const asked = work.type === "command" && work.command.name === "review" ? work.command.lenses : [];
  const { count: done = 0, lenses = asked.length > 0 ? asked : undefined } = work.type === "retry" ? work : {};
  // A conversation that ran out of time is paid for, and after a second time it is likely to be too long for its model.
  const isTemporary = causes.some((kind) => isTransient(kind) && (kind !== "timeout" || done === 0));
  const least = WAITS_MS[done];
  if (report.complete || least === undefined || !isTemporary) return undefined;
  const wait = Math.min(Math.max(least, retryDelay(failures) ?? 0), MAX_WAIT_MS);
  return { at: Date.now() + wait, count: done + 1, lenses };
}

/** The retry that is to come. A pause holds it back, and anything that is said of a newer head ends it. */
export function pendingRetry({ retry, status, pausedBy }: PrState): (Retry & { head: string }) | undefined {
  return retry && status?.kind === "reviewed" && !pausedBy ? { ...retry, head: status.head } : undefined;
}

export function retryNotice({ at, count }: Retry): string {
  const time = new Date(at).toISOString().slice(11, 16);
  return `🔁 Crosscheck will try the missing parts again at ${time} UTC on ${isoDate(at)} (retry ${count} of at most ${WAITS_MS.length}).`;
}
