import { describe, expect, it } from "vitest";
import { startShop } from "./shop.js";

const REPO = "GET /repos/{owner}/{repo}";

describe("a review", () => {
  it.each([
    [`${REPO}/compare/{basehead}`, 403],
    [`${REPO}/compare/{basehead}`, 503],
    [`${REPO}/commits/{ref}/check-runs`, 404],
  ])("is posted once, with one check, when %s answers %i", async (route, status) => {
    const app = await startShop();
    app.github.failNext(route, { status, times: Infinity });
    await app.open();
    await app.open();
    expect(app.headline()).toBe("Blocking issues");
    expect([app.pr.comments.length, app.threads().length]).toEqual([1, 1]);
    expect(app.repo.checkRuns).toMatchObject([{ status: "completed", conclusion: "neutral" }]);
  });

  it("has one summary when the App's own name cannot be looked up at first", async () => {
    const app = await startShop();
    app.github.failNext("GET /app", { status: 403 });
    await app.deliver(app.pr.event("opened"));
    await expect.poll(() => app.check()?.status, { timeout: 45_000 }).toBe("completed");
    expect(app.pr.comments).toHaveLength(1);
    expect(app.headline()).toBe("Blocking issues");
  });
});
