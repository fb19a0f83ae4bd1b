import { createHmac } from "node:crypto";
import { describe, expect, it } from "vitest";
import { readGiteaEvent } from "../../src/pull/gitea-events.js";
import { SECRET, serve, stub } from "../forge/gitea/world.js";
import { startApp } from "../support/app.js";
import { startModel } from "../support/fixtures.js";

const repository = { id: 7, name: "shop", owner: { login: "acme" } };
const pull = { number: 3, title: "Total", draft: false, head: { sha: "abc" } };
const OPENED = JSON.stringify({ action: "opened", pull_request: pull, repository });

const sign = (body: string, secret = SECRET) => createHmac("sha256", secret).update(body).digest("hex");

function deliver(
  url: string,
  body: string,
  { brand = "gitea", signature = sign(body), type = "application/json" } = {},
) {
  const named = { event: "pull_request", delivery: "d1", signature };
  const headers = Object.fromEntries(Object.entries(named).map(([name, value]) => [`x-${brand}-${name}`, value]));
  return fetch(url, { method: "POST", body, headers: { ...headers, "content-type": type } });
}

/** Its Gitea never answers, so that stored jobs stay stored. */
async function start(variables = {}) {
  const [gitea, model] = await Promise.all([stub(() => {}), startModel()]);
  return serve({ ...model.env(), GITEA_URL: gitea.url, GITEA_TOKEN: "token", ...variables });
}

describe("Gitea's webhook route", () => {
  it.each(["gitea", "forgejo"])("stores an event with the headers of %s before it answers, and once", async (brand) => {
    const { hook, jobs } = await start();
    for (const _ of [1, 2]) expect((await deliver(hook, OPENED, { brand })).status).toBe(200);
    expect(await jobs()).toMatchObject([{ lane: "gitea/7#3" }]);
  });

  it("stores nothing that it refuses or has no use for", async () => {
    const { hook, jobs } = await start({ CROSSCHECK_ALLOWED_OWNERS: "acme" });
    const cases: [body: string, options: object, status: number][] = [
      [OPENED, { signature: sign(OPENED, "another") }, 401],
      [OPENED, { signature: "" }, 401],
      [OPENED, { signature: sign(OPENED).slice(0, 20) }, 401],
      [OPENED, { brand: "github" }, 401],
      [OPENED, { type: "application/x-www-form-urlencoded" }, 415],
      [OPENED.padEnd(6 * 2 ** 20), {}, 413],
      ["{", {}, 400],
      ["null", {}, 200],
      [OPENED.replace('"shop"', '".."'), {}, 200],
      [OPENED.replace("acme", "other"), {}, 200],
    ];
    const answers = await Promise.all(cases.map(([body, options]) => deliver(hook, body, options)));
    expect(answers.map(({ status }) => status)).toEqual(cases.map(([, , status]) => status));
    expect((await fetch(hook)).status).toBe(405);
    expect(await jobs()).toEqual([]);
  });

  it.each([
    [{ GITEA_WEBHOOK_SECRET: undefined }, "GITEA_WEBHOOK_SECRET must be set"],
    [{ GITEA_WEBHOOK_SECRET: "development" }, "GITEA_WEBHOOK_SECRET must be set"],
    [{ GITEA_TOKEN: "" }, "GITEA_TOKEN is not set"],
    [{ GITEA_URL: "" }, "GITEA_URL is not set"],
    [{ GITEA_URL: "127.0.0.1:3000" }, "GITEA_URL must be the address"],
    [{ GITEA_URL: "http://bot:password@127.0.0.1" }, "GITEA_URL must be the address"],
  ])("does not start with %o", async (variables, message) => {
    await expect(start(variables)).rejects.toThrow(message);
  });

  it("works beside a GitHub App", async () => {
    const gitea = await stub(() => {});
    const app = await startApp({ env: { GITEA_URL: gitea.url, GITEA_TOKEN: "token", GITEA_WEBHOOK_SECRET: SECRET } });
    await app.open();
    expect(app.summary()).toContain("No material issues found");
    expect((await deliver(`${app.url}/api/gitea/webhooks`, OPENED)).status).toBe(200);
    expect(await app.store.jobs.list()).toMatchObject([{ lane: "gitea/7#3" }]);
  });
});

describe("readGiteaEvent", () => {
  const retitled = (from: string, now = {}) => ({
    action: "edited",
    changes: { title: { from } },
    pull_request: { ...pull, ...now },
  });

  it.each([
    [{ action: "synchronized" }, "push"],
    [{ action: "synchronize" }, "push"],
    [{ action: "reopened" }, "reopened"],
    [{ action: "closed" }, "closed"],
    [{ action: "label_updated" }, "unlabeled"],
    [{ action: "assigned" }, undefined],
    [{ action: "edited", changes: { ref: { from: "main" } } }, "retargeted"],
    [{ action: "edited", changes: { body: { from: "" } } }, "edited"],
    [retitled("[wip] Sum"), "ready_for_review"],
    [retitled("Draft: Total"), "ready_for_review"],
    [retitled("Sum"), "edited"],
    [retitled("WIP: Sum", { title: "WIP: Total", draft: undefined }), "edited"],
  ])("reads %j as %s", (payload, action) => {
    expect(readGiteaEvent("pull_request", { pull_request: pull, ...payload })).toEqual(
      action && { number: 3, arrival: { type: "change", action, head: "abc" } },
    );
  });

  const comment = { id: 9, body: "/crosscheck help", user: { id: 4, login: "dev" } };
  const commented = { action: "created", issue: { number: 3, pull_request: { merged: false } }, comment };

  it.each(["/crosscheck help", "Plain words, which may be in a thread of ours"])("reads %s", (body) => {
    expect(readGiteaEvent("issue_comment", { ...commented, comment: { ...comment, body } })).toMatchObject({
      number: 3,
      arrival: { type: "comment", comment: { id: 9 }, author: "dev", body },
    });
  });

  it.each([
    ["that is edited", { action: "edited" }],
    ["on an issue", { issue: { number: 3, pull_request: null } }],
    ["of a workflow", { comment: { ...comment, user: { id: -2, login: "gitea-actions" } } }],
    ["of our own", { comment: { ...comment, body: "<!-- crosscheck:reply:r1.0 -->\n/crosscheck help" } }],
  ])("ignores a comment %s", (_, change) => {
    expect(readGiteaEvent("issue_comment", { ...commented, ...change })).toBeUndefined();
  });
});
