import { ruling } from "../render/finding.js";
import { blocks, FULL_DETAIL, type View } from "../render/markdown.js";
import type { Finding } from "../review/report.js";
import { isStanding } from "../review/verdict.js";
import type { Comment, Forge, InlineComment } from "./forge.js";
import { replyOnce, threadsOf } from "./inline.js";
import { findMarked, marker } from "./markers.js";

function wasFixed({ id }: Finding, comments: readonly Comment[]): boolean {
  return comments.some(({ own, body }) => own && body.startsWith(`<!-- crosscheck:fixed:${id}:`));
}

/** Tells each thread when its finding is fixed, and when a fixed one comes back. */
export async function updateThreads(
  forge: Forge,
  findings: readonly Finding[],
  comments: readonly InlineComment[],
  view: View,
): Promise<void> {
  const threads = threadsOf(findings, comments);
  for (const finding of findings) {
    const thread = threads.get(finding.id);
    const { id, fixedIn, firstSeen } = finding;
    const label = fixedIn ? marker("fixed", id, fixedIn) : marker("back", id, firstSeen);
    if (!thread || findMarked(comments, label)) continue;
    if (fixedIn) {
      const why = finding.audit ? ruling(finding, view, FULL_DETAIL) : "Its file is gone.";
      await replyOnce(forge, thread, label, blocks(`✅ Fixed in ${fixedIn}.`, why));
      await forge.resolveThread(thread.thread);
    } else if (isStanding(finding) && wasFixed(finding, comments)) {
      await replyOnce(
        forge,
        thread,
        label,
        blocks(`This is back in ${firstSeen}.`, ruling(finding, view, FULL_DETAIL)),
      );
    }
  }
}

/** Takes a thread that a maintainer has resolved as a dismissal. An author can resolve threads too, and that is not one. */
export async function applyResolutions(forge: Forge, findings: readonly Finding[]): Promise<Finding[]> {
  const resolved = findings.some(isStanding) ? await forge.resolvedThreads() : new Map<number, string>();
  if (resolved.size === 0) return [...findings];
  const comments = await forge.inlineComments();
  const threads = threadsOf(findings, comments);
  return Promise.all(
    findings.map(async (finding): Promise<Finding> => {
      const by = resolved.get(threads.get(finding.id)?.thread ?? -1);
      // A thread that was resolved for a fix says nothing about the finding's return.
      if (!by || !isStanding(finding) || wasFixed(finding, comments) || !(await forge.canWrite(by))) return finding;
      return { ...finding, state: "dismissed", decision: { by, reason: "resolved its thread" } };
    }),
  );
}
