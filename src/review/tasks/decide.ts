import type { TrackedFinding } from "../state.js";
import { isUpheld } from "../verdict/verdict.js";

/** The rules of `dismiss` and `defer`, on a pull request and on a local branch alike. */

export const MAX_REASON_CHARS = 300;

export function findingNamed<F extends TrackedFinding>(findings: readonly F[], name?: string): F | undefined {
  return findings.find(({ id, number }) => name === id || name === `${number}`);
}

export function whyUndecidable(finding: TrackedFinding): "is already fixed" | "does not stand" | undefined {
  if (finding.state === "fixed") return "is already fixed";
  return isUpheld(finding) ? undefined : "does not stand";
}

/** A decision made by command holds even if the thread is reopened. */
export function decided<F extends TrackedFinding>(
  finding: F,
  state: "dismissed" | "deferred",
  decision: NonNullable<F["decision"]>,
): F {
  return { ...finding, state, decision, history: { ...finding.history, dismissedByResolving: undefined } };
}
