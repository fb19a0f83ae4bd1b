import { unless } from "../../forge/forge.js";
import { codeBlock } from "../../render/literal.js";
import { blocks, bullets, title } from "../../render/markdown.js";
import { git } from "../../repo/git.js";
import type { Source } from "../../repo/source.js";
import { applySuggestions, type Editable, withSuggestions } from "../../review/apply.js";
import type { Finding } from "../../review/report.js";
import { plural } from "../../words.js";
import type { PullSession } from "../session.js";
import type { Order, Outcome } from "./order.js";

/** What a workflow does is for a person to change. */
const WORKFLOW = /^\.(github|gitea|forgejo)\/(workflows|actions)\//i;

export async function fix({ session, head }: Order): Promise<Outcome> {
  const { forge, pull, state } = session;
  const checkout = await session.loadPolicy();
  if (!session.policy.fix)
    return "`fix` is off. It needs `fix: true` in the policy, and write access to contents for Crosscheck.";
  if (pull.fromFork) return "Crosscheck never commits to a fork. Its author can apply the suggestions from the review.";
  if (!pull.open || head !== pull.head || state.report?.head !== pull.head) {
    return "The newest commit is not the one that was reviewed, or the pull request is closed, so nothing was committed.";
  }
  const findings = await alreadyShown(session, withSuggestions(state.report.findings));
  if (findings.length === 0) return "No open finding has a confirmed suggestion, so nothing was committed.";

  const source = await checkout.source();
  const { files, applied, skipped } = await applySuggestions(findings, (path) => readEditable(source, path));
  const leftOut = bullets(skipped.map(({ finding, reason }) => `Skipped finding ${finding.number}: ${reason}.`));
  if (applied.length === 0) return blocks("Nothing was committed.", leftOut);
  // No model's words go into the message, where a closing keyword or a mention would act.
  const message = `Apply ${plural(applied.length, "suggestion")} from Crosscheck\n\nFindings: ${applied.map(({ number }) => number).join(", ")}`;
  const commit = await unless([403, 404, 409, 422], forge.commit(pull, message, files));
  if (!commit)
    return "The commit was refused. Crosscheck needs write access to contents, and the branch must be neither protected nor newer than the review.";
  return blocks(
    `Committed ${commit}:`,
    bullets(applied.map((finding) => `Finding ${finding.number}: ${title(finding.title)}`)),
    leftOut,
  );
}

/** A maintainer can only have meant what they could see. */
async function alreadyShown({ forge }: PullSession, findings: readonly Finding[]): Promise<Finding[]> {
  const comments = (await Promise.all([forge.inlineComments(), forge.comments()])).flat().filter(({ own }) => own);
  const isShown = (text: string): boolean =>
    comments.some(({ body }) => body.includes(codeBlock(text)) || body.includes(codeBlock(text, "suggestion")));
  return findings.filter(({ suggestion = "" }) => codeBlock(suggestion).includes(suggestion) && isShown(suggestion));
}

async function readEditable({ store, head }: Source, path: string): Promise<Editable> {
  if (WORKFLOW.test(path)) return { reason: "it is in a workflow file" };
  const entry = (await store.tree(head)).get(path);
  const content = entry && (await store.read(entry));
  // The host's commit API takes no file mode.
  if (entry?.mode !== "100644") return { reason: "its file is executable or a link" };
  if (content?.kind !== "text" || content.encoding !== "utf-8") return { reason: "its file is not UTF-8" };
  return { text: await git(["cat-file", "blob", entry.id], { env: store.env }) };
}
