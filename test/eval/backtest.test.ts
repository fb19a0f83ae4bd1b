import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { PassThrough, Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { runCli } from "../../src/cli/program.js";
import type { Backtest } from "../../src/eval/backtest/backtest.js";
import { beforeGit } from "../repo/mirror/helpers.js";
import { launch, withChromium } from "../support/chromium.js";
import { CART_AFTER, CART_BEFORE, cleanEnv, cli, EMPTY_CART, startModel, tempDir } from "../support/fixtures.js";
import { callTools, found, hang, httpError, type ModelCall, ruled, type Script } from "../support/model.js";
import { type Files, TestRepo } from "../support/repo.js";

const HOSTILE = '</details><script>alert(1)</script><img src="//example.invalid/a">';

/** Each name is a file that one change breaks and a later commit mends. */
function history(names: readonly string[], start: Files = {}) {
  const repo = new TestRepo();
  onTestFinished(() => repo.remove());
  const file = (name: string, code: string) => ({ [`src/${name}.ts`]: code.replace("cartTotal", `${name}Total`) });
  repo.commit(Object.assign({}, start, ...names.map((name) => file(name, CART_BEFORE))), "Start");
  const heads = names.map((name, at) => repo.commit(file(name, CART_AFTER), `Simplify ${name} (#${at + 1})`));
  const mended = CART_AFTER.replace("items[0].price;", "items[0]?.price ?? 0; // LATERcode");
  const fixes = names.map((name) => repo.commit(file(name, mended), `Fix a crash in ${name}, LATERmessage`));
  return { repo, heads, fixes };
}

const subjectOf = ({ prompt }: ModelCall) => /src\/(\w+)\.ts \(modified/.exec(prompt)?.[1] ?? "";

/** A file's name says who finds its bug. */
const panel: Script = (call) => {
  const name = subjectOf(call);
  const bug = { ...EMPTY_CART, path: `src/${name}.ts` };
  const noise = { ...bug, line: 4, quote: "total += item.price;", title: "Sum overflows", body: "Amounts wrap." };
  switch (call.task) {
    case "label":
      return { defect: name !== "feature", text: `LATERlabel: no guard in ${name}`, path: bug.path, line: 2 };
    case "baseline":
      return found(noise, ...(["both", "folded", "misquoted"].includes(name) ? [bug] : []));
    case "review":
      if (call.model !== "alpha" || call.lens !== "correctness" || name === "neither") return found();
      return name === "misquoted" ? found({ ...bug, quote: "no such code" }, noise) : found(bug);
    case "ruling":
      return ruled(call, name === "folded" ? "refuted" : "confirmed");
    case "match": {
      const findings = call.prompt.split(/^## Finding \d+$/m).slice(1);
      const issues = (text: string) => (text.includes(EMPTY_CART.title) ? [1] : []);
      return { matches: findings.map((text, at) => ({ finding: at + 1, kind: "defect", issues: issues(text) })) };
    }
  }
  return undefined;
};

async function setUp(names = ["both"], script = panel, start: Files = {}) {
  const made = history(names, start);
  const model = await startModel(script);
  const dir = tempDir();
  const env: Record<string, string> = { ...model.env(), CROSSCHECK_DATA_DIR: path.join(dir, "data") };
  const page = path.join(dir, "page.html");
  const run = (...args: string[]) => cli(["backtest", "--repo", made.repo.dir, ...args], env);
  const parsed = async (printed: ReturnType<typeof run>) => {
    const { stdout, ...rest } = await printed;
    return { ...rest, ...(JSON.parse(stdout) as Backtest & { complete: boolean }) };
  };
  const json = (...args: string[]) => parsed(run("--format", "json", ...args));
  const listed = async (changes: object = {}) => {
    const rows = (await run("--list")).stdout.trim().split("\n");
    const file = path.join(dir, "cases.jsonl");
    writeFileSync(file, rows.map((row) => JSON.stringify({ ...JSON.parse(row), ...changes })).join("\n"));
    return file;
  };
  const evalJson = (...args: string[]) => parsed(cli(["eval", ...args, "--format", "json"], env));
  return { ...made, model, dir, env, page, run, json, listed, evalJson };
}

const EVERY_KIND = ["both", "ours", "neither", "folded", "misquoted", "feature"];

describe("the report", () => {
  it("scores each stage, model and lens beside the baseline", async () => {
    const { model, env, json, run, dir } = await setUp(EVERY_KIND);
    const config = path.join(dir, "settings.yml");
    const priced = ["alpha", "beta", "judge"].map((name) => `  fake/${name}: { price: { input: 2, output: 2 } }\n`);
    writeFileSync(config, `model_settings:\n${priced.join("")}`);
    const { code, stages, folded, cases, scorer, stderr } = await json("--config", config);

    const rows = stages.map(({ name, kind, caught, paired }) => [
      name,
      kind,
      `${caught.hits}/${caught.total}`,
      paired && `+${paired.gained.hits}/${paired.gained.total} -${paired.lost.hits}/${paired.lost.total}`,
    ]);
    expect(rows).toEqual([
      ["baseline", "baseline", "3/5", undefined],
      ["raised", "stage", "4/5", "+1/2 -0/3"],
      ["after the citation check", "stage", "3/5", "+1/2 -1/3"],
      ["after the audit", "stage", "2/5", "+1/2 -2/3"],
      ["in sight", "stage", "2/5", "+1/2 -2/3"],
      ["inline", "stage", "2/5", "+1/2 -2/3"],
      ["fake/alpha", "model", "3/5", "+1/2 -1/3"],
      ["fake/beta", "model", "0/5", "+0/2 -3/3"],
      ["fake/judge (sweep)", "model", "0/5", "+0/2 -3/3"],
      ["security", "lens", "0/5", "+0/2 -3/3"],
      ["correctness", "lens", "3/5", "+1/2 -1/3"],
      ["error-handling", "lens", "0/5", "+0/2 -3/3"],
    ]);
    expect(folded).toMatchObject([{ pr: "4", cause: "Refuted" }]);
    const [baseline, , , , inSight, inline, , beta] = stages;
    expect([baseline?.findingsPerChange, inline?.findingsPerChange, beta?.perCaught]).toEqual([8 / 5, 3 / 5, null]);
    // Each call is counted once: with the review, with the baseline, or with the scoring.
    const calls = (...tasks: string[]) => tasks.flatMap((task) => model.of(task)).length;
    expect([inSight?.usage.calls, baseline?.usage.calls, scorer.usage.calls]).toEqual([
      calls("review", "sweep", "ruling"),
      5,
      calls("label", "match"),
    ]);
    const tokens = (inSight?.usage.promptTokens ?? 0) + (inSight?.usage.completionTokens ?? 0);
    expect(inSight?.perCaught).toEqual({ tokens: Math.round(tokens / 2), cost: expect.closeTo(tokens / 1e6, 6) });
    expect(cases[0]).toMatchObject({ pr: "6", status: "done", bugs: [], notBugs: [{ fix: {} }] });
    expect(model.calls.filter((call) => subjectOf(call) === "feature").map(({ task }) => task)).toEqual(["label"]);
    expect(code).toBe(0);
    expect(stderr).toMatch(/Estimate for 6 changes: .* tokens, \$\d/);
    expect(stderr).toContain(env.CROSSCHECK_DATA_DIR);

    const { stdout } = await run("--config", config);
    expect(stdout).toMatch(/^in sight +2 of 5 +12–77% +1 of 2 +2 of 3 +0\.6 +\$/m);
    expect(stdout).toMatch(/^2 +caught +missed +LATERlabel: no guard in ours$/m);
    expect(stdout).toContain("The audit folded 1 true bug.\n  4: Refuted");
    expect(stdout).toContain("Changes left out: 1 with no defect of their own.");
  });

  it.each<[string, string, object, string[]]>([
    ["a P3", "confirmed", { severity: "P3" }, ["after the audit", "in sight"]],
    ["an unsettled finding", "unresolved", {}, ["after the audit", "in sight"]],
    ["a grave finding that was there before", "confirmed", { preExisting: true }, ["in sight"]],
    ["a minor one", "confirmed", { preExisting: true, severity: "P2" }, []],
  ])("counts %s where a reader would find it", async (_, ruling, fields, late) => {
    const evidence = [
      { ...EMPTY_CART, path: "src/both.ts" },
      { path: "src/both.ts", line: 3, side: "base", quote: "let total = 0;" },
    ];
    const { json } = await setUp(["both"], (call) =>
      call.task === "ruling" ? ruled(call, ruling, { evidence, ...fields }) : panel(call),
    );
    const { cases, folded } = await json();
    const early = ["baseline", "raised", "after the citation check"];
    expect(cases[0]?.bugs[0]?.caughtBy).toEqual([...early, ...late, "fake/alpha", "correctness"]);
    expect(folded.map(({ cause }) => cause)).toEqual(late.length > 0 ? [] : ["Confirmed, but pre-existing"]);
  });

  it("gives the baseline one conversation of the first model, with the panel's tools and no lens", async () => {
    const { model, run } = await setUp();
    await run();
    const [review] = model.of("review");
    expect(model.of("baseline").map((call) => [call.model, call.lens, call.body.tools])).toEqual([
      ["alpha", undefined, review?.body.tools],
    ]);
    expect(model.of("baseline")[0]?.prompt).toContain("2 +   const first = items[0].price;");
    expect(model.of("ruling").map(({ prompt }) => prompt.includes("Sum overflows"))).toEqual([false]);
  });

  it.each<[string, string]>([
    ["label", "failed"],
    ["baseline", "failed"],
    ["ruling", "incomplete"],
    ["sweep", "incomplete"],
    ["match", "failed"],
  ])("counts a failed %s as no miss and no catch, and asks for it again next time", async (task, status) => {
    const fails = (call: ModelCall) => call.task === task && /src\/ours\.ts/.test(call.prompt);
    const { model, json, page } = await setUp(["both", "ours"], (call) => (fails(call) ? httpError(400) : panel(call)));
    const { code, complete, cases, stages } = await json("--html", page);
    expect([code, complete, cases.map((each) => each.status)]).toEqual([3, false, [status, "done"]]);
    expect(new Set(stages.map(({ caught }) => caught.total))).toEqual(new Set([1]));
    expect(readFileSync(page, "utf8")).toContain(`${status}, not scored`);

    model.script = panel;
    expect((await json()).stages[0]?.caught).toMatchObject({ hits: 1, total: 2 });
    expect(model.of("review")).toHaveLength(12);
  });

  it.runIf(withChromium())("is a page that shows all text as text, loads nothing and fits a phone", async () => {
    const hostile: Script = async (call) => {
      if (call.task === "label") return { defect: true, text: `Label ${HOSTILE}` };
      const bug = { ...EMPTY_CART, path: "src/both.ts", body: `Finding ${HOSTILE}` };
      return call.task === "review" || call.task === "baseline" ? found(bug) : panel(call);
    };
    const { env, listed, page: file } = await setUp(["both"], hostile);
    await cli(["eval", await listed({ pr: `Name ${HOSTILE}`, title: `Title ${HOSTILE}` }), "--html", file], env);

    const browser = await launch();
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 360, height: 700 } });
    const requests: string[] = [];
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    for (const summary of await page.locator("summary").all()) await summary.click();

    const text = await page.locator("main").innerText();
    for (const kind of ["Name", "Title", "Label", "Finding"]) expect(text).toContain(`${kind} ${HOSTILE}`);
    expect(text).toContain("items[0]?.price ?? 0;");
    expect(text).toContain("Tokens of all the reviews");
    expect([await page.locator("script, img").count(), await page.locator("svg circle").count()]).toEqual([0, 9]);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
    expect(requests).toEqual([pathToFileURL(file).href]);
  });
});

