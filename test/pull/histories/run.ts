import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { Command, InvalidArgumentError } from "commander";
import { bundle, ROOT } from "./bundle.js";
import { MUTATIONS, type Mutation } from "./mutations.js";
import type { Result } from "./search.js";

/** The long run, and the check that it can fail. */

function whole(text: string) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above zero.");
  return Number(text);
}

const program = new Command("npm run test:histories --")
  .argument("[count]", "how many histories to play", whole, 5000)
  .option("--seed <n>", "the first job's seed", whole, 1)
  .option("--jobs <n>", "how many threads play them", whole, availableParallelism())
  .option("--mutations [word]", "break each rule, or those with this word, and play until a history catches it")
  .parse();
const [count] = program.processedArgs as [number];
const { seed, jobs, mutations } = program.opts<{ seed: number; jobs: number; mutations?: string | true }>();

// Inside the package, so that the bundle finds its dependencies.
mkdirSync(path.join(ROOT, "dist"), { recursive: true });
const folder = mkdtempSync(path.join(ROOT, "dist/histories-"));

async function build(mutation?: Mutation) {
  const file = path.join(folder, `${mutation ? MUTATIONS.indexOf(mutation) : "search"}.mjs`);
  await bundle(file, mutation);
  return pathToFileURL(file).href;
}

function searchInThread(url: string, ...args: unknown[]) {
  const script = `const { parentPort, workerData: { url, args } } = require("node:worker_threads");
    import(url).then(async ({ search }) => parentPort.postMessage(await search(...args)));`;
  const worker = new Worker(script, { eval: true, execArgv: [], workerData: { url, args } });
  return new Promise<Result>((resolve, reject) => worker.on("message", resolve).on("error", reject));
}

async function longRun() {
  const url = await build();
  const shares = Array.from({ length: Math.min(jobs, count) }, (_, job) => Math.ceil((count - job) / jobs));
  const results = await Promise.all(shares.map((share, job) => searchInThread(url, seed + job, share)));
  for (const group of ["kinds", "twists", "verdicts"] as const) {
    const totals: Record<string, number> = {};
    for (const [key, times] of results.flatMap(({ counts }) => Object.entries(counts[group])).sort()) {
      totals[key] = (totals[key] ?? 0) + times;
    }
    console.log(group, totals);
  }
  const total = (key: "histories" | "steps") => results.reduce((sum, result) => sum + result[key], 0);
  console.log(`${total("histories")} histories, ${total("steps")} steps`);
  for (const [job, { failure, histories }] of results.entries()) {
    if (failure) console.log(`\nTo repeat: ${histories} --seed ${seed + job} --jobs 1\n${failure.story}`);
  }
  return results.every(({ failure }) => !failure);
}

async function mutationRun(word: string) {
  const chosen = MUTATIONS.filter(({ name }) => name.includes(word));
  let caught = 0;
  let longest = 1;
  for (const mutation of chosen) {
    const { name } = mutation;
    const { search } = await import(await build(mutation));
    const { failure, histories }: Result = await search(seed, count, { shrink: false });
    // A crash would only show that the mutation is badly written.
    const isCaught = failure && failure.rule !== "error";
    if (isCaught) longest = Math.max(longest, histories);
    caught += Number(Boolean(isCaught));
    console.log(isCaught ? `caught  ${name}: history ${histories}, ${failure.rule}` : `MISSED  ${name}`);
    if (failure && !isCaught) console.log(failure.story);
  }
  const { failure } = await searchInThread(await build(), seed, longest);
  if (failure) {
    console.log(`None of this counts, since a history fails with no rule broken:\n${failure.story}`);
    return false;
  }
  console.log(`${caught} of ${chosen.length} mutations caught`);
  return caught > 0 && caught === chosen.length;
}

try {
  const passed = await (mutations ? mutationRun(mutations === true ? "" : mutations) : longRun());
  const { user, system } = process.cpuUsage();
  console.log(`${Math.round(process.uptime())} s, and ${Math.round((user + system) / 1e6)} s of CPU`);
  process.exitCode = passed ? 0 : 1;
} finally {
  rmSync(folder, { recursive: true });
}
