import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { makeShop, SCOPES } from "../forge/gitea/world.js";
import { EMPTY_CART, startModel } from "../support/fixtures.js";
import { GITEA_TIMEOUT, type RealGitea, startGitea, withGitea } from "../support/gitea.js";
import { found } from "../support/model.js";
import { runStep } from "./harness.js";

describe.runIf(withGitea())("the Action on a real Gitea", { timeout: 180_000 }, () => {
  let gitea: RealGitea;

  beforeAll(async () => {
    gitea = await startGitea(["acme", "bot", "dev"]);
  }, GITEA_TIMEOUT);
  afterAll(() => gitea?.stop());

  it("reviews a pull request, and remembers the review for a command", async () => {
    const [shop, model] = await Promise.all([makeShop(gitea, { bot: "write" }), startModel()]);
    model.script = ({ lens }) => (lens === "correctness" ? found(EMPTY_CART) : undefined);
    const env = {
      ...model.env(["alpha"]),
      GITHUB_API_URL: `${gitea.url}/api/v1`,
      GITHUB_REPOSITORY: `acme/${shop.name}`,
      INPUT_TOKEN: await gitea.token("bot", SCOPES),
      INPUT_STATE_SECRET: "a-state-secret-for-tests",
      GITEA_COMMANDERS: "dev",
    };
    const pull = await shop.open();
    const repository = pull.base.repo;
    const opened = { name: "pull_request", payload: { action: "opened", pull_request: pull, repository } };
    expect(await runStep(opened, env)).toMatchObject({ code: 0, outputs: { verdict: "blocking", findings: "1" } });
    expect(await shop.summary()).toContain("Empty cart throws");

    const [comment, issue] = [await shop.say("/crosscheck dismiss 1"), await shop.api("GET", "/issues/1")];
    const command = { name: "issue_comment", payload: { action: "created", issue, comment, repository } };
    expect(await runStep(command, env)).toMatchObject({ code: 0, outputs: { verdict: "clean", findings: "0" } });
    expect(await shop.marked("summary")).toHaveLength(1);
    expect(model.of("sweep")).toHaveLength(1);
  });
});
