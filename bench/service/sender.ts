/** Sends a burst from a process of its own, so that the stand-in's work is not in the times. */
import { once } from "node:events";
import pLimit from "p-limit";
import { post, type WebhookEvent } from "../../test/support/github/webhooks.js";

export interface Burst {
  url: string;
  secret: string;
  events: WebhookEvent[];
  atOnce: number;
}

export interface Answer {
  status: number;
  ms: number;
}

process.send?.("ready");
const [{ url, secret, events, atOnce }] = (await once(process, "message")) as [Burst];
// The first request loads this process's HTTP client.
await fetch(new URL("/healthz", url));
const answers: Answer[] = await pLimit(atOnce).map(events, async (event) => {
  const started = performance.now();
  const response = await post(url, event, secret).catch(() => undefined);
  await response?.text();
  return { status: response?.status ?? 0, ms: performance.now() - started };
});
process.send?.(answers, () => process.exit(0));
