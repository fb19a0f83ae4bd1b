#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { runCli } from "./program.js";

// On a machine with much memory, V8 lets garbage grow to four times the live heap before it collects.
// Not at once: after any change of flags, Node has to compile its own modules afresh.
setTimeout(() => setFlagsFromString("--heap-growing-percent=50"), 1500).unref();

const stop = new AbortController();
// Once only: a second signal ends the process at once.
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => stop.abort());
// A reader such as `head` may leave early, which is no failure of the review.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

const { env, stdout, stderr } = process;
process.exitCode = await runCli(process.argv.slice(2), {
  env,
  stdout,
  stderr,
  signal: stop.signal,
  get stdin() {
    return process.stdin;
  },
});
