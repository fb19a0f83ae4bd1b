import type { Exit } from "./bubblewrap.js";
import type { TestCase, TestReport } from "./reports.js";
import type { Invocation } from "./runners.js";
import type { Inconclusive, Outcome, TextFile } from "./sandbox.js";

/** A name or a file that is not there, which can also turn up inside an assertion such as "does not throw". */
const MISSING = [
  /\b(ImportError|ModuleNotFoundError|LoadError|module '[\w.]+' has no attribute|could not compile)\b/,
  /Cannot find (module|package)|does not provide an export/,
  // A call of an import: as it is written, and as Babel and Vite rewrite it.
  /(TypeError: |message: ")([\w$]+ is not a (function|constructor)|\(0 ?, |__vi)/,
];
/** The name under which a test imports a whole module. */
const MODULE_NAME = /\bimport (?:\* as )?(\w+) from|\b(\w+) = (?:require|await import)\(/g;
const USE_AN_ASSERTION = "The test ended with an error, not a failed assertion. If that is the defect, assert on it.";

export function inconclusive(reason: Inconclusive, message: string): Outcome {
  return { status: "inconclusive", reason, message };
}

/** The exit's report starts with an empty line for each step that succeeded: unpacking the tree, and the build. */
export function interpret(
  { code, output, report, exceeded }: Exit,
  { read }: Invocation,
  test: TextFile,
): Outcome & { output?: string } {
  if (exceeded) return inconclusive(exceeded.time ? "timeout" : "error", exceeded.message);
  if (report === "") return inconclusive("error", "The tree could not be laid out in the sandbox.");
  if (report === "\n") return inconclusive("build_failed", `\`build\` ended with exit code ${code}.`);
  const loadError = loadErrorsOf(test);
  if (!read) return outcomeOfExit(code, output, loadError);
  try {
    const parsed = read(report.slice(2), test.path);
    return { ...outcomeOfReport(parsed, code, loadError), output: `${output}\n${parsed.output ?? ""}` };
  } catch {
    return inconclusive("error", `The runner ended with exit code ${code}, and left no report that can be read.`);
  }
}

/** `lib.add is not a function` is a missing export if `lib` is a module, and otherwise may be the very defect. */
function loadErrorsOf({ content }: TextFile): RegExp {
  const calls = [...content.matchAll(MODULE_NAME)].map(
    ([, imported, required]) => `(?<![\\w.])${imported ?? required}\\.[\\w$]+ is not a (function|constructor)`,
  );
  return new RegExp([...MISSING.map(({ source }) => source), ...calls].join("|"));
}

/** Only a failed assertion fails, and only a run in which every test ran and passed passes. */
function outcomeOfReport({ cases }: TestReport, exitCode: number | null, loadError: RegExp): Outcome {
  const first = (status: TestCase["status"]): TestCase | undefined => cases.find((each) => each.status === status);
  const broken = first("broke") ?? cases.find(({ message = "" }) => loadError.test(message));
  if (broken) return inconclusive("error", broken.message ?? "The file did not load, or failed outside its tests.");
  const [failed, threw] = [first("failed"), first("threw")];
  if (failed) return { status: "failed", message: failed.message ?? "" };
  if (threw) return inconclusive("error", `${USE_AN_ASSERTION}\n${threw.message}`);
  if (first("skipped")) return inconclusive("skipped", "A test was skipped.");
  if (cases.length === 0) {
    return inconclusive("no_tests", "No test ran. The file has none, or is not one that the runner takes.");
  }
  if (exitCode === 0) return { status: "passed" };
  return inconclusive("error", "No assertion failed, but the runner did, as it does for an unhandled rejection.");
}

/** For a runner whose report we cannot read. From 126 up, the command was not found or was killed. */
function outcomeOfExit(exitCode: number | null, output: string, loadError: RegExp): Outcome {
  if (exitCode === 0) return { status: "passed" };
  const message = output || `Exit code ${exitCode}`;
  const isFailure = exitCode !== null && exitCode < 126 && !loadError.test(output) && !/\bSyntaxError\b/.test(output);
  return isFailure ? { status: "failed", message } : inconclusive("error", message);
}
