import { describe, expect, it } from "vitest";
import { start } from "../../pull/commands/helpers.js";
import { withBubblewrap } from "../../sandbox/helpers.js";
import { CART_AFTER, CART_BEFORE, EMPTY_CART, makeRepo, reviewRepo, startModel } from "../../support/fixtures.js";
import { callTools, found, type Script } from "../../support/model.js";
import { EDIT, ON, POLICY } from "./stand-ins.js";

const CART = "src/cart.mjs";
const FIX = { ...EDIT, path: CART };
const testOf = (assertion: string, from = `../${CART}`) => ({
  path: "test/empty-cart.test.mjs",
  content: `import assert from "node:assert";
import { test } from "node:test";
import { cartTotal } from "${from}";
test("an empty cart", () => { ${assertion} });
`,
});
const SHOWS_IT = testOf("assert.doesNotThrow(() => cartTotal([]));");

const writes =
  (test: object): Script =>
  ({ task, turn, lens }) => {
    if (lens === "correctness") return found({ ...EMPTY_CART, path: CART });
    if (task !== "proof") return undefined;
    return turn === 0 ? callTools(["run_test", test]) : { reasoning: "Ran it.", test, edits: [FIX] };
  };

describe.runIf(withBubblewrap())("a proof in the real sandbox", () => {
  it("is posted, committed by `fix`, and then shows the finding fixed with no ruling", async () => {
    const app = await start({
      base: { [CART]: CART_BEFORE },
      head: { [CART]: CART_AFTER },
      policy: `${POLICY}fix: true`,
      env: ON,
      script: writes(SHOWS_IT),
    });
    app.github.grant({ contents: "write" });
    await app.open();
    expect(app.model.of("proof")[1]?.toolResults).toEqual([expect.stringContaining("Outcome: failed")]);
    expect(app.summary().split("<details>")[0]).toMatch(/· Proven ·.*unwanted exception/s);

    await app.command("/crosscheck fix");
    app.model.script = () => undefined;
    app.model.calls.length = 0;
    await app.send(app.pr.event("synchronize"));

    expect(app.summary()).toContain("✅ **Fixed**");
    expect(app.model.of("ruling")).toEqual([]);
  });

  it.each([
    ["misses the trigger", testOf("assert.equal(cartTotal([{ price: 2 }]), 2);"), { status: "not_reproduced" }],
    ["does not load", testOf("", "../absent.mjs"), { status: "inconclusive", reason: "error" }],
    ["takes a file's place", { ...SHOWS_IT, path: CART }, { status: "inconclusive", reason: "refused" }],
  ])("is not made by a test that %s", async (_, test, proof) => {
    const repo = makeRepo({ [CART]: CART_BEFORE, ".github/crosscheck.yml": POLICY }, { [CART]: CART_AFTER });
    const model = await startModel(writes(test));

    expect((await reviewRepo(repo, { ...model.env(["alpha"]), ...ON })).findings).toMatchObject([{ proof }]);
  });
});
