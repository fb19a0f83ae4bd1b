import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { APP, BOT_LOGIN, Credentials, INSTALLATION_ID, keys, WEBHOOK_SECRET } from "./app.js";
import { type Fault, Faults } from "./faults.js";
import { authorizeFetch, basicAuth, GIT_PATH, serveGit } from "./git-http.js";
import { Refusal, type Reply } from "./http.js";
import { checkRequest } from "./openapi.js";
import { FakeRepo, type RepoOptions } from "./repo.js";
import { matchRoute, ROUTES } from "./routes/index.js";
import { findRepo } from "./routes/route.js";
import { deliver, type WebhookEvent } from "./webhooks.js";

export interface LoggedRequest {
  method: string;
  /** As sent, with `/api/v3` and the query. */
  path: string;
  /** As in the OpenAPI description, or "git". */
  route: string;
  body: unknown;
  /** 0 until the request is answered. */
  status: number;
  token: string | undefined;
}

/**
 * A strict stand-in for GitHub Enterprise Server: REST, git over HTTP and webhooks.
 * It answers on this process's event loop, so clients must be started asynchronously.
 */
export class FakeGitHub {
  readonly url: string;
  readonly apiUrl: string;
  readonly env: Record<"APP_ID" | "PRIVATE_KEY" | "WEBHOOK_SECRET" | "GHE_HOST" | "GHE_PROTOCOL", string>;
  readonly installationId = INSTALLATION_ID;
  readonly botLogin = BOT_LOGIN;
  readonly requests: LoggedRequest[] = [];
  /** Requests that break the OpenAPI description or that the stand-in cannot answer. Tests expect none. */
  readonly violations: string[] = [];
  readonly #credentials = new Credentials();
  readonly tokens = this.#credentials.installationTokens;
  readonly #repos: FakeRepo[] = [];
  readonly #faults = new Faults();
  readonly #answering = new Set<Promise<void>>();
  readonly #storage = mkdtempSync(path.join(tmpdir(), "crosscheck-github-"));
  readonly #server: Server;

  static async start() {
    // Closing an idle connection could race with a client that is reusing it.
    const server = createServer({ keepAliveTimeout: 0 }).listen(0, "127.0.0.1");
    await once(server, "listening");
    return new FakeGitHub(server);
  }

  private constructor(server: Server) {
    const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    this.url = `http://${host}`;
    this.apiUrl = `${this.url}/api/v3`;
    this.env = {
      APP_ID: String(APP.id),
      PRIVATE_KEY: keys.privateKey,
      WEBHOOK_SECRET,
      GHE_HOST: host,
      GHE_PROTOCOL: "http",
    };
    this.#server = server.on("request", (request, response) => {
      const answering = this.#answer(request, response).finally(() => this.#answering.delete(answering));
      this.#answering.add(answering);
    });
  }

  addRepo(options: RepoOptions) {
    const repo = new FakeRepo(this.url, this.#storage, options);
    this.#repos.push(repo);
    return repo;
  }

  userToken(login: string) {
    return this.#credentials.forUser(login);
  }

  deliver(webhookUrl: string, event: WebhookEvent, { secret = WEBHOOK_SECRET } = {}) {
    return deliver(webhookUrl, event, secret);
  }

  failNext(route: string, fault: Fault) {
    // A mistyped route would leave the test passing without its fault.
    if (route !== "git" && !(route in ROUTES)) throw new Error(`The stand-in has no route "${route}"`);
    this.#faults.add(route, fault);
  }

  async stop() {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await Promise.all([closed, ...this.#answering]);
    rmSync(this.#storage, { recursive: true, force: true });
  }

  async #answer(request: IncomingMessage, response: ServerResponse) {
    const bytes = await buffer(request).catch(() => undefined);
    // The client hung up before it had sent everything.
    if (!bytes) return;
    const { method = "", url: target = "" } = request;
    const url = new URL(this.url + target);
    const route = GIT_PATH.test(url.pathname) ? "git" : `${method} ${url.pathname}`;
    const entry: LoggedRequest = { method, path: target, route, body: undefined, status: 0, token: undefined };
    this.requests.push(entry);
    const answer = route === "git" ? this.#git(request, url, bytes, entry) : this.#rest(request, url, bytes, entry);
    const reply = await answer.catch((error) =>
      error instanceof Refusal ? error.reply : this.#violation(entry, `the stand-in failed: ${error}`).reply,
    );
    entry.status = reply.status;
    // Git offers its credentials only after a challenge.
    if (route === "git" && reply.status === 401) response.setHeader("www-authenticate", 'Basic realm="GitHub"');
    send(response, reply);
  }

  async #git(request: IncomingMessage, url: URL, bytes: Buffer, entry: LoggedRequest) {
    const [, owner, name] = GIT_PATH.exec(url.pathname) ?? [];
    entry.token = basicAuth(request.headers.authorization).password;
    const caller = this.#credentials.identify(entry.token);
    const repo = authorizeFetch(request, caller, findRepo(this.#repos, owner, name));
    return this.#faults.around("git", () => serveGit(repo, request, url, bytes));
  }

  async #rest(request: IncomingMessage, url: URL, bytes: Buffer, entry: LoggedRequest) {
    const { accept = "", authorization } = request.headers;
    entry.token = authorization?.replace(/^(token|bearer) /i, "");
    const match = matchRoute(entry.method, url.pathname);
    if (!match) throw this.#violation(entry, "this route is not implemented");
    const { route, params, handle } = match;
    entry.route = route;
    if (/\.(diff|patch)\b/.test(accept)) throw this.#violation(entry, `the media type ${accept} is not implemented`);
    try {
      entry.body = bytes.length > 0 ? JSON.parse(bytes.toString()) : undefined;
    } catch {
      throw this.#violation(entry, "the body is not JSON");
    }
    const body = entry.body === undefined ? {} : entry.body;
    const problems = checkRequest(route, { path: params, query: Object.fromEntries(url.searchParams), body });
    if (problems.length > 0) throw this.#violation(entry, problems.join("; "));
    const caller = this.#credentials.identify(entry.token);
    const call = { url, params, body, accept, caller, credentials: this.#credentials, repos: this.#repos };
    return this.#faults.around(route, () => handle(call));
  }

  #violation({ route }: LoggedRequest, problem: string) {
    this.violations.push(`${route}: ${problem}`);
    return new Refusal(422, `Invalid request. ${route}: ${problem}`);
  }
}

function send(response: ServerResponse, { status, headers = {}, body }: Reply) {
  const isJson = body !== undefined && !Buffer.isBuffer(body);
  if (isJson) response.setHeader("content-type", "application/json; charset=utf-8");
  response.writeHead(status, headers).end(isJson ? JSON.stringify(body) : body);
}
