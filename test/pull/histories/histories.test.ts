import { readFileSync } from "node:fs";
import { expect, it, vi } from "vitest";
import { MUTATIONS } from "./mutations.js";
import { search } from "./search.js";
import { ACTIONS } from "./steps.js";

vi.mock("../../../src/repo/mirror/mirror.js", async (original) => {
  const { Mirror } = await import("./memory-git.js");
  return { ...(await original<object>()), Mirror };
});
vi.mock("../../../src/repo/diff.js", async (original) => {
  const { listChangedFiles, readEdits } = await import("./memory-git.js");
  return { ...(await original<object>()), listChangedFiles, readEdits };
});

it("tells the truth about a pull request, however it got there", { timeout: 600_000 }, async () => {
  const { failure, counts } = await search(1, 25);

  expect(failure?.story).toBeUndefined();
  expect(Object.keys(counts.kinds).sort()).toEqual(Object.keys(ACTIONS).sort());
  expect(Object.keys(counts.twists)).toEqual(
    expect.arrayContaining(["judge down", "panel down", "refutes", "downgrades"]),
  );
  expect(Object.keys(counts.verdicts).sort()).toEqual(["blocking", "clean", "incomplete", "minor", "overridden"]);
});

it("has mutations that still fit the source", () => {
  expect(MUTATIONS.filter(({ file, from }) => !readFileSync(file, "utf8").includes(from))).toEqual([]);
});
