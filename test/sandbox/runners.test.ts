import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { interpret } from "../../src/sandbox/outcome.js";
import { invocationOf } from "../../src/sandbox/runners.js";
import type { Outcome } from "../../src/sandbox/sandbox.js";
import { runsWith } from "../support/programs.js";
import { setUp, withBubblewrap } from "./helpers.js";
import { RUNNERS } from "./samples.js";

const verdictOf = (outcome: Outcome) => (outcome.status === "inconclusive" ? outcome.reason : outcome.status);

function outcomeOf(test: string, path: string, code: number | null, report: string, output = "") {
  const invocation = invocationOf({ test }, { path, content: "" });
  return interpret({ code, output, report: `\n\n${report}` }, invocation, { path: `/work/${path}`, content: "" });
}

describe.each(Object.entries(RUNNERS))("the recorded report of %s", (runner, { recipe, path, samples }) => {
  const recorded = JSON.parse(readFileSync(new URL(`reports/${runner}.json`, import.meta.url), "utf8"));

  it.each(Object.entries(samples))("on a file that %s", (name, [, verdict, message]) => {
    const outcome = outcomeOf(recipe.test, path, recorded[name].code, recorded[name].report);
    expect(verdictOf(outcome)).toBe(verdict);
    if (message) expect(outcome).toMatchObject({ message: expect.stringMatching(message) });
  });

  it("shows nothing when it is cut short or absent, or when the runner then fails", () => {
    const { passes, fails } = recorded;
    const outcomes = [
      outcomeOf(recipe.test, path, 1, fails.report.slice(0, -30)),
      outcomeOf(recipe.test, path, 0, ""),
      outcomeOf(recipe.test, path, 1, passes.report),
    ];
    expect(outcomes.map(({ status }) => status)).toEqual(Array(3).fill("inconclusive"));
  });
});

describe("a command", () => {
  it.each([
    ["pnpm exec vitest run {file} --bail 1", / a\/t --reporter=default --reporter=json \S+ --bail 1$/],
    ["node node_modules/jest/bin/jest.js {file}", / a\/t --runTestsByPath --json /],
    ["uv run pytest -q '{file}'", / a\/t --junitxml=/],
    [".venv/bin/python -m pytest {file}", / a\/t --junitxml=/],
    ["node --import tsx --test {file}", /--test --test-reporter=spec .* a\/t$/],
    ["CGO_ENABLED=0 go test -race {file}", /go test -json >\S+ -race \.\/a -run '\^\(TestA\|TestÜ\)\$'$/],
    ["bin/not-jest --config vitest.config.ts {file}", /^bin\/not-jest --config vitest.config.ts a\/t$/],
  ])("%s asks for the report that its runner has", (test, line) => {
    const content = "func TestA(t *testing.T) {}\nfunc helper() {}\nfunc TestÜ (t *testing.T) {}";
    expect(invocationOf({ test }, { path: "a/t", content }).line).toMatch(line);
  });

  it("is shown as it would be typed", () => {
    const recipe = { test: "npx vitest run {file}", build: "make", dir: "web" };
    const { shown } = invocationOf(recipe, { path: "web/a b.test.ts", content: "" });
    expect(shown).toBe("cd web && make && npx vitest run 'a b.test.ts'");
  });

  it.each([
    [0, "", "passed"],
    [1, "Expected 3, got -1", "failed"],
    [1, "cannot load such file -- absent (LoadError)", "error"],
    [1, "SyntaxError: Unexpected token", "error"],
    [127, "sh: rspec: not found", "error"],
    [139, "", "error"],
  ])("of another runner, which ends with %i and prints %j, is taken for: %s", (code, output, verdict) => {
    expect(verdictOf(outcomeOf("rspec {file}", "a", code, "", output))).toBe(verdict);
  });
});

describe.runIf(withBubblewrap())("in the sandbox", () => {
  const hasPytest = runsWith("pytest", () => spawnSync("python3", ["-Ic", "import pytest"]).status === 0);

  it.each([
    ['import * as lib from "../lib.mjs"', "lib.absent()", "error"],
    ['const lib = await import("../lib.mjs")', "new lib.Absent()", "error"],
    ['import * as lib from "../lib.mjs"', "lib.first(1)", "failed"],
  ])("after %s, a test that %s does not throw is taken for: %s", async (header, call, verdict) => {
    const { sh } = await setUp({ "lib.mjs": "export const first = (items) => items.at(0);" }, {}, { env: process.env });
    const content = `import assert from "node:assert"; import { test } from "node:test"; ${header};
      test("a", () => assert.doesNotThrow(() => ${call}));`;
    const result = await sh("", { recipe: { test: "node --test {file}" }, test: { path: "test/a.test.mjs", content } });
    expect([verdictOf(result), result.output]).toEqual([verdict, expect.stringContaining("is not a")]);
  });

  it.for(hasPytest ? ["node", "pytest"] : ["node"])("%s fails, and passes with the fix", async (runner) => {
    const { recipe, path, files, samples } = RUNNERS[runner] ?? expect.unreachable();
    const [content = "", , message = /^$/] = samples.fails ?? [];
    const { sh } = await setUp(files, {}, { env: process.env });
    const request = { recipe, test: { path, content } };
    const edits = Object.entries(files).map(([path, text]) => ({ path, content: text.replace("a - b", "a + b") }));
    expect(await sh("", request)).toMatchObject({ status: "failed", message: expect.stringMatching(message) });
    expect(await sh("", { ...request, edits })).toMatchObject({ status: "passed" });
  });
});
