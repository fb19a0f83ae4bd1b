import { once } from "node:events";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { GiteaClient } from "../../../src/forge/gitea/client.js";
import { apiUrl, createClient } from "../../../src/forge/github/client.js";
import { GitHub } from "../../../src/forge/github/github.js";
import { tokenAccess } from "../../../src/forge/github/token.js";
import * as http from "../../../src/util/http.js";
import { shortenWaits } from "../../support/mocks.js";

const waits = shortenWaits();
const httpFetch = vi.fn<typeof http.httpFetch>();
beforeEach(() => void vi.spyOn(http, "httpFetch").mockImplementation(httpFetch));

const HOST = "http://127.0.0.1:1";
const client = () => createClient(HOST, async () => "token");

/** Answers with the failure as often as given, and then with success. */
function answer(times: number, failure: () => Response) {
  let left = times;
  httpFetch.mockImplementation(async () => (left-- > 0 ? failure() : Response.json({ data: "fine" })));
}

function request(method: string, times: number, status: number, headers = {}, body: object = { message: "Refused" }) {
  answer(times, () => Response.json(body, { status, headers }));
  return client().request(`${method} /thing`);
}

afterEach(() => {
  vi.clearAllMocks();
  vi.useRealTimers();
});

describe("the GitHub client", () => {
  const USED_UP = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "120" };
  const TOO_QUICKLY = "was submitted too quickly";

  it.each([
    [403, { "retry-after": "42" }, undefined, 42_000],
    [429, { "retry-after": "Thu, 01 Jan 1970 00:00:30 GMT" }, undefined, 30_000],
    [403, USED_UP, undefined, 121_000],
    [429, { ...USED_UP, date: "Thu, 01 Jan 1970 00:01:40 GMT" }, undefined, 21_000],
    [
      403,
      { ...USED_UP, "x-ratelimit-remaining": "9" },
      { message: "You have exceeded a secondary rate limit" },
      60_000,
    ],
    [429, {}, undefined, 60_000],
    [422, {}, { message: "Unprocessable Entity", errors: [TOO_QUICKLY] }, 60_000],
    [422, {}, { message: "Validation Failed", errors: [{ code: "custom", message: TOO_QUICKLY }] }, 60_000],
    [200, USED_UP, { errors: [{ type: "RATE_LIMITED", message: "Exceeded" }] }, 121_000],
    [200, { "retry-after": "5" }, { errors: [{ type: "RATE_LIMIT", message: "Exceeded" }] }, 5000],
    [200, {}, { errors: [{ type: "UNPROCESSABLE", message: TOO_QUICKLY }] }, 60_000],
  ])("waits out a %i with %j and %j", async (status, headers, body, wait) => {
    vi.useFakeTimers({ toFake: ["Date"], now: 0 });
    expect((await request("POST", 1, status, headers, body)).data).toEqual({ data: "fine" });
    expect(waits).toEqual([wait]);
  });

  it.each([
    ["a limit that lasts", "POST", 429, { "retry-after": "1" }, [1000, 1000, 1000]],
    ["a limit that names no time", "POST", 429, {}, [60_000, 120_000, 240_000]],
    ["a missing permission", "GET", 403, {}, []],
    ["a bad anchor in the hour's last request", "POST", 422, USED_UP, []],
    ["a create that may have landed", "POST", 502, {}, []],
    ["an edit that keeps failing", "PATCH", 502, {}, [500, 1000, 2000]],
  ])("gives up on %s", async (_, method, status, headers, expected) => {
    await expect(request(method, 10, status, headers)).rejects.toMatchObject({ name: "ForgeError", status });
    expect(waits).toEqual(expected);
  });

  it("gives up on a limit of an hour, with its length and a status that no missing permission has", async () => {
    await expect(request("POST", 10, 403, { "retry-after": "3600" })).rejects.toMatchObject({
      status: 429,
      retryAfterMs: 3_600_000,
    });
    expect(waits).toEqual([]);
  });

  it.each([
    ["FORBIDDEN", 403],
    ["STALE_DATA", 422],
  ])("takes GraphQL's %s for a %i", async (type, status) => {
    answer(1, () => Response.json({ errors: [{ type, message: "No" }] }));
    await expect(client().graphql("mutation { a }")).rejects.toMatchObject({ name: "ForgeError", status });
  });

  it("does not take an answer that broke off for an empty one", async () => {
    const broken = () => new ReadableStream({ pull: (stream) => stream.error(new Error("Reset")) });
    answer(10, () => new Response(broken(), { headers: { "content-type": "application/json" } }));
    await expect(client().paginate("GET /things")).rejects.toMatchObject({ ambiguous: true });
  });

  it.each([
    [{}, "https://api.github.com"],
    [{ GHE_HOST: "acme.ghe.com" }, "https://api.acme.ghe.com"],
    [{ GHE_HOST: "github.acme.com", GHE_PROTOCOL: "http" }, "http://github.acme.com/api/v3"],
  ])("finds the API of %j", (env, url) => expect(apiUrl(env)).toBe(url));
});

it.each([
  ["GitHub", () => new GitHub(tokenAccess(client(), "token"), { owner: "a", repo: "b", number: 1 }).comments()],
  ["Gitea", () => new GiteaClient({ url: HOST }).list("/comments")],
])("stops reading a list of %s that never ends", async (_, list) => {
  let id = 0;
  const page = () => Array.from({ length: 4000 }, () => ({ id: id++ }));
  answer(Infinity, () => Response.json(page(), { headers: { link: `<${HOST}/next>; rel="next"` } }));

  await expect(list()).rejects.toThrow("over the limit of 10,000 comments");
  expect(httpFetch).toHaveBeenCalledTimes(3);
});

it.each([
  ["GitHub", () => client().request("POST /thing")],
  ["Gitea", () => new GiteaClient({ url: HOST }).send("POST", "/thing")],
])("ends a request that %s never answers", async (_, send) => {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  httpFetch.mockImplementation(async (_url, init) => {
    const signal = init?.signal as AbortSignal;
    await Promise.all([once(signal, "abort"), vi.advanceTimersByTimeAsync(60_000)]);
    throw signal.reason;
  });
  await expect(send()).rejects.toMatchObject({ ambiguous: true, message: expect.stringContaining("60 seconds") });
});
