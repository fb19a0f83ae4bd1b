import type { Env } from "../repo/git.js";
import type { ObjectStore } from "../repo/objects.js";

/** How a repository runs one test file. Each command is a line of `sh`. */
export interface Recipe {
  /** `{file}` stands for the test's path, as one argument. */
  test: string;
  /** Installs the dependencies. The only command with network. */
  setup?: string;
  /** Runs before each test. */
  build?: string;
  /** The folder in which the commands run, and to which `{file}` is relative. By default the top one. */
  dir?: string;
}

/** A commit's files, with their true bytes and modes, less those that are hidden. */
export interface Checkout {
  store: ObjectStore;
  commit: string;
  hides(path: string): boolean;
}

export interface TextFile {
  /** From the top of the repository. */
  path: string;
  content: string;
}

export interface TestRequest {
  recipe: Recipe;
  tree: Checkout;
  /** Where `setup` runs, with network: a commit whose code is trusted. */
  trusted: Checkout;
  /** `trusted` is a change's own head, so what it installs serves no other commit. */
  ownInstall?: boolean;
  /** A file that the tree does not have, unless `replaces` is set. */
  test: TextFile;
  /** The test takes the place of any file at its path. */
  replaces?: boolean;
  /** The whole new text of files, laid over the tree. */
  edits?: readonly TextFile[];
  signal?: AbortSignal;
}

/** Why a run shows nothing about the code. */
export type Inconclusive =
  /** Nothing ran: a path is not allowed, the test is not new, or the tree is too large. */
  | "refused"
  | "setup_failed"
  | "build_failed"
  /** The file did not load, or something other than an assertion went wrong. */
  | "error"
  | "no_tests"
  | "skipped"
  | "timeout";

export type Outcome =
  | { status: "passed" }
  /** `message` is that of the first assertion that failed. */
  | { status: "failed"; message: string }
  | { status: "inconclusive"; reason: Inconclusive; message: string };

/** `message` and `output` are bounded, but come from the code under test: they are neither masked nor escaped. */
export type TestResult = Outcome & {
  /** As a reader would type it at the top of the repository. */
  command: string;
  output: string;
  /** With the build, and without `setup`. */
  durationMs: number;
  /** The lock files in which `tree` differs from `trusted`, and whose changes were therefore not installed. */
  changedLockFiles: readonly string[];
};

export interface Sandbox {
  /** Rejects only if the signal aborts, or git or the disk fails. */
  run(request: TestRequest): Promise<TestResult>;
}

export interface SandboxOptions {
  /** Where installed dependencies are kept between reviews. */
  dataDir: string;
  /** Its PATH names the toolchain. No test sees any other variable. */
  env: Env;
}

/** A sandbox that was seen to work, or why there is none. Both texts are whole sentences. */
export type OpenedSandbox = { ok: true; sandbox: Sandbox } | { ok: false; cause: string; remedy: string };
