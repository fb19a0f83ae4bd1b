import { matchGlobs } from "../config/globs.js";
import type { Prepared } from "../config/plan.js";
import { type Policy, TRIGGERS } from "../config/policy.js";
import type { PullRequest } from "../forge/forge.js";
import { LiveBoard } from "../forge/live.js";
import { readPromises } from "../forge/promises.js";
import { applyResolutions } from "../forge/threads.js";
import { reviseIntent, runReview } from "../review/pipeline.js";
import type { Request } from "../review/plan.js";
import type { Report } from "../review/report.js";
import type { PrState } from "../review/state.js";
import { type PullAction, Superseded } from "./jobs.js";
import { NOTICES, type Notice, pausedNotice, skippedNotice } from "./notices.js";
import type { PullSession } from "./session.js";

/** Reviews the head if an event calls for that, and otherwise says why not. */
export async function reviewIfDue(session: PullSession, action: PullAction, label = ""): Promise<void> {
  const { pull, state } = session;
  const reviewed = state.paidHead === pull.head && action !== "retargeted";
  if (action === "edited" && (!reviewed || state.pausedBy)) return;
  if (pull.draft && !reviewed) return session.announce(NOTICES.draft);
  await session.loadPolicy();
  if (action === "unlabeled" && !hasName(session.policy.skip_labels, label)) return;
  if (reviewed) return action === "edited" ? lookAtPromises(session) : republish(session);
  const obstacle = findObstacle(session, action);
  await (obstacle ? session.announce(obstacle) : reviewHead(session, { afresh: false }));
}

/** Finishes a post that failed part-way. When all is in place, this writes nothing. */
export async function republish(session: PullSession): Promise<void> {
  if (session.state.report) await session.publish();
}

function hasName(names: readonly string[], name: string): boolean {
  const plain = (each: string): string => each.toLowerCase().replace(/^@|\[bot\]$/g, "");
  return names.some((each) => plain(each) === plain(name));
}

function skippedBy(policy: Policy, { author, labels, baseBranch }: PullRequest): string | undefined {
  if (hasName(policy.skip_authors, author)) return "skip_authors";
  if (labels.some((label) => hasName(policy.skip_labels, label))) return "skip_labels";
  return matchGlobs(policy.skip_branches.map((glob) => glob.replace(/^(!?)\/?/, "$1/")))(baseBranch)
    ? "skip_branches"
    : undefined;
}

function findObstacle({ pull, policy, state, services }: PullSession, action: PullAction): Notice | undefined {
  const skip = skippedBy(policy, pull);
  if (skip) return skippedNotice(skip);
  if (state.pausedBy) return pausedNotice(state.pausedBy);
  if (pull.fromFork && pull.publicRepo && !state.admitted && services.reviewer.settings.forks === "wait")
    return NOTICES.fork;
  return policy.triggers.includes(TRIGGERS.find((trigger) => trigger === action) ?? "push")
    ? undefined
    : NOTICES.manual;
}

async function prepareWithPromises(session: PullSession, request?: Request): Promise<Prepared> {
  const { snapshot, plan } = await session.prepare(request);
  const promises = session.policy.intent ? await readPromises(session.forge, session.pull) : undefined;
  return { snapshot, plan: { ...plan, promises } };
}

/** Reviews the head and posts the result. `done` is saved together with it. */
export async function reviewHead(session: PullSession, request: Request, done: Partial<PrState> = {}): Promise<Report> {
  const { forge, pull, services } = session;
  await session.closeAbandonedCheck();
  await session.update({ running: pull.head });
  await forge
    .setCheck({
      head: pull.head,
      state: "running",
      title: "Reviewing",
      summary: "The summary comment shows the progress.",
    })
    .catch(services.onError);

  const prepared = await prepareWithPromises(session, request);
  const prior = await withResolutions(session);
  const { secrets } = services.reviewer.settings;
  const board = new LiveBoard({
    posting: () => session,
    commits: prepared.snapshot,
    secrets,
    onError: services.onError,
  });
  const report = await session
    .work(
      prepared,
      (context) => runReview(context, prior),
      (event) => board.onEvent(event),
    )
    .finally(() => board.stop());
  await services.onReport?.(report);

  // A push can arrive before its webhook does.
  const now = await forge.pull();
  if (now.head !== pull.head || (pull.open && !now.open)) throw new Superseded();
  session.pull = now;
  const { base, head, setup, complete, usage } = report;
  await session.update({
    ...done,
    ...booked(session, report),
    paidHead: complete || usage.calls > 0 ? head : undefined,
    ...(complete && { baseline: { base, head, setup } }),
    ci: await forge.ci(head).catch(() => undefined),
    notice: undefined,
    running: undefined,
  });
  await session.publish();
  return report;
}

function booked({ state }: PullSession, report: Report): Partial<PrState> {
  return { report, numbered: Math.max(state.numbered, ...report.findings.map(({ number = 0 }) => number)) };
}

/** The state, with the findings whose threads a maintainer has resolved marked as dismissed. */
async function withResolutions({ forge, state, services }: PullSession): Promise<PrState> {
  if (!state.report) return state;
  const findings = await applyResolutions(forge, state.report.findings).catch(services.onError);
  return findings ? { ...state, report: { ...state.report, findings } } : state;
}

/** After an edit of the description. */
async function lookAtPromises(session: PullSession): Promise<void> {
  const { report, numbered } = session.state;
  if (!report || !session.policy.intent) return;
  const revised = await session.work(await prepareWithPromises(session), (context) =>
    reviseIntent(context, report, numbered),
  );
  await session.update(booked(session, revised));
  await session.publish();
}
