import { sql } from "kysely";
import { describe, expect, it, vi } from "vitest";
import { html } from "../../../src/render/html/html.js";
import { NO_SPEND, type Spend } from "../../../src/review/usage.js";
import { sitesOf } from "../../../src/server/dashboard/links.js";
import { elapsed } from "../../../src/server/dashboard/parts.js";
import { runId } from "../../../src/server/stored-jobs.js";
import { DAY_MS } from "../../../src/store/records.js";
import {
  addJob,
  addReports,
  attempt,
  costing,
  finding,
  get,
  HEAD,
  PROOF,
  read,
  report,
  review,
  row,
  serve,
  setLatest,
  storeWith,
  TOKEN,
} from "../../scoreboard/runs.js";
import { hold, inBothModes, spend } from "../../store/modes.js";

const basic = (credentials: string) => `Basic ${Buffer.from(credentials).toString("base64")}`;
const serveOne = async () => serve(await storeWith([row(report(), { id: "one" })]));

describe("access", () => {
  it.each([undefined, ""])("says that it is off when the token is %j", async (token) => {
    const url = await serve(await storeWith(), { token });
    const response = await get(`${url}/dashboard/runs`, basic(":"));
    expect([response.status, await response.text()]).toEqual([404, expect.stringMatching(/is off.*DASHBOARD_TOKEN/s)]);
  });

  it.each([`Bearer ${TOKEN}`, `bearer ${TOKEN}`, basic(`anyone:${TOKEN}`), basic(`:${TOKEN}`)])(
    "is given to %s",
    async (authorization) => {
      expect(await (await get(`${await serveOne()}/dashboard`, authorization)).text()).toContain("acme/shop #1");
    },
  );

  it("takes a token with colons and accents", async () => {
    const token = "pass:phrase:déjà-vu";
    expect((await get(`${await serve(await storeWith(), { token })}/dashboard`, basic(`me:${token}`))).status).toBe(
      200,
    );
  });

  it.each(["", "Bearer", TOKEN, `Bearer ${TOKEN}x`, `Bearer ${TOKEN.slice(0, -1)}`, basic(`${TOKEN}:`), "Basic !"])(
    "is refused to %j alike on every page, even with the token in the URL",
    async (authorization) => {
      const url = await serveOne();
      const bodies = new Set<string>();
      for (const path of ["", "/runs", "/runs/one", "/runs/none", "/spending", "/jobs", "/memory", `?token=${TOKEN}`]) {
        const response = await get(`${url}/dashboard${path}`, authorization);
        expect([response.status, response.headers.get("www-authenticate")?.slice(0, 5)]).toEqual([401, "Basic"]);
        bodies.add(await response.text());
      }
      expect([...bodies]).toEqual([expect.not.stringContaining("acme")]);
    },
  );
});

describe("requests", () => {
  it.each([
    ["GET", "/dashboard/", 200],
    ["HEAD", "/dashboard", 200],
    ["GET", "/dashboard?days=all&repo=", 200],
    ["POST", "/dashboard", 405],
    ["GET", "/dashboards", 418],
    ["GET", "/dashboard/other", 404],
    ["GET", "/dashboard/runs/none", 404],
    ["GET", "/dashboard/runs/%", 404],
    ["GET", "/dashboard/runs?before=none", 404],
    ["GET", "/dashboard?days=0", 400],
    ["GET", "/dashboard/spending?period=2026-13", 400],
    ["GET", "/dashboard/runs?outcome=constructor", 400],
    ["GET", "/dashboard/jobs?page=-3&state=odd", 200],
  ])("%s %s gets %i", async (method, path, status) => {
    expect((await get(`${await serveOne()}${path}`, undefined, method)).status).toBe(status);
  });

  it("allow nothing but the page's own style, and are never cached", async () => {
    const { headers } = await get(`${await serveOne()}/dashboard`);
    expect(headers.get("cache-control")).toBe("no-store");
    expect(headers.get("content-security-policy")).toMatch(
      /^default-src 'none'; style-src 'sha256-\S+'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'$/,
    );
  });
});

