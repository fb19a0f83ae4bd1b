import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { statfs } from "node:fs/promises";
import path from "node:path";
import { expect, it } from "vitest";
import { findMirrors } from "../../src/repo/mirror/cache.js";
import { startApp } from "../support/app.js";
import { CART_BEFORE, EMPTY_CART } from "../support/fixtures.js";
import { mockStatfs } from "../support/mocks.js";
import { callTools, found } from "../support/model.js";

it("finishes a review whose mirror is lost half way, and then says what does not fit", async () => {
  const app = await startApp({
    base: { "src/cart.ts": CART_BEFORE, "src/tax.ts": "export const RATE = 21;\n" },
    policy: "lenses: [correctness]",
    env: { CROSSCHECK_MODELS: "fake/alpha", CROSSCHECK_MIRROR_GB: "0.0001" },
  });
  const dataDir = app.env.CROSSCHECK_DATA_DIR ?? "";
  app.model.script = async ({ task, turn }) => {
    if (task !== "review") return undefined;
    if (turn > 0) return found(EMPTY_CART);
    const [mirror = dataDir] = await findMirrors(dataDir);
    rmSync(path.join(mirror, "objects"), { recursive: true });
    return callTools(["grep", { pattern: "RATE =" }]);
  };
  await app.open();
  expect(app.model.of("review").at(-1)?.toolResults.join()).toContain("export const RATE = 21;");
  expect(app.check()?.output?.title).toBe("Blocking issues");

  await app.send(app.push({ "image.png": randomBytes(200_000) }));
  expect(app.check()?.output?.title).toBe("Review incomplete: no room for the code");
  expect(app.summary()).toContain("CROSSCHECK_MIRROR_GB");

  mockStatfs().mockResolvedValue({ ...(await statfs(dataDir)), blocks: 1000, bavail: 0 });
  const ready = await fetch(`${app.url}/readyz`);
  expect([ready.status, await ready.text()]).toEqual([503, "the data folder's disk is too full\n"]);
});
