import * as z from "zod";
import { isDraft, wasDraft } from "../forge/gitea/drafts.js";
import { commandText, mayBeForUs } from "./commands/grammar.js";
import type { PullAction, PullEvent } from "./jobs.js";

const NUMBER = z.int().positive();
const FROM = z.object({ from: z.string() }).nullish();

const CHANGE = z.object({
  action: z.string(),
  pull_request: z.object({
    number: NUMBER,
    title: z.string(),
    draft: z.boolean().optional(),
    head: z.object({ sha: z.string() }),
  }),
  changes: z.object({ title: FROM, ref: FROM }).nullish(),
});

const NEW_COMMENT = z.object({
  action: z.literal("created"),
  issue: z.object({ number: NUMBER, pull_request: z.object({}) }),
  // Workflows and deleted users have ids below zero. Nothing else marks a bot.
  comment: z.object({ id: NUMBER, body: z.string(), user: z.object({ id: NUMBER, login: z.string() }) }),
});

/** What an event of Gitea or Forgejo means to us, if anything. The server and the Action both receive these payloads. */
export function readGiteaEvent(name: string, payload: unknown): PullEvent | undefined {
  if (name === "pull_request" || name === "pull_request_target") return readChange(payload);
  return name === "issue_comment" ? readComment(payload) : undefined;
}

function readChange(payload: unknown): PullEvent | undefined {
  const change = CHANGE.safeParse(payload).data;
  const action = change && actionOf(change);
  if (!action) return undefined;
  const { number, head } = change.pull_request;
  return { number, arrival: { type: "change", action, head: head.sha } };
}

function actionOf({ action, changes, pull_request: pull }: z.infer<typeof CHANGE>): PullAction | undefined {
  switch (action) {
    case "opened":
    case "reopened":
    case "closed":
      return action;
    case "synchronize":
    case "synchronized":
      return "push";
    // Gitea says neither which label it was, nor whether it came or went.
    case "label_updated":
    case "label_cleared":
      return "unlabeled";
    case "edited":
      if (changes?.ref) return "retargeted";
      return changes?.title && !isDraft(pull) && wasDraft(changes.title.from, pull.title)
        ? "ready_for_review"
        : "edited";
    default:
      return undefined;
  }
}

function readComment(payload: unknown): PullEvent | undefined {
  const { issue, comment } = NEW_COMMENT.safeParse(payload).data ?? {};
  if (!issue || !comment || !mayBeForUs(comment.body, true)) return undefined;
  const { id, body, user } = comment;
  return {
    number: issue.number,
    // A reply in a thread looks like any other comment here, so each is looked for among the inline ones.
    arrival: { type: "comment", comment: { id, inline: true }, author: user.login, body: commandText(body) },
  };
}
