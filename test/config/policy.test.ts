import { describe, expect, it } from "vitest";
import { parsePolicy, readGate } from "../../src/config/policy.js";
import { LIMITS } from "../../src/util/limits.js";
import { link, observe, onMain, POLICY } from "../repo/helpers.js";
import { CART_AFTER, cli, makeRepo, startModel } from "../support/fixtures.js";
import type { Files } from "../support/repo.js";

const parse = (text: string) => parsePolicy({ name: POLICY, text });

describe("a policy as people type it", () => {
  it.each([
    ["# nothing yet\n", { lenses: ["security", "correctness", "error-handling"], gate: "advisory" }],
    ["Never-Send: .env\r\nGATE: Request_Changes\r\n", { never_send: [".env"], gate: "request-changes" }],
    ["neverSend:\nmin_severity: p1\rmax_inline: '5'", { never_send: [], min_severity: "P1", max_inline: 5 }],
    ["ignore: dist, src/*.{js,ts}", { ignore: ["dist", "src/*.{js,ts}"] }],
    ["ignore:\n\u00a0\u00a0-\u00a0dist\n", { ignore: ["dist"] }],
    ["gate:\u00a0check\nignore:\u00a0dist", { gate: "check", ignore: ["dist"] }],
    ["never_send:\n  .env\n  secrets\n", { never_send: [".env", "secrets"] }],
    ["never_send: |\n  .env\n  *.pem\n", { never_send: [".env", "*.pem"] }],
    ['ignore: ["My Files/*", 2024]', { ignore: ["My Files/*", "2024"] }],
    ['never_send:\n  - "Report, final.md"', { never_send: ["Report, final.md"] }],
    ['ignore: ["docs/Report, final.md", "a; b"]', { ignore: ["docs/Report, final.md", "a; b"] }],
    ['never_send: "Report, final.md"', { never_send: ["Report, final.md", "Report", "final.md"] }],
    ["instructions:\n  - Cents, always.", { instructions: [{ text: "Cents, always." }] }],
    ["prove:\n  test: node --test {file}", { prove: [{ paths: ["**"], test: "node --test {file}" }] }],
    [
      "prove:\n  - paths: api/\n    test: go test {file}\n    build: make, twice",
      { prove: [{ paths: ["api/"], test: "go test {file}", build: "make, twice" }] },
    ],
    ["prove:\n  test: npx vitest run\n    {file}", { prove: [{ test: "npx vitest run {file}" }] }],
    ["skip_titles:\n  - Bump *, * and *", { skip_titles: ["Bump *, * and *"] }],
    ["triggers: ready for review", { triggers: ["ready_for_review"] }],
    [
      "instructions: Money is in cents, always.",
      { instructions: [{ paths: ["**"], text: "Money is in cents, always." }] },
    ],
  ])("is understood: %j", (text, policy) => {
    expect(parse(text)).toMatchObject(policy);
  });

  it.each([
    ["gate: check\nnever_sent:\n  - .env", "line 2: `never_sent` is not a known key. Use one of: lenses,"],
    ["\nGate: blocking", "line 2: `gate` must be one of: advisory, check, request-changes."],
    ["ignore: a\nignore: b", "line 2: repeats the key `ignore`. Keep one."],
    ["ignore: a\nIGNORE: b", "`IGNORE` is given twice. Keep one."],
    ["ignore:\n\t- dist", "line 2: is indented with a tab. YAML needs spaces."],
    ["ignore:\n  - *.md", 'in quotes, as in "*.md".'],
    ["ignore:\n  - docs\n  - !docs/api.md", 'in quotes, as in "*.md".'],
    ["ignore: [“*.md”]", "`ignore[0]` has curly quotes. Use straight ones."],
    ["never_send: .env secrets/", "line 1: `never_send` seems to hold several values in one. Write a list"],
    ["never_send: env;secrets", "`never_send` seems to hold several values in one."],
    ["never_send:\n  - .env, secrets", "line 2: seems to hold several values in one. Give each its own line"],
    ["never_send:\n  - secrets, key.pem", "line 2: seems to hold several values in one."],
    ['never_send:\n  - "*.pem, *.key"', "line 2: `never_send[0]` seems to hold several values in one."],
    ['never_send: [".env, secrets"]', "`never_send[0]` seems to hold several values in one."],
    ['never_send: ["secrets/, private"]', "`never_send[0]` seems to hold several values in one."],
    ["never_send:\n  -.env\n  -secrets", "`never_send` has a dash inside a value."],
    ["never_send:\n  - .env\n    - secrets", "line 2: `never_send[0]` runs over several lines."],
    ["skip_titles:\n  Bump *\n  Release *", "line 1: `skip_titles[0]` runs over several lines."],
    ["prove:\n  setup: &x\n    - env, secrets\nnever_send: *x", "line 3: seems to hold several values in one."],
    ["never_send:.env", "the file must hold `key: value` lines, with a space after each colon."],
    ["```yaml\ngate: check\n```", "line 1: is a Markdown code fence."],
    ["instructions:\n  - paths: src", "line 2: `instructions[0].text` needs a value."],
    ["prove:\n  test: npm test", "line 1: `prove[0].test` must hold {file}"],
    ["prove: { test: 'x {file}', dir: ../api }", "`prove[0].dir` must be a folder inside the repository."],
    ["prove: true", "`prove[0]` must hold `key: value` lines"],
    ["sandbox: bubblewrap", "`sandbox` is not a known key."],
    ["lenses: []", "`lenses` must not be empty. Remove the key to get the default."],
    ["max_inline: 1.000", "`max_inline` must be a whole number, 0 or more, with no unit or separator."],
    ["gate: check\n---\nignore: a", "line 2: starts a second YAML document."],
  ])("is refused with the file, the key and the fix: %j", (text, message) => {
    expect(() => parse(text)).toThrow(`${POLICY}: `);
    expect(() => parse(text)).toThrow(message);
  });

  it.each([
    ["gate: request-changes\nlenses: [", "request-changes"],
    ["gate: chekc", "check"],
    ["# gate: check\nlenses: [", "advisory"],
  ])("keeps its gate when it is broken: %j", (text, gate) => {
    expect(readGate({ name: POLICY, text })).toBe(gate);
  });
});

