import { writeFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, it, vi } from "vitest";
import { readClaimsFile } from "../src/cli/claims-file.js";
import { matchGlobs } from "../src/config/globs.js";
import { parsePolicy } from "../src/config/policy.js";
import { parseCommands } from "../src/pull/commands/grammar.js";
import { fit } from "../src/render/fit.js";
import { type Detail, prose } from "../src/render/markdown.js";
import { findSymbol } from "../src/repo/symbols.js";
import { chooseWorkload } from "../src/review/carry/coverage.js";
import { findQuote } from "../src/review/citations/quotes.js";
import { readReviewAnswer } from "../src/review/conversation/answers.js";
import type { Plan } from "../src/review/plan.js";
import { Masker } from "../src/secrets/mask.js";
import { LimitError } from "../src/util/errors.js";
import { LIMITS } from "../src/util/limits.js";
import { commitEntries, lines, observe, openSnapshot } from "./repo/helpers.js";
import { EMPTY_CART, makeRepo, reviewRepo, startModel, tempDir } from "./support/fixtures.js";
import { lowerLimits } from "./support/mocks.js";
import { found } from "./support/model.js";

// Input at the real limits takes seconds to make. With no room in the caches, every file is read again for each use.
lowerLimits({
  findings: 3,
  hunks: 2,
  cacheBytes: 0,
  touchedFiles: 20,
  listingBytes: 20_000,
  fileLines: 1000,
  dataItems: 500,
  claimsFileBytes: 5000,
  attributesMs: 1,
});

describe("a repository", () => {
  it.each([
    ["touches over the limit of 20 files", 21, "a"],
    ["list of files is over the limit", 19, "a".repeat(2000)],
    ["path is over the limit of 4,096 characters", 1, "a".repeat(4097)],
  ])("is refused before any call when its %s", async (words, count, name) => {
    const repo = makeRepo();
    const id = repo.git("rev-parse", "HEAD:src/cart.ts");
    commitEntries(
      repo,
      Array.from({ length: count }, (_, at) => ["100644", id, `${at}/${name}`]),
    );
    const model = await startModel();

    const error = await reviewRepo(repo, model.env()).catch((thrown: unknown) => thrown);

    expect(error).toBeInstanceOf(LimitError);
    expect(String(error)).toContain(words);
    expect(model.calls).toEqual([]);
  });

  it("is refused when git takes too long over its attributes", async () => {
    const attributes = Array.from({ length: 999 }, (_, at) => `*a*${at} linguist-generated\n`).join("");
    const files = Object.fromEntries(Array.from({ length: 19 }, (_, at) => [`${"a".repeat(200)}${at}.js`, lines(1)]));
    const model = await startModel();

    await expect(reviewRepo(makeRepo({ ".gitattributes": attributes }, files), model.env())).rejects.toThrow(
      "`.gitattributes` took git over the limit",
    );
    expect(model.calls).toEqual([]);
  });

  it("has its files with too many lines or values named, and the rest reviewed, masked and hidden as ever", async () => {
    const token = `ghp_${"a1B2c3".repeat(6)}`;
    const { report, skipped, sent, results } = await observe(
      makeRepo(
        { ".env": lines(1001, "SECRET") },
        {
          "long.js": lines(1001),
          "copy.js": lines(1001, "SECRET"),
          "a.ipynb": JSON.stringify({ cells: [{ cell_type: "code", source: "x", outputs: Array(500).fill(0) }] }),
          "yarn.lock": lines(501, "#"),
          "a.js": `const token = "${token}";\n`,
        },
      ),
      {
        tools: [
          ["read_file", { path: "long.js" }],
          ["grep", { pattern: "SECRET 7$|token" }],
        ],
      },
    );

    expect(skipped).toEqual({
      "long.js": "over the limit of 1,000 lines for one file",
      "copy.js": "a copy of a file that is never sent",
      "a.ipynb": "over the limit of 2 MiB of cells, or 500 values, for one notebook",
      "yarn.lock": "lock file",
    });
    expect(report).toMatchObject({ verdict: "incomplete", files: ["a.js"], credentials: [{ path: "a.js", line: 1 }] });
    expect(results).toEqual([
      "Not shown: it is over the limit of 1,000 lines for one file.",
      'a.js:1: const token = "[redacted]";',
    ]);
    expect(sent).not.toContain(token);
  });

  it("has the hunks past the limit joined, so that no changed line is lost", async () => {
    const snapshot = await openSnapshot(
      makeRepo({ "a.js": lines(9) }, { "a.js": lines(9).replace(/line [2468]/g, "new") }),
    );

    const diffs = await Promise.all(snapshot.files.map((file) => snapshot.diff(file)));

    expect(diffs[0]?.edits).toEqual([
      { baseStart: 2, baseCount: 1, headStart: 2, headCount: 1 },
      { baseStart: 4, baseCount: 5, headStart: 4, headCount: 5 },
    ]);
  });

  it("has no more of its diff kept than the budget could pay for, the riskiest first", async () => {
    const snapshot = await openSnapshot(makeRepo({}, { "a.md": lines(99), "b.js": lines(99), "login.js": lines(99) }));
    const plan = {
      files: snapshot.files,
      budget: { tokens: 100 },
      request: {},
      panel: [],
      auditors: [],
      guidance: [],
      lenses: [{ name: "security", instructions: "" }],
    };

    const { batches, beyondBudget } = await chooseWorkload(snapshot, plan as unknown as Plan, {});

    expect(batches).toMatchObject([{ parts: [{ file: { path: "login.js" } }], diffs: [], incremental: false }]);
    expect(beyondBudget).toEqual(["b.js", "a.md"]);
  });

  it("gets a text match for a name that is nested too deeply to place", async () => {
    const snapshot = await openSnapshot(
      makeRepo({}, { "a.js": `total();\n${"[".repeat(300)}total${"]".repeat(300)}\n` }),
    );

    expect((await findSymbol(snapshot, "head", "total")).occurrences).toMatchObject([
      { role: "call" },
      { role: "text" },
    ]);
  });
});

