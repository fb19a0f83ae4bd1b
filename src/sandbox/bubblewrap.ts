import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, realpathSync } from "node:fs";
import { Readable, type Writable } from "node:stream";
import { formatBytes } from "../util/limits.js";
import { repeat } from "../util/waiting.js";
import type { Limits } from "./limits.js";
import { memoryGauge } from "./memory.js";
import { Capture, shorten } from "./output.js";
import type { Toolchain } from "./toolchain.js";

export const WORK = "/work";
export const HOME = "/home/sandbox";
/** The user that commands run as when Crosscheck is root, whom no limit on processes would bind. */
export const NOBODY = 65534;

const PROGRAMS = "/run/bin";
const MEMORY_POLL_MS = 250;
const ETC_FILES = Object.entries({
  "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
  "/etc/passwd": `sandbox:x:1000:1000::${HOME}:/bin/sh\n`,
  "/etc/group": "sandbox:x:1000:\n",
});
/** After the three usual descriptors and the report's. */
const FIRST_ETC_FD = 4;

/**
 * Bubblewrap ties the sandbox's life to ours only once it has started, so the script then waits for our answer.
 * If the machine runs out of memory, the kernel picks these processes first.
 */
const PREAMBLE = "echo >&3; read _ || exit; exec 2>&1; echo 1000 >/proc/self/oom_score_adj";

export interface Mount {
  from: string;
  to: string;
  writable?: boolean;
}

export interface Host {
  bwrap: string;
  toolchain: Toolchain;
  /** Hidden where they lie inside the toolchain. */
  privateFolders: readonly string[];
  limits: Limits;
}

export interface Command {
  /** For `sh`. What it writes to descriptor 3 is the report. */
  script: string;
  args?: readonly string[];
  input?: AsyncIterable<Buffer>;
  env?: Readonly<Record<string, string>>;
  mounts?: readonly Mount[];
  network?: boolean;
  timeoutMs: number;
  diskBytes: number;
  signal?: AbortSignal;
}

export interface Exit {
  code: number | null;
  output: string;
  report: string;
  /** The limit at which it was stopped. */
  exceeded?: { time: boolean; message: string };
}

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

/** Runs a script in namespaces of its own. All that it writes, but to a writable mount, goes away with its processes. */
export async function confine(host: Host, command: Command): Promise<Exit> {
  const { limits } = host;
  command.signal?.throwIfAborted();
  // The first process in the sandbox is bubblewrap's own, and its environment can be read there.
  const child = spawn(host.bwrap, argumentsFor(host, command), {
    env: {},
    cwd: "/",
    detached: true,
    stdio: Array.from({ length: FIRST_ETC_FD + ETC_FILES.length }, () => "pipe" as const),
  });
  await once(child, "spawn");
  const closed = new Promise<number | null>((resolve) => child.on("close", resolve));
  const ended = new AbortController();
  let exceeded: Exit["exceeded"];
  let inputError: unknown;
  function kill(): void {
    child.stdin.destroy();
    if (child.exitCode === null && child.signalCode === null) process.kill(-Number(child.pid), "SIGKILL");
  }
  function stop(what: string, time = false): void {
    exceeded ??= { time, message: `It was stopped, since it ${what}.` };
    kill();
  }

  // A script that ends before it has read its input is reported by its exit code.
  for (const stream of child.stdio) stream?.on("error", () => {});
  for (const [index, [, text]] of ETC_FILES.entries()) (child.stdio[FIRST_ETC_FD + index] as Writable).end(text);
  const input = Readable.from(command.input ?? [], { objectMode: false }).on("error", (error) => {
    inputError = error;
    kill();
  });
  child.stdio[3]?.once("data", () => {
    child.stdin.write("\n");
    input.pipe(child.stdin);
  });
  const [output, report] = [new Capture(4 * limits.outputChars), new Capture(limits.reportBytes)];
  for (const [index, capture] of [output, output, report].entries()) {
    child.stdio[index + 1]?.on("data", (chunk: Buffer) => {
      capture.add(chunk);
      if (capture.bytes > limits.printedBytes) stop(`printed more than ${formatBytes(limits.printedBytes)}`);
    });
  }
  const timer = setTimeout(() => stop(`took more than ${command.timeoutMs / 1000} seconds`, true), command.timeoutMs);
  const measure = memoryGauge(Number(child.pid));
  async function checkMemory(): Promise<void> {
    const bytes = await measure();
    if (bytes > limits.memoryBytes) stop(`used more than ${formatBytes(limits.memoryBytes)} of memory`);
  }
  void repeat(MEMORY_POLL_MS, ended.signal, checkMemory, () => stop("could not be measured"));
  command.signal?.addEventListener("abort", kill, { signal: ended.signal });
  if (command.signal?.aborted) kill();

  const code = await closed;
  clearTimeout(timer);
  ended.abort();
  input.destroy();
  command.signal?.throwIfAborted();
  if (inputError) throw inputError;
  return { code, exceeded, output: shorten(String(output), limits.outputChars), report: String(report).slice(1) };
}

