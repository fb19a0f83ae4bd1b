/** Measures the built server on loopback. Name any of burst, kills and throughput, and embedded or postgres. */
import { availableParallelism, cpus, loadavg } from "node:os";
import { hasPostgres } from "../test/support/postgres.js";
import { burst } from "./service/burst.js";
import { kills } from "./service/kills.js";
import { throughput } from "./service/throughput.js";
import type { Mode } from "./service/world.js";

const BENCHMARKS = { burst, kills, throughput };
const MODES: Mode[] = ["embedded", "postgres"];

const args = process.argv.slice(2);
const choices = [...Object.keys(BENCHMARKS), ...MODES];
if (args.some((arg) => !choices.includes(arg))) {
  console.error(`Choose from: ${choices.join(", ")}`);
  process.exit(2);
}

function chosen<Name extends string>(all: Name[]): Name[] {
  const named = all.filter((name) => args.includes(name));
  return named.length > 0 ? named : all;
}

console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`);
for (const name of chosen(Object.keys(BENCHMARKS) as (keyof typeof BENCHMARKS)[])) {
  for (const mode of chosen(MODES).filter((each) => each === "embedded" || hasPostgres())) {
    const [started, load] = [performance.now(), loadavg()[0]];
    console.log(`\n${name}, ${mode}`);
    const { figures, problems } = await BENCHMARKS[name](mode);
    for (const [what, value] of Object.entries(figures)) console.log(`  ${what}: ${value}`);
    const seconds = Math.round((performance.now() - started) / 1000);
    console.log(`  took ${seconds} s; load average ${load?.toFixed(1)} before, ${loadavg()[0]?.toFixed(1)} after`);
    for (const problem of problems.slice(0, 20)) console.log(`  FAILED: ${problem}`);
    if (problems.length > 0) process.exitCode = 1;
  }
}