describe("the policy file", () => {
  it.each<Files>([
    { ".github/crosscheck.yaml": "\ufefflenses: tests\r\n" },
    { ".github/Crosscheck.YML": Buffer.from("\ufefflenses: tests\r\n", "utf16le") },
    { [POLICY]: Buffer.from("# Für Käufer\nlenses: tests\n", "latin1") },
  ])("is found and read however it was saved (%#)", async (files) => {
    const { report } = await observe(makeRepo(files));

    expect(report.lenses.map(({ name }) => name)).toEqual(["tests"]);
  });

  it("comes from the tip of --base, not from head or the merge base", async () => {
    const repo = makeRepo({ [POLICY]: "lenses: security" }, { [POLICY]: "lenses: tests", "a.js": CART_AFTER });
    onMain(repo, () => repo.write({ [POLICY]: "lenses: performance" }));

    const { report } = await observe(repo);

    expect(report.lenses.map(({ name }) => name)).toEqual(["performance"]);
  });

  it.each<[string, Files]>([
    ["are both policy files. Keep one.", { [POLICY]: "", ".github/crosscheck.yaml": "" }],
    ["is over the limit of 256 KiB.", { [POLICY]: "#".repeat(LIMITS.configBytes + 1) }],
    ["is not a text file.", { [POLICY]: Buffer.alloc(99) }],
    ["is not a text file. Save it as UTF-8.", { [POLICY]: Buffer.from("never_send: secrets\n", "utf16le") }],
    ["line 2: is not UTF-8. Save", { [POLICY]: Buffer.from("never_send:\n  - gehälter/\n", "latin1") }],
    ["is not UTF-8. Save", { [POLICY]: Buffer.from('never_send: "\x95\x5c"\n', "latin1") }],
    ["`lenses` names `secruity`, which is no lens.", { [POLICY]: "lenses: secruity" }],
    ["`models` names `other/model`, which is not on the panel.", { [POLICY]: "models: other/model" }],
    ["is a symbolic link", { "real.yml": "gate: check" }],
  ])("stops the review before any call when it %s", async (message, files) => {
    const repo = makeRepo(files);
    if (files["real.yml"]) onMain(repo, () => link(repo, POLICY, "../real.yml"));
    const model = await startModel();

    const { code, stderr } = await cli(["review", "--repo", repo.dir], model.env());

    expect([code, model.calls]).toEqual([2, []]);
    expect(stderr).toContain(POLICY);
    expect(stderr).toContain(message);
  });
});