function argumentsFor({ bwrap, toolchain, privateFolders, limits }: Host, command: Command): string[] {
  const tools = toolchain.paths.map((path): Mount => ({ from: realpathSync(path), to: path }));
  const mounts = [...tools, ...(command.mounts ?? [])];
  const hidden = privateFolders.filter(existsSync).flatMap((folder) => {
    const real = realpathSync(folder);
    return tools.flatMap(({ from, to }) => (real.startsWith(`${from}/`) ? to + real.slice(from.length) : []));
  });
  const outermost = new Set(hidden.filter((inner) => !hidden.some((outer) => inner.startsWith(`${outer}/`))));
  const env = { PATH: [PROGRAMS, ...toolchain.folders].join(":"), HOME, LANG: "C.UTF-8", CI: "true", ...command.env };
  const source = (from: string, index: number): string => (isRoot() ? `/tmp/${index}` : from);

  const confined = [
    ["--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--new-session"],
    command.network ? ["--share-net"] : [],
    ["--cap-drop", "ALL", "--uid", "1000", "--gid", "1000", "--hostname", "sandbox"],
    ["--proc", "/proc", "--dev", "/dev"],
    [WORK, HOME, "/tmp", "/dev/shm"].flatMap((folder) => ["--size", String(command.diskBytes), "--tmpfs", folder]),
    ETC_FILES.flatMap(([name], index) => ["--file", String(FIRST_ETC_FD + index), name]),
    mounts.flatMap(({ from, to, writable }, index) => [writable ? "--bind" : "--ro-bind", source(from, index), to]),
    [...outermost].flatMap((folder) => ["--tmpfs", folder, "--remount-ro", folder]),
    Object.entries(toolchain.programs).flatMap(([name, file]) => ["--symlink", file, `${PROGRAMS}/${name}`]),
    ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORK],
    Object.entries(env).flatMap(([name, value]) => ["--setenv", name, value]),
    ["prlimit", `--nproc=${limits.processes}`, `--data=${limits.memoryBytes}`, "--core=0"],
    ["sh", "-c", `${PREAMBLE}\n${command.script}`, "sh", ...(command.args ?? [])],
  ].flat();
  if (!isRoot()) return confined;

  // An outer layer puts the mounts where another user can reach them, and becomes that user.
  return [
    ["--die-with-parent", "--unshare-pid", "--dev-bind", "/", "/", "--tmpfs", "/tmp"],
    mounts.flatMap(({ from }, index) => ["--bind", from, source(from, index)]),
    ["--ro-bind", bwrap, "/tmp/bwrap"],
    // Bubblewrap's own /proc is partly covered, and the kernel then refuses the inner one.
    ["unshare", "--mount-proc"],
    ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups", "--inh-caps=-all", "/tmp/bwrap"],
    confined,
  ].flat();
}
