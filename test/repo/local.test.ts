import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { CART_AFTER, CART_BEFORE, cli, makeRepo, startModel, tempDir } from "../support/fixtures.js";
import { TestRepo } from "../support/repo.js";
import { lines, observe, onMain } from "./helpers.js";

const ADDED = "2 +   const first = items[0].price;";
const WORK = { options: { head: undefined } };

afterEach(() => vi.unstubAllEnvs());

function clone(repo: TestRepo, ...options: string[]) {
  const dir = path.join(tempDir(), "a clone");
  repo.git("config", "uploadpack.allowFilter", "true");
  // The source's current branch becomes the clone's default branch.
  repo.git("checkout", "--quiet", "main");
  repo.git("clone", "--quiet", "--branch=feature", ...options, `file://${repo.dir}`, dir);
  return dir;
}

async function refusal(...args: string[]) {
  const { code, stderr } = await cli(["review", ...args], (await startModel()).env());
  expect(code).toBe(2);
  return stderr;
}

describe("a repository of any kind", () => {
  it.each<[string, (repo: TestRepo) => string]>([
    ["a bare one", (repo) => clone(repo, "--bare")],
    ["a shallow one", (repo) => clone(repo, "--depth=2", "--no-single-branch")],
    ["a partial one", (repo) => clone(repo, "--filter=blob:none")],
    ["a partial one without trees", (repo) => clone(repo, "--filter=tree:0")],
    ["one with no checkout", (repo) => clone(repo, "--no-checkout")],
    ["a sparse one", (repo) => clone(repo, "--sparse", "--filter=blob:none")],
    ["one that borrows its objects", (repo) => clone(repo, "--reference", repo.dir)],
    ["a subfolder", (repo) => path.join(repo.dir, "docs")],
    ["the .git folder", (repo) => path.join(repo.dir, ".git")],
    [
      "a linked worktree",
      (repo) => {
        const dir = path.join(tempDir(), "linked");
        repo.git("worktree", "add", "--quiet", "--detach", dir);
        return dir;
      },
    ],
  ])("is reviewed with no options: %s", async (_, open) => {
    // Some systems turn off the fetches on demand that partial clones rely on.
    vi.stubEnv("GIT_NO_LAZY_FETCH", "0");
    const repo = makeRepo({ "src/cart.ts": CART_BEFORE, "docs/notes.md": "Untouched\n" });

    const { report, prompt, results } = await observe(repo, {
      tools: [["grep", { pattern: "Untouched" }]],
      options: { repo: open(repo), base: undefined, head: undefined },
    });

    expect(report).toMatchObject({ files: ["src/cart.ts"], head: repo.git("rev-parse", "feature"), complete: true });
    expect(prompt).toContain(ADDED);
    expect(results).toEqual(["docs/notes.md:1: Untouched"]);
  });

  it("is reviewed when it uses SHA-256", async () => {
    const repo = new TestRepo("--object-format=sha256");
    onTestFinished(() => repo.remove());
    const base = repo.commit({ "src/cart.ts": CART_BEFORE, ".gitattributes": "*.gen linguist-generated\n" });
    repo.write({ "src/cart.ts": CART_AFTER });

    const { report, prompt, results } = await observe(repo, { ...WORK, tools: [["grep", { pattern: "= first" }]] });

    expect(report.base).toBe(base);
    expect(prompt).toContain(ADDED);
    expect(results).toEqual(["src/cart.ts:3: let total = first;"]);
  });

  it("names the fix when it cannot be opened", async () => {
    const repo = makeRepo();
    const partial = clone(repo, "--filter=blob:none", "--bare");
    repo.git("-C", partial, "remote", "set-url", "origin", path.join(tempDir(), "gone"));

    expect(await refusal("--repo", tempDir())).toContain("Run inside one, or pass --repo.");
    expect(await refusal("--repo", path.join(repo.dir, "none"))).toContain("does not exist");
    expect(await refusal("--repo", repo.dir, "--base", "mian")).toContain("--base mian names no commit");
    expect(await refusal("--repo", repo.dir, "--head=--all")).toContain("--head --all names no commit");
    expect(await refusal("--repo", clone(repo, "--depth=1", "--no-single-branch"))).toContain("git fetch --unshallow");
    expect(await refusal("--repo", partial)).toContain("Check that `git fetch` works.");
  });
});

