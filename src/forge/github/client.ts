import { Octokit } from "@octokit/rest";
import type { Env } from "../../repo/git.js";
import { deadline } from "../../util/deadline.js";
import { messageOf } from "../../util/errors.js";
import { httpFetch } from "../../util/http.js";
import { retryAfter } from "../../util/retry-after.js";
import { ForgeError } from "../forge.js";
import { REQUEST_TIMEOUT_MS, sendWithRetries } from "../retry.js";

/** What GitHub asks for when it names no time. */
const RATE_LIMIT_WAIT_MS = 60_000;
const MAX_RATE_LIMIT_WAIT_MS = 10 * 60_000;
const RATE_LIMITED = /rate[ _]limit|abuse detection|submitted too quickly/i;
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

interface HttpResult {
  status: number;
  headers: Record<string, string | number | undefined>;
  data: unknown;
}

export function siteUrl(env: Env): string {
  return `${(env.GHE_HOST && env.GHE_PROTOCOL) || "https"}://${env.GHE_HOST || "github.com"}`;
}

/** GitHub's own sites have the API on a host of its own, and an Enterprise Server under a path. */
export function apiUrl(env: Env): string {
  const site = siteUrl(env);
  return /(\/github|\.ghe)\.com$/i.test(site) ? site.replace("://", "://api.") : `${site}/api/v3`;
}

/**
 * A client that waits out rate limits, and repeats only requests that are safe to repeat.
 * Probot's own client also resends a POST that answered 502, which can post one comment four times.
 */
export function createClient(baseUrl: string, token: () => Promise<string | undefined>, stop?: AbortSignal): Octokit {
  const octokit = new Octokit({ baseUrl, userAgent: "crosscheck", log: SILENT, request: { fetch: httpFetch } });
  octokit.hook.wrap("request", (request, options) => {
    const limits = { safeToRepeat: isSafeToRepeat(options), maxWaitMs: MAX_RATE_LIMIT_WAIT_MS, signal: stop };
    return sendWithRetries(async (attempt) => {
      const secret = await token();
      if (secret) options.headers.authorization = `${secret.startsWith("eyJ") ? "bearer" : "token"} ${secret}`;
      options.request = { ...options.request, signal: deadline(REQUEST_TIMEOUT_MS, stop) };
      try {
        return throwOnHiddenError(await request(options));
      } catch (error) {
        stop?.throwIfAborted();
        const { response } = error as { response?: HttpResult };
        const message = `${messageOf(error)} (${options.method} ${options.url})`;
        const rateLimit = response && rateLimitWait(response, message, attempt);
        // A rate limit must not pass for a missing permission or a bad anchor, which callers tolerate.
        return new ForgeError(rateLimit === undefined ? response?.status : 429, message, rateLimit);
      }
    }, limits);
  });
  return octokit;
}

/** Throws the failures that come inside a 200. */
function throwOnHiddenError<T extends HttpResult>(answer: T): T {
  const { status, data } = answer;
  // Octokit gives "" for a body that broke off, which would pass for an empty list.
  if (typeof data === "string" && (status === 200 || status === 201))
    throw new Error("The answer is not JSON: it broke off, or it is a proxy's");
  const refusal = (data as { errors?: { type?: string; message: string }[] } | undefined)?.errors?.[0];
  if (!refusal) return answer;
  const { type = "", message } = refusal;
  const equivalent = type.startsWith("RATE_LIMIT") ? 429 : /^(FORBIDDEN|INSUFFICIENT_SCOPES)$/.test(type) ? 403 : 422;
  throw Object.assign(new Error(message), { response: { ...answer, status: equivalent } });
}

function isSafeToRepeat({ method, url, query }: { method: string; url: string; query?: unknown }): boolean {
  // Adding a label or a reaction that is already there changes nothing.
  return method !== "POST" || /\/(access_tokens|labels|reactions)$/.test(url) || String(query).startsWith("query");
}

function rateLimitWait({ status, headers }: HttpResult, message: string, attempt: number): number | undefined {
  const isNamed = status === 429 || ((status === 403 || status === 422) && RATE_LIMITED.test(message));
  if (!isNamed && status !== 403) return undefined;
  const { "retry-after": after, "x-ratelimit-remaining": remaining, "x-ratelimit-reset": reset } = headers;
  // By GitHub's clock, since ours may be ahead of it.
  const now = Date.parse(String(headers.date)) || Date.now();
  const untilReset = remaining === "0" && Number(reset) ? Math.max(0, Number(reset) * 1000 - now) + 1000 : undefined;
  return retryAfter(after) ?? untilReset ?? (isNamed ? RATE_LIMIT_WAIT_MS * 2 ** (attempt - 1) : undefined);
}
