import { execFileSync } from "node:child_process";
import { request } from "node:http";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { GitHubApp } from "../../../src/forge/github/app.js";
import { createClient } from "../../../src/forge/github/client.js";
import { GitHub } from "../../../src/forge/github/github.js";
import { tokenAccess } from "../../../src/forge/github/token.js";
import { CART_FIXED, guarded, ODD_START, ROUTE, startShop } from "../../pull/shop.js";
import { until } from "../../support/app.js";
import { EMPTY_CART, makeRepo } from "../../support/fixtures.js";
import { APP, keys } from "../../support/github/app.js";
import { FakeGitHub } from "../../support/github/index.js";
import { stub } from "../gitea/world.js";

describe("a refused write", () => {
  it.each([403, 422])("of a dismissal (%i) names who must dismiss, and loses nothing else", async (status) => {
    const app = await startShop({ policy: "gate: request-changes" });
    await app.open();
    app.github.failNext(ROUTE.dismissal, { status, times: 2 });
    app.say.ruling = (call) => (call.prompt.includes(ODD_START.title) ? undefined : guarded(call));
    await app.pushed({ "src/cart.ts": CART_FIXED }, { ...ODD_START, line: 4 });
    const notice = `may not withdraw [its request](${app.pr.reviews[0]?.html_url}). An administrator`;
    expect(app.summary()).toContain(notice);
    expect([app.threads().length, app.replies()]).toEqual([2, [expect.stringContaining("Fixed in")]]);

    app.pr.draft = true;
    await app.pushed({ "README.md": "# Shop\n" });
    expect(app.summary()).toContain(notice);
    await app.open();
    expect([app.pr.reviews[0]?.state, app.summary()]).toEqual(["DISMISSED", expect.not.stringContaining(notice)]);
  });

  it("of a review and of one reply does not keep the next reply from being posted", async () => {
    const app = await startShop({}, [EMPTY_CART, ODD_START]);
    await app.open();
    app.github.failNext(ROUTE.review, { status: 403, times: Infinity });
    app.github.failNext(ROUTE.reply, { status: 403 });
    const tax = { ...EMPTY_CART, path: "tax.ts", line: 1, quote: "export const vat = 19;", title: "Rate in percent" };
    app.say.findings = [{ ...tax, body: "Callers multiply by it." }];
    app.say.ruling = (call) => (call.prompt.includes(tax.title) ? undefined : guarded(call));
    const fixed = CART_FIXED.replace(ODD_START.quote, "let total = 0;");
    await app.deliver(app.push({ "src/cart.ts": fixed, "tax.ts": `${tax.quote}\n` }));
    await until(() => expect(app.summary()).toContain("refused a request"));
    expect(app.requests(ROUTE.reply).map(({ status }) => status)).toEqual([403, 201]);
  });

  it("of a label names the permission", async () => {
    const app = await startShop({ policy: "labels: true" }, []);
    const message = "You do not have permission to create labels on this repository.";
    app.github.failNext(ROUTE.label, { status: 403, message });
    await app.open();
    expect(app.summary()).toMatch(/`crosscheck: clean` could not be added.*`issues: write`/);
    expect(app.check()?.conclusion).toBe("success");
  });
});

it("comes back to a job only when the hour's limit has ended", async () => {
  const app = await startShop();
  const reset = Math.floor(Date.now() / 1000) + 2400;
  const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(reset) };
  app.github.failNext(ROUTE.pull, { status: 403, headers });
  await app.deliver(app.pr.event("opened"));
  await until(async () => expect(await app.store.jobs.list()).toMatchObject([{ failures: 1 }]));
  expect((await app.store.jobs.list())[0]?.run_at).toBeGreaterThan(reset * 1000);
});

it.each([
  ["Dependabot's pull request", { pull: { author: "dependabot[bot]" } }],
  ["a private repository's fork", { private: true, pull: { fork: true } }],
])("reviews %s with no command", async (_, world) => {
  const app = await startShop({ ...world, policy: "gate: check" });
  await app.open();
  expect([app.headline(), app.threads().length, app.check()?.conclusion]).toEqual(["Blocking issues", 1, "failure"]);
});

it("sends every request to GitHub, for tokens and git too, through the proxy", async () => {
  const app = await startShop();
  const proxy = await stub((incoming, response) => {
    const { method, headers, url = "" } = incoming;
    const onward = request(url, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => response.destroy()));
  });
  await until(async () => expect(await app.store.records.loadMark("recovered github")).toBeDefined());
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ["HTTP_PROXY", "http_proxy"]) vi.stubEnv(name, proxy.url);
  for (const name of ["NO_PROXY", "no_proxy"]) vi.stubEnv(name, "");
  const earlier = app.github.requests.length;
  await app.open();

  const arrived = app.github.requests.slice(earlier).map(({ method, path }) => `${method} ${app.github.url}${path}`);
  expect(arrived.join()).toMatch(/access_tokens.*git-upload-pack/);
  expect(proxy.requests.filter((line) => line.includes(app.github.url)).sort()).toEqual(arrived.sort());
});

it("does not keep a job that has stopped waiting for a token", async () => {
  const stop = new AbortController();
  const silent = await stub(() => stop.abort(new Error("Stopped")));
  const app = new GitHubApp({ appId: APP.id, privateKey: keys.privateKey }, silent.url);
  const forge = app.open({ owner: "acme", repo: "shop", number: 1, installation: "99", repoId: 1 }, stop.signal);
  await expect(forge.pull()).rejects.toThrow("Stopped");
  expect(silent.requests).toEqual(["POST /app/installations/99/access_tokens"]);
});

it("reads a pull request's commits past the 250th, and can commit a new file", async () => {
  const github = await FakeGitHub.start();
  onTestFinished(() => github.stop());
  const repo = github.addRepo({ owner: "acme", name: "shop", dir: makeRepo().dir });
  const pr = repo.openPull({ head: "feature" });
  const steps = Array.from({ length: 260 }, (_, index) => `Step ${index}`);
  const commits = steps.map(
    (text) => `commit refs/heads/feature\ncommitter A <a@example.invalid> 1 +0000\ndata <<E\n${text}\nE\n`,
  );
  execFileSync("git", ["fast-import", "--quiet"], {
    cwd: repo.bareDir,
    input: `reset refs/heads/feature\nfrom ${pr.headSha}\n${commits.join("")}`,
  });
  pr.moveHead(repo.git("rev-parse", "feature"));
  github.grant({ contents: "write" });
  const token = github.installationToken();
  const octokit = createClient(github.apiUrl, async () => token);
  const forge = new GitHub(tokenAccess(octokit, token), { owner: "acme", repo: "shop", number: pr.number });

  await forge.commit(await forge.pull(), "Add a test", new Map([["test/new/a.ts", Buffer.from("1\n")]]));
  expect(await forge.commitMessages()).toEqual(["Simplify the total", ...steps, "Add a test"]);
  expect([repo.git("show", "feature:test/new/a.ts"), github.violations]).toEqual(["1", []]);
});
