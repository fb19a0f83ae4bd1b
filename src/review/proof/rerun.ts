import { posix } from "node:path";
import { PROSE, TEST } from "../../repo/file-kinds.js";
import type { Snapshot } from "../../repo/snapshot.js";
import { configuresRunner } from "../../sandbox/runner-files.js";
import type { Recipe, TextFile } from "../../sandbox/sandbox.js";
import { MASK } from "../../secrets/mask.js";
import { deadline } from "../../util/deadline.js";
import { basisOf } from "../carry/basis.js";
import type { Context } from "../context.js";
import type { Proof } from "../report.js";
import type { TrackedFinding, Unnumbered } from "../state.js";
import { isUpheld } from "../verdict/verdict.js";
import { checkTest } from "./check.js";
import { openRunner } from "./runner.js";

/** Bringing proofs to a new head. No model is asked. */

/** A file of test cases, as opposed to the helpers, mocks and fixtures that other tests use. */
const TEST_CASES = /(^|\/)test_[^/]*$|[._-](test|spec)\.\w+$|Tests?\.\w+$/;

/** The review comes after, and a test or an install that hangs must not use up its time. */
const SHARE_OF_TIME = 0.25;

export function rerunProofs(context: Context, findings: readonly TrackedFinding[]): Promise<TrackedFinding[]> {
  const stopped = deadline(context.plan.budget.ms * SHARE_OF_TIME, context.stopped);
  return Promise.all(findings.map((finding) => rerun({ ...context, stopped }, finding)));
}

async function rerun(context: Context, finding: TrackedFinding): Promise<TrackedFinding> {
  const { snapshot } = context;
  const { proof, state, history } = finding;
  if (!proof) return finding;
  const pushed = await snapshot.since(proof.head);
  const withProof = (now: Proof | undefined): TrackedFinding => ({ ...finding, proof: now });
  const isPassing = state === "fixed" && proof.passedAt !== undefined;
  if (proof.head === snapshot.head && !isPassing) return withProof({ ...proof, stale: undefined });
  const stale = withProof({ ...proof, stale: true });
  // An attempt that proved nothing is made again once the finding's file has changed.
  if (proof.status !== "proven") return pushed && !pushed.changed(finding.path) ? stale : withProof(undefined);

  const isDue = isPassing
    ? proof.passedAt !== snapshot.head
    : isUpheld(finding) && (state === "open" || state === "deferred");
  // Once masked, it is no longer the test that the judge accepted.
  const test = proof.test?.content.includes(MASK) ? undefined : proof.test;
  const run = isDue && !snapshot.hides(finding.path) && test && (await openRunner(context, finding.path, true));
  if (!run || !test) return stale;

  const now = await checkTest(run, test, proof.edits);
  if (now.status === "proven") {
    const { head } = snapshot;
    const proven = withProof({ ...proof, edits: undefined, ...now, head, stale: undefined, passedAt: undefined });
    if (!isPassing) return proven;
    // As after a force-push back. The judge may still find a fix that the test cannot see.
    return { ...proven, state: "open", fixedIn: undefined, firstSeen: head, audit: history?.upheld?.audit };
  }
  const isSameInstall = `${now.uninstalled}` === `${proof.uninstalled}`;
  const isEnvironmentFault = now.reason === "timeout" || now.reason === "setup_failed" || !isSameInstall;
  if (now.status === "inconclusive") return isPassing || isEnvironmentFault ? stale : withProof(undefined);

  const isSameRun = now.command === proof.command && isSameInstall;
  // A judge who has seen this very code and upheld the finding knows of something that the test does not.
  const isFix = pushed && isFixOfCode(pushed, context.plan.prover?.recipeFor(finding.path), test);
  if (!isFix || !isSameRun || (!isPassing && history?.upheld?.head === snapshot.head))
    return isPassing ? stale : withProof(undefined);
  const files = [
    finding.path,
    ...(history?.seenIn ?? []),
    ...pushed.files.map(({ path }) => path).filter((path) => snapshot.changed(path)),
  ];
  // With the old hash of the code, a reviewer who raises it again at this head still gets a ruling.
  const basis = { ...(await basisOf(snapshot, files)), code: history?.basis?.code ?? "" };
  return {
    ...withProof({ ...proof, stale: true, passedAt: snapshot.head }),
    state: "fixed",
    fixedIn: finding.fixedIn ?? snapshot.head,
    decision: undefined,
    suggestion: undefined,
    audit: undefined,
    auditError: undefined,
    history: { ...history, basis },
  };
}

/** A test also passes when its runner, or a helper that it uses, was changed. Then a judge must decide. */
function isFixOfCode({ files }: Snapshot, recipe: Recipe | undefined, test: TextFile): boolean {
  const paths = files.flatMap(({ path, basePath }) => [path, basePath]);
  // A helper can be named like a test, as `test_utils.py` is.
  const isImported = (path: string): boolean => path !== test.path && test.content.includes(posix.parse(path).name);
  const isSupport = (path: string): boolean =>
    configuresRunner(path, recipe) || (TEST.test(path) && (!TEST_CASES.test(path) || isImported(path)));
  return !paths.some(isSupport) && paths.some((path) => !TEST.test(path) && !PROSE.test(path));
}

/** A new ruling knows nothing of proofs. One that overrules a passing test leaves room for a new test. */
export function keepProofs(ruled: readonly Unnumbered[], known: readonly TrackedFinding[]): Unnumbered[] {
  const proofs = new Map<string | undefined, Proof | undefined>(known.map(({ id, proof }) => [id, proof]));
  return ruled.map((finding) => {
    const proof = proofs.get(finding.id);
    return proof ? { ...finding, proof: proof.passedAt && finding.state !== "fixed" ? undefined : proof } : finding;
  });
}
