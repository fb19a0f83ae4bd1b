/** Input that a whole review reads: from git, through a scripted model, to the summary comment and its state. */
import path from "node:path";
import { loadSettings } from "../../src/config/settings.js";
import { encodeState } from "../../src/pull/posting/state-marker.js";
import { summaryComment } from "../../src/render/comments.js";
import { fit } from "../../src/render/fit.js";
import { runReview } from "../../src/review/pipeline.js";
import type { Testimony } from "../../src/review/plan.js";
import { EMPTY_STATE, type PrState } from "../../src/review/state.js";
import { reportOf } from "../../src/review/verdict/conclude.js";
import { Reviewer } from "../../src/reviewer/reviewer.js";
import { withTarget } from "../../src/reviewer/target.js";
import { ownTurn } from "../../src/util/turns.js";
import { callTools, FakeModel, found, type Script } from "../../test/support/model.js";
import { type Files, TestRepo } from "../../test/support/repo.js";
import { type Case, filled, times } from "./measure.js";

interface Change {
  base?: Files;
  head: Files;
  /** A later push. Only its review is measured. */
  push?: Files;
  script?: Script;
  testimony?: Testimony[];
}

function reviewing(name: string, usual: number, unit: string, make: (size: number) => Change): Case {
  return {
    name,
    unit,
    usual,
    async prepare(size) {
      const { base, head, push, script, testimony } = make(size);
      const repo = new TestRepo();
      const first = repo.commit(base);
      repo.commit(head);
      const model = await FakeModel.start((call) => {
        model.calls.length = 0;
        return script?.(call);
      });
      const scratch = path.join(repo.dir, ".git");
      const env = { ...model.env(["alpha"], []), XDG_CONFIG_HOME: scratch, CROSSCHECK_DATA_DIR: scratch };
      const reviewer = new Reviewer(loadSettings(env));
      const { signal } = new AbortController();
      let state: PrState = EMPTY_STATE;

      async function run(): Promise<string> {
        const reviewed = await withTarget(
          { repo: repo.dir, base: first, head: "HEAD" },
          { reviewer, env, signal },
          ({ snapshot, plan }) =>
            reviewer.work({ snapshot, plan: { ...plan, testimony } }, { signal }, (context) =>
              runReview(context, state),
            ),
        );
        state = { ...state, ...reviewed };
        const report = reportOf(reviewed);
        await fit((detail) => summaryComment(report, { inline: new Set() }, detail));
        await ownTurn();
        encodeState(state, undefined);
        const { files, findings, complete } = report;
        return `${files.length} files, ${findings.length} findings${complete ? "" : ", incomplete"}`;
      }
      if (push) {
        await run();
        repo.commit(push);
      }
      return { run, close: () => Promise.all([model.stop(), repo.remove()]) };
    },
  };
}

function files(count: number, name: (at: number) => string, text: (at: number) => string): Files {
  return Object.fromEntries(Array.from({ length: count }, (_, at) => [name(at), text(at)]));
}

const line = (at: number): string => `export const v${at} = compute(${at});`;
const code = (lines: number): string => times(lines, (at) => `${line(at)}\n`);
const word = (at: number): string => ((at * 2654435761) % 2 ** 32).toString(36).replace(/\d/g, "q");
const words = (from: number, count: number): string => times(count, (at) => word(from + at), " ");
const source = (at: number): string => `src/area${Math.floor(at / 30)}/part${at}.js`;
const LARGE = filled("const a = 1; // padding padding padding\n", 2_000_000);

/** Each of three lenses reports a third of the findings, each in its own words. */
function reporting(count: number, finding: (at: number) => object = () => ({})): Script {
  const lenses = ["security", "correctness", "error-handling"];
  const all = Array.from({ length: count }, (_, at) => ({
    ...{ path: "a.js", line: at + 1, quote: line(at), severity: "P2" },
    ...{ title: words(at * 2000, 4), body: words(at * 2000 + 4, 60), ...finding(at) },
  }));
  return ({ task, lens }) => {
    if (task === "compare") return { same: false };
    return task === "review" ? found(...all.filter((_, at) => lenses[at % 3] === lens)) : undefined;
  };
}

function calling(name: string, args: object): Script {
  return ({ lens, turn }) => (lens === "security" && turn === 0 ? callTools([name, args]) : undefined);
}

const notebook = (cells: string, output: string): string =>
  `{"cells": [{"cell_type": "code", "source": [${cells}], "outputs": [${output}]}]}`;
const packageLock = (count: number, version: string): string =>
  `{"packages": {${times(count, (at) => `"node_modules/p${at}": {"version": "${version}", "integrity": "sha512-${"A".repeat(86)}=="}`, ",\n")}}}`;
const lock = (name: string, usual: number, text: (count: number, version: string) => string): Case =>
  reviewing(`lock file: ${name}`, usual, "packages", (size) => ({
    base: { [name]: text(size, "1.0.0") },
    head: { [name]: text(size, "1.0.1") },
  }));

