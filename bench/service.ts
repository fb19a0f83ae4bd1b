/** Measures the built server on loopback. Name any of the parts and modes below, and `trial` for a tenth of the size. */
import { availableParallelism, cpus, loadavg } from "node:os";
import { burst } from "./service/burst.js";
import { kills } from "./service/kills.js";
import { memory } from "./service/memory.js";
import { throughput } from "./service/throughput.js";
import type { Mode } from "./service/world.js";

const PARTS = { burst, kills, throughput, memory };
type Part = keyof typeof PARTS;
const MODES: Mode[] = ["embedded", "postgres"];
/** These mostly wait, so their modes run side by side. */
const WAITING: Part[] = ["kills", "throughput"];

const args = process.argv.slice(2);
const choices = [...Object.keys(PARTS), ...MODES, "trial"];
if (args.some((arg) => !choices.includes(arg))) {
  console.error(`Choose from: ${choices.join(", ")}`);
  process.exit(2);
}

function chosen<Name extends string>(all: Name[], byDefault = all): Name[] {
  const named = all.filter((name) => args.includes(name));
  return named.length > 0 ? named : byDefault;
}

async function measure(part: Part, mode: Mode): Promise<void> {
  const say = (what: string, value: string | number): void => console.log(`${part}, ${mode}: ${what}: ${value}`);
  const [started, load] = [performance.now(), loadavg()[0]];
  const sized = (full: number): number => (args.includes("trial") ? Math.ceil(full / 10) : full);
  const problems = await PARTS[part]({ mode, say, sized }).catch((error: Error) => [error.stack ?? error.message]);
  for (const problem of problems.slice(0, 20)) say("FAILED", problem);
  if (problems.length > 0) process.exitCode = 1;
  const seconds = Math.round((performance.now() - started) / 1000);
  const loads = `load average ${load?.toFixed(1)} before, ${loadavg()[0]?.toFixed(1)} after`;
  say(problems.length > 0 ? "failed" : "passed", `${seconds} s; ${loads}`);
}

console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`);
for (const part of chosen(Object.keys(PARTS) as Part[])) {
  // The longest part takes twice as long again with PostgreSQL, so that has to be asked for.
  const modes = chosen(MODES, part === "memory" ? ["embedded"] : MODES);
  console.log();
  if (WAITING.includes(part)) await Promise.all(modes.map((mode) => measure(part, mode)));
  else for (const mode of modes) await measure(part, mode);
}
