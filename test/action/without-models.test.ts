import { describe, expect, it } from "vitest";
import { EMPTY_CART } from "../support/fixtures.js";
import { found, type Script } from "../support/model.js";
import { startWorkflow } from "./harness.js";

const findsBug: Script = ({ lens }) => (lens === "correctness" ? found(EMPTY_CART) : undefined);
const NO_SECRETS = { CROSSCHECK_PROVIDER_FAKE_KEY: "", INPUT_STATE_SECRET: "", INPUT_FAIL_ON: "blocking" };
const DEPENDABOT = { ...NO_SECRETS, GITHUB_ACTOR: "dependabot[bot]" };

describe("Dependabot's run, which has no secrets", () => {
  const pull = { author: "dependabot[bot]" };

  it("passes the check of a pull request that the policy skips", async () => {
    const { open, checks, pr } = await startWorkflow({ pull, policy: "gate: check\nskip_authors: [dependabot]" });
    expect(await open(DEPENDABOT)).toMatchObject({ code: 0, outputs: { verdict: "skipped" } });
    expect([checks(), pr.comments]).toEqual([["success: Skipped by policy (does not block merging)"], []]);
  });

  it("fails the check and the step when the policy is invalid", async () => {
    const { open, checks } = await startWorkflow({ pull, policy: "gate: sometimes\nskip_authors: [dependabot]" });
    const { code, log } = await open({ ...DEPENDABOT, INPUT_FAIL_ON: "" });
    expect([code, checks()]).toEqual([3, [expect.stringMatching(/^failure: Not reviewed/)]]);
    expect(log).toContain("the policy is invalid");
  });

  it("holds any other until a maintainer has it reviewed, and then leaves that review alone", async () => {
    const { open, command, checks, summaries, push, run } = await startWorkflow({ pull, policy: "gate: check" });
    const held = "failure: Not reviewed: Dependabot started this run";
    expect([(await open(DEPENDABOT)).code, checks()]).toEqual([3, [held]]);

    await command("/crosscheck review");
    const [clean, summary] = ["success: No material issues found", summaries()[0]?.body];
    expect([(await open(DEPENDABOT)).code, checks()]).toEqual([0, [clean]]);

    expect((await run(push({ "src/more.ts": "export {};\n" }), DEPENDABOT)).code).toBe(3);
    expect([checks(), summaries()[0]?.body]).toEqual([[clean, held], summary]);
  });

  it("takes back the pass of a draft that is ready, and of a review against another base", async () => {
    const { open, run, checks, pr } = await startWorkflow({ pull: { ...pull, draft: true }, policy: "gate: check" });
    expect([(await open(DEPENDABOT)).code, checks()]).toEqual([0, [expect.stringMatching(/^success: Skipped: draft/)]]);
    pr.draft = false;
    await run(pr.event("ready_for_review"), DEPENDABOT);
    expect(checks()).toEqual([expect.stringMatching(/^failure: Not reviewed/)]);

    expect((await open()).outputs.verdict).toBe("clean");
    const { name, payload } = pr.event("opened");
    await run({ name, payload: { ...payload, action: "edited", changes: { base: {} } } }, DEPENDABOT);
    expect(checks()).toEqual([expect.stringMatching(/^failure: Not reviewed/)]);
  });
});

