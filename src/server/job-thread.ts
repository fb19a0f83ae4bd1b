import { once } from "node:events";
import { type MessagePort, parentPort, Worker, workerData } from "node:worker_threads";
import type { Settings } from "../config/settings.js";
import type { Env } from "../repo/git.js";
import { within } from "../util/waiting.js";
import { createLog } from "./ops/logs.js";
import { Runtime } from "./runtime.js";

const REPORT_EVERY_MS = 1000;
const STUCK_AFTER_MS = 60_000;
/** After the grace, to hand jobs back and close the store. */
const END_WITHIN_MS = 5500;

export interface JobThread {
  metrics(): Promise<string>;
  isStuck(): boolean;
  drain(graceMs: number): Promise<void>;
}

/**
 * Runs a server's jobs in a thread of their own. Node accepts one connection for each turn of its event loop, and
 * reviews make those turns long, above all by forking git. On a shared loop, the last of 20 webhooks waits for 20 turns.
 * An error that ends the thread ends the process.
 */
export async function startJobThread(env: Env, settings: Settings): Promise<JobThread> {
  const crosscheckJobs = { env: { ...env }, settings: { ...settings, warnings: [] } };
  const thread = new Worker(new URL(import.meta.url), { workerData: { crosscheckJobs } });
  let [metrics] = (await once(thread, "message")) as [string];
  let reportedAt = performance.now();
  thread.on("message", (text: string) => {
    [metrics, reportedAt] = [text, performance.now()];
  });
  return {
    metrics: async () => metrics,
    isStuck: () => performance.now() - reportedAt > STUCK_AFTER_MS,
    async drain(graceMs) {
      thread.postMessage(graceMs);
      await within(graceMs + END_WITHIN_MS, once(thread, "exit")).catch(async (error: unknown) => {
        await thread.terminate();
        throw error;
      });
    },
  };
}

async function runJobs(server: MessagePort, { env, settings }: { env: Env; settings: Settings }): Promise<void> {
  const runtime = await Runtime.open(env, settings, await createLog(env));
  await runtime.work();
  const report = async (): Promise<void> => server.postMessage(await runtime.resources.metrics.ofJobs());
  setInterval(report, REPORT_EVERY_MS);
  await report();
  const [graceMs] = await once(server, "message");
  await runtime.stop(graceMs);
  // In a thread, this ends only the thread.
  process.exit();
}

if (parentPort && workerData?.crosscheckJobs) void runJobs(parentPort, workerData.crosscheckJobs);
