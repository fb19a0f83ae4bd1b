import { buffer } from "node:stream/consumers";
import { unless } from "../../forge/forge.js";
import { AUDIT, SUMMARY } from "../../forge/markers.js";
import { codeBlock, codeSpan } from "../../render/literal.js";
import { blocks, bullets, languageOf, title } from "../../render/markdown.js";
import { editBlocks, testBlock } from "../../render/proof.js";
import { streamGit } from "../../repo/git.js";
import type { Source } from "../../repo/source.js";
import type { Editable } from "../../review/proof/edits.js";
import type { Finding, Proof } from "../../review/report.js";
import { applyFixes, provenFix, withFixes } from "../../review/tasks/fix.js";
import { plural } from "../../util/words.js";
import { threadsOf } from "../posting/threads.js";
import { closeProofs } from "../prove.js";
import { applyResolutions } from "../resolutions.js";
import type { PullSession } from "../session.js";
import type { Answer, Invocation } from "./invocation.js";

/** Only a person may change a workflow. */
const WORKFLOW = /^\.(github|gitea|forgejo)\/(workflows|actions)\//i;

export async function fix({ session, head, key }: Invocation, early = false): Promise<Answer> {
  const { forge, pull } = session;
  const checkout = await session.loadPolicy();
  if (!session.policy.fix)
    return "`fix` is off. It needs `fix: true` in the policy, and write access to contents for Crosscheck.";
  if (pull.fromFork) return "Crosscheck never commits to a fork. Its author can apply the suggestions from the review.";
  if (pull.headBranch === pull.defaultBranch) return "Crosscheck never commits to the default branch.";
  const trailer = `Crosscheck-Command: ${key}`;
  // An earlier try may have made the commit, and then failed to say so.
  const earlier = (await forge.commitMessages()).find((message) => message.split("\n").includes(trailer));
  if (earlier)
    return `Committed the suggestions for findings: ${/^Findings: ([\d, ]+)$/m.exec(earlier)?.[1] ?? "none"}.`;
  if (!pull.open) return "This pull request is closed, so nothing was committed.";
  if (head !== pull.head || !session.hasReview)
    return "The newest commit is not the one that was reviewed, so nothing was committed.";
  // No other work runs beside this, so these were left by a run that was cancelled, and would hold `fix` up for good.
  if (session.state.review?.proving) await closeProofs(session);
  if (early) return "A review was still running, so nothing was committed. Read its suggestions, then ask again.";
  await applyResolutions(session);
  const findings = withFixes(session.state.findings);
  if (findings.length === 0) return "No open finding has a confirmed suggestion, so nothing was committed.";

  const [shown, source] = await Promise.all([alreadyShown(session, findings), checkout.source()]);
  const { files, applied, skipped } = await applyFixes(shown, (path) => readEditable(source, path));
  const unseen = findings
    .filter((finding) => !shown.some(({ id }) => id === finding.id))
    .map((finding) => ({ finding, reason: "its suggestion is not shown on this pull request" }));
  const leftOut = bullets(
    [...skipped, ...unseen].map(({ finding, reason }) => `Skipped finding ${finding.number}: ${reason}.`),
  );
  if (applied.length === 0) return blocks("Nothing was committed.", leftOut);
  // No model's words go into the message, where a closing keyword or a mention would act.
  const message = `Apply ${plural(applied.length, "suggestion")} from Crosscheck\n\nFindings: ${applied.map(({ number }) => number).join(", ")}\n${trailer}`;
  const commit = await unless([403, 404, 409, 422], forge.commit(pull, message, files));
  if (!commit)
    return "The commit was refused. Crosscheck needs write access to contents, and the branch must be neither protected nor newer than the review.";
  return blocks(
    `Committed ${commit}:`,
    bullets(
      applied.map((finding) => {
        const test = provenFix(finding)?.test;
        return `Finding ${finding.number}: ${title(finding.title)}${test ? `, with its test ${codeSpan(test.path)}` : ""}`;
      }),
    ),
    leftOut,
  );
}

/** A maintainer can only have meant what they could see, in the finding's own comment or in the summary. */
async function alreadyShown({ forge, comments, state }: PullSession, findings: readonly Finding[]): Promise<Finding[]> {
  const inline = await forge.inlineComments();
  const threads = threadsOf(state.findings, inline);
  return findings.flatMap((finding): Finding | [] => {
    const { id, path, suggestion } = finding;
    const inThread = inline.filter(({ own, thread }) => own && thread === threads.get(id)?.thread);
    const places = [...inThread, comments.find(SUMMARY), comments.find(AUDIT)];
    const isShown = (form: string): boolean => places.some((place) => place?.body.includes(form));
    const proof = provenFix(finding);
    if (proof && isVerbatim(proof) && [...editBlocks(proof), testBlock(proof) ?? ""].every(isShown)) return finding;
    if (suggestion === undefined) return [];
    const forms = ["suggestion", languageOf(path), ""].map((info) => codeBlock(suggestion, info));
    return forms.some((form) => form.includes(suggestion) && isShown(form)) ? { ...finding, proof: undefined } : [];
  });
}

/** A comment shows it exactly as it is, which it would not if it held an invisible character. */
function isVerbatim({ test, edits = [] }: Proof): boolean {
  return [test?.content ?? "", ...edits.map(({ replacement }) => replacement)].every((text) =>
    codeBlock(text).includes(text),
  );
}

async function readEditable({ store, head }: Source, path: string): Promise<Editable> {
  if (WORKFLOW.test(path)) return { reason: "it is in a workflow file" };
  const tree = await store.tree(head);
  const entry = tree.get(path);
  const clashes = (other: string): boolean => other.startsWith(`${path}/`) || path.startsWith(`${other}/`);
  if (!entry) return { reason: "its file is gone", missing: ![...tree.keys()].some(clashes) };
  // The host's commit API takes no file mode.
  if (entry.mode !== "100644") return { reason: "its file is executable or a link" };
  return { bytes: await buffer(streamGit(["cat-file", "blob", entry.id], store.options)) };
}
