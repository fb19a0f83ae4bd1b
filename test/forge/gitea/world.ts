import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, vi } from "vitest";
import { loadSettings } from "../../../src/config/settings.js";
import { startServer } from "../../../src/server/server.js";
import { openStore } from "../../../src/store/store.js";
import { CART_AFTER, CART_BEFORE, cleanEnv } from "../../support/fixtures.js";
import type { RealGitea } from "../../support/gitea.js";
import { freePort } from "../../support/port.js";
import { type Files, TestRepo } from "../../support/repo.js";

export const SECRET = "a-real-secret";
export const SCOPES = ["write:repository", "write:issue", "read:user"];

export const until = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 45_000, interval: 100 });

/** Crosscheck's server in this process, with no GitHub App unless `variables` has one. */
export async function serve(variables: Record<string, string | undefined>) {
  const port = await freePort();
  const env = cleanEnv({
    HOST: "127.0.0.1",
    PORT: String(port),
    GHE_HOST: `127.0.0.1:${port}`,
    GHE_PROTOCOL: "http",
    LOG_LEVEL: "fatal",
    CROSSCHECK_PUSH_DELAY: "0",
    GITEA_WEBHOOK_SECRET: SECRET,
    ...variables,
  });
  const settings = loadSettings(env);
  const service = await startServer(env, settings);
  const store = await openStore(settings);
  onTestFinished(() => service.stop(0).then(() => store.close()));
  return { hook: `http://127.0.0.1:${port}/api/gitea/webhooks`, jobs: () => store.jobs.list() };
}

/** A server on loopback that answers as told, for what a real Gitea cannot be made to do. */
export async function stub(answer: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(`${request.method} ${request.url}`);
    answer(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

export interface Shop {
  base?: Files;
  head?: Files;
  policy?: string;
  bot?: "write" | "admin";
  private?: boolean;
  objectFormat?: string;
}

export interface Posted {
  id: number;
  body: string;
  user: { login: string };
}

let shops = 0;

/** A new repository of `acme`, to which `dev` may write and has pushed the branch `feature`. */
export async function makeShop(gitea: RealGitea, shop: Shop = {}) {
  const name = `shop${++shops}`;
  const [owner, route] = [gitea.as("acme"), `/repos/acme/${name}`];
  const git = new TestRepo(`--object-format=${shop.objectFormat ?? "sha1"}`);
  onTestFinished(() => git.remove());
  const policy = shop.policy && { ".github/crosscheck.yml": shop.policy };
  git.commit({ "src/cart.ts": CART_BEFORE, ...shop.base, ...policy }, "Start");
  git.git("checkout", "--quiet", "-b", "feature");
  git.commit(shop.head ?? { "src/cart.ts": CART_AFTER }, "Simplify the total");
  const settings = { default_branch: "main", private: shop.private ?? false, object_format_name: shop.objectFormat };
  await owner("POST", "/user/repos", { name, ...settings });
  await owner("PUT", `${route}/collaborators/bot`, { permission: shop.bot ?? "admin" });
  await owner("PUT", `${route}/collaborators/dev`, { permission: "write" });
  const remote = gitea.remote("dev", `acme/${name}`);
  git.git("push", remote, "main", "feature");
  // Gitea takes a push in after it has answered it.
  await until(async () => expect(await owner("GET", `${route}/branches`)).toHaveLength(2));

  const api = (method: string, path: string, body?: object, login = "acme") =>
    gitea.as(login)(method, route + path, body);
  const head = () => git.git("rev-parse", "HEAD");
  const comments = (): Promise<Posted[]> => api("GET", "/issues/1/comments");
  const marked = async (marker: string) =>
    (await comments()).filter(({ body, user }) => user.login === "bot" && body.startsWith(`<!-- crosscheck:${marker}`));
  const reviews = (): Promise<(Posted & { state: string; dismissed: boolean })[]> => api("GET", "/pulls/1/reviews");
  return {
    name,
    git,
    api,
    head,
    comments,
    marked,
    reviews,
    url: `${gitea.url}/acme/${name}/pulls/1`,
    open: (fields = {}, login = "dev") =>
      api("POST", "/pulls", { head: "feature", base: "main", title: "Simplify the total", ...fields }, login),
    push(files: Files) {
      git.commit(files);
      git.git("push", remote, "feature");
    },
    say: (body: string, login = "dev"): Promise<Posted> => api("POST", "/issues/1/comments", { body }, login),
    summary: async () => (await marked("summary"))[0]?.body ?? "",
    inline: async () =>
      (await Promise.all((await reviews()).map(({ id }) => api("GET", `/pulls/1/reviews/${id}/comments`)))).flat(),
    status: async () =>
      (await api("GET", `/commits/${head()}/status`)).statuses?.find(
        ({ context }: { context: string }) => context === "Crosscheck",
      ),
    /** Has Gitea send its events to this address. */
    connect: (url: string) =>
      api("POST", "/hooks", {
        type: "gitea",
        active: true,
        events: ["pull_request"],
        config: { url, content_type: "json", secret: SECRET },
      }),
  };
}
