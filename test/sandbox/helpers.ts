import { spawnSync } from "node:child_process";
import path from "node:path";
import { onTestFinished } from "vitest";
import { ObjectStore } from "../../src/repo/objects.js";
import { type Limits, SANDBOX_LIMITS } from "../../src/sandbox/limits.js";
import { openSandbox } from "../../src/sandbox/open.js";
import type { Checkout, SandboxOptions, TestRequest } from "../../src/sandbox/sandbox.js";
import { tempDir } from "../support/fixtures.js";
import { runsWith } from "../support/programs.js";
import { type Files, TestRepo } from "../support/repo.js";

const PROBE = "--unshare-all --unshare-user --disable-userns --ro-bind / / --proc /proc true".split(" ");

/** It does not ask the code under test. */
export const withBubblewrap = () => runsWith("bubblewrap", () => spawnSync("bwrap", PROBE).status === 0);

export async function checkoutOf(files: Files) {
  const repo = new TestRepo();
  const commit = repo.commit(files);
  const store = await ObjectStore.open(path.join(repo.dir, ".git/objects"));
  onTestFinished(() => store.close().then(() => repo.remove()));
  const tree: Checkout = { store, commit, hides: (name) => name.endsWith(".env") };
  return { repo, tree };
}

/** A real sandbox on a real repository. `sh` runs a script there as the test. */
export async function setUp(files: Files = {}, limits: Partial<Limits> = {}, options: Partial<SandboxOptions> = {}) {
  const { repo, tree } = await checkoutOf(files);
  const { dataDir = tempDir(), env = { PATH: "/usr/local/bin:/usr/bin:/bin" } } = options;
  const opened = await openSandbox({ dataDir, env }, { ...SANDBOX_LIMITS, ...limits });
  if (!opened.ok) throw new Error(opened.cause);
  const sh = (content: string, request: Partial<TestRequest> = {}) =>
    opened.sandbox.run({
      recipe: { test: "sh {file}" },
      tree,
      trusted: tree,
      test: { path: "t.sh", content },
      ...request,
    });
  return { repo, tree, dataDir, sh };
}
