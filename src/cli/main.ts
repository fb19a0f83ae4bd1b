#!/usr/bin/env node
import { runScript } from "./cached-script.js";

type Program = typeof import("./program.js");

declare global {
  /** Its file's name, which the build fills in. */
  var REVIEW_SCRIPT: string | undefined;
}

/** By now a review is waiting for its models. */
const STARTED_UP_MS = 1500;

const args = process.argv.slice(2);
const script =
  args[0] === "review" && globalThis.REVIEW_SCRIPT
    ? runScript<Program>(new URL(globalThis.REVIEW_SCRIPT, import.meta.url))
    : undefined;
const { runCli } = script?.exports ?? (await import("./program.js"));

setTimeout(() => {
  script?.keep();
  // On a machine with much memory, V8 lets garbage grow to four times the live heap before it collects.
  // Not sooner: after any change of flags, V8 refuses compiled code, even Node's own.
  process.getBuiltinModule("node:v8").setFlagsFromString("--heap-growing-percent=50");
}, STARTED_UP_MS).unref();

const stop = new AbortController();
// Once only: a second signal ends the process at once.
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => stop.abort());
// A reader such as `head` may leave early, which is no failure of the review.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

const { env, stdout, stderr } = process;
process.exitCode = await runCli(args, {
  env,
  stdout,
  stderr,
  signal: stop.signal,
  get stdin() {
    return process.stdin;
  },
});
// After a mistake or the help, most of the code has not been compiled.
if (process.exitCode === 0 && !args.includes("--help") && !args.includes("-h")) script?.keep();
