import { describe, expect, it } from "vitest";
import { builtInLens, builtInLensNames, CUSTOM_LENS_FOLDER, parseLens } from "../../src/config/lenses.js";
import { LIMITS } from "../../src/util/limits.js";
import { link, observe, onMain, POLICY } from "../repo/helpers.js";
import { makeRepo } from "../support/fixtures.js";
import type { Files } from "../support/repo.js";

const FILE = `${CUSTOM_LENS_FOLDER}/money.md`;

describe("a lens file", () => {
  it("is built in for each documented lens", () => {
    const lenses = builtInLensNames().map(builtInLens);

    expect(lenses.map(({ name }) => name)).toEqual(
      expect.arrayContaining(["conventions", "correctness", "error-handling", "performance", "security", "tests"]),
    );
    expect(builtInLens("security")).toMatchObject({ title: "Security", emoji: "🔒" });
  });

  it.each([
    "---\ntitle: Cents\nemoji: 💰\n---\nCheck rounding.\n",
    "---\r\nTitle: Cents\r\nEMOJI: 💰\r\n---\r\nCheck rounding.",
    "\n--- \rtitle: Cents\remoji: 💰\rglobs: [a]\r--- \r\rCheck rounding.",
    "---\ntitle: Cents\nemoji: 💰\ntools:\n  - Read, Grep\n---\nCheck rounding.",
  ])("is read as people save it: %j", (text) => {
    expect(parseLens(FILE, text)).toEqual({
      name: "money",
      title: "Cents",
      emoji: "💰",
      instructions: "Check rounding.",
    });
  });

  it("needs no front matter", () => {
    expect(parseLens("API_Design.MD", "Check names.")).toMatchObject({ name: "api-design", title: "Api design" });
  });

  it.each([
    ["---\ntitle: Cents\nCheck.", "the front matter is not closed. End it with a line of `---`."],
    ["---\ntitle: Cents\n---\n", "holds no instructions."],
    ["---\ntitle: Cents\nemoji: money\n---\nCheck.", "line 3: `emoji` must be one emoji, such as 🔒."],
  ])("is refused with the fix: %j", (text, message) => {
    expect(() => parseLens(FILE, text)).toThrow(`${FILE}: ${message}`);
  });
});

describe("a custom lens", () => {
  it("comes from the trusted side, and can replace a built-in one", async () => {
    const replaced = `${CUSTOM_LENS_FOLDER}/correctness.md`;
    const policy = `lenses: [Money, correctness]\nignore: ${CUSTOM_LENS_FOLDER}`;
    const repo = makeRepo(
      { [POLICY]: policy, [FILE]: "Check rounding.", [replaced]: "Check sums." },
      { [FILE]: "FROM HEAD", [replaced]: "FROM HEAD", "a.js": "a();" },
    );

    const { report, prompt, sent } = await observe(repo);

    expect(report.reviews.map(({ lens }) => lens)).toEqual(["money", "correctness"]);
    expect(prompt).toContain("## Correctness\n\nCheck sums.");
    expect(sent).toContain("Check rounding.");
    expect(sent).not.toContain("FROM HEAD");
  });

  it.each<[string, Files]>([
    ["which is no lens", {}],
    ["is over the limit of 256 KiB", { [FILE]: "a".repeat(LIMITS.configBytes + 1) }],
    ["name the same lens", { [FILE]: "a", [`${CUSTOM_LENS_FOLDER}/Money.md`]: "b" }],
    ["`never_send` covers", { [FILE]: "a", [POLICY]: "lenses: money\nnever_send: .github" }],
    ["is a symbolic link", { ".env": "CANARY" }],
  ])("is refused: %s", async (message, files) => {
    const repo = makeRepo({ [POLICY]: "lenses: money", ...files }, { [FILE]: "From head." });
    if (files[".env"]) onMain(repo, () => link(repo, FILE, "../../../.env"));

    await expect(observe(repo)).rejects.toThrow(message);
  });
});
