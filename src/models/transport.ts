import { text as textOf } from "node:stream/consumers";
import { createParser } from "eventsource-parser";
import type { Provider } from "../config/providers.js";
import { type HttpResponse, httpRequest } from "../util/http.js";
import { parseJson } from "../util/json.js";
import { formatBytes, LIMITS } from "../util/limits.js";
import { ModelError, networkError, providerError } from "./errors.js";
import type { Api } from "./protocol.js";

/** How far a request got, which decides whether it is billed. */
export interface Delivery {
  /** All of it has left this machine. */
  sent?: boolean;
  status?: number;
}

interface Call {
  path: string;
  signal: AbortSignal;
  api?: Api;
  /** Without one, the request is a GET. */
  body?: Record<string, unknown>;
  headers?: Readonly<Record<string, string>>;
  /** Filled in as the request goes. */
  delivery?: Delivery;
}

/** Yields a stream's events, or the one body of a server that does not stream. Every failure is a ModelError. */
export async function* exchange(provider: Provider, call: Call): AsyncGenerator<unknown> {
  const { signal, delivery = {} } = call;
  const abandoned = new AbortController();
  try {
    const response = await send(provider, call, delivery, AbortSignal.any([signal, abandoned.signal]));
    const { statusCode: status, headers } = response;
    delivery.status = status;
    const type = String(headers["content-type"]);
    const whole = (): Promise<string> => textOf(capped(response.body, LIMITS.eventBytes));
    if (status >= 300) {
      const text = await whole();
      throw providerError(status, parseJson(text) ?? text, headers);
    }
    if (type.includes("html")) {
      throw new ModelError("not_found", "The URL leads to a web page, not to an API", { kind: "not_found", sizes: {} });
    }
    if (type.includes("json") || !call.body) yield JSON.parse(await whole());
    else yield* eventsIn(capped(response.body, LIMITS.responseBytes));
  } catch (error) {
    if (signal.aborted) throw signal.reason;
    throw error instanceof ModelError ? error : networkError(error);
  } finally {
    // A reader that stops early must not leave the model writing.
    abandoned.abort();
  }
}

function send(
  provider: Provider,
  { path, api, body, headers }: Call,
  delivery: Delivery,
  signal: AbortSignal,
): Promise<HttpResponse> {
  const url = new URL(provider.url);
  const base = url.pathname.replace(/\/$/, "");
  // Addresses for Anthropic's API are usually given without the version.
  url.pathname = base + (api === "messages" && !/\/v\d+$/.test(base) ? "/v1" : "") + path;
  const named = { "user-agent": "crosscheck", ...credentials(provider, api), ...provider.headers, ...headers };
  const lower = Object.fromEntries(Object.entries(named).map(([name, value]) => [name.toLowerCase(), value]));
  if (!body) return httpRequest(url, { method: "GET", headers: lower, signal });
  return httpRequest(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...lower },
    // Text that was cut by length can end in half a character, which providers refuse.
    body: JSON.stringify(body, (_, value: unknown) => (typeof value === "string" ? wellFormed(value) : value)),
    signal,
    onSent: () => {
      delivery.sent = true;
    },
  });
}

function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\uFFFD");
}

function credentials({ key, preset }: Provider, api?: Api): Record<string, string> {
  const bearer: Record<string, string> = key ? { authorization: `Bearer ${key}` } : {};
  if (api !== "messages") return bearer;
  // Other vendors that offer Anthropic's API take their key in their usual way.
  return { "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }), ...(preset && !preset.api && bearer) };
}

async function* eventsIn(body: AsyncIterable<Buffer>): AsyncGenerator<unknown> {
  const received: string[] = [];
  const parser = createParser({
    maxBufferSize: LIMITS.eventBytes,
    onEvent: ({ data }) => received.push(data),
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw tooLong(LIMITS.eventBytes);
    },
  });
  const decoder = new TextDecoder();
  for await (const chunk of body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    for (const data of received.splice(0)) if (data && !data.startsWith("[DONE]")) yield JSON.parse(data);
  }
}

async function* capped(body: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLong(maxBytes);
    yield chunk;
  }
}

function tooLong(maxBytes: number): ModelError {
  return new ModelError("runaway", `Over ${formatBytes(maxBytes)} received`);
}
