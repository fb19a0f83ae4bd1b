import { readFileSync } from "node:fs";
import { expect, it, vi } from "vitest";
import * as diff from "../../../src/repo/diff.js";
import * as mirror from "../../../src/repo/mirror/mirror.js";
import { listChangedFiles, Mirror, readEdits } from "./memory-git.js";
import { MUTATIONS } from "./mutations.js";
import { search } from "./search.js";
import { ACTIONS } from "./steps.js";

it("tells the truth about a pull request, however it got there", { timeout: 600_000 }, async () => {
  vi.spyOn(mirror, "Mirror", "get").mockReturnValue(Mirror);
  vi.spyOn(diff, "listChangedFiles", "get").mockReturnValue(listChangedFiles);
  vi.spyOn(diff, "readEdits", "get").mockReturnValue(readEdits);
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
