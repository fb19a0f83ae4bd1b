import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/util/limits.js";
import { CART_BEFORE, makeRepo, reviewRepo, startModel } from "../support/fixtures.js";
import { lowerLimits } from "../support/mocks.js";
import { raw, say } from "../support/model.js";
import { POLICY } from "./helpers.js";

// Streaming the real limit takes seconds.
lowerLimits({ responseBytes: 2 ** 21 });

/** Comments in an event stream are no part of the reply, so only the limit on bytes ends them. */
function* padding() {
  for (const comment = `:${" ".repeat(2 ** 12)}\n\n`; ; ) yield comment;
}

const flood = raw((response) => {
  Readable.from(padding()).pipe(response.writeHead(200, { "content-type": "text/event-stream" }));
});

describe("the limits on a reply", () => {
  it.each([
    ["text", say({ content: "a".repeat(LIMITS.replyChars + 1) })],
    ["bytes", flood],
  ])("fail a lens after one more try when a model sends too much %s", async (_, answer) => {
    const repo = makeRepo({ "src/cart.ts": CART_BEFORE, [POLICY]: "lenses: security" });
    const model = await startModel(() => answer);

    const report = await reviewRepo(repo, model.env(["alpha"], []));

    expect(report).toMatchObject({ verdict: "incomplete", reviews: [{ status: "failed", errorKind: "runaway" }] });
    expect(model.calls).toHaveLength(2);
  });
});