describe("findings past the limit", () => {
  const TITLES = ["Overflow", "Race", "Leak", "Injection"];
  const finding = (file: string, at: number, severity: string) => ({
    path: file,
    line: at + 1,
    quote: `line ${at + 1}`,
    severity,
    title: TITLES[at],
    body: TITLES[at],
  });

  it("go unjudged, the mildest first, and the review is incomplete", async () => {
    const findings = ["P3", "P2", "P2", "P0"].map((severity, at) => finding("a.js", at, severity));

    const { report, skipped } = await observe(makeRepo({}, { "a.js": lines(4), "b.js": lines(1) }), { findings });

    expect(report.findings.map(({ title }) => title)).toEqual(["Injection", "Race", "Leak"]);
    expect(report).toMatchObject({
      complete: false,
      files: ["b.js"],
      notes: [expect.stringContaining("1 claim went unjudged")],
    });
    expect(skipped).toEqual({ "a.js": "some of its findings are over the limit of 3" });
  });

  it("count with those on record, and are not forgotten by the next review", async () => {
    const repo = makeRepo({}, { "a.js": lines(4), "b.js": lines(4) });
    const findings = [0, 1, 2].map((at) => finding("a.js", at, "P2"));
    const model = await startModel(({ lens }) => (lens === "security" ? found(...findings) : undefined));
    const env = { ...model.env(["alpha"], []), CROSSCHECK_DATA_DIR: tempDir() };
    const review = () => reviewRepo(repo, env, { base: "main", head: undefined, remember: true });
    expect((await review()).complete).toBe(true);

    findings.push(finding("b.js", 3, "P2"));
    for (const count of [5, 6]) {
      repo.commit(count === 5 ? { "b.js": lines(5) } : { "c.js": lines(1) });
      const report = await review();
      expect(report.findings).toHaveLength(3);
      expect(report).toMatchObject({ complete: false, skipped: [{ path: "b.js", incomplete: true }] });
      expect(model.of("review").at(-1)?.prompt).toContain("5 + line 5");
    }
  });

  it.each([
    ["4 results in", Array(4).fill({ message: { text: "Wrong" } })],
    ["is over the limit of 5 KiB", [{ message: { text: "a".repeat(5000) } }]],
    ["or 500 values", Array(500).fill(0)],
  ])("are refused in a SARIF file: %s", async (words, results) => {
    const file = path.join(tempDir(), "a.sarif");
    writeFileSync(file, JSON.stringify({ runs: [{ tool: { driver: { name: "Lint" } }, results }] }));

    await expect(readClaimsFile(file, async () => [])).rejects.toThrow(words);
  });
});

