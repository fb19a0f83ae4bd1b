import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeEach, describe, expect, it, vi } from "vitest";
import type { Report } from "../../src/review/report.js";
import type { Outcome } from "../../src/sandbox/sandbox.js";
import * as deadlines from "../../src/util/deadline.js";
import {
  EDIT,
  FAILED,
  isAcceptance,
  ON,
  PASSED,
  POLICY,
  PROOF,
  proving,
  sandbox,
  TEST,
} from "../review/proof/stand-ins.js";
import { CART_AFTER, CART_BEFORE, cli, EMPTY_CART, makeRepo, startModel, tempDir } from "../support/fixtures.js";
import { callTools, found, httpError, ruled, type Script } from "../support/model.js";
import type { Files } from "../support/repo.js";

beforeEach(sandbox.install);

const POLICY_FILE = ".github/crosscheck.yml";
const SLICING = {
  ...EMPTY_CART,
  line: 4,
  quote: "for (const item of items.slice(1))",
  severity: "P0",
  title: "Slicing copies the array",
  body: "Every call allocates a second list.",
};

interface World {
  script?: Script;
  policy?: string;
  base?: Files;
  head?: Files;
  env?: Record<string, string | undefined>;
}

async function start({ script, policy = POLICY, base, head, env }: World = {}) {
  const repo = makeRepo(
    { "src/cart.ts": CART_BEFORE, [POLICY_FILE]: `lenses: correctness\n${policy}`, ...base },
    { "src/cart.ts": CART_AFTER, ...head },
  );
  const model = await startModel(proving(script));
  const run = (...args: string[]) => cli([...args, "--repo", repo.dir], { ...model.env(["alpha"]), ...ON, ...env });
  const review = async (...args: string[]): Promise<Report> =>
    JSON.parse((await run("review", "--format", "json", ...args)).stdout);
  return { repo, model, run, review };
}

const answers =
  (answer: object): Script =>
  ({ task }) =>
    task === "proof" ? answer : undefined;
const inOrder =
  (...outcomes: Outcome[]) =>
  () =>
    outcomes.shift();

