import { afterEach, describe, expect, it, vi } from "vitest";
import { listModels } from "../../src/models/listing.js";
import { LIMITS } from "../../src/util/limits.js";
import { startModel } from "../support/fixtures.js";
import { httpError, raw } from "../support/model.js";
import { CLEAN, chunk, connect, connectTo, emit, ending } from "./harness.js";

afterEach(() => vi.unstubAllEnvs());

const KEYS = {
  OPENAI_API_KEY: "secret-openai",
  ANTHROPIC_API_KEY: "secret-anthropic",
  GEMINI_API_KEY: "secret-gemini",
  OPENROUTER_API_KEY: "secret-openrouter",
  DEEPSEEK_API_KEY: "secret-deepseek",
  OLLAMA_API_KEY: "secret-ollama-cloud",
  CROSSCHECK_PROVIDER_OTHER_KEY: "secret-other",
};

describe("a provider", () => {
  it.each([
    ...["openai", "anthropic", "gemini", "openrouter", "deepseek", "ollama-cloud", "other"].map(
      (id) => [id, 1] as const,
    ),
    ["ollama", 0] as const,
    ["fake", 0] as const,
  ])("%s gets no key but its own, and nothing from the SDK's variables", async (id, keys) => {
    const bystander = await startModel();
    const env = {
      ...KEYS,
      OPENAI_BASE_URL: bystander.url,
      OPENAI_ORG_ID: "secret-org",
      OPENAI_PROJECT_ID: "secret-project",
      OPENAI_CUSTOM_HEADERS: "X-Team: secret-header\nAuthorization: Bearer secret-custom",
    };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    const { ask, calls } = await connect(undefined, { models: [`${id}/m`], env });
    await ask();

    expect(JSON.stringify(calls[0].headers).match(/secret-[\w-]+/g) ?? []).toHaveLength(keys);
    expect(calls[0].headers.authorization).toBe(keys ? `Bearer secret-${id}` : undefined);
    expect(bystander.calls).toEqual([]);
  });

  it("gets its own headers, under those of the model", async () => {
    const { ask, calls } = await connect(undefined, {
      models: ["anthropic/a", "anthropic/b", "fake/c"],
      options: { headers: { "x-team": "model" } },
      file: { providers: { anthropic: { headers: { "anthropic-workspace-id": "w1", "X-Team": "provider" } } } },
    });
    for (const model of ["anthropic/a", "anthropic/b", "fake/c"]) await ask({ model });

    expect(calls.map(({ headers }) => [headers["anthropic-workspace-id"], headers["x-team"]])).toEqual([
      ["w1", "model"],
      ["w1", "provider"],
      [undefined, undefined],
    ]);
  });

  it.each([
    ["/openai/v1/", "/openai/v1/chat/completions"],
    ["/openai/deployments/d/chat/completions?api-version=1", "/openai/deployments/d/chat/completions?api-version=1"],
  ])("on Azure at %s is called at %s", async (given, called) => {
    const server = await startModel();
    await connectTo(new URL(server.url).origin + given, { models: ["fake/my-deployment"] }).ask();

    expect(server.calls).toMatchObject([{ path: called, model: "my-deployment" }]);
  });

  it("is not followed to another address", async () => {
    const bystander = await startModel();
    const { ask } = await connect(() => httpError(307, {}, { location: `${bystander.url}/chat/completions` }));

    expect(ending(await ask())).toBe("not_found");
    expect(bystander.calls).toEqual([]);
  });

  it("whose URL leads to a web page fails at once", async () => {
    const { ask, calls } = await connect(() => httpError(200, "<html>", { "content-type": "text/html" }));

    expect(await ask()).toMatchObject({ failure: { kind: "not_found", detail: expect.stringContaining("web page") } });
    expect(calls).toHaveLength(1);
  });

  it("is not called through Node's fetch, which gives up after 300 silent seconds", async () => {
    const fetch = vi.spyOn(globalThis, "fetch");
    const { ask } = await connect();

    expect(ending(await ask())).toBe("done");
    expect(fetch).not.toHaveBeenCalled();
    fetch.mockRestore();
  });

  it("may send keep-alive comments", async () => {
    const { ask, calls } = await connect(() =>
      raw((response) => {
        emit(response, chunk({ content: CLEAN }));
        response.write(": OPENROUTER PROCESSING\n\n");
        emit(response, chunk({}, "stop"));
        response.end();
      }),
    );

    expect([ending(await ask()), calls.length]).toEqual(["done", 1]);
  });

  it("may end lines with CRLF, and split a character between packets", async () => {
    const answer = JSON.stringify({ summary: "Café", findings: [] });
    const bytes = Buffer.from(`data: ${JSON.stringify(chunk({ content: answer }, "stop"))}\r\n\r\n`);
    const cut = bytes.indexOf("é") + 1;
    const { ask } = await connect(() =>
      raw((response) => {
        response.writeHead(200, { "content-type": "text/event-stream" });
        response.write(bytes.subarray(0, cut), () => setImmediate(() => response.end(bytes.subarray(cut))));
      }),
    );
    expect((await ask()).answer).toMatchObject({ summary: "Café" });
  });

  it.each([
    ["text/event-stream", 200],
    ["application/json", 200],
    ["application/json", 400],
  ])("is cut off in one huge piece of %s, with status %i", async (type, status) => {
    const huge = `data: ${" ".repeat(LIMITS.eventBytes + 1)}`;
    const { ask } = await connect(() =>
      raw((response) => response.writeHead(status, { "content-type": type }).end(huge)),
    );
    expect(ending(await ask())).toBe("runaway");
  });

  it("lists its models, without Gemini's prefix", async () => {
    const { settings, calls } = await connect(() => httpError(200, { data: [{ id: "models/a" }, { id: "b:7b" }] }));

    expect(await listModels(settings.panel[0].provider, new AbortController().signal)).toEqual(["a", "b:7b"]);
    expect(calls[0].path).toBe("/v1/models");
  });
});
