import { describe, expect, it, vi } from "vitest";
import { CART_BEFORE, cli, EMPTY_CART, makeRepo, reviewRepo, startModel } from "../support/fixtures.js";
import { callTools, found, hang, httpError, type Script, say } from "../support/model.js";
import { busy, everyProviderAt, refuse, settingsFile } from "./harness.js";

/** A whole review of the cart change by `fake/alpha`. */
async function reviewWith(script: Script, alpha: object = {}, auditors: string[] = []) {
  const server = await startModel(script);
  const config = settingsFile({ model_settings: { "fake/alpha": alpha } });
  return { server, report: await reviewRepo(makeRepo(), server.env(["alpha"], auditors), { config }) };
}

const onLens =
  (answer: ReturnType<Script>): Script =>
  (call) =>
    call.lens === "correctness" ? answer : undefined;

describe("a failure is never shown as success", () => {
  it("calls a review that was always rate limited incomplete, with the cause", async () => {
    const { report } = await reviewWith(() => busy(429));

    expect(report).toMatchObject({ verdict: "incomplete", complete: false });
    expect(report.reviews).toMatchObject(Array(3).fill({ status: "failed", errorKind: "rate_limit" }));
  });

  it("exits with 3 and names a rejected key, without printing it", async () => {
    const key = "dummy-key-0123456789";
    const server = await startModel(() => refuse(401, `Incorrect API key provided: ${key}`));
    const env = { ...server.env(), CROSSCHECK_PROVIDER_FAKE_KEY: key };
    const { code, stdout, stderr } = await cli(["review", "--repo", makeRepo().dir, "--base", "main"], env);

    expect(code).toBe(3);
    expect(stdout).toMatch(/key rejected|rejected its key/);
    expect(stdout + stderr).not.toContain(key);
  });

  it("does not carry a clean verdict over to the next commit", async () => {
    const server = await startModel((call) =>
      call.prompt.includes(EMPTY_CART.quote) ? onLens(found(EMPTY_CART))(call) : undefined,
    );
    const repo = makeRepo(undefined, { "src/cart.ts": `// Totals.\n${CART_BEFORE}` });
    const env = server.env(["alpha"], []);
    const first = await reviewRepo(repo, env);
    const head = repo.commit({ "src/cart.ts": CART_BEFORE.replace(/if .*/, EMPTY_CART.quote) });

    expect([first, await reviewRepo(repo, env)]).toMatchObject([{ verdict: "clean" }, { verdict: "blocking", head }]);
  });

  it("labels findings unaudited when no judge's model exists, and asks for no model of its own", async () => {
    const { report, server } = await reviewWith(
      (call) => (call.task === "review" ? onLens(found(EMPTY_CART))(call) : httpError(404)),
      {},
      ["retired"],
    );

    expect(report).toMatchObject({ complete: false, findings: [{ status: "unaudited" }] });
    expect(new Set(server.calls.map(({ model }) => model))).toEqual(new Set(["alpha", "retired"]));
  });

  it.each([
    ["submits an empty object", "{}", "malformed"],
    ["breaks its answer with quoted code", '{"findings": [{"quote": "say("{")", "title": "x"}]}', "malformed"],
    ["answers only in prose", "It all looks fine to me.", "malformed"],
    ["spends its output limit on thinking", say({ content: "" }, "length"), "cut_off"],
  ])("asks again, then fails the one lens, when a model %s", async (_, answer, errorKind) => {
    const { report, server } = await reviewWith(onLens(answer));

    expect(report.verdict).toBe("incomplete");
    expect(report.reviews.filter(({ status }) => status === "failed")).toMatchObject([
      { lens: "correctness", errorKind },
    ]);
    expect(server.calls.filter(({ lens }) => lens === "correctness")).toHaveLength(2);
  });

  it("tells a model that its call had no arguments, and does not take the call for an answer", async () => {
    const { report, server } = await reviewWith(onLens(callTools(["read_file", {}])));

    expect(report.verdict).toBe("incomplete");
    expect(server.calls.at(-1)?.toolResults[0]).toContain("`path` is required");
  });
});

