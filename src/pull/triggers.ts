import { matchesText, matchGlobs } from "../config/globs.js";
import { type Policy, TRIGGERS } from "../config/policy.js";
import type { PullRequest } from "../forge/forge.js";
import { SUMMARY } from "../forge/markers.js";
import { type Notice, type PrState, runningHead } from "../review/state.js";
import { reviseIntent } from "../review/tasks/intent.js";
import { withLinkedIssues } from "../reviewer/linked-issues.js";
import type { PullAction } from "./jobs.js";
import { NOTICES, pausedNotice, skippedNotice } from "./notices.js";
import { applyResolutions } from "./resolutions.js";
import { republish, reviewHead } from "./review.js";
import type { PullSession } from "./session.js";

/**
 * Reviews the head if an event calls for that, and otherwise says why not. While the review is `delayed`, this only
 * gives the head its check, and stops the older head's summary from passing for this one's.
 */
export async function reviewIfDue(
  session: PullSession,
  { action, label, delayed }: { action: PullAction; label?: string; delayed?: boolean },
): Promise<void> {
  const { pull, state } = session;
  const reviewed = session.isReviewed;
  const mayBeRetitled = isNotice(state, skippedNotice("skip_titles"));
  if (action === "edited" && (!(reviewed || mayBeRetitled) || state.pausedBy)) return;
  if (action === "unlabeled" && pull.draft) return;
  if (pull.draft && !reviewed) return skipDraft(session);
  await session.loadPolicy();
  // Gitea does not say which label was removed.
  const wasSkipped = label ? hasName(session.policy.skip_labels, label) : isNotice(state, skippedNotice("skip_labels"));
  if (action === "unlabeled" && !wasSkipped) return;
  if (reviewed) return action === "edited" ? recheckIntent(session) : restore(session);
  const notice = whyNotReviewed(session, action) ?? (delayed && NOTICES.waiting);
  await (notice ? session.announce(notice) : reviewHead(session, { afresh: false }));
}

function isNotice({ status }: PrState, { text }: Notice): boolean {
  return status !== undefined && "text" in status && status.text === text;
}

/** A draft's policy is fetched only if a summary or a running check has to be updated. */
async function skipDraft(session: PullSession): Promise<void> {
  if (session.comments.find(SUMMARY) || runningHead(session.state)) await session.loadPolicy();
  await session.announce(NOTICES.draft);
}

/** Shows the head's review again, in place of any later notice. */
async function restore(session: PullSession): Promise<void> {
  await session.setStatus({ kind: "reviewed" });
  await applyResolutions(session);
  await republish(session);
}

/** After an edit of the description. */
async function recheckIntent(session: PullSession): Promise<void> {
  const { review } = session.state;
  if (!review || !session.policy.intent) return;
  const prepared = await withLinkedIssues(session, await session.prepare(undefined, { evenAtCap: true }));
  await session.update(await session.work(prepared, (context) => reviseIntent(context, { ...session.state, review })));
  await session.publish();
}

function hasName(names: readonly string[], name: string): boolean {
  const plain = (each: string): string => each.toLowerCase().replace(/^@|\[bot\]$/g, "");
  return names.some((each) => plain(each) === plain(name));
}

export function skippedBy(policy: Policy, pull: PullRequest): string | undefined {
  const isAmong = (globs: readonly string[], branch: string): boolean =>
    matchGlobs(globs.map((glob) => glob.replace(/^(!?)\/?/, "$1/")))(branch);
  if (hasName(policy.skip_authors, pull.author)) return "skip_authors";
  if (pull.labels.some((label) => hasName(policy.skip_labels, label))) return "skip_labels";
  if (isAmong(policy.skip_branches, pull.baseBranch)) return "skip_branches";
  // A skip passes the gate, and a fork's author chooses the head branch and the title.
  if (pull.fromFork) return undefined;
  if (isAmong(policy.skip_head_branches, pull.headBranch)) return "skip_head_branches";
  return policy.skip_titles.some((title) => matchesText(title, pull.title)) ? "skip_titles" : undefined;
}

function awaitsAdmission({ pull, state, services }: PullSession): boolean {
  return pull.fromFork && pull.publicRepo && !state.admitted && services.reviewer.settings.forks === "wait";
}

function whyNotReviewed(session: PullSession, action: PullAction): Notice | undefined {
  const { pull, policy, state } = session;
  const skip = skippedBy(policy, pull);
  if (skip) return skippedNotice(skip);
  if (state.pausedBy) return pausedNotice(state.pausedBy);
  if (awaitsAdmission(session)) return NOTICES.fork;
  // A push that cancels the first review, or comes before it can start, must not leave the pull request without one.
  const wasCancelled = runningHead(state) !== undefined || isNotice(state, NOTICES.superseded);
  if (action === "push" && !state.review && (wasCancelled || (!state.status && policy.triggers.includes("opened"))))
    return undefined;
  return policy.triggers.includes(TRIGGERS.find((trigger) => trigger === action) ?? "push")
    ? undefined
    : NOTICES.manual;
}
