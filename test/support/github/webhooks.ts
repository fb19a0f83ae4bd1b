import { createHmac } from "node:crypto";
import { APP } from "./app.js";

export interface WebhookEvent<Payload = unknown> {
  name: string;
  /** The delivery GUID, which a redelivery keeps. */
  id: string;
  payload: Payload;
}

const ANSWER_WITHIN_MS = 10_000;

export class TimedOut extends Error {}

export async function post(
  webhookUrl: string,
  { name, id, payload }: WebhookEvent,
  secret: string,
  stop?: AbortSignal,
) {
  const body = JSON.stringify(payload);
  const signature = (hash: string) => `${hash}=${createHmac(hash, secret).update(body).digest("hex")}`;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new TimedOut("GitHub waits 10 s for an answer")), ANSWER_WITHIN_MS);
  try {
    return await fetch(webhookUrl, {
      method: "POST",
      body,
      redirect: "manual",
      signal: stop ? AbortSignal.any([stop, deadline.signal]) : deadline.signal,
      headers: {
        // A connection kept from before a restart would fail a delivery that GitHub would have made.
        connection: "close",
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
