import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import Libsql from "libsql";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { DAY_MS } from "../../src/store/records.js";
import {
  costing,
  finding,
  report,
  review,
  row,
  serve,
  setLatest,
  storeWith,
  sweep,
  TOKEN,
} from "../scoreboard/runs.js";
import { cli, tempDir } from "../support/fixtures.js";
import { query, TestPostgres, withPostgres } from "../support/postgres.js";

const REPORT = report({
  reviews: [
    review("x/alpha", "security", { durationMs: 83_000 }),
    review("x/beta", "security", { usage: costing(null) }),
  ],
  sweep: sweep("x/judge"),
  findings: [
    finding("a", ["x/alpha security"]),
    finding("b", ["x/alpha security", "x/beta security"], { status: "refuted" }),
  ],
});
const ROWS = [
  row(REPORT, { id: "new" }),
  row(REPORT, { number: 2, repo: "Acme/API", ended_at: Date.now() - 10 * DAY_MS }),
];

async function stats(args: string[], rows = ROWS, variables = {}) {
  return cli(["stats", ...args], { CROSSCHECK_DATA_DIR: (await storeWith(rows)).dataDir, ...variables });
}

describe("crosscheck stats", () => {
  it("prints each figure with its sample size, with no model set", async () => {
    const { code, stdout } = await stats(["--days", "7"]);
    expect(code).toBe(0);
    expect(stdout).toMatchInlineSnapshot(`
      "Scoreboard: all repositories, last 7 days
      1 run on 1 pull request · 2 findings, 1 confirmed · $0.50 and 9k unpriced tokens

                       Findings  Confirmed   Refuted  Rejected  Unique  Proven  Fixed  Dismissed  Failed
      x/alpha                 2    50% n=2   50% n=2    0% n=2   1 n=1   0 n=1  0 n=1      0 n=1  0% n=1
        security              2    50% n=2   50% n=2    0% n=2   1 n=1   0 n=1  0 n=1      0 n=1  0% n=1
      x/beta                  1     0% n=1  100% n=1    0% n=1   0       0      0          0      0% n=1
        security              1     0% n=1  100% n=1    0% n=1   0       0      0          0      0% n=1
      x/judge (sweep)         0      –         –         –       0       0      0          0      0% n=1

                       Median time    p95 time      Cost  Per confirmed
      x/alpha           1m 23s n=1  1m 23s n=1     $0.25      $0.25 n=1
        security        1m 23s n=1  1m 23s n=1     $0.25      $0.25 n=1
      x/beta              1.0s n=1    1.0s n=1  unpriced    unknown
        security          1.0s n=1    1.0s n=1  unpriced    unknown
      x/judge (sweep)     1.0s n=1    1.0s n=1     $0.25          –

      n is the sample size. Unique: confirmed findings that nobody else raised. Proven, fixed and
      dismissed: of the findings that were upheld. A row's cost is that of its finished reviews; the total
      also has rulings, proofs, commands and cancelled runs.
      x/alpha: too few findings to judge by (2).
      x/beta: too few findings to judge by (1); 9k unpriced tokens.
      x/judge (sweep): too few findings to judge by (0).
      "
    `);
  });

  it.each([
    [[], 2],
    [["--days", "11"], 2],
    [["--days", "9"], 1],
    [["--repo", "acme/api"], 1],
    [["--repo", "acme/api", "--days", "9"], 0],
  ])("with %j counts %i runs", async (args, runs) => {
    expect(JSON.parse((await stats([...args, "--format", "json"])).stdout)).toMatchObject({ version: 1, runs });
  });

  it("says so when no run matches", async () => {
    expect(await stats(["--repo", "acme/none"])).toEqual({
      code: 0,
      stdout: "Scoreboard: acme/none, all stored runs\nNo runs to count.\n",
      stderr: "",
    });
  });

  it("lays out colour like plain text, and lets no name drive the terminal", async () => {
    const rows = [...ROWS, row(report({ reviews: [review("x/\x1b[2Jodd", "two\nlines")] }), { number: 3 })];
    const [plain, coloured] = [await stats([], rows), await stats([], rows, { FORCE_COLOR: "1" })];
    expect(plain.stdout).toMatch(/^x\/odd .*\n {2}two lines /m);
    expect(coloured.stdout).toContain("\x1b[2m");
    const bare = coloured.stdout.replaceAll("\x1b", "").replace(/\[\d+m/g, "");
    expect(bare.replace(/ +$/gm, "")).toBe(plain.stdout);
  });

  it.each([
    ["--days", "0"],
    ["--days", "1.5"],
    ["--days", "week"],
    ["--repo", "shop"],
  ])("refuses %s %s", async (flag, value) => {
    expect(await stats([flag, value])).toMatchObject({ code: 2, stderr: expect.stringContaining(`${flag} must be`) });
  });

  it("finds the data through the settings file", async () => {
    const config = path.join(tempDir(), "settings.yml");
    writeFileSync(config, `data_dir: ${(await storeWith(ROWS)).dataDir}\n`);
    expect((await cli(["stats", "--config", config], { CROSSCHECK_DATA_DIR: undefined })).stdout).toContain("2 runs");
  });

  it("asks for the server to be started on the database of an earlier release, and leaves it as it is", async () => {
    const dir = tempDir();
    const database = new Libsql(path.join(dir, "crosscheck.db"));
    database.exec(readFileSync("test/store/releases/0.1.0.embedded.sql", "utf8"));
    const { code, stderr } = await cli(["stats"], { CROSSCHECK_DATA_DIR: dir });
    expect([code, stderr]).toEqual([2, expect.stringContaining("Start `crosscheck serve` once")]);
    expect(database.prepare("select name from kysely_migration").all()).toEqual([{ name: "0001-initial" }]);
    database.close();
  });

  it("creates no database where there is none", async () => {
    const dir = tempDir();
    const { code, stderr } = await cli(["stats"], { CROSSCHECK_DATA_DIR: path.join(dir, "data") });
    expect([code, readdirSync(dir)]).toEqual([2, []]);
    expect(stderr).toContain(`There is no Crosscheck database at ${path.join(dir, "data", "crosscheck.db")}.`);
  });

  it.each([
    ["empty", (file: string) => writeFileSync(file, ""), "There is no Crosscheck database"],
    ["not a database", (file: string) => writeFileSync(file, "text ".repeat(200)), "Cannot read the database"],
    ["a folder", (file: string) => mkdirSync(file), "Cannot read the database"],
  ])("explains a file that is %s", async (_, make, words) => {
    const dir = tempDir();
    make(path.join(dir, "crosscheck.db"));
    expect(await cli(["stats"], { CROSSCHECK_DATA_DIR: dir })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
  });
});

describe.runIf(withPostgres())("on PostgreSQL", () => {
  let postgres: TestPostgres;
  beforeAll(async () => {
    postgres = await TestPostgres.start();
  });
  afterAll(() => postgres.remove());

  it("gives the same figures and pages", async () => {
    const DATABASE_URL = await postgres.database();
    const store = await storeWith(ROWS, DATABASE_URL);
    await setLatest(store, REPORT);
    for (const args of [[], ["--days", "9"], ["--repo", "acme/api"]])
      expect(await cli(["stats", ...args], { DATABASE_URL })).toEqual(await stats(args));

    const url = await serve(store);
    for (const page of ["/runs?repo=acme/api", "/runs?before=new"]) {
      const response = await fetch(`${url}/dashboard${page}`, { headers: { authorization: `Bearer ${TOKEN}` } });
      expect((await response.text()).match(/acme\/\w+ #\d/gi)).toEqual(["Acme/API #2"]);
    }
  });

  it("creates no tables in an empty database", async () => {
    const DATABASE_URL = await postgres.database();
    expect((await cli(["stats"], { DATABASE_URL })).stderr).toContain(
      "There is no Crosscheck database at DATABASE_URL",
    );
    expect((await query(DATABASE_URL, "select * from pg_stat_user_tables")).rows).toEqual([]);
  });
});
