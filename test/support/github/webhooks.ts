import { createHmac, randomUUID } from "node:crypto";
import { APP, INSTALLATION_ID } from "./app.js";
import type { FakePull } from "./pull.js";
import { commentJson, type IssueComment, user } from "./records.js";

export type PullAction = "opened" | "reopened" | "ready_for_review" | "synchronize" | "closed" | "edited";

export interface WebhookEvent<Payload = unknown> {
  name: string;
  /** The delivery GUID, which a redelivery keeps. */
  id: string;
  payload: Payload;
}

const ANSWER_WITHIN_MS = 10_000;

export function pullEvent(pull: FakePull, action: PullAction, extra: Record<string, unknown>) {
  return event("pull_request", pull, pull.author, {
    action,
    number: pull.number,
    pull_request: pull.json(),
    ...(action === "synchronize" && { before: pull.previousHeadSha, after: pull.headSha }),
    ...(action === "edited" && { changes: {} }),
    ...extra,
  });
}

export function commentEvent(pull: FakePull, comment: IssueComment) {
  const { number, title, body, state, draft, locked, labels, url, html_url } = pull.json();
  return event("issue_comment", pull, comment.user.login, {
    action: "created",
    // GitHub presents the pull request as an issue here, without its branches or SHAs.
    issue: {
      ...{ number, title, body, state, draft, locked, labels, html_url },
      user: user(pull.author),
      pull_request: { url, html_url },
    },
    comment: commentJson(comment),
  });
}

function event<Fields>(name: string, pull: FakePull, sender: string, fields: Fields) {
  const common = { repository: pull.repo.json(), sender: user(sender), installation: { id: INSTALLATION_ID } };
  return { name, id: randomUUID(), payload: structuredClone({ ...fields, ...common }) };
}

export async function deliver(webhookUrl: string, { name, id, payload }: WebhookEvent, secret: string) {
  const body = JSON.stringify(payload);
  const signature = (hash: string) => `${hash}=${createHmac(hash, secret).update(body).digest("hex")}`;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error("GitHub waits 10 s for an answer")), ANSWER_WITHIN_MS);
  try {
    return await fetch(webhookUrl, {
      method: "POST",
      body,
      redirect: "manual",
      signal: deadline.signal,
      headers: {
        "content-type": "application/json",
        "user-agent": "GitHub-Hookshot/stand-in",
        "x-github-event": name,
        "x-github-delivery": id,
        "x-github-hook-id": "1",
        "x-github-hook-installation-target-id": String(APP.id),
        "x-github-hook-installation-target-type": "integration",
        "x-hub-signature": signature("sha1"),
        "x-hub-signature-256": signature("sha256"),
      },
    });
  } finally {
    clearTimeout(timer);
  }
}
