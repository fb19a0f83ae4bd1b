import { describe, expect, it, onTestFinished } from "vitest";
import { parsePolicy } from "../../src/config/policy.js";
import { asRuleFile } from "../../src/config/rule-formats.js";
import { readRules } from "../../src/config/rules.js";
import { openLocal } from "../../src/repo/local.js";
import { fitRules } from "../../src/review/rules.js";
import { LIMITS } from "../../src/util/limits.js";
import { makeRepo } from "../support/fixtures.js";
import type { Files } from "../support/repo.js";

const MDC = ".cursor/rules/team/a.mdc";
const COPILOT = ".github/instructions/a.instructions.md";
const RABBIT = ".coderabbit.yaml";

const read = (file: string, text: string) => asRuleFile(file)?.format.read(text);
const headed = (header: string) => `---\n${header}\n---\nRULE`;

async function rulesOf(files: Files, changed?: string[], hides = (_: string) => false) {
  const { store, trusted } = await openLocal({ repo: makeRepo(files).dir, head: "feature" });
  onTestFinished(() => store.close());
  return readRules(store, trusted, parsePolicy(undefined), hides, changed);
}

describe("a rule file", () => {
  it.each([
    ["AGENTS.md", ""],
    ["web/GEMINI.md", "web/"],
    ["web/.claude/CLAUDE.md", "web/"],
    ["web/.cursor/rules/review.md", "web/"],
    [".claude/rules/api/CLAUDE.md", ""],
    [".gemini/styleguide.md", ""],
    [".cursorrules", ""],
    ["docs/providers/gemini.md", undefined],
    ["docs/review.md", undefined],
    ["SUBAGENTS.md", undefined],
    [".github/instructions/README.md", undefined],
  ])("at %s covers the folder %j", (file, folder) => {
    expect(asRuleFile(file)?.folder).toBe(folder);
  });

  it.each([
    [MDC, "description: Use: hooks\nglobs: *.tsx,*.ts\nalwaysApply: false", ["*.tsx", "*.ts"]],
    [MDC, "globs: **/*.{ts, tsx}, app/[id]/** # pages", ["**/*.{ts,tsx}", "app/[id]/**"]],
    [MDC, `globs: ["a/**", 'b/**']`, ["a/**", "b/**"]],
    [MDC, 'globs: [\n  "a/**",\n  "b/**",\n]\ndescription: x', ["a/**", "b/**"]],
    [MDC, "globs: *.ts *.tsx; My Files/**", ["*.ts", "*.tsx", "My Files/**"]],
    [MDC, "globs: src/**\nalwaysApply: true", undefined],
    [COPILOT, 'applyTo: "**/*.ts,**/*.tsx"\nexcludeAgent: coding-agent', ["**/*.ts", "**/*.tsx"]],
    [COPILOT, "applyTo: >-\n  a/**,\n  b/**", ["a/**", "b/**"]],
    [".claude/rules/a.md", 'paths:\n- "a/**"\n# old\n- b/**', ["a/**", "b/**"]],
    [".claude/rules/a.md", "name: a", undefined],
  ])("%s with %j has the globs %j", (file, header, globs) => {
    const line = header.split("\n").length + 3;
    expect(read(file, headed(header))).toEqual([{ text: "RULE", line, globs }]);
    expect(read(file, headed(header).replaceAll("\n", "\r"))).toEqual([{ text: "RULE", line, globs }]);
  });

  it.each([
    [MDC, headed("description: On request\nglobs:\nalwaysApply: false"), "neither `globs`", false],
    [MDC, headed("globs: []"), "neither `globs`", false],
    [MDC, "---\nglobs: a\nRULE", "not closed", true],
    [COPILOT, "RULE", "no `applyTo`", false],
    [COPILOT, headed('applyTo: "**"\nexcludeAgent: ["code-review"]'), "`excludeAgent`", false],
    [RABBIT, "language: en", "no `path_instructions`", false],
    [RABBIT, "reviews:\n  a: [", "line 2 is not valid YAML", true],
    [RABBIT, "reviews:\n  a: [\n\n\n", "line 2 is not valid YAML", true],
    [RABBIT, "reviews:\n  path_instructions:\n    - path: **/*.ts", "needs quotes", true],
    [RABBIT, "reviews: {path_instructions: yes}", "not a list", true],
    [RABBIT, "reviews: {path_instructions: [{path: a}]}", "entry 1", true],
    [RABBIT, `a: [&a x${",*a".repeat(200)}]`, "aliases", true],
  ])("%s is left out, case %#", (file, text, reason, broken) => {
    expect(read(file, text)).toEqual([{ reason: expect.stringContaining(reason), broken }]);
  });
});

