import { ForgeError } from "../forge/forge.js";
import { CAP_WORDS, CapReached, explain, NOTICES } from "../pull/notices.js";
import { failuresOf, headline } from "../render/wording.js";
import { FAILURES, type FailureKind } from "../review/failures.js";
import type { Report } from "../review/report.js";
import type { Notice } from "../review/state.js";
import type { AttemptRow, RunOutcome } from "../store/schema.js";
import { reviewersOf } from "../store/scores.js";
import { groupBy, unique } from "../util/collections.js";
import { PolicyError } from "../util/errors.js";
import { capitalise, listed } from "../util/words.js";

/** How a run can end, and what its operator is told. */

export type Ending = Pick<AttemptRow, "outcome" | "cause" | "remedy">;

/** The outcomes that someone should look at. */
export const PROBLEMS: readonly RunOutcome[] = ["failed", "unposted", "capped", "incomplete", "lost", "unreadable"];

const AGAIN = "Comment `/crosscheck review` to try again.";

export const ENDINGS = {
  running: { outcome: "running", cause: "", remedy: "" },
  answered: { outcome: "answered", cause: "", remedy: "" },
  superseded: {
    outcome: "superseded",
    cause: "A newer commit replaced this one",
    remedy: "Nothing to do: the newer commit has a run of its own.",
  },
  cancelled: { outcome: "cancelled", cause: "The pull request was closed", remedy: "Reopen it to have it reviewed." },
  interrupted: {
    outcome: "interrupted",
    cause: "Its process stopped, or lost hold of the job",
    remedy: "Nothing to do: the next attempt goes on from here, and pays for no answer twice.",
  },
  lost: {
    outcome: "lost",
    cause: "Its process ended without warning",
    remedy: "The next attempt goes on from here. If this recurs, see whether the process runs out of memory.",
  },
  crashing: {
    outcome: "failed",
    cause: "Its process keeps ending",
    remedy: `See whether the process runs out of memory on this pull request. ${AGAIN}`,
  },
  unreadable: { outcome: "unreadable", cause: "Its stored report cannot be read", remedy: AGAIN },
} as const satisfies Record<string, Ending>;

/** The columns that only some attempts fill. */
export const BLANK = {
  report: "",
  verdict: "",
  headline: "",
  detail: "",
  notes: "[]",
  waiting_for: "",
  given_up: 0,
  earlier_ms: 0,
} as const satisfies Partial<AttemptRow>;

export function resultOf(report: Report): Pick<AttemptRow, "head" | "verdict" | "headline"> {
  return { head: report.head, verdict: report.verdict, headline: headline(report) };
}

/** A report does not say why a model's fallback was used. `failed` does, for a run that this process made. */
export function endingOfReport(report: Report, failed: ReadonlyMap<string, FailureKind> = new Map()): Ending {
  const cap = Object.values(CAP_WORDS).find((words) => report.notes.includes(words));
  if (cap) return { outcome: "capped", cause: "A spending cap cut it short", remedy: cap };
  const reviewers = reviewersOf(report);
  const causes = report.complete ? [] : [capitalise(report.shortfalls.join("; "))];
  const remedies = failuresOf(report).map(({ who, advice }) => `${who()}: ${advice}`);
  if (!report.complete && remedies.length === 0) remedies.push("The run's notes say what was left out, and why.");
  for (const [kind, alike] of groupBy(reviewers, ({ errorKind }) => errorKind))
    if (kind) causes.push(`${listed(unique(alike.map(({ model }) => model)))}: ${FAILURES[kind].label}`);
  for (const { model, answeredBy } of reviewers.filter(({ answeredBy }) => answeredBy)) {
    const kind = failed.get(model);
    causes.push(`${answeredBy} answered for ${model}, which failed${kind ? ` (${FAILURES[kind].label})` : ""}`);
    if (kind) remedies.push(`${model}: ${FAILURES[kind].advice}`);
  }
  const outcome = report.complete ? "reviewed" : "incomplete";
  return { outcome, cause: unique(causes).join("; "), remedy: unique(remedies).join(" ") };
}

export function endingOfNotice(notice: Notice): Ending {
  if (notice === NOTICES.superseded) return ENDINGS.superseded;
  if (notice === NOTICES.closed) return ENDINGS.cancelled;
  return { outcome: notice.kind === "waiting" ? "held" : notice.kind, cause: notice.title, remedy: notice.text };
}

/** `hasResult`: there was something to post. */
export function endingOfError(error: unknown, hasResult: boolean): Ending {
  const { cause, text } = explain(error);
  const ending = { outcome: "failed", cause: capitalise(cause), remedy: text } as const;
  if (error instanceof CapReached) return { ...ending, outcome: "capped" };
  if (error instanceof PolicyError) return { ...ending, remedy: `Mend the policy where the error says. ${AGAIN}` };
  // A webhook's job has a deadline, and waits for nothing but the code host.
  const isLate = error instanceof Error && error.name === "TimeoutError";
  if (!(error instanceof ForgeError) && !isLate) return ending;
  const { status, outage = true } = error as Partial<ForgeError>;
  return {
    outcome: hasResult ? "unposted" : "failed",
    cause: status ? `The code host answered ${status}` : "The code host could not be reached",
    remedy: outage
      ? "Check that the code host is up and within its rate limit. The job is tried again for a day."
      : "Run `crosscheck doctor` to check the permissions, and see whether the pull request is locked or its repository archived.",
  };
}

/** For a command that no model could carry out. */
export function endingOfFailure(model: string, kind: FailureKind): Ending {
  const { label, advice } = FAILURES[kind];
  return { outcome: kind === "budget" ? "capped" : "failed", cause: `${model}: ${label}`, remedy: advice };
}
