import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { openGitea } from "../../../src/forge/gitea/gitea.js";
import { marker, reviewMarker } from "../../../src/forge/markers.js";
import { CART_AFTER, CART_BEFORE, cli, EMPTY_CART, startModel } from "../../support/fixtures.js";
import { GITEA_TIMEOUT, type RealGitea, startGitea, withGitea } from "../../support/gitea.js";
import { found, httpError, ruled, type Script } from "../../support/model.js";
import { makeShop, SCOPES, type Shop, serve, stub, until } from "./world.js";

const GUARD = "if (items.length === 0) return 0;";
const CART_FIXED = CART_AFTER.replace("  const first", `  ${GUARD}\n  const first`);

/** Finds the empty cart until `state.fixed` is set. */
function reviewer(state = { fixed: false }): Script {
  return (call) => {
    if (call.task === "review") return state.fixed ? found() : found(EMPTY_CART);
    const evidence = [{ path: "src/cart.ts", line: 2, quote: GUARD }];
    return call.task === "ruling" && state.fixed ? ruled(call, "refuted", { evidence }) : undefined;
  };
}

function hasGit(major: number, minor: number) {
  const [has = 0, hasMinor = 0] = execFileSync("git", ["version"]).toString().match(/\d+/g)?.map(Number) ?? [];
  return has > major || (has === major && hasMinor >= minor);
}

