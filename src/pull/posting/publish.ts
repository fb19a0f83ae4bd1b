import type { Policy } from "../../config/policy.js";
import { type Forge, ForgeError, linker, type PullRequest, type Review, succeeds } from "../../forge/forge.js";
import { AUDIT, marker, markerOf, SUMMARY } from "../../forge/markers.js";
import { noticeComment } from "../../render/board.js";
import { auditComment, briefComment, modelComment, summaryComment } from "../../render/comments.js";
import { fit, MAX_COMMENT_BYTES, type Render } from "../../render/fit.js";
import { overrideLine } from "../../render/footer.js";
import type { View } from "../../render/markdown.js";
import type { Report, Verdict } from "../../review/report.js";
import { isAbout, type Notice, type PrState } from "../../review/state.js";
import { reportOf } from "../../review/verdict/conclude.js";
import { isBlocking } from "../../review/verdict/verdict.js";
import { pendingRetry, retryNotice } from "../retry.js";
import { checkFor, resultOf } from "./gate.js";
import { postReview } from "./inline.js";
import type { OwnComments } from "./own-comments.js";
import { encodeState } from "./state-marker.js";
import { updateThread } from "./thread-notes.js";
import { threadsOf } from "./threads.js";

const VERDICTS: readonly Verdict[] = ["blocking", "minor", "incomplete", "clean"];
const MARKER_BYTES = 500;
const INLINE_FAILED = "⚠️ The code host refused a request, so inline comments may be missing or out of date.";
const SUMMARY_FAILED = "⚠️ The code host refused a request, so the summary comment is missing or out of date.";

export interface PostingOptions {
  /** Signs the state, where others can post under our name. It must be bound to one pull request. */
  stateKey?: string;
  /** The Action's `fail-on` is set, so findings can stop a merge whatever the gate. */
  failsJob?: boolean;
  /** For failures that do not stop the work. */
  onError(error: unknown): void;
}

/** A pull request, and what should be on it. */
export interface Posting {
  forge: Forge;
  pull: PullRequest;
  policy: Policy;
  state: PrState;
  comments: OwnComments;
  services: PostingOptions;
}

export function viewOf(
  { forge, pull, policy, state, services }: Posting,
  commits: { base: string; head: string },
): View {
  const gate = policy.gate === "advisory" && services.failsJob ? "job" : policy.gate;
  return {
    minSeverity: policy.min_severity,
    link: linker(forge, pull, commits),
    gate: gate !== "advisory" && isAbout(state.override, pull) ? "overridden" : gate,
    notices: isAbout(state.override, pull) ? [overrideLine(state.override)] : [],
    state,
  };
}

export async function putSummary({ comments, state, services }: Posting, render: Render): Promise<void> {
  const hidden = encodeState(state, services.stateKey);
  return comments.put(SUMMARY, `${await fit(render, MAX_COMMENT_BYTES - MARKER_BYTES - hidden.length)}\n\n${hidden}`);
}

export async function putComment({ comments }: Posting, label: string, render: Render): Promise<void> {
  return comments.put(label, await fit(render, MAX_COMMENT_BYTES - MARKER_BYTES));
}

/**
 * Makes the pull request show its state, writing only what differs, so that it is safe to repeat after any failure.
 * A step that fails does not keep the later ones from running; the first error is thrown at the end.
 */
export async function publish(posting: Posting): Promise<void> {
  const { forge, pull, policy, state } = posting;
  const steps = new Steps();
  const result = resultOf(state, pull);
  const summary = await (result.kind === "reviewed"
    ? publishReport(posting, result.report, steps)
    : publishNotice(posting, result, steps));
  const check = checkFor(result, policy.gate, isAbout(state.override, pull));
  await steps.run(() => forge.setCheck({ ...check, head: pull.head, summary }));
  if (steps.errors.length > 0) throw steps.errors[0];
}

/** Writes that do not depend on each other. */
class Steps {
  readonly errors: unknown[] = [];

  /** Undefined if the work failed. */
  async run<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.errors.push(error);
      return undefined;
    }
  }

  /** Stops at an outage, where each of many writes would wait in turn. */
  async each<T>(items: readonly T[], work: (item: T) => Promise<void>): Promise<void> {
    const earlier = this.errors.length;
    for (const item of items) {
      await this.run(() => work(item));
      if (this.errors.slice(earlier).some((error) => !(error instanceof ForgeError) || error.outage)) return;
    }
  }
}

function withNotices(view: View, ...notices: (string | false | undefined)[]): View {
  return { ...view, notices: [...(view.notices ?? []), ...notices.filter((notice) => typeof notice === "string")] };
}

