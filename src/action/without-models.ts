import { type Gate, type Policy, parsePolicy } from "../config/policy.js";
import type { Forge, MergeGroup, PostedCheck } from "../forge/forge.js";
import { passes } from "../forge/shared-head.js";
import type { Arrival } from "../pull/jobs.js";
import { failureNotice, NOTICES, skippedNotice } from "../pull/notices.js";
import { checkFor, isSkipped, passesFailOn } from "../pull/posting/gate.js";
import { skippedBy } from "../pull/triggers.js";
import { sanitiseInline } from "../render/sanitise.js";
import type { Notice } from "../review/state.js";
import { checkOut } from "../reviewer/checkout.js";
import { PolicyError } from "../util/errors.js";
import type { Inputs } from "./inputs.js";
import { SKIPS } from "./outcome.js";

/** What a run can do with no provider's key, and no secret with which to read or sign the state. */

/** The group passes `fail-on` only if each of its pull requests does, even where the gate lets them merge. */
export async function answerQueue(forge: Forge, group: MergeGroup, failOn: Inputs["failOn"]): Promise<Notice> {
  const check = await forge.answerMergeGroup?.(group);
  if (!check) return SKIPS.event;
  const mayMerge = passes(check) && !check.unfinished;
  const failing = mayMerge && failOn && check.results.find((result) => !passesFailOn(result, failOn));
  const worst = failing ? `#${failing.pull}: ${failing.title}` : check.title;
  return {
    kind: mayMerge && !failing ? "skipped" : "held",
    title: "Merge queue",
    text: `The worst result among this group's pull requests is ${sanitiseInline(worst)}`,
  };
}

export interface RestrictedRun {
  forge: Forge;
  arrival: Arrival;
  /** Why this run cannot review. */
  reason: Notice;
  failOn: Inputs["failOn"];
  mayWrite: boolean;
  mirrorDir: string;
  signal: AbortSignal;
}

/**
 * Gives the head its check: a skip passes, and anything else waits for a maintainer. The summary holds the state, so it
 * is left alone, and so is a check that a run with secrets has decided.
 */
export async function answerRestricted(run: RestrictedRun): Promise<Notice> {
  const { forge, arrival, reason } = run;
  if (arrival.type !== "change") return reason;
  const pull = await forge.pull();
  if (!pull.open) return SKIPS.closed;
  const { head, action } = arrival;
  const posted = action === "retargeted" ? undefined : await forge.latestCheck?.(head);
  if (posted && posted.title !== reason.title && !isSkipped(posted)) return earlierResult(posted, run);

  const post = async (notice: Notice, gate: Gate): Promise<Notice> => {
    if (run.mayWrite) await forge.setCheck({ ...checkFor(notice, gate, false), head, summary: notice.text });
    return notice;
  };
  let policy: Policy;
  try {
    const checkout = await checkOut(forge, pull, run.mirrorDir, run.signal);
    await checkout.close();
    policy = parsePolicy(checkout.policyFile);
  } catch (error) {
    // A policy that cannot be read may have a gate, and the head may still have a draft's pass.
    await post(reason, "check");
    if (error instanceof PolicyError) return failureNotice(error, false);
    throw error;
  }
  const skip = skippedBy(policy, pull);
  return post(pull.draft ? NOTICES.draft : skip ? skippedNotice(skip) : reason, policy.gate);
}

function earlierResult(posted: PostedCheck, { failOn = "minor", mayWrite }: RestrictedRun): Notice {
  // A run that cannot write did not withdraw an override when the base changed.
  const isPassed = mayWrite ? passesFailOn(posted, failOn) : posted.state === "success";
  return {
    kind: isPassed ? "skipped" : "held",
    title: "An earlier run's result stands",
    text: `This run may not review. The check says: ${sanitiseInline(posted.title)}`,
  };
}