describe("pages", () => {
  it.each([
    ["", /Nothing was spent.*Nothing is waiting.*No runs here/],
    ["/runs", /No runs here/],
    ["/spending", /Spent \$0\.00 .*Nothing was spent/],
    ["/models", /No model has reviewed/],
    ["/jobs", /Nothing is waiting/],
    ["/memory", /Nothing is remembered/],
  ])("say so at %j when there is nothing yet", async (path, words) => {
    expect(await read(`${await serve(await storeWith())}/dashboard${path}`)).toMatch(words);
  });

  it("say why a query failed, in the log too, and recover", async () => {
    const [store, log] = [await storeWith(), { error: vi.fn() }];
    const url = `${await serve(store, { token: TOKEN, log })}/dashboard`;
    await sql`alter table charges rename to elsewhere`.execute(store.db);
    const response = await get(url);
    expect([response.status, await response.text()]).toEqual([500, expect.stringContaining("no such table: charges")]);
    expect(log.error.mock.calls).toEqual([
      [{ path: "/dashboard", cause: "no such table: charges" }, expect.any(String)],
    ]);
    await sql`alter table elsewhere rename to charges`.execute(store.db);
    expect((await get(url)).status).toBe(200);
  });

  it("show 30 days unless asked for more", async () => {
    const url = await serve(await storeWith([row(report(), { ended_at: Date.now() - 32 * DAY_MS })]));
    expect(await read(`${url}/dashboard`)).toMatch(/last 30 days and today, from [\d-]{10} UTC Runs 0 .*No runs here/);
    expect(await read(`${url}/dashboard?days=all`)).toMatch(/Runs 1 .*acme\/shop #1/);
  });

  it("admit in the list of runs what a verdict falls short of, and what is not counted yet", async () => {
    const failed = review("alpha", "security", { status: "failed", errorKind: "auth", unreviewed: ["src/cart.ts"] });
    const store = await storeWith([row(report({ reviews: [failed] })), row(report(), { id: "bad", report: "{" })]);
    await addReports(store, [row(report())]);
    const url = await serve(store);
    expect(await read(`${url}/dashboard`)).toMatch(
      /yet to count 1 run .*Problems 2 .*Unreadable.*Incomplete No security review.*; alpha: key rejected .*should check that key/,
    );
    expect(await read(`${url}/dashboard/runs/bad`)).toContain("report cannot be read");
  });

  it("show a run's findings with what was proven and decided since", async () => {
    const raised = finding("a", ["alpha security", "sweep"], { number: 1 });
    const store = await storeWith([row(report({ findings: [raised] }), { id: "one" })]);
    const decision = { by: "maintainer", reason: "Never empty" };
    await setLatest(store, report({ findings: [{ ...raised, state: "dismissed", decision, proof: PROOF }] }));
    expect(await read(`${await serve(store)}/dashboard/runs/one`)).toMatch(
      /1\. Empty cart throws P1 Confirmed Proven Now dismissed Raised by alpha \(security\) and the sweep .*A test fails.*TypeError.*cartTotal.*Dismissed by maintainer: Never empty/,
    );
  });

  it("show the whole time of a resumed run, and that a running one has gone silent", async () => {
    const store = await storeWith();
    await store.records.attempts.save(attempt("a", { attempt: 2, earlier_ms: 478_000 }));
    await store.records.attempts.save(attempt("b", { outcome: "running", waiting_for: "alpha" }));
    expect(await read(`${await serve(store)}/dashboard/runs`)).toMatch(
      /Waiting for alpha Its process has been silent for 1h .*Review, attempt 2 .* 8m 0s 2\.0s in this attempt/,
    );
  });

  it("give what was left out as the cause of an incomplete run, though a fallback answered too", async () => {
    const reviews = [review("alpha", "security", { answeredBy: "spare" })];
    const skipped = [{ path: "src/huge.ts", reason: "too large", incomplete: true }];
    const url = await serve(await storeWith([row(report({ reviews, skipped }), { id: "one" })]));
    expect(await read(`${url}/dashboard/runs/one`)).toMatch(
      /Cause 1 file [^;]*; spare answered for alpha, which failed Remedy The run's notes .*huge\.ts \(too large\)/,
    );
  });

  it("name both models where a fallback answered", async () => {
    const reviews = [review("alpha", "security", { answeredBy: "spare" })];
    const findings = [finding("a", ["alpha security"], { models: ["spare"] })];
    const entries = [{ at: 1000, what: "reviewed" as const, model: "alpha", lens: "security" }];
    const url = await serve(await storeWith([row(report({ reviews, findings }), { id: "one" }, entries)]));
    expect(await read(`${url}/dashboard/runs/one`)).toMatch(
      /spare answered for alpha, which failed.* spare, in place of alpha · security .*Raised by spare, in place of alpha/,
    );
  });

  it.each([
    ["github/1", "https://github.example/acme/shop", "pull", "blob", "?plain=1"],
    ["gitea/1", "https://example.org/git/acme/shop", "pulls", "src/commit", "?display=source"],
  ])("link a run of %s to its code host", async (tenant, repo, pull, code, asSource) => {
    const findings = [finding("a", ["sweep"], { path: "a b.md" }), finding("b", ["sweep"], { status: "rejected" })];
    const url = await serve(await storeWith([row(report({ findings }), { id: "one", tenant })]));
    const page = await (await get(`${url}/dashboard/runs/one`)).text();
    expect([...page.matchAll(/href="(http.*?)"/g)].map(([, link]) => link?.replace(repo, ""))).toEqual([
      ...[`/${pull}/1`, `/${pull}/1/files`, `/commit/${HEAD}`, `/${code}/${HEAD}/a%20b.md${asSource}#L2`],
    ]);
  });

  it.each([
    [{}, { github: "https://github.com" }],
    [
      { GHE_HOST: "ghe.example", GITEA_URL: "https://example.org/git/" },
      { github: "https://ghe.example", gitea: "https://example.org/git" },
    ],
  ])("find the code hosts in %j", (env, sites) => expect(sitesOf(env)).toEqual(sites));

  it.each([
    [300, "0.3s"],
    [480_000, "8m 0s"],
    [72_000_000, "20h 0m"],
    [190_000_000, "2d 4h"],
  ])("show %i ms as %s", (ms, text) => expect(elapsed(ms)).toBe(text));
});

inBothModes((mode) => {
  const stored = async (rows: Parameters<typeof storeWith>[0] = []) =>
    storeWith(rows, (await mode.place()).databaseUrl);

  it("finds runs by whatever names them, from any page", async () => {
    const url = await serve(
      await stored([
        row(report({ head: "c".repeat(40) }), { id: "0123456789ab", number: 1, repo: "Acme/Shop" }),
        row(report(), { number: 2, repo: "Acme/Shop", ended_at: Date.now() - 40 * DAY_MS }),
        row(report(), { number: 2, repo: "acme/a_i" }),
        row(report(), { number: 3, repo: "acme/api" }),
      ]),
    );
    const found = async (path: string, q: string) =>
      (await read(`${url}/dashboard${path}=${encodeURIComponent(q)}`)).match(/\w+ #\d(?= Review)/g)?.join() ?? "";
    for (const [path, q, runs] of [
      ["?repo", "2", "a_i #2,Shop #2"],
      ["/spending?q", " acme/SHOP #2", "Shop #2"],
      ["/runs?q", "https://github.example/acme/shop/pull/2/files", "Shop #2"],
      ["/runs?q", "ACME/shop", "Shop #1,Shop #2"],
      ["/runs?q", "a_i", "a_i #2"],
      ["?q", "CCCCCCC", "Shop #1"],
      ["?q", "0123456789ab", "Shop #1"],
      ["/runs?q", "%", ""],
      ["/runs?q", "'\0", ""],
    ] as const)
      expect([q, await found(path, q)]).toEqual([q, runs]);
    const tabs = await (await get(`${url}/dashboard/runs?q=acme/shop%232`)).text();
    expect(tabs).toContain('<a href="/dashboard?q=acme%2Fshop">Overview');
    expect(await read(`${url}/dashboard/runs?q=2`)).toContain("Spent on #2 in this period: $0.50.");
  });

  it("pages through runs that ended at one instant, within their outcome", async () => {
    const store = await stored();
    for (let number = 1; number <= 54; number++) {
      const outcome = number > 52 ? "cancelled" : "failed";
      await store.records.attempts.save(attempt(`r${100 + number}`, { number, outcome, ended_at: 5000 }));
    }
    const url = await serve(store);
    const first = await (await get(`${url}/dashboard/runs?outcome=problems`)).text();
    const older = /href="([^"]*before[^"]*)"/.exec(first)?.[1]?.replaceAll("&#38;", "&");
    expect(first.match(/shop #\d+/g)).toHaveLength(50);
    expect(await read(url + older)).toMatch(/All 54 Problems 52 .*Ended acme\/shop #2 [^#]*#1 [^#]*$/);
  });

  it("lets no job that keeps failing crowd the other problems out of the overview", async () => {
    const store = await stored();
    const { attempts } = store.records;
    await attempts.save(attempt("other", { number: 2, outcome: "capped" }));
    for (let count = 1; count <= 7; count++)
      await attempts.save(
        attempt(`a-${count}`, { run: "a", attempt: count, outcome: count < 7 ? "failed" : "running" }),
      );
    expect(await read(`${await serve(store)}/dashboard`)).toMatch(
      /Latest problems [^#]*#1 Review, attempt 6 Failed [^#]*#2 Review Capped [^#]*All 7 problems/,
    );
  });

  it("orders spending by the amounts that it shows, whatever the caps assume", async () => {
    const store = await stored();
    const book = (model: string, usd: number, unknown: Spend) =>
      spend(store, "github/1", { model, tokens: 1000, usd, unknown, at: Date.now() });
    await book("guessed", 9, { tokens: 1000, usd: 9 });
    await book("priced", 1, NO_SPEND);
    expect(await read(`${await serve(store)}/dashboard/spending`)).toMatch(/By model priced .* guessed /);
  });

  it("shows a calendar month's spending by day, repository and model, with what is unpriced", async () => {
    const on = (time: string, repo: string, model: string, usd: number | null) =>
      row(report({ reviews: [review(model, "tests", { usage: costing(usd) })] }), {
        ...{ repo, started_at: Date.parse(time), ended_at: Date.parse(time) },
      });
    const store = await stored([
      on("2024-01-31T23:59:59Z", "acme/shop", "alpha", 100),
      on("2024-02-01T00:00:00Z", "acme/shop", "alpha", 1),
      on("2024-02-29T12:00:00Z", "Acme/API", "alpha", 2),
      on("2024-02-29T23:59:59Z", "acme/api", "beta", null),
      on("2024-03-01T00:00:00Z", "acme/shop", "alpha", 100),
    ]);
    const url = `${await serve(store)}/dashboard/spending?period=2024-02`;
    const text = await read(url);
    expect(text).toMatch(/February 2024 Spent \$3\.00 Tokens 27k Unpriced tokens 9k /);
    expect(text).toMatch(
      /2024-02-01: \$1\.00 2024-02-02: nothing .* 2024-02-29: \$2\.00 and 9k unpriced tokens 2024-02-01/,
    );
    expect(text).toMatch(/By repository acme\/api 18k tokens, 9k unpriced \$2\.00\+ .* acme\/shop 9k tokens \$1\.00 /);
    expect(text).toMatch(/By model alpha 18k tokens \$3\.00 .* beta 9k tokens unpriced /);
    expect(await read(`${url}&q=shop`)).toContain("Spent $1.00 ");
  });

  it("lists jobs with what they wait for and their last error, paged and filtered", async () => {
    const store = await stored();
    await addJob(store, 1, { type: "review", head: "abcdef123" });
    const held = await hold(store);
    const run = runId(held);
    const { attempts } = store.records;
    await attempts.save(attempt(`${run}-1`, { run, outcome: "failed", cause: "No fetch", detail: "403" }));
    await attempts.save(attempt(`${run}-2`, { run, attempt: 2, outcome: "running", waiting_for: "alpha (1 review)" }));
    const { id: _, kind, lane, tenant, installation, head, payload } = held;
    await store.queue.add({ id: "next", kind, lane, tenant, installation, head, payload, delayMs: 0 });
    await addJob(store, 2, { type: "command", command: { name: "fix" } });
    for (let number = 3; number <= 52; number++)
      await addJob(store, number, { type: "retry", head: HEAD }, 72_020_000, "acme/api");
    const url = `${await serve(store)}/dashboard/jobs`;
    expect(await read(url)).toMatch(
      /All 53 .*#1 Review at abcdef1 Running alpha \(1 review\) No fetch 403 .*#1 .*Waiting This pull request's running job .*#2 \/crosscheck fix Waiting A free slot .*#3 .*Its next try, in \d+h \d+m .*#49 [^#]*Page 1 of 2/,
    );
    const listed = async (query: string) => (await read(url + query)).match(/#\d+/g)?.join();
    expect(await Promise.all(["?page=2", "?q=shop", "?q=api%2352", "?state=waiting"].map(listed))).toEqual([
      ...["#50,#51,#52", "#1,#1,#2", "#52", "#1,#2"],
    ]);
  });

  it("shows what is remembered about each repository, and nothing that was forgotten", async () => {
    const store = await stored();
    const say = (id: number, name: string, text: string, more = {}) =>
      store.testimonies.add(
        { tenant: `github/${id}`, installation: "github/1", source: text },
        { text, by: "ann", at: 0, pull: 7, url: `javascript://elsewhere/acme/${name}/pull/7#issuecomment-5`, ...more },
      );
    await say(1, "shop", "Carts are never empty", { finding: { path: "cart.ts", title: "Throws" } });
    await say(1, "shop", "Forgotten").then((number) => store.testimonies.remove("github/1", number ?? 0));
    await say(2, "api", "Callers retry");
    await say(3, "", "Unlinked", { url: undefined });
    const url = `${await serve(store)}/dashboard/memory`;
    expect(await read(url)).toMatch(
      /acme\/api 1\. ann on #7 .*Callers retry acme\/shop 1\. ann .* UTC Carts are never empty Against “Throws” in cart\.ts github\/3 .*Unlinked/,
    );
    const page = await (await get(`${url}?q=ACME/shop`)).text();
    expect(page).toContain('href="https://github.example/acme/shop/pull/7#issuecomment-5"');
    expect(page).not.toMatch(/Callers|Forgotten|javascript/);
  });
});

it("escapes every value but markup", () => {
  const page = html`<p title="${`"'`}">${["<b>&", 0, false, undefined, html`<br>`]}${"\u202e"}</p>`;
  expect(page.toString()).toBe('<p title="&#34;&#39;">&#60;b&#62;&#38;0<br>&#60;U+202E&#62;</p>');
});
