import { vi } from "vitest";
import * as opening from "../../../src/sandbox/open.js";
import type { OpenedSandbox, Outcome, TestRequest } from "../../../src/sandbox/sandbox.js";
import { EMPTY_CART } from "../../support/fixtures.js";
import { found, type ModelCall, type Script } from "../../support/model.js";

export const POLICY = 'prove:\n  test: "node --test {file}"\n';
export const ON = { CROSSCHECK_SANDBOX: "bubblewrap" };
export const TEST = { path: "test/cart/empty.test.js", content: "assert.equal(cartTotal([]), 0);\n" };
export const EDIT = { path: "src/cart.ts", quote: "items[0].price;", replacement: "items[0]?.price ?? 0;" };
export const PROOF = { reasoning: "It throws on an empty list.", test: TEST, edits: [EDIT] };

export const PASSED: Outcome = { status: "passed" };
export const FAILED: Outcome = { status: "failed", message: "Expected 0, got a TypeError" };

export const isAcceptance = ({ task, prompt }: ModelCall) => task === "ruling" && prompt.includes("# The test\n");

/** Finds the empty cart, writes `PROOF` and accepts it, unless `script` says otherwise. */
export const proving =
  (script?: Script): Script =>
  async (call) =>
    (await script?.(call)) ??
    (call.task === "proof" ? PROOF : call.lens === "correctness" ? found(EMPTY_CART) : undefined);

async function cartOf({ tree: { store, commit }, edits }: TestRequest) {
  const entry = (await store.tree(commit)).get(EDIT.path);
  return edits?.find(({ path }) => path === EDIT.path)?.content ?? String(entry && (await store.blob(entry)));
}

/** Runs nothing. Its test passes where the cart has a guard, unless `decide` gives another outcome. */
export const sandbox = {
  requests: [] as TestRequest[],
  decide: undefined as ((request: TestRequest) => Promise<Outcome | undefined> | Outcome | undefined) | undefined,
  works: true,
  install() {
    Object.assign(sandbox, { requests: [], decide: undefined, works: true });
    vi.spyOn(opening, "openSandbox").mockImplementation(sandbox.openSandbox);
  },
  async openSandbox(): Promise<OpenedSandbox> {
    if (!sandbox.works) return { ok: false, cause: "No bwrap in /opt/private.", remedy: "Install it." };
    const run = async (request: TestRequest) => {
      sandbox.requests.push(request);
      const isGuarded = /\?\.|length === 0/.test(await cartOf(request));
      const outcome = (await sandbox.decide?.(request)) ?? (isGuarded ? PASSED : FAILED);
      const output = `1 test\n${"message" in outcome ? outcome.message : "ok"}\n`;
      return { ...outcome, command: `node --test ${request.test.path}`, output, durationMs: 1, changedLockFiles: [] };
    };
    return { ok: true, sandbox: { run } };
  },
};
