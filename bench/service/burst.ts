import { fork } from "node:child_process";
import { once } from "node:events";
import type { Answer, Burst } from "./sender.js";
import { type Mode, type Result, World } from "./world.js";

const PULLS = 500;
const AT_ONCE = 20;
const MAX_P99_MS = 250;
const MAX_PEAK_MB = 500;
const WITHIN_MS = 20 * 60_000;

export function burst(mode: Mode): Promise<Result> {
  const setup = { mode, pulls: PULLS, workers: mode === "postgres" ? 1 : 0, jobs: 8, modelMs: () => 50 };
  return World.with(setup, async (world) => {
    const events = world.pulls.map((pull) => pull.event("opened"));
    const sender = fork(new URL("sender.ts", import.meta.url));
    await once(sender, "message");
    const started = performance.now();
    const seconds = (): string => `${((performance.now() - started) / 1000).toFixed(1)} s`;
    const secret = world.github.env.WEBHOOK_SECRET;
    sender.send({ url: world.webhookUrl, secret, events, atOnce: AT_ONCE } satisfies Burst);
    const [answers] = (await once(sender, "message")) as [Answer[]];
    const answered = seconds();
    await world.settle(world.pulls, WITHIN_MS);

    const times = answers.map(({ ms }) => Math.round(ms)).sort((a, b) => a - b);
    const [p50, p99 = Infinity, worst] = [0.5, 0.99, 1].map((share) => times[Math.ceil(share * PULLS) - 1]);
    const peaks = world.processes.map((each) => each.peakMb());
    const problems = await world.audit(world.pulls);
    if (answers.some(({ status }) => status !== 200)) problems.push("a webhook was not answered with 200");
    if (p99 > MAX_P99_MS) problems.push(`99% took over ${MAX_P99_MS} ms`);
    if (Math.max(...peaks) > MAX_PEAK_MB) problems.push(`a process took over ${MAX_PEAK_MB} MB`);
    const figures = {
      "all answered in": answered,
      "answer, median / 99% / worst": `${p50} / ${p99} / ${worst} ms`,
      "all reviewed in": seconds(),
      "model calls": world.calls.length,
      "peak memory of each process": `${peaks.join(", ")} MB`,
      "warnings logged": world.describeComplaints(),
    };
    return { figures, problems };
  });
}