describe("the rules", () => {
  it("cover their own paths, the most specific first", async () => {
    const { guidance } = await rulesOf({
      "AGENTS.md": "top",
      "GEMINI.md": "top",
      "web/.claude/CLAUDE.md": "web",
      "web/.cursor/rules/a.mdc": "---\nglobs: ui/**\n---\nui",
      "web/.cursor/rules/b.mdc": "---\nglobs: web/*\n---\nshallow",
      [COPILOT]: "---\napplyTo: '*.ts'\n---\nts",
      [RABBIT]: "reviews:\n  path_instructions:\n    - {path: '!**/*.ts', instructions: other}\n    - 3",
    });
    const textsFor = (file: string) => guidance.filter(({ appliesTo }) => appliesTo(file)).map(({ text }) => text);

    expect(textsFor("web/ui/a.ts")).toEqual(["ui", "web", "ts", "top"]);
    expect(textsFor("web/a.css")).toEqual(["shallow", "web", "other", "top"]);
    expect(textsFor("ui/a.ts")).toEqual(["ts", "top"]);
  });

  it("follow imports for the importer's paths, but not in code, out of the repository or into a hidden file", async () => {
    const chain = Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [`d/${n}.md`, `@${n + 1}.md @1.md`]));
    const { guidance, unused } = await rulesOf(
      {
        "web/CLAUDE.md": [
          "See @../d/1.md#top, and (@./my\\ rules.md). Ask @alice, a@code.md or use @types/node.",
          "`@code.md`\n```\n@code.md\n```\n<!--\n@code.md\n-->",
          "@secret.md @gone.md @~/own.md",
        ].join("\n"),
        "web/my rules.md": "spaced",
        "web/code.md": "code",
        "web/secret.md": "secret",
        ...chain,
      },
      ["web/a.ts"],
      (file) => file.includes("secret"),
    );

    expect(guidance.map(({ file }) => file).sort()).toEqual([
      ...Object.keys(chain).slice(0, 5),
      "web/CLAUDE.md",
      "web/my rules.md",
    ]);
    expect(guidance.filter(({ appliesTo }) => appliesTo("d/a.ts"))).toEqual([]);
    expect(unused).toEqual([
      { file: "web/secret.md", reason: "it is never sent", broken: false },
      { file: "web/CLAUDE.md", reason: "its import of gone.md names no file", broken: true },
      { file: "web/CLAUDE.md", reason: "its import of ~/own.md is outside the repository", broken: false },
      { file: "d/6.md", reason: "imports are followed 5 deep", broken: true },
    ]);
  });

  it("name the file that passes a limit, and keep the others", async () => {
    const { guidance, unused } = await rulesOf({
      "web/.cursor/rules/nested.mdc": headed("globs: +(a|+(b))"),
      [MDC]: headed(`globs: ${"a,".repeat(LIMITS.ruleGlobs + 1)}`),
      "CLAUDE.md": "kept",
      "AGENTS.md": Buffer.alloc(100),
    });

    expect(guidance.map(({ text }) => text)).toEqual(["kept"]);
    expect(unused.map(({ file, reason }) => `${file}: ${reason}`)).toEqual([
      "web/.cursor/rules/nested.mdc: one of its globs has groups that are nested too deeply",
      `${MDC}: the rules are over the limit of 500 files, 4 MiB or 1,000 globs`,
      "AGENTS.md: it cannot be read as text",
    ]);
  });

  it("share the room in their order, and a long one pushes out no short one", () => {
    const rules = [5000, 9000, 4000, 100].map((size) => ({
      file: "",
      scope: "",
      text: "x".repeat(size),
      appliesTo: () => true,
    }));

    expect(fitRules(rules, 10_000).map(({ chars }) => chars)).toEqual([5000, 4840, 0, 100]);
  });
});
