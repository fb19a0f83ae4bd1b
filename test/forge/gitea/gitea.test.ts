import { describe, expect, it } from "vitest";
import { openGitea } from "../../../src/forge/gitea/gitea.js";
import { splitDiff } from "../../../src/forge/gitea/patches.js";
import { openGiteaUrl } from "../../../src/forge/gitea/token.js";
import { cli, makeRepo, startModel } from "../../support/fixtures.js";
import { stub } from "./world.js";

const open = (url: string) => openGitea({ url, token: "secret", owner: "acme", repo: "shop", number: 1 });

describe("the token", () => {
  it("is not sent after a redirect", async () => {
    const elsewhere = await stub((_, response) => response.end("{}"));
    const gitea = await stub((_, response) => response.writeHead(307, { location: elsewhere.url }).end());
    await expect(open(gitea.url).pull()).rejects.toThrow("HTTP 307, a redirect");
    expect(elsewhere.requests).toEqual([]);
  });

  it("goes with git to GITEA_URL, path included, whatever clone URL the host names", async () => {
    const elsewhere = await stub((_, response) => response.end());
    const repo = { id: 1, clone_url: `${elsewhere.url}/acme/shop.git` };
    const hosted = { title: "WIP: Total", head: { ref: "feature", repo: null }, base: { repo } };
    const gitea = await stub((_, response) => response.end(JSON.stringify(hosted)));
    const forge = openGiteaUrl(`${gitea.url}/git/acme/shop/pulls/1`, { GITEA_URL: `${gitea.url}/git/api/v1/` }, false);
    expect(await forge?.pull()).toMatchObject({
      cloneUrl: `${gitea.url}/git/acme/shop.git`,
      fromFork: true,
      draft: true,
    });
    expect(gitea.requests).toEqual(["GET /git/api/v1/repos/acme/shop/pulls/1"]);
  });

  it("is not sent to a pasted link's server", async () => {
    const [ours, other, model] = await Promise.all([stub(() => {}), stub(() => {}), startModel()]);
    const env = { ...model.env(), GITEA_URL: ours.url, GITEA_TOKEN: "secret" };
    const { code, stderr } = await cli(["review", `${other.url}/acme/shop/pulls/1`], env);
    expect(code).toBe(2);
    expect(stderr).toContain(`set GITEA_URL=${other.url}`);
    expect([...ours.requests, ...other.requests]).toEqual([]);
  });

  it.each([401, 403, 404])("is taken for a workflow's when /user answers %i", async (status) => {
    const comments = [-2, 5].map((id, index) => ({ id: index, body: "", user: { id, login: "someone" } }));
    const gitea = await stub((request, response) =>
      request.url === "/api/v1/user" ? response.writeHead(status).end("{}") : response.end(JSON.stringify(comments)),
    );
    expect((await open(gitea.url).comments()).map(({ own }) => own)).toEqual([true, false]);
  });
});

describe("a 502", () => {
  it("is tried again for a read, and not for a write that may have landed", async () => {
    const gitea = await stub((_, response) =>
      gitea.requests.length === 2 ? response.end('{"title":"A","body":"B"}') : response.writeHead(502).end(),
    );
    expect(await open(gitea.url).issue(4)).toBe("A\n\nB");
    await expect(open(gitea.url).setThumbsUp(true)).rejects.toMatchObject({ ambiguous: true });
    expect(gitea.requests).toHaveLength(3);
  });
});

describe("splitDiff", () => {
  it.each(["true", "false"])("names each file's hunks, with core.quotePath=%s", (quoted) => {
    const text = "a\nb\nc\nd\ne\n";
    const repo = makeRepo(
      { "old.txt": `${text}f\n`, "gone.txt": "-- x\n" },
      {
        ...{ "old.txt": null, "né w.txt": `${text}g\n`, "gone.txt": null, "image.bin": Buffer.from([0, 1]) },
        'q"x.txt': "x\rdiff --git a/y b/y\n",
      },
    );
    expect(Object.fromEntries(splitDiff(repo.git("-c", `core.quotePath=${quoted}`, "diff", "-U0", "main")))).toEqual({
      "gone.txt": "@@ -1 +0,0 @@\n--- x",
      "né w.txt": "@@ -6 +6 @@ e\n-f\n+g",
      'q"x.txt': "@@ -0,0 +1 @@\n+x\rdiff --git a/y b/y",
    });
  });
});