describe("a review", () => {
  it("keeps a fenced answer with raw line breaks in a string", async () => {
    const answer = JSON.stringify(found({ ...EMPTY_CART, body: "One.\nTwo." })).replace("\\n", "\n");
    const { report } = await reviewWith(onLens(`\`\`\`json\n${answer}\n\`\`\``));

    expect(report.findings).toMatchObject([{ title: EMPTY_CART.title, status: "confirmed" }]);
  });

  it("finishes on a reasoning model that refuses temperature and the old token limit", async () => {
    const { report } = await reviewWith(
      ({ body }) => {
        const field = ["temperature", "max_tokens"].find((name) => name in body);
        return field && refuse(400, `Unsupported parameter: '${field}' is not supported with this model.`);
      },
      { max_output: 4000, body: { temperature: 0 } },
    );

    expect(report.verdict).toBe("clean");
  });

  it("finds and audits a defect with a model that has no tools", async () => {
    const { report, server } = await reviewWith((call) =>
      call.body.tools ? refuse(400, "alpha does not support tools") : onLens(found(EMPTY_CART))(call),
    );

    expect(report).toMatchObject({ complete: true, findings: [{ status: "confirmed" }] });
    expect(server.calls.at(-1)?.prompt).toMatch(/# More of the code.*return total;/s);
  });

  it("calls no provider but the chosen one, whatever other keys are set", async () => {
    const [chosen, bystander] = [await startModel(onLens(found(EMPTY_CART))), await startModel()];
    await reviewRepo(makeRepo(), { ...everyProviderAt(bystander.url), ...chosen.env(), OPENAI_API_KEY: "dummy" });

    expect(new Set(chosen.calls.map(({ task }) => task))).toEqual(new Set(["review", "sweep", "ruling"]));
    expect(bystander.calls).toEqual([]);
  });

  it("hands a failed model's lenses to its fallback", async () => {
    const { report } = await reviewWith((call) => (call.model === "alpha" ? busy(500) : undefined), {
      fallback: "fake/spare",
    });

    expect(report.verdict).toBe("clean");
    expect(report.reviews).toMatchObject(Array(3).fill({ model: "fake/alpha", answeredBy: "fake/spare" }));
  });

  it("takes the operator's word on a model's family", async () => {
    const { report } = await reviewWith(onLens(found(EMPTY_CART)), { family: "Judge" }, ["judge"]);

    expect(report.findings).toMatchObject([{ audit: { independent: false } }]);
  });

  it("splits its files when the prompt overflows", async () => {
    const server = await startModel(({ prompt }) =>
      prompt.includes("oneValue") && prompt.includes("twoValue") ? refuse(400, "prompt is too long") : undefined,
    );
    const repo = makeRepo(undefined, { "a.ts": "const oneValue = 1;\n", "b.ts": "const twoValue = 2;\n" });

    expect((await reviewRepo(repo, server.env(["alpha"], []))).verdict).toBe("clean");
    expect(server.calls).toHaveLength(9);
  });

  it("sends each lens the same bytes up to the end of the diff", async () => {
    const { server } = await reviewWith(() => undefined);
    const starts = server.calls.map(({ raw }) => raw.slice(0, raw.lastIndexOf("return total;")));

    expect(starts).toEqual(Array(3).fill(expect.stringContaining(EMPTY_CART.quote)));
    expect([new Set(starts).size, new Set(server.calls.map(({ raw }) => raw)).size]).toEqual([1, 3]);
  });

  it("closes its requests when it is aborted", async () => {
    const server = await startModel(() => hang);
    const controller = new AbortController();
    const report = reviewRepo(makeRepo(), server.env(), { signal: controller.signal });
    await vi.waitFor(() => expect(server.calls.length).toBeGreaterThanOrEqual(3), { timeout: 30_000 });

    controller.abort(new Error("Superseded"));
    await expect(report).rejects.toThrow("Superseded");
    await Promise.all(server.calls.map(({ closed }) => closed));
  });
});
