import { describe, expect, it } from "vitest";
import { EMPTY_CART, makeRepo, reviewRepo, startModel } from "../support/fixtures.js";
import { callTools, found } from "../support/model.js";

describe("the pipeline", () => {
  it("merges one defect from several models into one audited finding", async () => {
    const repo = makeRepo();
    const model = await startModel((call) => {
      if (call.lens !== "correctness") return undefined;
      return call.turn === 0 ? callTools(["read_file", { path: "src/cart.ts" }]) : found(EMPTY_CART);
    });

    const report = await reviewRepo(repo, model.env());

    expect(report).toMatchObject({
      version: 1,
      verdict: "blocking",
      complete: true,
      base: repo.git("rev-parse", "main"),
    });
    expect(report.findings).toMatchObject([
      {
        ...EMPTY_CART,
        status: "confirmed",
        models: ["fake/alpha", "fake/beta"],
        audit: { model: "fake/judge", independent: true },
      },
    ]);
    expect(report.reviews).toHaveLength(6);
  });
});
