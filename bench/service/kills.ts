import { setTimeout as sleep } from "node:timers/promises";
import type { FakePull, LoggedRequest } from "../../test/support/github/index.js";
import type { ServiceProcess } from "./process.js";
import { type Bench, checksOf, nameOf, World } from "./world.js";

const KILLS = 20;
/** Three before each kill, and one while the process is down. */
const PULLS_PER_KILL = 4;
const OUTAGE_MS = 5000;
/** For a write to kill a process in, and for a job to resume. */
const PATIENCE_MS = 60_000;
/** An answer this fresh may not have been stored yet. */
const STORING_MS = 1000;
const WITHIN_MS = 5 * 60_000;
const WRITES = [/^POST .*\/comments$/, /^POST .*\/reviews$/, /^PATCH .*\/check-runs\//];

export function kills(bench: Bench): Promise<string[]> {
  const { mode, say, sized } = bench;
  const rounds = sized(KILLS);
  const workers = mode === "postgres" ? 2 : 0;
  const setup = {
    pulls: (rounds + 1) * PULLS_PER_KILL,
    workers,
    jobs: 8,
    modelMs: () => 200 + Math.random() * 1500,
  };
  return World.with(bench, setup, async (world) => {
    const unopened = [...world.pulls];
    const open = (count: number): Promise<unknown> =>
      Promise.all(unopened.splice(0, count).map((pull) => world.open(pull)));
    const killedAt: number[] = [];
    const resumes: Promise<number>[] = [];
    let midPost = 0;
    let mostStarts = 0;

    for (let round = 0; round < rounds; round++) {
      if (round === rounds / 2 && world.postgres) {
        await open(PULLS_PER_KILL - 1).then(() => sleep(1500));
        await world.postgres.down();
        await Promise.all([open(1), sleep(OUTAGE_MS)]);
        await world.postgres.up();
      }
      const write = round % 2 === 1 ? WRITES[round % WRITES.length] : undefined;
      const posting = write && killWhenPosting(world, write);
      await open(PULLS_PER_KILL - 1);
      let victim = await posting;
      if (victim) midPost++;
      else await sleep(Math.random() * 4000);
      victim ??= world.processes[Math.floor(Math.random() * world.processes.length)] as ServiceProcess;
      killedAt.push(Date.now());
      await victim.kill();
      const jobs = await world.store.jobs.list();
      const held = jobs.flatMap(({ lease }) => lease ?? []);
      mostStarts = Math.max(mostStarts, ...jobs.map(({ starts }) => starts));
      await open(1);
      resumes.push(timeUntilPassedOn(world, held));
      await victim.start();
      if (round % 5 === 4) say("kills so far", round + 1);
    }
    await open(PULLS_PER_KILL);
    await world.settle(world.pulls, WITHIN_MS);

    const slowest = Math.max(...(await Promise.all(resumes)));
    const repeated = world.calls.filter((call, index) =>
      world.calls.slice(index + 1).some(({ key }) => key === call.key),
    );
    const wasted = repeated.filter(
      ({ answeredAt }) => answeredAt && !killedAt.some((at) => Math.abs(at - answeredAt) < STORING_MS),
    );
    const problems = await world.audit(world.pulls, { repeats: true });
    problems.push(...wasted.map(({ key }) => `paid again for a finished conversation: ${key}`));
    const figures = {
      kills: `${rounds}, ${midPost} of them mid-post${world.postgres ? ", and a database restart" : ""}`,
      "pull requests": world.pulls.length,
      "webhooks that failed at first": world.github.deliveries.filter((it) => !it.redelivery && it.status_code !== 200)
        .length,
      "slowest resume": `${(slowest / 1000).toFixed(1)} s`,
      "most starts of one job without progress": mostStarts,
      "model calls": `${world.calls.length}, of which ${repeated.length} repeats, ${wasted.length} of finished ones`,
    };
    for (const [what, value] of Object.entries(figures)) say(what, value);
    return problems;
  });
}

/** Kills the process whose write GitHub has just received and will store, before it can hear the answer. */
async function killWhenPosting(world: World, write: RegExp): Promise<ServiceProcess | undefined> {
  const { requests } = world.github;
  const killed = new Promise<ServiceProcess | undefined>((resolve) => {
    setTimeout(resolve, PATIENCE_MS, undefined).unref();
    requests.push = (request) => {
      const pull = write.test(`${request.method} ${request.path}`) ? addressee(world, request) : undefined;
      const victim = world.postgres ? pull && world.reviewers.get(nameOf(pull)) : pull && world.processes[0];
      if (victim) {
        requests.push = Array.prototype.push;
        resolve(victim.kill().then(() => victim));
      }
      return Array.prototype.push.call(requests, request);
    };
  });
  return killed.finally(() => {
    requests.push = Array.prototype.push;
  });
}

function addressee({ pulls }: World, { path }: LoggedRequest): FakePull | undefined {
  const [, repo, kind, id] = /\/repos\/acme\/(\w+)\/([\w-]+)\/(\d+)/.exec(path) ?? [];
  const matches = (pull: FakePull): boolean =>
    kind === "check-runs" ? checksOf(pull).some((run) => run.id === Number(id)) : pull.number === Number(id);
  return pulls.find((pull) => pull.repo.name === repo && matches(pull));
}

/** From now, as the process restarts, until each job that was held under these leases is running again or is done. */
async function timeUntilPassedOn({ store }: World, leases: readonly string[]): Promise<number> {
  const started = Date.now();
  let waiting = (await store.jobs.list()).filter(({ lease }) => leases.includes(lease ?? ""));
  while (waiting.length > 0 && Date.now() - started < PATIENCE_MS) {
    await sleep(200);
    const jobs = await store.jobs.list().catch(() => waiting);
    waiting = waiting.filter((old) =>
      jobs.some(({ id, lease }) => id === old.id && (lease ?? old.lease) === old.lease),
    );
  }
  return Date.now() - started;
}
