import type { Context } from "probot";
import { CHECK_NAME } from "../forge/forge.js";
import { readMergeGroup } from "../forge/github/merge-queue.js";
import { commandText, mayBeForUs } from "./commands/grammar.js";
import type { PullAction, PullEvent } from "./jobs.js";

type Events =
  | "pull_request"
  | "issue_comment"
  | "pull_request_review_comment"
  | "pull_request_review_thread"
  | "check_run"
  | "merge_group";
type Payload<Name extends Events> = Context<Name>["payload"];

/** What a GitHub event means to us, if anything. The App and the Action both receive these payloads. */
export function readEvent(name: string, delivery: string, payload: unknown): PullEvent | undefined {
  if (name === "pull_request" || name === "pull_request_target") return readChange(payload as Payload<"pull_request">);
  if (name === "issue_comment" || name === "pull_request_review_comment") {
    return readComment(payload as Payload<"issue_comment" | "pull_request_review_comment">);
  }
  if (name === "pull_request_review_thread") return readThread(payload as Payload<"pull_request_review_thread">);
  if (name === "merge_group") return readQueued(payload as Payload<"merge_group">);
  return name === "check_run" ? readRerun(payload as Payload<"check_run">, delivery) : undefined;
}

function readChange(payload: Payload<"pull_request">): PullEvent | undefined {
  const { number, head } = payload.pull_request;
  const change = (action: PullAction, more = {}): PullEvent | undefined => ({
    number,
    arrival: { type: "change", action, head: head.sha, ...more },
  });
  switch (payload.action) {
    case "opened":
    case "reopened":
    case "ready_for_review":
    case "closed":
      return change(payload.action);
    case "synchronize":
      return change("push", { before: payload.before });
    case "unlabeled":
      return change("unlabeled", { label: payload.label?.name });
    case "edited":
      return change(payload.changes?.base ? "retargeted" : "edited");
    default:
      return undefined;
  }
}

function readComment(payload: Payload<"issue_comment" | "pull_request_review_comment">): PullEvent | undefined {
  const { id, body, user } = payload.comment;
  const inline = !("issue" in payload);
  const number = "issue" in payload ? payload.issue.pull_request && payload.issue.number : payload.pull_request.number;
  const isReply = "in_reply_to_id" in payload.comment && Boolean(payload.comment.in_reply_to_id);
  if (payload.action !== "created" || !number || !user || user.type === "Bot" || !mayBeForUs(body, isReply))
    return undefined;
  return {
    number,
    arrival: { type: "comment", comment: { id, inline }, author: user.login, body: commandText(body) },
  };
}

/** We resolve the threads of fixed findings ourselves. */
function readThread({ pull_request, sender }: Payload<"pull_request_review_thread">): PullEvent | undefined {
  return sender?.type === "Bot" ? undefined : { number: pull_request.number, arrival: { type: "threads" } };
}

function readQueued({ action, merge_group: asked }: Payload<"merge_group">): PullEvent | undefined {
  const group = action === "checks_requested" && readMergeGroup(asked.head_ref, asked.head_sha);
  return group ? { number: group.number, arrival: { type: "merge-group", group } } : undefined;
}

function readRerun({ action, check_run: run, sender }: Payload<"check_run">, delivery: string): PullEvent | undefined {
  const number = Number(run.external_id) || run.pull_requests[0]?.number;
  if (action !== "rerequested" || run.name !== CHECK_NAME || !number) return undefined;
  return { number, arrival: { type: "rerun", delivery, author: sender.login } };
}
