import { describe, expect, it } from "vitest";
import { startApp, until } from "../../support/app.js";
import { EMPTY_CART } from "../../support/fixtures.js";
import { found, hang, ruled } from "../../support/model.js";

describe("a command around a running review", () => {
  it("`fix` commits nothing that was not there to be read when it was typed", async () => {
    let typed = false;
    const app = await startApp({
      policy: "fix: true",
      script: async (call) => {
        await until(() => expect(typed).toBe(true));
        return call.task === "ruling"
          ? ruled(call, "confirmed", { suggestionOk: true })
          : found({ ...EMPTY_CART, suggestion: "  const first = 0;" });
      },
    });
    app.github.grant({ contents: "write" });
    const head = app.pr.headSha;
    await app.deliver(app.pr.event("opened"));
    await until(() => expect(app.model.calls).not.toEqual([]));
    await app.deliver(app.pr.commentEvent(app.pr.addComment("maintainer", "/crosscheck fix")));
    await until(async () =>
      expect((await app.store.jobs.list()).filter(({ kind }) => kind === "work")).toHaveLength(2),
    );
    typed = true;
    await app.idle();

    expect(app.reply()).toContain("A review was still running, so nothing was committed.");
    expect(app.pr.headSha).toBe(head);
  });

  it("a push cancels the review that `resume` started", async () => {
    const app = await startApp({ script: ({ prompt }) => (prompt.includes("later.ts") ? undefined : hang) });
    await app.command("/crosscheck pause");
    await app.deliver(app.pr.commentEvent(app.pr.addComment("maintainer", "/crosscheck resume")));
    await until(() => expect(app.model.calls).not.toEqual([]));
    await app.send(app.push({ "later.ts": "run();\n" }));

    await app.model.calls[0]?.closed;
    expect(app.check()?.conclusion).toBe("success");
  });

  it("the author of a fork that needed no admission may ask for a review", async () => {
    const app = await startApp({ pull: { fork: true }, env: { CROSSCHECK_FORKS: "review" } });
    await app.open();
    await app.command("/crosscheck review", "contributor");

    expect(app.model.of("review")).toHaveLength(12);
  });
});