describe("a fork's run", () => {
  it("with a read-only token writes nothing, and does not pass `fail-on`", async () => {
    const { open, run, pr, model, permissions, checks } = await startWorkflow({ pull: { fork: true } });
    Object.assign(permissions, { pull_requests: "read", statuses: "read" });
    const advisory = await open({ CROSSCHECK_MODELS: "" });
    expect(advisory).toMatchObject({ code: 0, outputs: { verdict: "skipped", complete: "false" } });
    expect(advisory.log).toMatch(/^::warning .*comes from a fork.*\n$/);

    const inThread = pr.addReviewComment("maintainer", { path: "src/cart.ts", line: 2, body: "/crosscheck review" });
    for (const event of [pr.event("opened"), pr.reviewCommentEvent(inThread)])
      expect((await run(event, NO_SECRETS)).code).toBe(3);
    expect([model.calls, pr.comments, checks()]).toEqual([[], [], []]);
  });

  it("with a read-only token takes no override for a pass, since it could not have withdrawn it", async () => {
    const world = { pull: { fork: true }, script: findsBug, policy: "gate: check" };
    const { open, command, checks, permissions } = await startWorkflow(world);
    await command("/crosscheck review");
    await command("/crosscheck override It is guarded by the caller");
    Object.assign(permissions, { pull_requests: "read", statuses: "read" });

    expect(checks()).toEqual(["success: Overridden: Blocking issues (does not block merging)"]);
    expect((await open(NO_SECRETS)).code).toBe(3);
  });

  it("in a private repository is reviewed once it is given the keys", async () => {
    const world = { pull: { fork: true }, private: true, script: findsBug, policy: "gate: check" };
    const { open, command, checks } = await startWorkflow(world);
    expect([(await open(NO_SECRETS)).code, checks()]).toEqual([3, [expect.stringMatching(/^failure: Not reviewed/)]]);
    expect(await open({ INPUT_FAIL_ON: "blocking" })).toMatchObject({ code: 1, outputs: { verdict: "blocking" } });
    expect((await open(NO_SECRETS)).code).toBe(3);
    expect(checks()).toEqual(["failure: Blocking issues"]);
    await command("/crosscheck override It is guarded by the caller");
    expect((await open(NO_SECRETS)).code).toBe(0);
    expect(checks()).toEqual(["success: Overridden: Blocking issues (does not block merging)"]);
  });
});

describe("a merge queue's run", () => {
  it("carries the pull request's result over, and needs no model", async () => {
    const { open, run, repo, pr, checks } = await startWorkflow({ policy: "gate: check" });
    const queued = repo.enqueue(pr);
    const keyless = { ...NO_SECRETS, CROSSCHECK_MODELS: "" };
    expect([(await run(queued, keyless)).code, checks()]).toEqual([
      3,
      [expect.stringMatching(/^failure: #1: Not rev/)],
    ]);
    await open();
    expect(await run(queued, keyless)).toMatchObject({ code: 0, outputs: { verdict: "skipped" } });
    expect(checks()).toEqual(["success: #1: No material issues found", "success: No material issues found"]);
  });

  it.each(["advisory", "check"])("under the gate %s passes `fail-on` as its pull request does", async (gate) => {
    let severity = "P2";
    const script: Script = ({ lens }) => (lens === "correctness" ? found({ ...EMPTY_CART, severity }) : undefined);
    const { open, command, run, repo, pr } = await startWorkflow({ policy: `gate: ${gate}`, script });
    const queued = repo.enqueue(pr);
    const passes = async (INPUT_FAIL_ON: string) => (await run(queued, { INPUT_FAIL_ON })).code === 0;
    const results = async () => [await passes(""), await passes("blocking"), await passes("minor")];

    expect((await open()).outputs.verdict).toBe("minor");
    expect(await results()).toEqual([true, true, false]);
    severity = "P1";
    expect((await command("/crosscheck review")).outputs.verdict).toBe("blocking");
    expect(await results()).toEqual([true, false, false]);
    await command("/crosscheck override It is guarded by the caller");
    expect(await results()).toEqual([true, true, true]);
  });

  it("fails `fail-on` for a pull request ahead, and names it", async () => {
    const { open, run, repo, pr } = await startWorkflow({ script: findsBug });
    const draft = repo.openPull({ head: "feature", draft: true });
    await open();
    await run(draft.event("opened"));
    const failOn = { INPUT_FAIL_ON: "blocking" };
    const alone = repo.enqueue(draft);
    expect((await run(alone, failOn)).code).toBe(0);

    repo.git("update-ref", "-d", alone.payload.merge_group.head_ref);
    repo.enqueue(pr);
    const { code, log } = await run(repo.enqueue(draft), failOn);
    expect([code, log]).toEqual([3, expect.stringContaining("Blocking issues")]);
  });
});
