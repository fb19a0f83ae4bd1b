import type { Gate } from "../../src/config/policy.js";
import { summaryComment } from "../../src/render/comments.js";
import { FULL_DETAIL } from "../../src/render/markdown.js";
import type { Finding, Proof, Report } from "../../src/review/report.js";
import { EMPTY_STATE } from "../../src/review/state.js";
import { NO_USAGE } from "../../src/review/usage.js";
import type { Draft } from "../../src/review/verdict/conclude.js";
import { finding, HEAD, report, review } from "../scoreboard/runs.js";

/** Made-up reviews, one of each shape that a summary takes. */

const LONG_PATH = "packages/checkout/src/features/refunds/PartialRefundCalculationService.ts";
const LENSES = ["security", "correctness", "error-handling"];
const reviews = ["alpha", "beta"].flatMap((model) => LENSES.map((lens) => review(model, lens)));
const text = "Lets an order be refunded in parts, and records each refund. Start at `refundOrder`.";
const proof: Proof = {
  ...{ status: "proven", passes: "base", writtenAt: HEAD, head: HEAD, usage: NO_USAGE, durationMs: 1, model: "alpha" },
  test: { path: "test/cart.spec.ts", content: "expect(cartTotal([])).toBe(0);\n" },
  failure: "AssertionError: expected the total of an empty cart to be 0, but got a TypeError",
};

function raised(number: number, more: Partial<Finding> = {}) {
  const audit = { model: "judge", ruling: "confirmed", independent: true, reasoning: "Traced.", evidence: [] } as const;
  return finding(`f${number}`, ["alpha correctness"], { number, audit: { ...audit, evidence: [] }, ...more });
}

const sample = (more: Partial<Draft>) => report({ reviews, overview: { text, model: "judge", head: HEAD }, ...more });
const refunds = { title: "Partial refunds can add up to more than the order's total", path: LONG_PATH };

export const SAMPLES = {
  blocking: sample({
    findings: [raised(1, { ...refunds, line: 25, endLine: 27 }), raised(2, { severity: "P2", proof })],
    skipped: [{ path: "package-lock.json", kind: "lock", reason: "lock file", incomplete: false }],
  }),
  clean: sample({}),
  incomplete: sample({
    reviews: reviews.map((run) =>
      run.lens === "security" ? { ...run, status: "failed", errorKind: "timeout", unreviewed: [LONG_PATH] } : run,
    ),
    skipped: [{ path: "src/huge.ts", reason: "too large", incomplete: true }],
  }),
  many: sample({
    findings: Array.from({ length: 14 }, (_, at) =>
      raised(at + 1, { title: refunds.title, severity: at < 1 ? "P0" : at < 3 ? "P1" : at < 9 ? "P2" : "P3" }),
    ),
  }),
};

export function summaryOf(of: Report, gate: Gate | "overridden" = "advisory") {
  return summaryComment(
    of,
    { inline: new Set(), link: () => "https://host.test/", gate, state: EMPTY_STATE },
    FULL_DETAIL,
  );
}