describe("a proof on the command line", () => {
  it("is written by the finder, run again by the product, and accepted by an independent judge", async () => {
    const { review, model, repo } = await start();
    const report = await review();

    const [head, base] = [repo.git("rev-parse", "HEAD"), repo.git("rev-parse", "main")];
    expect(report.findings[0]?.proof).toMatchObject({
      status: "proven",
      model: "fake/alpha",
      test: TEST,
      edits: [EDIT],
      passes: "edits",
      failure: "Expected 0, got a TypeError",
      judge: { model: "fake/judge", independent: true },
      usage: { calls: 2 },
    });
    expect(sandbox.requests.map(({ tree, trusted, edits }) => [tree.commit, trusted.commit, edits?.length])).toEqual([
      [head, base, 0],
      [head, base, 0],
      [head, base, 1],
    ]);
    expect(report.usage.calls).toBe(model.calls.length);
    const { prompt = "" } = model.calls.find(isAcceptance) ?? {};
    for (const part of [TEST.content, "got a TypeError", `+${EDIT.replacement}`]) expect(prompt).toContain(part);
    expect(prompt).not.toContain(PROOF.reasoning);
  });

  it.each([
    ["the panel and the sweep", ["review", "sweep"], "fake/alpha", "fake/judge"],
    ["the sweep alone", ["sweep"], "fake/judge", "fake/alpha"],
  ])("is not judged by its writer when %s raised the finding", async (_, raising, writer, judge) => {
    const script: Script = ({ task }) =>
      raising.includes(task) ? found(EMPTY_CART) : task === "review" ? found() : undefined;
    const { findings } = await (await start({ script })).review();

    expect(findings).toMatchObject([{ proof: { model: writer, judge: { model: judge } } }]);
  });

  const skipped: Outcome = { status: "inconclusive", reason: "skipped", message: "Skipped." };
  it.each<[string, object, Script | undefined, typeof sandbox.decide]>([
    ["passes at head", { status: "not_reproduced" }, undefined, () => PASSED],
    ["passes only at base", { status: "proven", passes: "base" }, undefined, inOrder(FAILED, FAILED, FAILED)],
    ["fails once", { reason: "flaky" }, undefined, inOrder(FAILED, PASSED)],
    ["always fails", { reason: "always_fails" }, undefined, () => FAILED],
    ["is skipped by the fix", { reason: "always_fails" }, undefined, inOrder(FAILED, FAILED, skipped, skipped)],
    ["is skipped", { reason: "skipped" }, undefined, () => skipped],
    ["breaks the sandbox", { reason: "error" }, undefined, () => Promise.reject(new Error("ENOSPC /opt/private"))],
    ["is not written", { reason: "untestable" }, answers({ reasoning: "Needs a browser." }), undefined],
    ["has no writer", { reason: "model_failed" }, answers(httpError(400)), undefined],
    [
      "has no judge",
      { reason: "model_failed" },
      (call) => (isAcceptance(call) ? httpError(400) : undefined),
      undefined,
    ],
    [
      "is not accepted",
      { reason: "not_accepted" },
      (call) => (isAcceptance(call) ? ruled(call, "clarified") : undefined),
      undefined,
    ],
  ])("leaves the finding and the review as they were when the test %s", async (_, proof, script, decide) => {
    sandbox.decide = decide;
    const report = await (await start({ script })).review();

    expect(report).toMatchObject({ verdict: "blocking", complete: true, shortfalls: [] });
    expect(report.findings).toMatchObject([{ status: "confirmed", proof: { status: "inconclusive", ...proof } }]);
    expect(report.findings[0]?.proof?.passes === "base" && report.findings[0].proof.edits).toBeFalsy();
    expect(JSON.stringify(report)).not.toContain("/opt/private");
  });

  it("lets the model run tests, uncached, bounded and masked, and refuses edits that are no fix", async () => {
    const key = "an-operators-own-key-0123456789";
    sandbox.decide = ({ edits }) =>
      edits?.length ? undefined : { status: "failed", message: `Sent ${key} ${"x".repeat(50_000)}` };
    const withEdit = (edit: object): [string, object] => ["run_test", { ...TEST, edits: [{ ...EDIT, ...edit }] }];
    const calls = [
      ["run_test", TEST] as [string, object],
      ["run_test", TEST] as [string, object],
      withEdit({}),
      withEdit({ path: ".env", quote: "A=1" }),
      withEdit({ path: "test/helper.js", quote: "strict" }),
      withEdit({ quote: "total" }),
      withEdit({ quote: "absent" }),
      withEdit({ replacement: '"[redacted]";' }),
      withEdit({}),
    ];
    const { review, model } = await start({
      base: { ".env": "A=1\n", "test/helper.js": "strict\n" },
      env: { CROSSCHECK_PROVIDER_FAKE_KEY: key },
      script: ({ task, turn }) => (task === "proof" && turn === 0 ? callTools(...calls) : undefined),
    });
    const report = await review();

    const results = model.of("proof")[1]?.toolResults ?? [];
    expect(results).toEqual(
      [
        "failed\nSent [redacted]",
        "failed",
        "passed",
        "no such file",
        "test code",
        "more than once",
        "not there",
        "mask",
        "Not run",
      ].map((words) => expect.stringContaining(words)),
    );
    expect(results[0]?.length).toBeLessThan(6100);
    expect(sandbox.requests).toHaveLength(3 + 3);
    expect(sandbox.requests[0]?.tree.hides(".env")).toBe(true);
    expect(JSON.stringify([report, model.calls.map(({ raw }) => raw)])).not.toContain(key);
    expect(
      model.calls.filter(({ raw }) => raw.includes('"name":"run_test","description"')).map(({ task }) => task),
    ).toEqual(["proof", "proof"]);
  });

  it.each<[string, World]>([
    ["the operator has not switched the sandbox on", { env: { CROSSCHECK_SANDBOX: undefined } }],
    ["only the change's own policy asks for it", { policy: "", head: { [POLICY_FILE]: POLICY } }],
    ["no entry covers the file", { policy: "prove:\n  - paths: api/\n    test: pytest {file}" }],
    ["the cap is 0", { env: { CROSSCHECK_MAX_PROOFS: "0" } }],
  ])("is not tried when %s", async (_, world) => {
    const { review, model } = await start(world);

    expect((await review()).findings.map(({ proof }) => proof)).toEqual([undefined]);
    expect([sandbox.requests, model.of("proof")]).toEqual([[], []]);
  });

  it("costs nothing, and says so, where the sandbox does not work", async () => {
    sandbox.works = false;
    const { run, model } = await start();
    const { code, stdout } = await run("review", "--format", "markdown");

    expect([code, model.of("proof")]).toEqual([0, []]);
    expect(stdout.split("<details>")[0]).toContain("No test could be run: the sandbox does not work");
  });

  it("goes to the gravest within the cap, by the first entry that covers it", async () => {
    const policy =
      "prove:\n  - {paths: api/, test: 'pytest {file}'}\n  - {paths: src/, test: 'jest {file}', build: make}\n  - test: 'x {file}'";
    const script: Script = ({ lens }) => (lens ? found(EMPTY_CART, SLICING) : undefined);
    const { findings } = await (await start({ script, policy, env: { CROSSCHECK_MAX_PROOFS: "1" } })).review();

    expect(findings.map(({ severity, proof }) => [severity, proof?.status])).toEqual([
      ["P0", "proven"],
      ["P1", undefined],
    ]);
    expect(sandbox.requests[0]?.recipe).toEqual({ test: "jest {file}", build: "make" });
  });

  it("gets at most half of the budget, and running out leaves the review complete", async () => {
    const script: Script = ({ task }) => (task === "proof" ? callTools(["read_file", { path: "big.txt" }]) : undefined);
    const base = { "big.txt": "some words on a line\n".repeat(600) };
    const report = await (await start({ script, base, env: { CROSSCHECK_MAX_TOKENS: "200000" } })).review();

    const { status, usage } = report.findings[0]?.proof ?? {};
    expect([status, report.complete]).toEqual(["inconclusive", true]);
    expect(usage?.calls).toBeGreaterThan(1);
    expect(usage?.promptTokens).toBeLessThanOrEqual(100_000);
  });

  it("ends a test that outlasts the review's time", async () => {
    const clock = new AbortController();
    vi.spyOn(deadlines, "deadline").mockImplementation((ms) =>
      ms === 60 * 60_000 ? clock.signal : new AbortController().signal,
    );
    sandbox.decide = ({ signal }) => {
      clock.abort();
      signal?.throwIfAborted();
      return FAILED;
    };
    const report = await (await start({ env: { CROSSCHECK_MAX_MINUTES: "60" } })).review();

    expect(report).toMatchObject({ complete: true, findings: [{ proof: { reason: "timeout" } }] });
  });

  it("comes first in the terminal, with its assertion, test, command and fix as plain text", async () => {
    sandbox.decide = ({ edits }) => (edits?.length ? PASSED : { status: "failed", message: "\u001b[2JExpected 0" });
    const script: Script = ({ lens, task, prompt }) =>
      lens
        ? found(EMPTY_CART, SLICING)
        : task === "proof" && prompt.includes(SLICING.title)
          ? { reasoning: "No." }
          : undefined;
    const { stdout } = await (await start({ script })).run("review");

    expect(stdout).toMatch(
      /Empty cart throws\n.* · Proven\n.*✗ Expected 0\n.*cartTotal\(\[\]\).*\$ node --test test\/cart.*\+items\[0\]\?\.price.*Slicing.*Not proven: the model/s,
    );
    expect(stdout).not.toContain("\u001b");
  });

  it("installs the change's own lock file only with --prove, and only if it is changed", async () => {
    const installs = async (head: Files, ...flags: string[]) => {
      const { review, repo } = await start({ head, base: { "package-lock.json": "{}" } });
      await review(...flags);
      const { trusted, ownInstall } = sandbox.requests.at(-1) ?? {};
      return [trusted?.commit === repo.git("rev-parse", "HEAD"), ownInstall];
    };
    const changed = { "package-lock.json": '{"packages":{}}' };

    expect(await installs(changed)).toEqual([false, false]);
    expect(await installs({}, "--prove")).toEqual([false, false]);
    expect(await installs(changed, "--prove")).toEqual([true, true]);
  });

  it.each<[string, World, string[]]>([
    ["CROSSCHECK_SANDBOX=bubblewrap", { env: { CROSSCHECK_SANDBOX: "off" } }, ["--prove"]],
    ["has no `prove`", { policy: "" }, ["--prove"]],
    ["absent.yml: no such file", {}, ["--policy", "absent.yml"]],
  ])("refuses flags that cannot work: %s", async (message, world, flags) => {
    const { run, model } = await start(world);
    const { code, stderr } = await run("review", ...flags);

    expect([code, model.calls]).toEqual([2, []]);
    expect(stderr).toContain(message);
  });
});

