import type { GiteaSettings } from "../../config/gitea.js";
import { deadline } from "../../util/deadline.js";
import { messageOf } from "../../util/errors.js";
import { httpFetch } from "../../util/http.js";
import { retryAfter } from "../../util/retry-after.js";
import { ForgeError } from "../forge.js";
import { REQUEST_TIMEOUT_MS, sendWithRetries } from "../retry.js";
import { checkListed } from "../shared.js";

const MAX_WAIT_MS = 60_000;
/** Gitea's default maximum. A server may be set to give fewer. */
const PAGE_SIZE = 50;

type Method = "GET" | "POST" | "PATCH" | "DELETE";

interface HttpResult {
  status?: number;
  headers?: Headers;
  text: string;
}

/** Gitea's REST API. It repeats only requests that are safe to repeat. Paths start after `/api/v1`. */
export class GiteaClient {
  readonly #settings: GiteaSettings;
  readonly #stopped?: AbortSignal;

  constructor(settings: GiteaSettings, stopped?: AbortSignal) {
    this.#settings = settings;
    this.#stopped = stopped;
  }

  async get<T>(path: string): Promise<T> {
    return this.send("GET", path);
  }

  async send<T>(method: Method, path: string, body?: object): Promise<T> {
    return parse(await this.#request(method, path, body));
  }

  async text(path: string): Promise<string> {
    return (await this.#request("GET", path)).text;
  }

  /** Every page. Some lists have no `Link` header, and some ignore `page` and come whole each time. */
  async list<T extends { id: number } | { sha: string }>(path: string): Promise<T[]> {
    const items = new Map<number | string, T>();
    for (let page = 1; ; page++) {
      const answer = await this.#request(
        "GET",
        `${path}${path.includes("?") ? "&" : "?"}limit=${PAGE_SIZE}&page=${page}`,
      );
      const before = items.size;
      for (const item of parse<T[] | null>(answer) ?? []) items.set("id" in item ? item.id : item.sha, item);
      checkListed(items.size);
      const total = Number(answer.headers?.get("x-total-count") ?? Infinity);
      if (items.size === before || items.size >= total) return [...items.values()];
    }
  }

  #request(method: Method, path: string, body?: object): Promise<HttpResult> {
    const limits = { safeToRepeat: method !== "POST", maxWaitMs: MAX_WAIT_MS, signal: this.#stopped };
    return sendWithRetries(async () => {
      const answer = await this.#once(method, path, body);
      const { status, headers } = answer;
      if (status !== undefined && status < 300) return answer;
      const message = `${method} ${path} on Gitea: ${describe(answer)}`;
      return new ForgeError(status, message, retryAfter(headers?.get("retry-after")) || undefined);
    }, limits);
  }

  async #once(method: Method, path: string, body?: object): Promise<HttpResult> {
    const { url, token } = this.#settings;
    try {
      const response = await httpFetch(`${url}/api/v1${path}`, {
        method,
        headers: {
          "user-agent": "crosscheck",
          ...(token && { authorization: `token ${token}` }),
          ...(body && { "content-type": "application/json" }),
        },
        body: body && JSON.stringify(body),
        // Neither the token nor a review goes to any address but the one that was set.
        redirect: "manual",
        signal: deadline(REQUEST_TIMEOUT_MS, this.#stopped),
      });
      return { status: response.status, headers: response.headers, text: await response.text() };
    } catch (error) {
      this.#stopped?.throwIfAborted();
      return { text: messageOf((error as Error).cause ?? error) };
    }
  }
}

function parse<T>({ text }: HttpResult): T {
  try {
    return JSON.parse(text || "null");
  } catch {
    throw new ForgeError(undefined, "Gitea's answer is not JSON. Check GITEA_URL, and any proxy in front of it.");
  }
}

function describe({ status, text }: HttpResult): string {
  if (status === undefined) return text;
  if (status < 400) return `HTTP ${status}, a redirect, which is not followed`;
  return `HTTP ${status} ${/"message":\s*"(.{0,300}?)(?<!\\)"/.exec(text)?.[1] ?? ""}`.trim();
}
