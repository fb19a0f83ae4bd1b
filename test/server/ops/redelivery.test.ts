import { expect, it, onTestFinished, vi } from "vitest";
import { GitHubApp } from "../../../src/forge/github/app.js";
import type { Host } from "../../../src/server/hosts.js";
import { recoverDeliveries } from "../../../src/server/ops/redelivery.js";
import { stub } from "../../forge/gitea/world.js";
import { APP, keys } from "../../support/github/app.js";

const HOUR = 60;
const START = Date.parse("2026-01-01T00:00:00Z");

/** One webhook fails at minute 0, and until `mended`. Returns the minutes at which it is resent, of those given. */
async function resentAt(minutes: number[], mended = Infinity) {
  vi.useFakeTimers({ toFake: ["Date"], now: START });
  onTestFinished(() => void vi.useRealTimers());
  const attempt = (redelivery: boolean) => {
    const status_code = Date.now() >= START + mended * 60_000 ? 200 : 500;
    return { id: 1, guid: "a", delivered_at: new Date().toISOString(), redelivery, status_code };
  };
  const attempts = [attempt(false)];
  const github = await stub(({ method }, response) => {
    if (method === "POST") attempts.unshift(attempt(true));
    response.setHeader("content-type", "application/json").end(JSON.stringify(method === "POST" ? {} : attempts));
  });
  const app = new GitHubApp({ appId: APP.id, privateKey: keys.privateKey }, github.url);
  const host = { name: "github", recover: (stopped, since) => app.redeliverFailed(stopped, since) } as Host;
  const marks = new Map<string, number>();
  const records = {
    loadMark: async (name: string) => marks.get(name),
    saveMark: async (name: string, at: number) => void marks.set(name, at),
  };
  const resent: number[] = [];
  for (const minute of minutes) {
    vi.setSystemTime(START + minute * 60_000);
    if (await recoverDeliveries(host, records, new AbortController().signal, 0)) resent.push(minute);
  }
  return { resent, failing: marks.get("failing github") };
}

it("resends a failing webhook for some minutes, then once an hour, and never after three days", async () => {
  const minutes = [1, 2, 6, 7, 30, HOUR, HOUR + 1, 2 * HOUR, 71 * HOUR, 73 * HOUR, 74 * HOUR];
  expect(await resentAt(minutes)).toEqual({ resent: [1, 2, 6, HOUR, 2 * HOUR, 71 * HOUR], failing: 0 });
});

it("stops looking back once it has arrived", async () => {
  expect(await resentAt([1, 7, 30, HOUR, 2 * HOUR], 20)).toEqual({ resent: [1, 7, HOUR], failing: 0 });
});
