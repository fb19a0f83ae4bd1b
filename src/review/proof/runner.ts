import type { Side } from "../../repo/diff.js";
import { TEST } from "../../repo/file-kinds.js";
import { isFile, type ObjectStore } from "../../repo/objects.js";
import type { Checkout, OpenedSandbox, Recipe, TestResult, TextFile } from "../../sandbox/sandbox.js";
import { messageOf } from "../../util/errors.js";
import { LIMITS } from "../../util/limits.js";
import type { Context } from "../context.js";
import { message, showPath } from "../conversation/prompts.js";
import type { ProofEdit } from "../report.js";
import { applyEdits, type Editable } from "./edits.js";

/** What proofs need. A plan has it only if the operator, the policy and the request all let the change's code run. */
export interface Prover {
  sandbox(): Promise<OpenedSandbox>;
  recipeFor(path: string): Recipe | undefined;
  store: ObjectStore;
  /** The commit on which `setup` runs. */
  trusted: string;
  /** `trusted` is the change's own head. */
  ownInstall: boolean;
  /** For how many findings a test is written. */
  limit: number;
}

interface TestRequest {
  test: TextFile;
  side?: Side;
  edits?: readonly ProofEdit[];
}

/** Its texts are masked. It never rejects: a run that broke off is inconclusive. */
export type RunTest = (request: TestRequest) => Promise<TestResult>;

/**
 * Runs tests for the finding at `path`, if the policy says how and the sandbox works. A `stored` test takes the place
 * of any file of its name, which the author could have made pass.
 */
export async function openRunner(context: Context, path: string, stored = false): Promise<RunTest | undefined> {
  const { snapshot, plan } = context;
  const recipe = plan.prover?.recipeFor(path);
  if (!plan.prover || !recipe) return undefined;
  const { store, trusted, ownInstall } = plan.prover;
  const opened = await plan.prover.sandbox();
  if (!opened.ok) return undefined;
  const checkout = (commit: string): Checkout => ({ store, commit, hides: (name) => snapshot.hides(name) });

  async function read(name: string): Promise<Editable> {
    // Changing a test's helpers could make it pass without a fix.
    if (TEST.test(name) && name !== path) return { reason: "it is test code" };
    const entry = await snapshot.entry("head", name);
    if (!entry || !isFile(entry)) return { reason: "there is no such file" };
    return (await store.size(entry)) > LIMITS.fileBytes
      ? { reason: "it is too large" }
      : { bytes: await store.blob(entry) };
  }

  const run: RunTest = async ({ test, side = "head", edits = [] }) => {
    const edited = await applyEdits(edits, read);
    if ("reason" in edited)
      return notRun("refused", message("bad_edit", { path: showPath(edited.path), reason: edited.reason }));
    const result = await opened.sandbox.run({
      recipe,
      tree: checkout(snapshot[side]),
      trusted: checkout(trusted),
      ownInstall,
      test,
      replaces: stored,
      edits: [...edited.files].map(([name, bytes]) => ({ path: name, content: bytes.toString() })),
      signal: context.stopped,
    });
    const said = "message" in result && { message: await snapshot.mask(result.message) };
    return { ...result, ...said, output: await snapshot.mask(result.output) };
  };

  return (request) =>
    run(request).catch((error: unknown) => {
      if (context.stopped.aborted) return notRun("timeout", message("no_time"));
      reportFailure(context, error);
      return notRun("error", message("sandbox_failed"));
    });
}

/** To the operator alone, since an error can name folders of this machine. */
export function reportFailure({ emit }: Context, error: unknown): void {
  emit({
    type: "failed",
    task: "proof",
    model: "the sandbox",
    failure: { kind: "internal", detail: messageOf(error) },
  });
}

function notRun(reason: "refused" | "timeout" | "error", words: string): TestResult {
  return {
    status: "inconclusive",
    reason,
    message: words,
    command: "",
    output: "",
    durationMs: 0,
    changedLockFiles: [],
  };
}