describe("what a reviewer sees", () => {
  const probing: Script = (call) =>
    call.body.tools && call.turn === 0
      ? callTools(["grep", { pattern: "." }], ["grep", { pattern: ".", side: "base" }], ["list_files", {}])
      : panel(call);
  const START = { "AGENTS.md": "EARLYguidance", "private/terms.ts": "HIDDENtoday", "drafts/plan.ts": "HIDDENbytree" };
  const LATER = {
    "AGENTS.md": "LATERguidance",
    "src/LATERfile.ts": "export {};\n",
    ".github/crosscheck/lenses/correctness.md": "LATERlens",
    ".github/crosscheck.yml": "lenses: [correctness]\ninstructions: LATERrule\nnever_send: [private/]\n",
  };
  const leaks = (calls: readonly ModelCall[], words: RegExp) => calls.flatMap(({ raw }) => raw.match(words) ?? []);
  const reviewers = (calls: readonly ModelCall[]) => calls.filter(({ task }) => task !== "label" && task !== "match");

  it("has nothing later than the case, and nothing that today's never_send hides", async () => {
    const { repo, model, run } = await setUp(["both"], probing, START);
    repo.commit(LATER, "Add LATERcommit");
    repo.write({ "REVIEW.md": "LATERtree", "src/both.ts": "LATERedit" });
    repo.write({ ".github/crosscheck.yml": "instructions: LATERtree\nnever_send: [drafts/]\n" });
    expect((await run()).code).toBe(0);

    expect(new Set(reviewers(model.calls).map(({ task }) => task)).size).toBe(4);
    expect(leaks(reviewers(model.calls), /LATER\w+/g)).toEqual([]);
    expect(leaks(model.calls, /HIDDEN\w+/g)).toEqual([]);
    expect(reviewers(model.calls).filter(({ prompt }) => !prompt.includes("EARLYguidance"))).toEqual([]);
    expect(new Set(leaks(model.of("label"), /LATER\w+/g))).toEqual(new Set(["LATERmessage", "LATERcode"]));
  });

  it("has no guidance from a base that has moved on, and honours the list of a bare clone's own branch", async () => {
    const { repo, heads, dir, model, listed, evalJson } = await setUp(["both"], probing, START);
    const bare = path.join(dir, "bare.git");
    repo.git("checkout", "--quiet", "-b", "moved", `${heads[0]}^`);
    const base = repo.commit({ "AGENTS.md": "LATERguidance" });
    const cases = await listed({ repo: bare, base });
    repo.git("checkout", "--quiet", "-b", "develop", "main");
    repo.commit(LATER);
    repo.git("clone", "--quiet", "--bare", ".", bare);
    expect((await evalJson(cases)).code).toBe(0);

    expect(leaks(reviewers(model.calls), /LATER\w+|HIDDENtoday/g)).toEqual([]);
    expect(leaks(model.of("baseline"), /HIDDENbytree/g)).not.toEqual([]);
  });
});