describe.runIf(withGitea())("a real Gitea", { timeout: 180_000 }, () => {
  let gitea: RealGitea;
  let token: string;

  beforeAll(async () => {
    gitea = await startGitea(["acme", "bot", "dev", "stranger"]);
    token = await gitea.token("bot", SCOPES);
  }, GITEA_TIMEOUT);
  afterAll(() => gitea?.stop());

  async function served(options: Shop = {}, env = {}) {
    const state = { fixed: false };
    const [shop, model] = await Promise.all([makeShop(gitea, options), startModel(reviewer(state))]);
    const server = await serve({ ...model.env(), GITEA_URL: gitea.url, GITEA_TOKEN: token, ...env });
    await shop.connect(server.hook);
    const settled = async (check: () => Promise<unknown>) => {
      await until(check);
      await until(async () => expect(await server.jobs()).toEqual([]));
    };
    return {
      ...shop,
      model,
      settled,
      reaches: (status: string, text: string) =>
        settled(async () =>
          expect(await shop.status()).toMatchObject({ status, description: expect.stringContaining(text) }),
        ),
      pushFix() {
        state.fixed = true;
        shop.push({ "src/cart.ts": CART_FIXED });
      },
    };
  }

  async function opened(options: Shop = {}, access = {}) {
    const shop = await makeShop(gitea, options);
    await shop.open();
    const where = { url: gitea.url, token, owner: "acme", repo: shop.name, number: 1 };
    return { ...shop, where, forge: openGitea({ ...where, ...access }) };
  }

  describe("and the server", () => {
    it("review a pull request, obey a command, and mark the finding fixed after a push", async () => {
      const shop = await served({ private: true, policy: "labels: true" });
      const labels = async () => (await shop.api("GET", "/pulls/1")).labels.map(({ name }: { name: string }) => name);
      await shop.open();
      await shop.reaches("success", "Blocking issues (does not block merging)");
      expect(await shop.summary()).toContain("Empty cart throws");
      expect(await shop.summary()).toContain(`/acme/${shop.name}/src/commit/${shop.head()}/src/cart.ts#L2`);
      expect(await shop.inline()).toMatchObject([
        { path: "src/cart.ts", position: 2, body: expect.stringContaining("Empty cart throws") },
      ]);
      expect(await labels()).toEqual(["crosscheck: blocking"]);

      const command = await shop.say("/crosscheck help");
      await shop.settled(async () => expect(await shop.marked("reply")).toHaveLength(1));
      expect(await shop.api("GET", `/issues/comments/${command.id}/reactions`)).toMatchObject([{ content: "eyes" }]);

      shop.pushFix();
      await shop.reaches("success", "No material issues found");
      expect(await shop.inline()).toMatchObject([{ body: expect.stringContaining(`✅ Fixed in ${shop.head()}.`) }]);
      expect(await labels()).toEqual(["crosscheck: clean"]);
      expect(await shop.api("GET", "/issues/1/reactions")).toMatchObject([{ content: "+1" }]);

      const before = shop.model.calls.length;
      await shop.say("/crosscheck review");
      await shop.settled(async () => expect(shop.model.calls.length).toBeGreaterThan(before));
      expect((await shop.inline())[0].body.match(/Fixed in/g)).toHaveLength(1);
      expect(await shop.marked("summary")).toHaveLength(1);
    });

    it.each([
      ["admin", [{ state: "COMMENT" }, { state: "REQUEST_CHANGES", dismissed: true }]],
      ["write", [{ state: "COMMENT" }]],
    ] as const)("request changes, and withdraw that with %s access", async (bot, left) => {
      const shop = await served({ bot, policy: "gate: request-changes\ncomments: per-model" });
      await shop.open();
      await shop.reaches("failure", "Blocking issues");
      expect(await shop.reviews()).toMatchObject([
        { state: "COMMENT", body: expect.stringContaining("1 new finding below") },
        { state: "REQUEST_CHANGES", body: expect.stringContaining("See the comments above") },
      ]);
      expect(await shop.marked("model")).toHaveLength(2);

      shop.pushFix();
      await shop.reaches("success", "No material issues found");
      expect(await shop.reviews()).toMatchObject(left);
      expect(await shop.inline()).toHaveLength(1);
    });

    it("wait for WIP to leave the title, and take a command in a finding's thread", async () => {
      const shop = await served({ bot: "write", policy: "gate: check" }, { GITEA_COMMANDERS: "Acme" });
      await shop.open({ title: "WIP: Simplify the total" });
      await shop.reaches("success", "Skipped: draft");
      expect(shop.model.calls).toEqual([]);
      await shop.api("PATCH", "/pulls/1", { title: "Simplify the total" });
      await shop.reaches("failure", "Blocking issues");

      const [{ pull_request_review_id: review }] = await shop.inline();
      const visit = await gitea.browse("acme");
      await visit(`/acme/${shop.name}/pulls/1/files/reviews/comments`, {
        ...{ origin: "timeline", side: "proposed", line: "2", path: "src/cart.ts" },
        ...{ reply: String(review), single_review: "true", content: "/crosscheck dismiss the caller checks" },
      });
      await shop.reaches("success", "No material issues found");
      expect(await shop.marked("reply")).toMatchObject([
        { body: expect.stringMatching(/Finding 1 is dismissed.*In reply to .*#issuecomment-/s) },
      ]);
    });

    it("withdraw a finding after a plain reply in its thread, and answer a mention", async () => {
      const shop = await served({ policy: "gate: check" });
      await shop.open();
      await shop.reaches("failure", "Blocking issues");
      const evidence = [{ path: "src/cart.ts", line: 3, quote: "let total = first;" }];
      shop.model.script = (call) =>
        call.task === "reply" ? { answer: "Right.", evidence, withdraw: true } : ruled(call, "refuted", { evidence });

      const [{ pull_request_review_id: review }] = await shop.inline();
      const visit = await gitea.browse("acme");
      await visit(`/acme/${shop.name}/pulls/1/files/reviews/comments`, {
        ...{ origin: "timeline", side: "proposed", line: "2", path: "src/cart.ts" },
        ...{ reply: String(review), single_review: "true", content: "The next line handles it." },
      });
      await shop.reaches("success", "No material issues found");
      await shop.say("Thanks, all.");
      await shop.say("@crosscheck Anything else?");
      await shop.settled(async () => expect(await shop.marked("reply")).toHaveLength(2));
      expect((await shop.marked("reply"))[0].body).toContain("The finding is withdrawn.");
      expect(shop.model.of("reply")).toHaveLength(2);
    });

    it("review a pull request once the label that skipped it is taken off", async () => {
      const shop = await served({ policy: "skip_labels: [later]" });
      const { id } = await shop.api("POST", "/labels", { name: "later", color: "#ededed" });
      await shop.open({ labels: [id] });
      await shop.reaches("success", "Skipped by policy");
      expect(shop.model.calls).toEqual([]);

      await shop.api("DELETE", `/issues/1/labels/${id}`);
      await shop.reaches("success", "Blocking issues");
    });

    it.for(["sha1", "sha256"])("commit a suggestion on command, under %s", async (objectFormat, { skip }) => {
      skip(objectFormat === "sha256" && !hasGit(2, 42), "Gitea offers SHA-256 only with git 2.42 or newer");
      const shop = await served(
        { policy: "fix: true", private: true, bot: "write", objectFormat },
        { GITEA_COMMANDERS: "dev" },
      );
      const suggestion = "  const first = items[0]?.price ?? 0;";
      shop.model.script = (call) =>
        call.task === "ruling"
          ? ruled(call, "confirmed", { suggestionOk: true })
          : found({ ...EMPTY_CART, suggestion });
      await shop.open();
      await shop.reaches("success", "Blocking issues");
      await shop.say("/crosscheck fix");
      await shop.settled(async () => expect(await shop.marked("reply")).toHaveLength(1));
      expect((await shop.marked("reply"))[0].body).toContain("Committed");
      expect(atob((await shop.api("GET", "/contents/src/cart.ts?ref=feature")).content)).toContain(suggestion);
    });

    it("warn when an advisory review is incomplete, until that is overridden", async () => {
      const shop = await served();
      shop.model.script = () => httpError(401);
      await shop.open();
      await shop.reaches("warning", "Review incomplete");
      await shop.say("/crosscheck override the provider is down");
      await shop.reaches("success", "does not block merging");
    });

    it("warn when an advisory review cannot be made", async () => {
      const shop = await served({ policy: "max_inline: lots" });
      await shop.open();
      await shop.reaches("warning", "Review incomplete: the policy is invalid");
    });

    it("review a fork only once a maintainer asks", async () => {
      const shop = await served();
      await shop.api("POST", "/forks", {}, "stranger");
      shop.git.commit({ "notes.txt": "Only in the fork\n" });
      shop.git.git("push", gitea.remote("stranger", `stranger/${shop.name}`), "feature");
      await shop.open({ head: "stranger:feature" }, "stranger");
      await shop.reaches("success", "Waiting for a maintainer");
      await shop.say("/crosscheck review", "stranger");
      await shop.say("/crosscheck help");
      await shop.settled(async () => expect(await shop.marked("reply")).toHaveLength(1));
      expect(shop.model.calls).toEqual([]);

      await shop.say("/crosscheck review");
      await shop.reaches("success", "Blocking issues");
      expect(shop.model.of("review")[0]?.raw).toContain("Only in the fork");
    });
  });

  describe("and the command line", () => {
    it("review a private pull request by its URL, and post only when told to", async () => {
      const [shop, model] = await Promise.all([opened({ private: true }), startModel(reviewer())]);
      const env = { ...model.env(), GITEA_URL: `${gitea.url}/`, GITEA_TOKEN: token };
      const read = await cli(["review", `${shop.url}/files`, "--format", "json"], env);
      expect(JSON.parse(read.stdout)).toMatchObject({ head: shop.head(), verdict: "blocking", complete: true });
      expect(await shop.comments()).toEqual([]);

      expect(await cli(["review", shop.url, "--post"], env)).toMatchObject({ code: 0 });
      expect(await shop.summary()).toContain("Empty cart throws");

      const anonymous = await cli(["review", shop.url], { ...env, GITEA_TOKEN: undefined });
      expect(anonymous).toMatchObject({ code: 2, stderr: expect.stringContaining("that GITEA_TOKEN is set") });
    });
  });

  describe("and the forge", () => {
    const onLine = (line: number, id: string, side: "head" | "base" = "head") => ({
      ...{ path: "src/cart.ts", side, line, endLine: line },
      body: `${marker("finding", id)}\nAbout ${id}`,
    });
    const review = (head: string, ...comments: ReturnType<typeof onLine>[]) => {
      const label = reviewMarker(head, false, [String(comments[0]?.line)]);
      return { head, requestChanges: false, body: `${label}\nText`, comments };
    };

    it("let Gitea say who may write, else the list, else nobody", async () => {
      const { forge, api, where } = await opened({}, { commanders: ["Stranger"] });
      const writers = (asked = forge) => Promise.all(["acme", "dev", "stranger"].map((name) => asked.canWrite(name)));
      expect(await writers()).toEqual([true, true, false]);
      await api("PUT", "/collaborators/bot", { permission: "write" });
      expect(await writers()).toEqual([false, false, true]);
      expect(await writers(openGitea(where))).toEqual([false, false, false]);

      await forge.setLabel("not there", false);
      const reader = openGitea({ ...where, token: await gitea.token("stranger", SCOPES) });
      await expect(reader.setLabel("not there", false)).rejects.toMatchObject({ status: 403 });

      const narrow = openGitea({ ...where, token: await gitea.token("bot", ["write:repository", "write:issue"]) });
      await expect(narrow.createComment("Hello")).rejects.toThrow(/read:user/);
      expect(await forge.comments()).toEqual([]);
    });

    it("read every page, and both sides of a thread", async () => {
      const shop = await opened();
      const { forge } = shop;
      const head = shop.head();
      for (const line of [1, 2, 3, 4]) await forge.createReview(review(head, onLine(line, `h${line}`)));
      await forge.createReview(review(head, onLine(5, "other"), onLine(2, "old", "base")));
      const comments = await forge.inlineComments();
      expect(comments.map(({ place }) => `${place.side} ${place.line}`).join()).toBe(
        "head 1,head 2,head 3,head 4,head 5,base 2",
      );
      expect([comments[1]?.place.quote, comments[5]?.place.quote]).toEqual([EMPTY_CART.quote, GUARD]);

      const visit = await gitea.browse("dev");
      const resolve = { origin: "timeline", action: "Resolve", comment_id: String(comments[1]?.id) };
      await visit(`/acme/${shop.name}/issues/resolve_conversation`, resolve);
      expect(await forge.resolvedThreads()).toEqual(new Map([[comments[1]?.thread, "dev"]]));

      const states = ["a pending", "a success", "b failure", "c error", "d pending", "e warning"];
      for (const [context, state] of states.map((each) => each.split(" ")))
        await shop.api("POST", `/statuses/${head}`, { context, state });
      const check = { head, state: "failure", title: "Blocking issues", summary: "" } as const;
      await forge.setCheck(check);
      await forge.setCheck(check);
      expect(await forge.ci(head)).toEqual({ passed: 1, failed: 2, pending: 1 });
      expect(await shop.api("GET", `/commits/${head}/statuses?limit=3&page=3`)).toHaveLength(1);

      for (const text of ["1", "2", "3", "4"]) await shop.say(text);
      expect((await forge.comments()).map(({ body, own }) => [body, own].join())).toEqual(
        ["1", "2", "3", "4"].map((text) => `${text},false`),
      );
    });

    it("delete what a failed review left pending, but never a person's draft", async () => {
      const shop = await opened();
      const head = shop.head();
      const draft = (body: string) =>
        shop.api(
          "POST",
          "/pulls/1/reviews",
          { body: "-", comments: [{ path: "src/cart.ts", new_position: 3, body }] },
          "bot",
        );
      // Passes requests on, but fails a review once its first comment is stored.
      const broken = await stub(async (request, response) => {
        const body = Buffer.concat(await request.toArray()).toString();
        if (request.method === "POST")
          return draft(JSON.parse(body).comments[0].body).then(() => response.writeHead(500).end());
        const real = await fetch(gitea.url + request.url, {
          method: request.method,
          headers: { authorization: `token ${token}` },
        });
        return response.writeHead(real.status).end(await real.text());
      });
      const failing = openGitea({ ...shop.where, url: broken.url });
      await expect(failing.createReview(review(head, onLine(2, "a")))).rejects.toMatchObject({ status: 500 });
      expect(await shop.forge.reviews()).toEqual([]);

      await draft(onLine(3, "left").body);
      await shop.forge.createReview(review(head, onLine(2, "a")));
      expect(await shop.inline()).toMatchObject([{ position: 2 }]);

      await draft("A thought of my own");
      await expect(shop.forge.createReview(review(head, onLine(4, "b")))).rejects.toMatchObject({ status: 422 });
      expect(await shop.forge.reviews()).toMatchObject([{ state: "other" }, { state: "pending" }]);
    });

    it("set statuses that let a protected branch merge only when no gate fails", async () => {
      const shop = await opened();
      const rule = { rule_name: "main", enable_status_check: true, status_check_contexts: ["Crosscheck"] };
      await shop.api("POST", "/branch_protections", rule);
      const merge = () => shop.api("POST", "/pulls/1/merge", { Do: "merge" }, "dev");
      const set = (state: "failure" | "neutral") =>
        shop.forge.setCheck({ head: shop.head(), state, title: "Blocking issues", summary: "" });
      await set("failure");
      await until(() => expect(merge()).rejects.toThrow(/status checks/));
      await set("neutral");
      await until(merge);
      expect(await shop.forge.mergeBase(await shop.forge.pull())).toBe(shop.git.git("rev-parse", "main"));
    });

    it("keep a failing status when another pull request of the same commit is skipped or passes", async () => {
      const shop = await opened();
      shop.git.git("push", gitea.remote("dev", `acme/${shop.name}`), "feature:twin");
      await until(() => shop.open({ head: "twin" }));
      const check = { head: shop.head(), summary: "" };
      const skipped = { ...check, state: "neutral", title: "Skipped: draft", skipped: true } as const;
      await shop.forge.setCheck({ ...check, state: "failure", title: "Blocking issues" });

      await openGitea({ ...shop.where, number: 2 }).setCheck(skipped);
      expect(await shop.status()).toMatchObject({ status: "failure" });
      await openGitea({ ...shop.where, number: 2 }).setCheck({ ...check, state: "success", title: "Clean" });
      expect(await shop.status()).toMatchObject({ status: "failure", description: expect.stringContaining("#1") });
      await shop.forge.setCheck({ ...check, state: "success", title: "Clean" });
      expect(await shop.status()).toMatchObject({ status: "success" });
    });

    it("commit on the reviewed head, and on no other", async () => {
      const shop = await opened({ policy: "fix: true" });
      const pull = await shop.forge.pull();
      expect(await shop.forge.policyFile("own", pull)).toMatchObject({ text: "fix: true" });
      const files = new Map([["src/cart.ts", Buffer.from(CART_FIXED)]]);
      files.set("test/new/cart.ts", Buffer.from("New\n"));
      const commit = await shop.forge.commit(pull, "Guard the total", files);
      expect(atob((await shop.api("GET", `/contents/test/new/cart.ts?ref=${commit}`)).content)).toBe("New\n");
      expect(await shop.api("GET", `/git/commits/${commit}`)).toMatchObject({ parents: [{ sha: pull.head }] });
      await until(async () =>
        expect(await shop.forge.commitMessages()).toEqual(["Simplify the total", "Guard the total"]),
      );
      files.set("src/cart.ts", Buffer.from(CART_BEFORE));
      await expect(shop.forge.commit(pull, "Again", files)).rejects.toMatchObject({ status: 409 });
    });

    it("take a pull request that was pushed to refs/for as a fork's, and read the owner's policy", async () => {
      const shop = await makeShop(gitea);
      shop.git.commit({ "notes.txt": "Hello\n" });
      shop.git.git("push", gitea.remote("stranger", `acme/${shop.name}`), "HEAD:refs/for/main/topic");
      const forge = openGitea({ url: gitea.url, token, owner: "acme", repo: shop.name, number: 1 });
      const pull = await forge.pull();
      expect(pull).toMatchObject({ author: "stranger", fromFork: true });

      const owner = gitea.as("acme");
      await owner("POST", "/user/repos", { name: ".github" });
      expect(await forge.policyFile("owner", pull)).toBeUndefined();
      await owner("POST", "/repos/acme/.github/contents/.github/crosscheck.yml", { content: btoa("max_inline: 9") });
      await until(async () => expect(await forge.policyFile("owner", pull)).toMatchObject({ text: "max_inline: 9" }));
      await owner("PUT", "/repos/acme/.github/collaborators/bot", { permission: "read" });
      await owner("PATCH", "/repos/acme/.github", { private: true });
      expect(await forge.policyFile("owner", pull)).toBeUndefined();
    });
  });
});