/** Returns the check's text. */
async function publishReport(posting: Posting, report: Report, steps: Steps): Promise<string> {
  const { forge, pull, policy, state } = posting;
  const overridden = isAbout(state.override, pull);
  const baseView = viewOf(posting, report);
  const blocks = policy.gate === "request-changes" && report.verdict === "blocking" && !overridden;

  const [comments, reviews] = await Promise.all([
    steps.run(async () => (report.findings.length > 0 ? forge.inlineComments() : [])),
    steps.run(() => ourReviews(posting)),
  ]);
  const threads = threadsOf(report.findings, comments ?? []);
  const inline = new Set(threads.keys());
  const stuckRequest = !blocks && reviews && (await steps.run(() => withdrawRequests(posting, reviews)));
  if (comments && reviews) {
    const requestChanges = blocks && !reviews.some(isRequest);
    const input = { forge, report, policy, view: baseView, threads, reviews, requestChanges };
    for (const id of (await steps.run(() => postReview(input))) ?? []) inline.add(id);
  }
  const threaded = state.findings.filter(({ id }) => threads.has(id));
  await steps.each(threaded, (finding) => updateThread(forge, finding, report, comments ?? [], baseView));
  const inlineFailed = steps.errors.length > 0 && INLINE_FAILED;
  const labelRefusal = await steps.run(() => setLabels(posting, report.verdict));

  const retry = pendingRetry(state);
  const view = withNotices(
    { ...baseView, inline },
    retry && retryNotice(retry),
    stuckRequest,
    inlineFailed,
    labelRefusal,
  );
  const perModel = policy.comments === "per-model";
  if (perModel) {
    await steps.each(report.models, (model) =>
      putComment(posting, marker("model", model.model), (detail) => modelComment(report, model, view, detail)),
    );
    await steps.run(() => putComment(posting, AUDIT, (detail) => auditComment(report, view, detail)));
  }
  const summaryDone = await steps.run(() =>
    putSummary(posting, (detail) => (perModel ? briefComment : summaryComment)(report, view, detail)).then(() => true),
  );
  return fit((detail) =>
    summaryDone
      ? briefComment(report, view, detail)
      : summaryComment(report, withNotices(view, SUMMARY_FAILED), detail),
  );
}

/** The summary of a head that has no review. */
export function renderNotice(posting: Posting, notice: Notice, remark?: string | false): Render {
  const { head } = posting.pull;
  const report = reportOf(posting.state);
  const view = withNotices(viewOf(posting, report ?? { base: head, head }), remark);
  return (detail) => noticeComment({ ...notice, head, gate: posting.policy.gate }, report, view, detail);
}

/** Returns the check's text. */
async function publishNotice(posting: Posting, notice: Notice, steps: Steps): Promise<string> {
  const { pull, state, comments } = posting;
  // The findings behind a request for changes can be dismissed while the head has no review.
  const isLifted = isAbout(state.override, pull) || (state.review !== undefined && !state.findings.some(isBlocking));
  const stuckRequest = isLifted && (await steps.run(async () => withdrawRequests(posting, await ourReviews(posting))));
  const render = renderNotice(posting, notice, stuckRequest);
  // A pull request that is not meant to be reviewed needs no comment saying so.
  if (notice.kind !== "skipped" || comments.find(SUMMARY)) await steps.run(() => putSummary(posting, render));
  await steps.run(() => setLabels(posting, undefined));
  return fit(render);
}

async function ourReviews({ forge, state, policy }: Posting): Promise<Review[]> {
  if (policy.gate !== "request-changes" && state.numbered === 0) return [];
  return (await forge.reviews()).filter(markerOf);
}

function isRequest({ state }: Review): boolean {
  return state === "changes-requested";
}

/** Returns what the summary must say if one still stands. The host refuses alike if it is gone, so this looks again. */
async function withdrawRequests(posting: Posting, reviews: readonly Review[]): Promise<string | undefined> {
  const requests = reviews.filter(isRequest);
  for (const request of requests)
    await posting.forge.withdrawReview(request, "Crosscheck has no blocking findings left, or was overridden.");
  const stuck = requests.length > 0 && (await ourReviews(posting)).find(isRequest);
  if (!stuck) return undefined;
  posting.services.onError(new Error("The branch's protection does not let Crosscheck dismiss its own review."));
  return `⚠️ Crosscheck no longer requests changes, but may not withdraw [its request](${stuck.url}). An administrator, or someone whom the branch's protection allows to, must dismiss it.`;
}

/** Returns what the summary must say if a label was refused. */
async function setLabels(posting: Posting, verdict: Verdict | undefined): Promise<string | undefined> {
  const { forge, pull, policy, services } = posting;
  let refusal: string | undefined;
  for (const each of policy.labels ? VERDICTS : []) {
    const [name, present] = [`crosscheck: ${each}`, each === verdict];
    if (pull.labels.includes(name) === present) continue;
    if (await succeeds([403, 422], forge.setLabel(name, present))) continue;
    refusal = present
      ? `The label \`${name}\` could not be added. Create it in the repository, or give Crosscheck the permission \`issues: write\` to create it.`
      : `The label \`${name}\` is out of date, and removing it needs the permission \`pull_requests: write\`.`;
    services.onError(new Error(refusal));
  }
  return refusal && `⚠️ ${refusal}`;
}