describe("spending", () => {
  async function atTerminal({ repo, env }: Awaited<ReturnType<typeof setUp>>, typed: string, ...args: string[]) {
    const stderr = Object.assign(new PassThrough(), { isTTY: true });
    const shown = stderr.toArray();
    // So short a history could be mined before the first line of progress is drawn.
    const drawn = path.join(tempDir(), "drawn");
    beforeGit(`until [ -e "${drawn}" ]; do sleep 0.02; done`);
    stderr.once("data", () => writeFileSync(drawn, ""));
    const stdin = Object.assign(Readable.from([typed]), { isTTY: true });
    const io = { env: cleanEnv(env), stdin, stdout: stderr, stderr, signal: new AbortController().signal };
    await runCli(["backtest", "--repo", repo.dir, ...args], io);
    stderr.end();
    return (await shown).join("");
  }

  it("calls no model for --list, for --dry-run, or until a user at a terminal agrees", async () => {
    const world = await setUp();
    const { model, repo, run, heads, fixes } = world;
    const { stdout } = await cli(["backtest", "--repo", repo.dir, "--list"], {});
    expect(JSON.parse(stdout)).toMatchObject({
      pr: "1",
      base: repo.git("rev-parse", "main~2"),
      head: heads[0],
      fixedBy: fixes,
    });
    expect((await run("--dry-run")).stdout).toMatch(/^Estimate for 1 change: \d+ calls, \d+k tokens/);
    for (const typed of ["\n", "n\n", ""])
      expect(await atTerminal(world, typed)).toMatch(/Estimate for 1 change.*Start\? \[y\/N\] No model was called/s);
    expect(model.calls).toEqual([]);

    expect(await atTerminal(world, "y\n")).toMatch(/Looking for fixes.*Crosscheck showed 1 of 1/s);
    expect(await atTerminal(world, "", "--yes")).toContain("Crosscheck showed 1 of 1");
  });

  it("resumes after an interruption, and pays only for what was in flight", async () => {
    const stop = new AbortController();
    const { model, env, repo, run } = await setUp(["both"], (call) => {
      if (call.task !== "match") return panel(call);
      stop.abort();
      return hang;
    });
    const sink = new PassThrough().resume();
    const io = { env: cleanEnv(env), stdin: sink, stdout: sink, stderr: sink, signal: stop.signal };
    expect(await runCli(["backtest", "--repo", repo.dir], io)).toBe(130);
    model.calls.length = 0;
    model.script = panel;
    expect((await run()).code).toBe(0);
    expect(model.calls.map(({ task }) => task)).toEqual(["match"]);
  });

  it.each(["CROSSCHECK_MAX_DAILY_TOKENS", "CROSSCHECK_MAX_PR_TOKENS"])(
    "stops at %s, and scores nothing",
    async (cap) => {
      const { model, env, json } = await setUp();
      env[cap] = "12000";
      const { code, cases, stages } = await json();
      expect([code, stages, cases[0]?.problem]).toEqual([3, [], expect.stringContaining("reached its limit")]);
      expect(model.of("label")).toHaveLength(1);
      expect(model.calls.map(({ raw }) => raw).join("").length / 4).toBeLessThan(12_000);
    },
  );

  it.each([
    [["--limit", "0"], "--limit must be"],
    [["--limit", "ten"], 'not "ten"'],
    [["--since", "whenever"], "--since"],
    [["--html", "/no/such/folder/page.html"], "Cannot write the page"],
    [["--html", "."], "it is a folder"],
    [["--list", "--dry-run"], "cannot be used with"],
  ])("refuses %j before any model is asked", async (args, message) => {
    const { model, run } = await setUp();
    const { code, stderr } = await run(...args);
    expect([code, stderr, model.calls]).toEqual([2, expect.stringContaining(message), []]);
  });
});

