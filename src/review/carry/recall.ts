import type { Snapshot } from "../../repo/snapshot.js";
import { unique } from "../../util/collections.js";
import { fileOf } from "../citations/citations.js";
import type { Audit } from "../report.js";
import type { ReviewState, TrackedFinding } from "../state.js";
import { isStanding } from "../verdict/verdict.js";
import { blockOf, follow } from "./follow.js";

/** Who has resolved each finding's thread, by the finding's id. Only people who may dismiss are in it. */
export type Resolutions = ReadonlyMap<string, string>;

/** Brings the known findings to the new head. None is forgotten, and none is decided on here. */
export function recall(snapshot: Snapshot, prior: ReviewState, resolutions?: Resolutions): Promise<TrackedFinding[]> {
  const known = prior.findings.filter(({ status, issue }) => status !== "rejected" && issue === undefined);
  const from = prior.review ?? snapshot;

  async function followEvidence(audit: Audit | undefined): Promise<Audit | undefined> {
    const evidence = audit?.evidence.map((cited) => follow(snapshot, cited, from, "evidence")) ?? [];
    return audit && { ...audit, evidence: await Promise.all(evidence) };
  }

  async function carry(before: TrackedFinding): Promise<TrackedFinding> {
    const moved = await follow(snapshot, before, from, "finding");
    const { upheld, dismissedByResolving, ...history } = before.history ?? {};
    const block = await blockOf(snapshot, moved);
    const isEdited = moved.commit !== undefined && before.commit === undefined && !snapshot.hides(moved.path);
    const { raisedBlock = isEdited ? "" : moved.commit ? undefined : block } = history;
    // A dismissal ends when the quoted code changes. Resolving may have meant "fixed", so any edit nearby ends that.
    const lapses = before.state === "dismissed" && (isEdited || (dismissedByResolving && block !== raisedBlock));
    const finding: TrackedFinding = {
      ...moved,
      ...(lapses && { state: "open", decision: undefined }),
      suggestion: moved.commit || moved.indent !== before.indent ? undefined : moved.suggestion,
      audit: await followEvidence(before.audit),
      history: {
        ...history,
        block,
        raisedBlock,
        seenIn: unique([...(history.seenIn ?? []), ...[before, ...(upheld?.audit?.evidence ?? [])].map(fileOf)]),
        upheld: upheld && { ...upheld, audit: await followEvidence(upheld.audit) },
        dismissedByResolving: lapses ? undefined : dismissedByResolving,
      },
    };
    return resolutions ? applyResolution(finding, resolutions.get(finding.id)) : finding;
  }
  return Promise.all(known.map(carry));
}

/**
 * Resolving a thread dismisses its finding if the code is as it was when the thread was opened. Otherwise it claims a
 * fix, and that is for a judge to say.
 */
export function applyResolution(finding: TrackedFinding, by: string | undefined): TrackedFinding {
  const { resolvedBy, dismissedByResolving, ...history } = finding.history ?? {};
  if (Boolean(by) === Boolean(resolvedBy)) return finding;
  if (!by) {
    // Whoever resolves it next has read what the thread says of today's code.
    const reopened = dismissedByResolving &&
      finding.state === "dismissed" && { state: "open" as const, decision: undefined };
    return { ...finding, ...reopened, history: { ...history, raisedBlock: history.block } };
  }
  if (!isStanding(finding) || finding.commit || history.block !== history.raisedBlock) {
    return { ...finding, history: { ...history, resolvedBy: by } };
  }
  return {
    ...finding,
    state: "dismissed",
    decision: { by, reason: "resolved its thread" },
    history: { ...history, resolvedBy: by, dismissedByResolving: true },
  };
}
