import { EXIT } from "../cli/io.js";
import { linker } from "../forge/forge.js";
import { resultOf } from "../pull/posting/gate.js";
import type { PullSession } from "../pull/session.js";
import type { View } from "../render/markdown.js";
import type { Report, Verdict } from "../review/report.js";
import { isAbout, type Notice } from "../review/state.js";
import { isAtLeast } from "../review/verdict/verdict.js";
import { UsageError } from "../util/errors.js";
import type { Inputs } from "./inputs.js";

/** How a run ends. */
export interface Outcome {
  /** The review of the pull request's head, which an earlier run may have made. */
  review?: { report: Report; view: View };
  /** Why there is none. */
  notice?: Notice;
  /** A maintainer has let this head pass. */
  overridden?: boolean;
  /** What stopped this run, or part of it. */
  failure?: { error: unknown };
}

const ASK = "Someone with write access can comment `/crosscheck review` in the conversation to have it reviewed.";

export const SKIPS = {
  event: { title: "Nothing to do", text: "This event calls for no review and holds no command.", kind: "skipped" },
  closed: { title: "Nothing to do", text: "The pull request is closed.", kind: "skipped" },
  stranger: {
    title: "Nothing to do",
    text: "Commands need write access to the repository, as do replies and mentions. Other comments get no answer.",
    kind: "skipped",
  },
  fork: {
    title: "Not reviewed: the pull request comes from a fork",
    text: `This run lacks the repository's secrets, or a token that may post. ${ASK}`,
    kind: "held",
  },
  dependabot: {
    title: "Not reviewed: Dependabot started this run",
    text: `Its runs do not get the repository's secrets, or a token that may post. ${ASK}`,
    kind: "held",
  },
} as const satisfies Record<string, Notice>;

export function missingSecrets(variables: readonly string[]): UsageError {
  const names = variables.map((name) => `\`${name}\``).join(", ");
  return new UsageError(
    `A secret is missing: the workflow sets ${names} to nothing. Add the secret that it names in the repository's settings.`,
  );
}

/** Where the pull request stands. */
export function outcomeOf({ forge, pull, state }: PullSession): Outcome {
  const overridden = isAbout(state.override, pull);
  if (!pull.open) return { notice: SKIPS.closed };
  const result = resultOf(state, pull);
  if (result.kind !== "reviewed") return { notice: result, overridden };
  const { report } = result;
  return { review: { report, view: { link: linker(forge, pull, report) } }, overridden };
}

export function verdictOf({ review, notice, failure }: Outcome): Verdict | "skipped" {
  const verdict = review?.report.verdict;
  if (verdict === "blocking" || verdict === "minor") return verdict;
  return failure || notice?.kind === "failed" ? "incomplete" : (verdict ?? "skipped");
}

/** The command line's codes. With `fail-on`, a head that is owed a review does not pass. */
export function exitCodeOf(outcome: Outcome, failOn: Inputs["failOn"]): number {
  const { review, notice, overridden, failure } = outcome;
  if (failure) return failure.error instanceof UsageError ? EXIT.usage : EXIT.incomplete;
  if (overridden) return EXIT.ok;
  const verdict = verdictOf(outcome);
  if (isAtLeast(verdict, failOn)) return EXIT.failOn;
  const fallsShort = review
    ? !review.report.complete
    : verdict === "incomplete" || (failOn && notice?.kind !== "skipped");
  return fallsShort ? EXIT.incomplete : EXIT.ok;
}