describe("--fix", () => {
  it("applies the proven fix, keeping CRLF, and adds its test", async () => {
    const crlf = (text: string) => text.replaceAll("\n", "\r\n");
    const edit = { ...EDIT, quote: "items[0].price;\n  let", replacement: "items[0]?.price;\n  let" };
    const { run, repo } = await start({
      head: { "src/cart.ts": crlf(CART_AFTER) },
      script: answers({ ...PROOF, edits: [edit] }),
    });
    const { stderr } = await run("review", "--fix");

    expect(readFileSync(path.join(repo.dir, EDIT.path), "utf8")).toBe(crlf(CART_AFTER.replace("].", "]?.")));
    expect(readFileSync(path.join(repo.dir, TEST.path), "utf8")).toBe(TEST.content);
    expect(stderr).toContain(`Added ${TEST.path}`);
  });

  it("writes neither where the test's folder is a link", async () => {
    const { run, repo } = await start();
    const elsewhere = tempDir();
    symlinkSync(elsewhere, path.join(repo.dir, "test"));
    const { stderr } = await run("review", "--fix");

    expect(stderr).toContain("its test cannot be added as a new file");
    expect(existsSync(path.join(elsewhere, "cart"))).toBe(false);
    expect(readFileSync(path.join(repo.dir, EDIT.path), "utf8")).toBe(CART_AFTER);
  });
});