describe("a model's text", () => {
  it("is cut where it is kept on record, and sent back where a cut would change its meaning", () => {
    const long = "a".repeat(LIMITS.findingChars + 500);
    const reply = found({ ...EMPTY_CART, body: long }, { ...EMPTY_CART, quote: long });

    const [cut, faulty] = readReviewAnswer(JSON.stringify(reply)).answer?.findings ?? [];

    expect(cut?.body).toMatch(/^a{10000} .*500/);
    expect(faulty).toMatchObject({ quote: "", problem: expect.stringContaining("quote") });
  });

  it.each([1, 900, 2000])("is found on line %i of a file that repeats it 2,000 times", (line) => {
    expect(findQuote(Array(2000).fill("return total;"), "return total;", line)).toMatchObject({ line });
  });

  it("makes the same comment whether or not the rendering pauses", async () => {
    const render = vi.fn((detail: Detail) => prose("@all <b> ".repeat(500), detail));

    const comment = await fit(render, 1500);

    expect(comment.split("\n\n<sub>")[0]).toBe(render(render.mock.lastCall?.[0] as Detail));
    expect(comment).toMatch(/^`@all` \\<b> .*\n\n<sub>Shortened/);
    expect(comment.length).toBeLessThanOrEqual(1500);
  });

  it("is masked whole where a secret overlaps itself", async () => {
    expect(await new Masker(["a1a1a1a1"]).text(`x ${"a1".repeat(99)} a1a1a1a1.`)).toBe("x [redacted] [redacted].");
  });
});

describe("a comment", () => {
  it.each([
    ["lists", `${"- ".repeat(4900)}x`],
    ["quotes", `${">".repeat(16)} x`],
    ["numbers after a carriage return", `a\r${"1. ".repeat(16)}x`],
    ["lines", "a\n".repeat(1000)],
    ["short lists", "- - - - a\n".repeat(200)],
  ])("is read for commands only up to too many %s", (_, costly) => {
    expect(parseCommands(`/crosscheck help\n\n${costly}\n\n/crosscheck pause`)).toEqual([{ name: "help" }]);
  });

  it("is read past ordinary nesting", () => {
    expect(parseCommands("> - 1. a\n\n/crosscheck pause")).toEqual([{ name: "pause" }]);
  });
});

describe("a policy", () => {
  it.each([
    ["20,000 keys, values and marks", Array.from({ length: 6000 }, (_, at) => `k${at}: 1\n`).join("")],
    ["10,000 values", `ignore: ${"a,".repeat(10_000)}`],
    ["10,000 values", `ignore: &a "${"a,".repeat(500)}"\ninstructions: [${"{text: a, paths: *a},".repeat(50)}]`],
  ])("is refused past %s", (limit, text) => {
    expect(() => parsePolicy({ name: "policy", text })).toThrow(`policy: is over the limit of ${limit}`);
  });

  it.each([
    ["lists", "a0: &a0 []\n", (alias: string) => `[${alias}, ${alias}]`],
    ["merges", "%YAML 1.1\n---\na0: &a0 {}\n", (alias: string) => `{<<: [${alias}, ${alias}]}`],
    ["keys", `a0: &a0 ${"{".repeat(40)}a${"}".repeat(40)}\n`, () => "1"],
    ["itself", "a0: &a0 [*a0]\n", () => "1"],
  ])("is refused before it is written out: %s", (_, first, twice) => {
    const text =
      first + Array.from({ length: 45 }, (_, at) => `a${at + 1}: &a${at + 1} ${twice(`*a${at}`)}\n`).join("");

    expect(() => parsePolicy({ name: "policy", text })).toThrow("repeats over 256 KiB");
  });

  it("is refused for a test command past the limit", () => {
    const text = `prove:\n  test: ${"node ".repeat(2000)}{file}`;

    expect(() => parsePolicy({ name: "policy", text })).toThrow("over the limit of 10,000 characters");
  });

  it("gives no answer, rather than a wrong one, for a path that its globs take too long on", () => {
    const matches = matchGlobs(["*!(*a*a)".repeat(50)]);

    expect(() => matches("a".repeat(4000))).toThrow(LimitError);
    expect(matches("b")).toBe(true);
  });
});