describe("the user's git configuration", () => {
  it("changes nothing, and neither do the change's own attributes", async () => {
    const attributes = "* diff=odd linguist-generated\n*.ts -diff binary\n";
    const repo = makeRepo({ "ü.txt": "total\n", "src/cart.ts": CART_BEFORE }, { ".gitattributes": attributes });
    repo.write({ "src/cart.ts": CART_AFTER });
    const review = () => observe(repo, { ...WORK, tools: [["grep", { pattern: "total$|\\bfirst\\b" }]] });
    const plain = await review();

    const home = tempDir();
    const [ran, script, config] = ["ran", "post-index-change", "config"].map((name) => path.join(home, name));
    writeFileSync(`${script}`, `#!/bin/sh\ntouch '${ran}'\n`, { mode: 0o755 });
    writeFileSync(
      `${config}`,
      `[diff]\nexternal = ${script}\nnoprefix = true\ncontext = 0\n[diff "odd"]\ntextconv = ${script}\n` +
        "[color]\nui = always\n[grep]\npatternType = fixed\ncolumn = true\n[commit]\ngpgSign = true\n" +
        `[core]\nquotePath = true\nhooksPath = ${home}\nfsmonitor = ${script}\nautocrlf = true\nsafecrlf = true\n`,
    );
    repo.git("replace", "feature", "main");
    repo.git("config", "include.path", `${config}`);
    vi.stubEnv("GIT_CONFIG_GLOBAL", config);
    vi.stubEnv("GIT_EXTERNAL_DIFF", script);
    vi.stubEnv("GIT_LITERAL_PATHSPECS", "1");
    vi.stubEnv("GIT_DIR", home);
    const configured = await review();

    expect(plain.prompt).toContain(ADDED);
    expect(plain.results[0]).toMatch(/^src\/cart.ts:2: .*ü.txt:1: total$/s);
    expect([configured.prompt, configured.results]).toEqual([plain.prompt, plain.results]);
    expect(configured.report.head).toBe(plain.report.head);
    expect(existsSync(`${ran}`)).toBe(false);
  });
});

describe("uncommitted work", () => {
  const stateOf = (repo: TestRepo) => ({
    index: readFileSync(path.join(repo.dir, ".git/index")),
    files: readdirSync(path.join(repo.dir, ".git"), { recursive: true }).sort(),
  });

  it("is reviewed from any folder, with the user's index and objects left as they were", async () => {
    const repo = makeRepo({ "sub/edited.js": "a();\n", "deleted.js": "gone();\n", ".gitignore": "*.log\n" }, {});
    repo.write({ "staged.js": "staged();\n", "announced.js": "announced();\n" });
    repo.git("add", "staged.js");
    repo.git("add", "--intent-to-add", "announced.js");
    repo.write({ "sub/edited.js": "b();\n", "deleted.js": null, "notes ü.txt": "PRIVATE\n", "run.log": "PRIVATE\n" });
    const before = stateOf(repo);

    const { report, prompt, sent, skipped } = await observe(repo, {
      options: { head: undefined, repo: path.join(repo.dir, "sub") },
      tools: [
        ["grep", { pattern: "." }],
        ["list_files", {}],
      ],
    });

    expect(prompt.match(/^1 [+-] .*/gm)?.sort()).toEqual([
      "1 + announced();",
      "1 + b();",
      "1 + staged();",
      "1 - a();",
      "1 - gone();",
    ]);
    expect(report).toMatchObject({ uncommitted: true, complete: true });
    expect(skipped).toEqual({ "notes ü.txt": expect.stringContaining("untracked") });
    expect(sent).not.toMatch(/PRIVATE|notes ü/);
    expect(stateOf(repo)).toEqual(before);
  });

  it("is left out when --head is given", async () => {
    const repo = makeRepo();
    rmSync(path.join(repo.dir, "src"), { recursive: true });

    const { report, prompt } = await observe(repo);

    expect(report.uncommitted).toBe(false);
    expect(prompt).toContain(ADDED);
  });

  it("shows a merge's conflicts, but not what the merge brings from the default branch", async () => {
    const repo = makeRepo({ "a.js": "base();\n" }, { "a.js": "ours();\n" });
    onMain(repo, () => repo.write({ "a.js": "theirs();\n", "theirs.js": lines(3) }));
    expect(() => repo.git("merge", "main")).toThrow();
    const before = stateOf(repo);

    const { report, prompt } = await observe(repo, WORK);

    expect(report.files).toEqual(["a.js"]);
    expect(prompt).toContain("1 + <<<<<<< HEAD\n2 + ours();");
    expect(stateOf(repo)).toEqual(before);
  });
});
