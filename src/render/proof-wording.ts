import { FAILURES } from "../review/failures.js";
import type { Finding, Proof, Report } from "../review/report.js";
import { isProven, isStanding } from "../review/verdict/verdict.js";
import { groupBy, unique } from "../util/collections.js";
import { listed } from "../util/words.js";

/** What every format says about proofs, as plain text. */

const MAX_ASSERTION_LINES = 8;

const PROOF_GAPS: Readonly<Record<NonNullable<Proof["reason"]>, string>> = {
  untestable: "the model found no way to test it",
  always_fails: "the test fails, but passes neither with a fix nor before the change",
  flaky: "the test gave different results on the same code",
  not_accepted: "the test fails, but the judge did not accept it as showing this finding",
  model_failed: "a model failed",
  no_sandbox: "the sandbox does not work on this machine. The operator can run `crosscheck doctor` to see why",
  internal: "Crosscheck itself failed",
  setup_failed: "the policy's `setup` command failed",
  build_failed: "the policy's `build` command failed",
  refused: "the test's path is not allowed",
  error: "the test did not load, or failed in something other than an assertion",
  no_tests: "the runner found no test in the file",
  skipped: "the test was skipped",
  timeout: "the test ran out of time",
};

/** What came of a proof, in a sentence or two. Each path is passed through `show`. */
export function proofWords(proof: Proof, show: (path: string) => string): string {
  const { status, reason = "error", errorKind, passes, uninstalled } = proof;
  const at = proof.stale ? ` at ${proof.head.slice(0, 7)}` : "";
  const outcome = {
    proven: `A test fails${at}, and passes ${passes === "base" ? "before the change" : "with a fix"}.`,
    not_reproduced: `Not reproduced: a test that was written to show this passes${at}. It may have missed the trigger.`,
    inconclusive: `Not proven${at}: ${PROOF_GAPS[reason]}${errorKind ? ` (${FAILURES[errorKind].label})` : ""}.`,
  }[status];
  return uninstalled ? `${outcome} It ran without this commit's version of ${listed(uninstalled.map(show))}.` : outcome;
}

/** For a finding that a judge has called fixed. The fix may lie where its test cannot see it, or the judge may be wrong. */
export function stillFailsNote({ proof }: Finding): string {
  return proof?.status === "proven" && !proof.stale ? " (by the judge's ruling; its test still fails)" : "";
}

/** Few enough lines to stay in sight. */
export function assertionOf({ failure, output = "" }: Proof): string {
  const rows = (failure || output)
    .trim()
    .split("\n")
    .filter((row) => row.trim());
  return (failure ? rows.slice(0, MAX_ASSERTION_LINES) : rows.slice(-MAX_ASSERTION_LINES)).join("\n");
}

export function proofTally(findings: readonly Finding[]): string {
  const tried = findings.filter((finding) => isStanding(finding) && finding.proof);
  return [
    ...groupBy(
      tried.toSorted((a, b) => Number(isProven(b)) - Number(isProven(a))),
      ({ proof }) => proof?.status.replace("_", " "),
    ),
  ]
    .map(([status, { length }]) => `${length} ${status}`)
    .join(", ");
}

/** What stops every proof, and only the operator or a maintainer can mend. */
export function proofSetupErrors({ findings }: Pick<Report, "findings">): string[] {
  const reasons = findings.filter(isStanding).flatMap(({ proof }) => (proof?.stale ? [] : (proof?.reason ?? [])));
  return unique(reasons)
    .filter((reason) => reason === "no_sandbox" || reason === "setup_failed")
    .map((reason) => `No test could be run: ${PROOF_GAPS[reason]}.`);
}
