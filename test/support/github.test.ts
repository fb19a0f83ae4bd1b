import { execFile } from "node:child_process";
import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { Octokit } from "@octokit/rest";
import { createNodeMiddleware, Probot } from "probot";
import { afterEach, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { FakeGitHub, type FakePull, type FakeRepo } from "./github/index.js";
import { TestRepo } from "./repo.js";

const CREATE_COMMENT = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments";
const shop = { owner: "acme", repo: "shop" };
const pull = { ...shop, pull_number: 1 };
const issue = { ...shop, issue_number: 1 };
const lines = Array.from({ length: 40 }, (_, index) => `line ${index + 1}\n`).join("");
// Two hunks, lines 2-8 and 27-33.
const edited = lines.replace("line 5\n", "five\n").replace("line 30\n", "thirty\n");

let github: FakeGitHub;
let source: TestRepo;
let repo: FakeRepo;
let pr: FakePull;
let bot: Octokit;

beforeEach(async () => {
  github = await FakeGitHub.start();
  source = new TestRepo();
  source.commit({ "a.txt": lines, "old.txt": "moved\n", "docs/é.md": "hello\n" });
  source.git("checkout", "-b", "feature");
  source.commit({ "a.txt": edited, "old.txt": null, "new.txt": "moved\n", "logo.bin": Buffer.from([0, 1, 2]) });
  repo = github.addRepo({ owner: "acme", name: "shop", dir: source.dir });
  pr = repo.openPull({ head: "feature" });
  bot = client(await mint());
});

afterEach(async () => {
  await github.stop();
  source.remove();
  expect(github.violations).toEqual([]);
});

function client(auth?: string) {
  const quiet = () => {};
  return new Octokit({ auth, baseUrl: github.apiUrl, log: { debug: quiet, info: quiet, warn: quiet, error: quiet } });
}

function jwt(claims = {}, key = github.env.PRIVATE_KEY) {
  const now = Math.floor(Date.now() / 1000);
  const unsigned = [{ alg: "RS256" }, { iss: github.env.APP_ID, iat: now - 30, exp: now + 300, ...claims }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${unsigned}.${sign("sha256", Buffer.from(unsigned), key).toString("base64url")}`;
}

async function mint(narrowing = {}) {
  const { apps } = client(jwt());
  return (await apps.createInstallationAccessToken({ installation_id: github.installationId, ...narrowing })).data
    .token;
}

function statusOf(request: Promise<{ status: number }>) {
  return request.catch((error) => error).then(({ status }) => status);
}

function review(fields = {}, as = bot) {
  return as.pulls.createReview({ ...pull, event: "COMMENT", body: "Review", ...fields });
}

describe("the OpenAPI check", () => {
  it.each([
    ["an unknown body key", CREATE_COMMENT, { ...issue, body: "x", title: "x" }, 'unknown key "title"'],
    ["a missing body key", CREATE_COMMENT, issue, "required property 'body'"],
    ["a wrong type", CREATE_COMMENT, { ...issue, body: 1 }, "body/body must be string"],
    ["a bad path parameter", CREATE_COMMENT, { ...shop, issue_number: "x", body: "x" }, "must be integer"],
    ["an unknown query parameter", "GET /repos/{owner}/{repo}", { ...shop, page: 2 }, 'unknown key "page"'],
    ["a route that is not implemented", "GET /repos/{owner}/{repo}/tags", shop, "not implemented"],
    [
      "an unknown nested key",
      "POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews",
      { ...pull, comments: [{ path: "a.txt", body: "x", startLine: 4 }] },
      'unknown key "startLine"',
    ],
  ])("records %s", async (_, route, parameters, problem) => {
    expect(await statusOf(bot.request(route, parameters))).toBe(422);
    expect(github.violations.splice(0)).toEqual([expect.stringContaining(problem)]);
    expect([...pr.comments, ...pr.reviews]).toEqual([]);
  });
});

describe("authentication", () => {
  it("accepts only a current JWT signed with the app's key", async () => {
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const forged = jwt({}, privateKey.export({ type: "pkcs1", format: "pem" }).toString());
    for (const token of [forged, jwt({ exp: 1 }), jwt({ exp: 2 ** 33 }), jwt({ iss: 1 }), await mint(), undefined]) {
      expect(await statusOf(client(token).apps.getAuthenticated())).toBe(401);
    }
    expect((await client(jwt()).apps.getAuthenticated()).data?.slug).toBe("crosscheck");
    expect((await client(jwt()).apps.listInstallations()).data).toMatchObject([{ id: github.installationId }]);
    expect(await statusOf(client(jwt()).pulls.get(pull))).toBe(401);
  });

  it("narrows tokens and never widens them", async () => {
    github.addRepo({ owner: "acme", name: "vault", dir: source.dir, private: true });
    const narrow = client(await mint({ repository_ids: [repo.id], permissions: { contents: "read" } }));
    expect(github.tokens.at(-1)).toMatchObject({
      token: expect.stringMatching(/^ghs_\d+_ey/),
      repositoryIds: [repo.id],
    });
    expect(await statusOf(narrow.repos.getContent({ ...shop, path: "a.txt" }))).toBe(200);
    expect(await statusOf(narrow.issues.createComment({ ...issue, body: "x" }))).toBe(403);
    expect(await statusOf(narrow.repos.get({ owner: "acme", repo: "vault" }))).toBe(404);
    await expect(mint({ permissions: { contents: "write" } })).rejects.toMatchObject({ status: 422 });
    await expect(mint({ repository_ids: [1] })).rejects.toMatchObject({ status: 422 });
  });

  it("refuses expired tokens and anonymous writes", async () => {
    for (const token of github.tokens) token.expiresAt = 0;
    expect(await statusOf(bot.pulls.get(pull))).toBe(401);
    expect(await statusOf(client().issues.createComment({ ...issue, body: "x" }))).toBe(401);
  });

  it("tells people from installations", async () => {
    const person = client(github.userToken("maintainer"));
    expect((await person.users.getAuthenticated()).data.login).toBe("maintainer");
    expect(await statusOf(bot.users.getAuthenticated())).toBe(403);
    expect(await statusOf(person.checks.create({ ...shop, name: "x", head_sha: pr.headSha }))).toBe(403);
  });

  it("reports roles as coarse permissions", async () => {
    repo.setPermission("maintainer", "maintain");
    repo.setPermission("helper", "triage");
    for (const [username, permission] of Object.entries({ maintainer: "write", helper: "read", stranger: "read" })) {
      expect((await bot.repos.getCollaboratorPermissionLevel({ ...shop, username })).data.permission).toBe(permission);
    }
  });

  it("converts a manifest code", async () => {
    const { data } = await client().apps.createFromManifest({ code: "abc" });
    expect(data).toMatchObject({ pem: github.env.PRIVATE_KEY, webhook_secret: github.env.WEBHOOK_SECRET });
  });
});

describe("git", () => {
  async function git(args: string[], credentials?: string) {
    const clone = new TestRepo();
    onTestFinished(() => clone.remove());
    clone.commit();
    const header = credentials ? ["-c", `http.extraHeader=Authorization: Basic ${btoa(credentials)}`] : [];
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_TERMINAL_PROMPT: "0" };
    const { stdout } = await promisify(execFile)("git", [...header, ...args], { cwd: clone.dir, env });
    return { clone, stdout };
  }

  it("serves a fork's head by SHA and pull ref, but not its branch", async () => {
    source.git("checkout", "-b", "forked");
    source.commit({ "fork.txt": "x\n" });
    repo.sync();
    const fork = repo.openPull({ head: "forked", fork: true });
    const sha = source.commit({ "fork.txt": "y\n" });
    fork.push();
    repo.sync();
    const { stdout } = await git(["ls-remote", repo.cloneUrl]);
    expect(stdout).toContain(`${sha}\trefs/pull/2/head`);
    expect(stdout).not.toContain("forked");
    const { clone } = await git(["fetch", "--depth=1", repo.cloneUrl, sha]);
    expect(clone.git("rev-list", sha)).toBe(sha);
    expect(fork.json().head.repo.full_name).toBe("contributor/shop");
  });

  it("serves a private repository only to a token that may read it", async () => {
    const vault = github.addRepo({ owner: "acme", name: "vault", dir: source.dir, private: true });
    const good = await mint({ repository_ids: [vault.id], permissions: { contents: "read" } });
    const refused = [
      undefined,
      `someone:${good}`,
      `x-access-token:${await mint({ repository_ids: [repo.id] })}`,
      `x-access-token:${await mint({ permissions: { checks: "read" } })}`,
      `x-access-token:${github.userToken("stranger")}`,
    ];
    for (const credentials of refused) {
      await expect(git(["ls-remote", vault.cloneUrl], credentials)).rejects.toThrow();
      expect(github.requests.at(-1)).toMatchObject({ route: "git", status: 401 });
    }
    await git(["fetch", vault.cloneUrl, "main"], `x-access-token:${good}`);
  });

  it("refuses bad tokens and pushes on a public repository", async () => {
    await expect(git(["ls-remote", repo.cloneUrl], "x-access-token:wrong")).rejects.toThrow();
    await expect(git(["push", repo.cloneUrl, "main:new"], `x-access-token:${await mint()}`)).rejects.toThrow("403");
  });

  it("reads gzipped protocol v2 requests", async () => {
    const response = await fetch(`${repo.cloneUrl}/git-upload-pack`, {
      method: "POST",
      body: gzipSync("0014command=ls-refs\n0000"),
      headers: {
        "content-type": "application/x-git-upload-pack-request",
        "content-encoding": "gzip",
        "git-protocol": "version=2",
      },
    });
    expect(await response.text()).toContain(`${pr.headSha} refs/pull/1/head`);
  });

  it("fails on request", async () => {
    github.failNext("git", { status: 503 });
    await expect(git(["ls-remote", repo.cloneUrl])).rejects.toThrow("503");
    await git(["ls-remote", repo.cloneUrl]);
  });
});

describe("code", () => {
  it("lists files with patches for text changes only", async () => {
    source.write({ "docs/é.md": null });
    symlinkSync("../a.txt", path.join(source.dir, "docs/é.md"));
    source.commit({ "z.txt": "last" });
    pr.push();
    const { data } = await bot.pulls.listFiles(pull);
    expect(data.map((file) => [file.filename, file.status, file.previous_filename, file.patch?.slice(0, 13)])).toEqual([
      ["a.txt", "modified", undefined, "@@ -2,7 +2,7 "],
      ["docs/é.md", "changed", undefined, "@@ -1 +0,0 @@"],
      ["logo.bin", "added", undefined, undefined],
      ["new.txt", "renamed", "old.txt", undefined],
      ["z.txt", "added", undefined, "@@ -0,0 +1 @@"],
    ]);
  });

  it("stops listing at 3,000 files", async () => {
    source.commit(Object.fromEntries(Array.from({ length: 2998 }, (_, index) => [`many/${index}`, `${index}\n`])));
    pr.push();
    expect((await bot.pulls.get(pull)).data.changed_files).toBe(3001);
    expect((await bot.pulls.listFiles(pull)).data).toHaveLength(30);
    expect((await bot.pulls.listFiles({ ...pull, per_page: 500 })).data).toHaveLength(100);
    expect(await bot.paginate(bot.pulls.listFiles, { ...pull, per_page: 100 })).toHaveLength(3000);
  });

  it("keeps base.sha apart from the merge base and the base's tip", async () => {
    source.git("checkout", "main");
    const opened = source.commit({ "b.txt": "1\n" });
    const second = repo.openPull({ head: "feature" });
    source.commit({ "b.txt": "2\n" });
    repo.sync();
    expect((await bot.pulls.get({ ...shop, pull_number: second.number })).data.base.sha).toBe(opened);
    const { data } = await bot.repos.compareCommitsWithBasehead({ ...shop, basehead: `main...${second.headSha}` });
    expect(data).toMatchObject({ status: "diverged", behind_by: 2, merge_base_commit: { sha: pr.baseSha } });
    expect(await statusOf(bot.repos.compareCommitsWithBasehead({ ...shop, basehead: "main...gone" }))).toBe(404);
  });

  it("serves contents from the default branch unless told otherwise", async () => {
    const file = { ...shop, path: "docs/é.md" };
    expect((await bot.repos.getContent(file)).data).toMatchObject({ content: `${btoa("hello\n")}\n` });
    expect((await bot.repos.getContent({ ...file, mediaType: { format: "raw" } })).data).toBe("hello\n");
    expect(await statusOf(bot.repos.getContent({ ...shop, path: "new.txt" }))).toBe(404);
    expect(await statusOf(bot.repos.getContent({ ...shop, path: "new.txt", ref: "feature" }))).toBe(200);
  });
});

describe("comments", () => {
  it("keeps the history of a comment to itself", async () => {
    const { data } = await bot.issues.createComment({ ...issue, body: "one" });
    await bot.issues.updateComment({ ...shop, comment_id: data.id, body: "two" });
    expect(data).toMatchObject({ user: { login: "crosscheck[bot]", type: "Bot" }, performed_via_github_app: {} });
    expect(data).not.toHaveProperty("history");
    expect(pr.comments[0]?.history).toEqual(["one", "two"]);
    await bot.issues.deleteComment({ ...shop, comment_id: data.id });
    expect((await bot.issues.listComments(issue)).data).toEqual([]);
  });

  it("refuses long bodies and changes to another's comment", async () => {
    const comment_id = pr.addComment("maintainer", "mine").id;
    expect(await statusOf(bot.issues.createComment({ ...issue, body: "x".repeat(65_536) }))).toBe(201);
    expect(await statusOf(bot.issues.createComment({ ...issue, body: "x".repeat(65_537) }))).toBe(422);
    expect(await statusOf(bot.issues.updateComment({ ...shop, comment_id, body: "x" }))).toBe(422);
    expect(await statusOf(bot.issues.deleteComment({ ...shop, comment_id }))).toBe(422);
  });

  it("stores a repeated reaction once", async () => {
    const reaction = { ...shop, comment_id: pr.addComment("maintainer", "go").id, content: "eyes" as const };
    expect(await statusOf(bot.reactions.createForIssueComment(reaction))).toBe(201);
    expect(await statusOf(bot.reactions.createForIssueComment(reaction))).toBe(200);
    expect(pr.reactions).toHaveLength(1);
  });

  it("injects failures before or after the write", async () => {
    github.failNext(CREATE_COMMENT, { status: 403, headers: { "retry-after": "1" }, times: 2 });
    github.failNext(CREATE_COMMENT, { status: 502, afterStoring: true });
    const post = (body: string) => bot.issues.createComment({ ...issue, body });
    await expect(post("a")).rejects.toMatchObject({ response: { headers: { "retry-after": "1" } } });
    for (const body of ["b", "c", "d"]) await statusOf(post(body));
    expect(github.requests.slice(-4).map(({ status }) => status)).toEqual([403, 403, 502, 201]);
    expect(pr.comments.map(({ body }) => body)).toEqual(["c", "d"]);
    expect(() => github.failNext("POST /comments", { status: 500 })).toThrow("no route");
  });
});

describe("reviews", () => {
  const good = { path: "a.txt", body: "x", line: 5 };

  it("accepts lines and ranges inside a hunk", async () => {
    const places = [{}, { side: "LEFT" }, { line: 8, start_line: 2, start_side: "RIGHT" }, { line: 33 }];
    await review({ comments: places.map((place) => ({ ...good, ...place })) });
    expect((await bot.pulls.listReviewComments(pull)).data.map(({ line }) => line)).toEqual([5, 5, 8, 33]);
  });

  it.each([
    ["a path outside the diff", { path: "docs/é.md", line: 1 }],
    ["a file without a patch", { path: "logo.bin", line: 1 }],
    ["a line outside the hunks", { line: 9 }],
    ["no line", { line: undefined }],
    ["a context line on the left", { line: 4, side: "LEFT" }],
    ["a range across hunks", { line: 30, start_line: 5, start_side: "RIGHT" }],
    ["a range of one line", { start_line: 5, start_side: "RIGHT" }],
    ["a range without start_side", { start_line: 4 }],
    ["a long body", { body: "x".repeat(65_537) }],
  ])("refuses the whole review for %s", async (_, fault) => {
    const bad = { ...good, ...fault };
    const error = await review({ comments: [good, bad] }).catch((error) => error);
    expect(error.status).toBe(422);
    expect(JSON.stringify(error.response.data)).not.toContain(bad.path);
    expect([...pr.reviews, ...pr.reviewComments]).toEqual([]);
  });

  it("refuses a missing body, an unknown commit and a verdict on one's own change", async () => {
    const author = client(github.userToken(pr.author));
    expect(await statusOf(review({ body: undefined }))).toBe(422);
    expect(await statusOf(review({ body: "", event: "REQUEST_CHANGES" }))).toBe(422);
    expect(await statusOf(review({ commit_id: "1".repeat(40) }))).toBe(422);
    expect(await statusOf(review({ event: "REQUEST_CHANGES" }, author))).toBe(422);
    expect(await statusOf(review({}, author))).toBe(200);
  });

  it("takes an earlier commit until a force-push drops it", async () => {
    const commit_id = pr.headSha;
    source.commit({ "b.txt": "b\n" });
    pr.push();
    expect(await statusOf(review({ commit_id }))).toBe(200);
    source.git("reset", "--soft", "main");
    source.commit({}, "Squashed");
    pr.push();
    expect(await statusOf(review({ commit_id }))).toBe(422);
  });

  it("blocks later reviews until a pending one is deleted", async () => {
    const { data } = await review({ event: undefined, comments: [good] });
    expect(await statusOf(review())).toBe(422);
    expect((await client().pulls.listReviews(pull)).data).toEqual([]);
    await bot.pulls.deletePendingReview({ ...pull, review_id: data.id });
    const submitted = await review();
    expect(await statusOf(bot.pulls.deletePendingReview({ ...pull, review_id: submitted.data.id }))).toBe(422);
    expect(pr.reviewComments).toEqual([]);
  });

  it("dismisses only verdicts", async () => {
    const dismiss = async (event: string) =>
      bot.pulls.dismissReview({ ...pull, review_id: (await review({ event })).data.id, message: "Fixed" });
    expect(await statusOf(dismiss("COMMENT"))).toBe(422);
    expect((await dismiss("REQUEST_CHANGES")).data.state).toBe("DISMISSED");
  });

  it("moves comments with their code and outdates them when it changes", async () => {
    await review({ comments: [good, { ...good, line: 30 }] });
    source.commit({ "a.txt": `top\n${edited.replace("thirty", "30")}` });
    pr.push();
    expect(pr.reviewComments).toMatchObject([
      { line: 6, original_line: 5 },
      { line: null, original_line: 30 },
    ]);
  });
});

describe("check runs", () => {
  const create = (fields = {}) => bot.checks.create({ ...shop, name: "Crosscheck", head_sha: pr.headSha, ...fields });

  it("refuses output by bytes, unknown commits and completion without a conclusion", async () => {
    expect(await statusOf(create({ output: { title: "t", summary: "é".repeat(32_768) } }))).toBe(422);
    expect(await statusOf(create({ output: { title: "t", summary: "s", text: "x".repeat(65_536) } }))).toBe(422);
    expect(await statusOf(create({ head_sha: "1".repeat(40) }))).toBe(422);
    expect(await statusOf(create({ status: "completed" }))).toBe(422);
    expect(repo.checkRuns).toEqual([]);
  });

  it("updates runs and lists the latest of each name", async () => {
    await create({ status: "in_progress" });
    const { id } = (await create()).data;
    await bot.checks.update({ ...shop, check_run_id: id, conclusion: "neutral", output: { summary: "Done" } });
    const list = async (query = {}) =>
      (await bot.checks.listForRef({ ...shop, ref: pr.headSha, ...query })).data.check_runs;
    expect(await list()).toMatchObject([{ id, status: "completed", output: { summary: "Done" } }]);
    expect(await list({ filter: "all", app_id: Number(github.env.APP_ID) })).toHaveLength(2);
    expect(await list({ check_name: "other" })).toEqual([]);
    expect(await list({ app_id: 1 })).toEqual([]);
  });
});

describe("webhooks", () => {
  it("freezes a payload when it is made", () => {
    const event = pr.event("opened");
    const before = pr.headSha;
    const after = source.commit();
    pr.push();
    expect(event.payload.pull_request.head.sha).toBe(before);
    expect(pr.event("synchronize").payload).toMatchObject({ before, after });
    expect(JSON.stringify(pr.commentEvent(pr.addComment("maintainer", "go")))).not.toContain(after);
  });

  it("sends no field that GitHub's examples lack", () => {
    const file = createRequire(import.meta.url).resolve("@octokit/webhooks-examples");
    const kinds: { name: string; examples: unknown[] }[] = JSON.parse(readFileSync(file, "utf8"));
    const fields = (value: unknown, prefix = ""): string[] =>
      Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, child]) => [
        prefix + key,
        ...fields(child, `${prefix}${key}.`),
      ]);
    const unknownFields = [pr.event("synchronize"), pr.commentEvent(pr.addComment("maintainer", "go"))].flatMap(
      ({ name, payload }) => {
        const known = new Set(kinds.find((kind) => kind.name === name)?.examples.flatMap((each) => fields(each)));
        return fields(payload).filter((field) => !known.has(field));
      },
    );
    // Every example is a comment on a plain issue, which has no `pull_request`.
    expect(unknownFields).toEqual(["issue.pull_request", "issue.pull_request.url", "issue.pull_request.html_url"]);
  });

  it("drives a real Probot, which refuses a wrong signature", async () => {
    const { APP_ID: appId, PRIVATE_KEY: privateKey, WEBHOOK_SECRET: secret } = github.env;
    const probot = new Probot({ appId, privateKey, secret, baseUrl: github.apiUrl, logLevel: "fatal" });
    const deliveries: string[] = [];
    const app = () =>
      probot.on("pull_request.opened", async (context) => {
        deliveries.push(context.id);
        await context.config("absent.yml");
        await context.octokit.rest.pulls.get(context.pullRequest());
      });
    const server = createServer(await createNodeMiddleware(app, { probot })).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close().closeAllConnections());
    await once(server, "listening");
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/github/webhooks`;
    const event = pr.event("opened");
    expect((await github.deliver(url, event, { secret: "wrong" })).status).toBe(400);
    expect((await github.deliver(url, event)).status).toBe(200);
    expect((await github.deliver(url, event)).status).toBe(200);
    expect(deliveries).toEqual([event.id, event.id]);
    expect(github.requests.at(-1)).toMatchObject({ status: 200, token: github.tokens.at(-1)?.token });
  });
});

it("removes its copies when it stops", async () => {
  await github.stop();
  expect(existsSync(repo.bareDir)).toBe(false);
});
