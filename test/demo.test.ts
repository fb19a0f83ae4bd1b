import { execFile } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { Ajv } from "ajv";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { parsePolicy } from "../src/config/policy.js";
import { withBubblewrap } from "./sandbox/helpers.js";
import "./support/build.js";
import { startModel, tempDir } from "./support/fixtures.js";
import { found } from "./support/model.js";
import { findProgram } from "./support/programs.js";

const run = (args: string[], env = {}) =>
  promisify(execFile)(process.execPath, ["--import", "tsx", ...args], { env: { PATH: process.env.PATH, ...env } });

describe("the demo", () => {
  it.for([false, true])(
    "replays its recording, says so, and writes the page (sandbox: %s)",
    async (proves, { skip }) => {
      skip(proves && !withBubblewrap());
      const [out, onlyGit] = [tempDir(), tempDir()];
      symlinkSync(String(findProgram(["git"])), path.join(onlyGit, "git"));
      const { stdout } = await run(["demo/run.ts", "--out", out], proves ? {} : { PATH: onlyGit });

      expect(stdout).toMatch(/^Crosscheck: Blocking issues\n3 findings · 3 models × 3 lenses/);
      expect(stdout).toContain("replayed from a recording");
      expect(stdout.includes(" · Proven\n")).toBe(proves);
      const page = readFileSync(path.join(out, "review.html"), "utf8");
      expect(page.match(/<code class="language-suggestion">/g)).toHaveLength(3);
      expect(page).toContain("What it does:");
    },
  );

  it("uses the user's own models when they are set", async () => {
    const model = await startModel(({ task }) => (task === "intent" ? { criteria: [] } : undefined));
    const { stdout } = await run(["demo/run.ts", "--out", tempDir()], {
      ...model.env(["mine"], []),
      XDG_CONFIG_HOME: tempDir(),
    });

    expect(stdout).toMatch(/^Crosscheck: No material issues found\n.*Reviewed by your own models: fake\/mine/s);
    expect(model.of("review")).toHaveLength(3);
  });

  it.runIf(withBubblewrap())("can run a test of its repository, and waits for the proof", async () => {
    const quote = "input.amountCents > order.totalCents";
    const finding = {
      path: "src/refunds/service.ts",
      line: 25,
      quote,
      severity: "P1",
      title: "Refunds too much",
      body: "Twice.",
    };
    const content = `import assert from "node:assert/strict";
import { test } from "node:test";
import { refundOrder } from "../src/refunds/service.ts";
const tx: any = { query: async () => [{ amountCents: 90 }] };
const gateway: any = { refund: async () => ({}) };
const order: any = { status: "paid", totalCents: 100 };
test("limit", () => assert.rejects(refundOrder(tx, gateway, order, { requestId: "r", amountCents: 20, reason: "" })));
`;
    const edits = [{ path: finding.path, quote, replacement: `refundedCents + ${quote}` }];
    const model = await startModel(({ task, lens }) => {
      if (task === "proof") return { reasoning: "Ran it.", test: { path: "test/limit.spec.ts", content }, edits };
      return task === "intent" ? { criteria: [] } : lens === "correctness" ? found(finding) : undefined;
    });
    const env = { ...model.env(["mine"]), XDG_CONFIG_HOME: tempDir(), CROSSCHECK_SANDBOX: "bubblewrap" };

    expect((await run(["demo/run.ts", "--out", tempDir()], env)).stdout).toMatch(
      / · Proven\n.*✗ .*Missing expected rejection/s,
    );
  });
});

describe("the policy file's JSON Schema", () => {
  const committed = readFileSync("crosscheck.schema.json", "utf8");

  it("is the one that the code generates (npm run schema)", async () => {
    expect(committed).toBe((await run(["scripts/policy-schema.ts"])).stdout);
  });

  it("accepts the manual's example, as the code does, and refuses a mistake", () => {
    const valid = new Ajv().compile(JSON.parse(committed));
    const text =
      /```yaml\n(# yaml-language-server.*?)```/s.exec(readFileSync("docs/configuration.md", "utf8"))?.[1] ?? "";

    expect(parsePolicy({ name: "example", text }).gate).toBe("check");
    expect([valid(parse(text)), valid({ lenses: "security" }), valid({ gate: "strict" }), valid({ lens: [] })]).toEqual(
      [true, true, false, false],
    );
  });
});
