import { chmodSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, it } from "vitest";
import { makeRepo, tempDir } from "../support/fixtures.js";
import { commitEntries, lines, link, observe, POLICY } from "./helpers.js";

describe("any diff", () => {
  it("has nothing to review in a file that only moved", async () => {
    const { report, sent, skipped } = await observe(makeRepo({ "a.js": lines(9) }, { "a.js": null, "b.js": lines(9) }));

    expect(skipped).toEqual({ "b.js": "renamed only" });
    expect(report).toMatchObject({ verdict: "clean", shortfalls: ["Nothing to review"] });
    expect(sent).toBe("");
  });

  it("shows only the edit of a moved file, and reads its old version by either name", async () => {
    const repo = makeRepo({ "a.js": `${lines(30)}old();\n` }, { "a.js": null, "b.js": `${lines(30)}now();\n` });

    const { report, prompt, results } = await observe(repo, {
      tools: [
        ["read_file", { path: "a.js", side: "base", start_line: 31 }],
        ["read_file", { path: "b.js", side: "base", start_line: 31 }],
        ["grep", { pattern: "old", path: "b.js", side: "base" }],
      ],
      findings: [{ path: "a.js", quote: "old();" }],
    });

    expect(prompt).toContain("b.js (renamed from a.js, modified)");
    expect(prompt.match(/^\d+ [+-] .*/gm)).toEqual(["31 - old();", "31 + now();"]);
    expect(results).toEqual(["31   old();", "31   old();", "a.js:31: old();"]);
    expect(report.findings).toMatchObject([{ path: "b.js", side: "base", line: 31 }]);
  });

  it("reviews code that moves across the edge of `ignore` as added or deleted", async () => {
    const repo = makeRepo(
      { [POLICY]: "ignore: attic", "attic/in.js": "comesIn();\n", "out.js": "goesOut();\n" },
      { "attic/in.js": null, "in.js": "comesIn();\n", "out.js": null, "attic/out.js": "goesOut();\n" },
    );

    const { report, prompt } = await observe(repo);

    expect(report.files.toSorted()).toEqual(["in.js", "out.js"]);
    expect(prompt).toContain("1 + comesIn();");
    expect(prompt).toContain("1 - goesOut();");
  });

  it("reviews a deletion, and a file that becomes a folder", async () => {
    const repo = makeRepo({ guard: "checkOwner();\n" }, { guard: null, "guard/index.js": "open();\n" });

    const { report, prompt } = await observe(repo, { findings: [{ path: "guard", quote: "checkOwner();" }] });

    expect(prompt).toContain("guard (deleted)");
    expect(prompt).toContain("guard/index.js (added)");
    expect(report.findings).toMatchObject([{ path: "guard", side: "base", status: "confirmed" }]);
  });

  it("calls no model for an empty change", async () => {
    const { report, sent } = await observe(makeRepo(undefined, {}));

    expect(report).toMatchObject({ verdict: "clean", complete: true, files: [], skipped: [] });
    expect(sent).toBe("");
  });

  it("names mode changes and submodules without reviewing them", async () => {
    const repo = makeRepo({ "run.sh": "echo\n" }, { "empty.js": "" });
    chmodSync(path.join(repo.dir, "run.sh"), 0o755);
    repo.commit();
    commitEntries(repo, [["160000", "1".repeat(40), "lib"]]);

    const { report, skipped } = await observe(repo);

    expect(skipped).toEqual({ "run.sh": "only its mode changed", lib: "submodule", "empty.js": "empty file" });
    expect(report.complete).toBe(true);
  });

  it("does not let a submodule with a file's id hide that file, or stand in for one", async () => {
    const repo = makeRepo({ "guard.js": "check();\n" }, { "z.js": "backdoor();\n" });
    commitEntries(repo, [
      ["160000", repo.git("rev-parse", "HEAD:z.js"), "a"],
      ["160000", repo.git("rev-parse", "HEAD:guard.js"), "guard.js"],
    ]);

    const { report, prompt, skipped } = await observe(repo);

    expect(prompt).toContain("1 + backdoor();");
    expect(skipped).toEqual({ a: "submodule", "guard.js": "replaced by a submodule" });
    expect(report.complete).toBe(false);
  });

  it("never follows a link, out of the repository or past never_send", async () => {
    const canary = path.join(tempDir(), "canary");
    writeFileSync(canary, "CANARY\n");
    const repo = makeRepo({ [POLICY]: "never_send: .env", ".env": "CANARY\n", "same.js": ".env" }, {});
    link(repo, "outside", canary);
    link(repo, "folder", path.dirname(canary));
    link(repo, "same.js", ".env");
    repo.commit();

    const { prompt, results, sent } = await observe(repo, {
      tools: [
        ["read_file", { path: "outside" }],
        ["read_file", { path: "same.js" }],
        ["read_file", { path: "folder/canary" }],
        ["grep", { pattern: "CAN.RY" }],
      ],
    });

    expect(prompt).toMatch(/same\.js \(mode 100644 to 120000, a symbolic link.*\n\n```\n1 \+ \.env\n/);
    expect(results).toEqual([
      `A symbolic link to ${canary}. Links are not followed.`,
      "A symbolic link to .env. Links are not followed.",
      "Error: there is no such file. Try list_files.",
      "No matches.",
    ]);
    expect(sent).not.toContain("CANARY");
  });

  it("is not misled by lines that look like a patch's own", async () => {
    const forged = "x\r@@ -1,9 +1,9 @@\nindex 1..2\n";
    const { prompt } = await observe(makeRepo({ "a.txt": lines(3) }, { "a.txt": lines(3) + forged }));

    expect(prompt).toContain("3   line 3\n4 + x\r@@ -1,9 +1,9 @@\n5 + index 1..2\n");
  });
});

describe("an awkward path", () => {
  it.each([
    "with space/a b.js",
    " edges .js ",
    'say "hi".js',
    "app/[id]/*.{js,ts}",
    "two\nlines.js",
    "back\\slash.js",
    "--output=x.js",
    ":(exclude)a.js",
    "a/übersicht/合計.js",
    "cafe\u0301.js",
  ])("round-trips through the tools and a finding: %j", async (name) => {
    const shown = name.includes("\n") ? JSON.stringify(name) : name;
    const repo = makeRepo({ [name]: "old();\n", "app/i/decoy.js": "now();\n" }, { [name]: "now();\n" });

    const { report, results } = await observe(repo, {
      tools: [
        ["grep", { pattern: "now", path: shown }],
        ["read_file", { path: shown }],
        ["read_diff", { path: shown }],
        ["list_files", { path: shown }],
      ],
      findings: [{ path: shown, quote: "now();" }],
    });

    expect(results).toEqual([
      `${shown}:1: now();`,
      "1   now();",
      `## ${shown} (modified)\n1 - old();\n1 + now();`,
      shown,
    ]);
    expect(report.findings).toMatchObject([{ path: name, status: "confirmed" }]);
  });
});