export const REVIEWS: Case[] = [
  reviewing("files: ordinary", 100, "files", (size) => ({
    base: files(size, source, (at) => `// ${at}\n${code(200)}`),
    head: files(size, source, (at) => `// ${at}\n${code(201)}`),
  })),
  reviewing("files: new, of 2 MB", 4, "files", (size) => ({ head: files(size, source, (at) => `// ${at}\n${LARGE}`) })),
  reviewing("files: one edit in 2 MB", 4, "files", (size) => ({
    base: files(size, source, (at) => `// ${at}\n${LARGE}`),
    head: files(size, source, (at) => `// ${at}\n${LARGE}${code(1)}`),
    script: calling("read_diff", {}),
  })),
  reviewing("files: short lines", 19_000, "lines", (size) => ({
    head: { "a.js": "a\n".repeat(size) },
    script: calling("read_file", { path: "a.js" }),
  })),
  reviewing("hunks", 5000, "hunks", (size) => ({
    base: { "a.js": times(size, (at) => `a${at}\nb\n`) },
    head: { "a.js": times(size, (at) => `a${at}\nc\n`) },
  })),
  reviewing("notebook: pictures", 3_000_000, "bytes", (size) => ({
    head: { "a.ipynb": notebook('"x = 1"', `"${"A".repeat(size)}"`) },
  })),
  reviewing("notebook: escapes", 1_000_000, "escapes", (size) => ({
    head: { "a.ipynb": notebook('"x = 1"', `"${"\\t".repeat(size)}"`) },
  })),
  reviewing("notebook: values", 45_000, "values", (size) => ({
    head: {
      "a.ipynb": notebook(
        '"x = 1"',
        times(size, () => '{"a": "b"}', ","),
      ),
    },
  })),
  reviewing("notebook: lines", 95_000, "lines", (size) => ({
    head: {
      "a.ipynb": notebook(
        times(size, () => '"\\n"', ","),
        "",
      ),
    },
  })),
  lock("package-lock.json", 4500, packageLock),
  lock(
    "npm-shrinkwrap.json",
    45_000,
    (count, version) => `{"v": "${version}", "packages": {${times(count, (at) => `"node_modules/${at}": 1`, ",")}}}`,
  ),
  lock("yarn.lock", 90_000, (count, version) => `${times(count, (at) => `p${at}:\n`)}  version "${version}"\n`),
  lock("uv.lock", 4500, (count, version) =>
    times(
      count,
      (at) =>
        `[[package]]\nname = "p${at}"\nversion = "${version}"\nwheels = [{ hash = "sha256:${"a".repeat(64)}" }]\n`,
    ),
  ),
  lock("nested/package-lock.json", 4500, (count, version) => {
    const inner = `{"dependencies": {${times(count, (at) => `"p${at}": {"version": "${version}"}`, ",")}}}`;
    return '{"dependencies": {"a": '.repeat(count / 100) + inner + "}}".repeat(count / 100);
  }),
  lock("dotted/uv.lock", 24_000, (count, version) => `${"a.".repeat(count)}a = "${version}"`),
  reviewing("rules", 50, "files", (size) => ({
    base: files(
      size,
      (at) => `.cursor/rules/${at}.mdc`,
      (at) => `---\nglobs: **/*${at % 10}.js\n---\n${words(at, 500)}`,
    ),
    head: files(200, source, (at) => code((at % 5) + 1)),
  })),
  reviewing(".gitattributes", 2000, "lines", (size) => ({
    base: { ".gitattributes": times(size, (at) => `*a*a*a*${at} linguist-generated\n`) },
    head: files(50, source, (at) => code(at + 1)),
  })),
  reviewing("search pattern", 2000, "lines", (size) => ({
    base: { "a.txt": `${"a".repeat(40)}\n`.repeat(size) },
    head: { "a.js": code(1) },
    script: calling("grep", { pattern: "^(a+)+b" }),
  })),
  reviewing("syntax: ordinary", 1200, "lines", (size) => ({
    base: { "b.js": code(size) },
    head: { "a.js": code(1) },
    script: calling("find_symbol", { name: "compute" }),
  })),
  reviewing("syntax: nested", 4000, "levels", (size) => ({
    base: { "b.js": `${"compute(\n".repeat(size)}${")".repeat(size)}` },
    head: { "a.js": code(1) },
    script: calling("find_symbol", { name: "compute" }),
  })),
  reviewing("findings: ordinary", 60, "findings", (size) => ({ head: { "a.js": code(600) }, script: reporting(size) })),
  reviewing("findings: long", 12, "findings", (size) => ({
    head: { "a.js": code(600) },
    script: reporting(size, (at) => ({ body: words(at * 2000, 1500) })),
  })),
  reviewing("findings: misquoted, twice", 60, "findings", (size) => ({
    head: { "a.js": code(600) },
    script: reporting(size, (at) => ({ line: 1, quote: at < 3 ? "missing()" : line(0) })),
  })),
  reviewing("findings: known, on one line", 30, "findings", (size) => ({
    head: { "a.js": code(5) },
    push: { "a.js": code(6) },
    script: reporting(size, () => ({ line: 1, quote: line(0) })),
  })),
  reviewing("memory", 20, "entries", (size) => ({
    head: { "a.js": code(600) },
    script: reporting(30),
    testimony: Array.from({ length: size }, (_, at) => ({
      number: at,
      text: words(at * 9000, 60),
      by: "ann",
      at,
      pull: 1,
    })),
  })),
];