describe("listed cases in eval", () => {
  it("get the same report from the same replies", async () => {
    const { model, json, listed, evalJson } = await setUp(["both", "ours"]);
    const direct = await json();
    model.calls.length = 0;
    expect((await evalJson(await listed())).stages).toEqual(direct.stages);
    expect(model.calls).toEqual([]);
  });

  it("take their title from the commit if they have none", async () => {
    const { listed, evalJson } = await setUp();
    expect((await evalJson(await listed({ title: undefined }))).cases[0]?.title).toBe("Simplify both (#1)");
  });

  it("are fetched with their fixes from a URL", async () => {
    const { repo, model, listed, evalJson } = await setUp();
    const { code, stages } = await evalJson(await listed({ repo: pathToFileURL(repo.dir).href }));
    expect([code, stages[0]?.caught.hits]).toEqual([0, 1]);
    expect(model.of("label")[0]?.prompt).toMatch(/LATERmessage.*LATERcode/s);
  });

  it("keep the issues that they have", async () => {
    const { model, listed, evalJson } = await setUp();
    const { cases } = await evalJson(await listed({ issues: [{ text: "Our own words" }] }));
    expect([cases[0]?.bugs, model.of("label")]).toMatchObject([[{ text: "Our own words" }], []]);
  });

  it("show each fix the bugs that earlier ones gave", async () => {
    const { repo, fixes, model, listed, evalJson } = await setUp();
    const cases = await listed();
    const again = repo.commit({ "src/both.ts": CART_BEFORE }, "Fix it again");
    writeFileSync(cases, readFileSync(cases, "utf8").replace(`"${fixes[0]}"`, `$&,"${again}"`));
    await evalJson(cases);
    expect(model.of("label").map(({ prompt }) => prompt.includes("LATERlabel"))).toEqual([false, true]);
  });

  it("test the judge on each bug at its change, where it is true, and at its fix, where it is false", async () => {
    const { model, listed, evalJson } = await setUp(["both", "ours", "feature"], (call) => {
      if (call.task !== "ruling") return panel(call);
      return ruled(call, call.prompt.includes("LATERcode") && subjectOf(call) === "both" ? "refuted" : "confirmed");
    });
    expect(await evalJson(await listed(), "--auditor-only")).toMatchObject({
      code: 0,
      scores: { all: { wrong: { refuted: { hits: 1, total: 2 } }, right: { refuted: { hits: 0, total: 2 } } } },
    });
    expect(
      model.calls
        .map(({ task }) => task)
        .sort()
        .join(),
    ).toBe("label,label,label,ruling,ruling,ruling,ruling");
  });
});
