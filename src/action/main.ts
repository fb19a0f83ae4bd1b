import { runAction } from "./run.js";

const stop = new AbortController();
// A cancelled run gets SIGINT, then SIGTERM, and about ten seconds in all to close its check.
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => stop.abort());

process.exitCode = await runAction({ env: process.env, stdout: process.stdout, signal: stop.signal });
