import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { inSlot } from "../util/slot.js";
import { archive, listFiles } from "./archive.js";
import { confine, type Host, WORK } from "./bubblewrap.js";
import { mountsOf, TOOL_CACHES } from "./dependency-folders.js";
import type { Installs } from "./installs.js";
import { changedLockFiles } from "./lock-files.js";
import { inconclusive, interpret } from "./outcome.js";
import { shorten } from "./output.js";
import { refusalOf } from "./refusals.js";
import { invocationOf, REPORT_FILE } from "./runners.js";
import type { Outcome, TestRequest, TestResult } from "./sandbox.js";

/** Package managers must neither wait for the network nor write to what `setup` left. */
const OFFLINE = {
  NO_COLOR: "1",
  npm_config_offline: "true",
  npm_config_update_notifier: "false",
  npm_config_cache: "/tmp/.cache/npm",
  GOPROXY: "off",
  GOCACHE: "/tmp/.cache/go",
  UV_NO_SYNC: "1",
  UV_OFFLINE: "1",
  UV_CACHE_DIR: "/tmp/.cache/uv",
};

/**
 * Each step that succeeds adds a line to descriptor 3, and the runner's report follows them.
 * Go's cache starts from that of `setup`. It is keyed by the source's hash, so it cannot bring in another side's code.
 */
const SCRIPT = `mkdir /tmp/.cache; cp -Rs ~/.cache/go-build "$GOCACHE" 2>/dev/null
(cd /tmp && mkdir -p ${TOOL_CACHES.join(" ")}) && tar -x --no-overwrite-dir && cd "./$1" && echo >&3 || exit
sh -c "$2" </dev/null 3>&- && echo >&3 || exit
sh -c "$3" </dev/null 3>&-
code=$?
[ -f ${REPORT_FILE} ] && head -c "$4" ${REPORT_FILE} >&3
exit $code`;

/** For every review in this process, so that the limits bound their sum too. */
const running = pLimit(Math.min(4, Math.ceil(availableParallelism() / 2)));

type Run = Outcome & { output?: string; durationMs?: number };

export async function runTest(host: Host, installs: Installs, request: TestRequest): Promise<TestResult> {
  const { recipe, tree, trusted, test, edits = [], signal } = request;
  const invocation = invocationOf(recipe, test);
  const listing = await listFiles(tree);

  async function execute(installed?: string): Promise<Run> {
    const mounts = installed ? await mountsOf(installed, listing) : [];
    const started = performance.now();
    const exit = await confine(host, {
      script: SCRIPT,
      args: [recipe.dir ?? "", recipe.build ?? "", invocation.line, String(host.limits.reportBytes)],
      input: archive(listing, [test, ...edits]),
      env: OFFLINE,
      mounts,
      timeoutMs: host.limits.runMs,
      diskBytes: host.limits.diskBytes,
      signal,
    });
    const durationMs = Math.round(performance.now() - started);
    return {
      output: exit.output,
      durationMs,
      ...interpret(exit, invocation, { ...test, path: `${WORK}/${test.path}` }),
    };
  }

  async function withDependencies(work: (installed?: string) => Promise<Run>): Promise<Run> {
    if (!recipe.setup) return work();
    const install = await installs.ensure(request, recipe.setup);
    if (install.ok) return work(install.folder);
    const { exceeded, code, output } = install.exit;
    return { ...inconclusive("setup_failed", exceeded?.message ?? `\`setup\` ended with exit code ${code}.`), output };
  }

  const refusal = await refusalOf(request, listing, host.limits.diskBytes);
  // An install holds up no other test. It is looked up again after the wait, in which it may have been evicted.
  const run: Run = refusal
    ? inconclusive("refused", refusal)
    : await withDependencies(() => inSlot(running, signal, () => withDependencies(execute)));
  return {
    ...run,
    ...("message" in run && { message: shorten(run.message, host.limits.messageChars) }),
    command: invocation.shown,
    output: shorten(run.output ?? "", host.limits.outputChars),
    durationMs: run.durationMs ?? 0,
    changedLockFiles: await changedLockFiles(tree, trusted),
  };
}