describe("crosscheck audit", () => {
  it("tells the writer where a claim's code was, when its fix is already in", async () => {
    const claims = path.join(tempDir(), "claims.json");
    writeFileSync(claims, JSON.stringify({ version: 1, findings: [EMPTY_CART] }));
    const { run, model } = await start({ head: { "src/cart.ts": CART_AFTER.replace(EDIT.quote, EDIT.replacement) } });
    const { stdout } = await run("audit", claims, "--prove-all");

    expect(stdout).toContain("Not reproduced");
    expect(model.of("proof")[0]?.prompt).toContain("Place: src/cart.ts, lines 2");
  });

  it("proves the claims that stand, or all with --prove-all, under a policy from outside", async () => {
    const [claims = "", policy = ""] = ["claims.json", "policy.yml"].map((name) => path.join(tempDir(), name));
    writeFileSync(claims, JSON.stringify({ version: 1, findings: [EMPTY_CART, SLICING] }));
    writeFileSync(policy, POLICY);
    const script: Script = (call) =>
      call.task === "ruling" && call.prompt.includes(SLICING.title) ? ruled(call, "refuted") : undefined;
    const { run } = await start({ script, policy: "never_send: notes.md" });
    const statuses = async (...flags: string[]) =>
      JSON.parse((await run("audit", claims, "--policy", policy, "--format", "json", ...flags)).stdout).claims.map(
        ({ outcome, proof }: { outcome: string; proof?: { status: string } }) => [outcome, proof?.status],
      );

    expect(await statuses()).toEqual([
      ["confirmed", "proven"],
      ["refuted", undefined],
    ]);
    expect(await statuses("--prove-all")).toEqual([
      ["confirmed", "proven"],
      ["refuted", "inconclusive"],
    ]);
    expect(sandbox.requests[0]?.tree.hides("notes.md")).toBe(true);
  });
});
