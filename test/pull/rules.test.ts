import { describe, expect, it } from "vitest";
import { onMain } from "../repo/helpers.js";
import { CART_BEFORE } from "../support/fixtures.js";
import { found, ruled, type Script } from "../support/model.js";
import { reviewed, start } from "./commands/helpers.js";

const MONEY = ".cursor/rules/money.mdc";
const RULE = "Money is kept in whole cents, never in floats.";
const base = {
  "src/cart.ts": CART_BEFORE,
  [MONEY]: `---\nglobs: src/**/*.ts\n---\n# Money\n\n${RULE}\n`,
  ".github/instructions/ios.instructions.md": "---\napplyTo: ios/**\n---\nUse Swift.\n",
};
const head = { "src/fee.ts": "export const fee = 0.5;\n", "web/page.js": "export const page = 1;\n" };
const breach = (rule: string, path = "src/fee.ts") => ({
  path,
  line: 1,
  quote: head[path as keyof typeof head].trim(),
  severity: "P2",
  title: "The fee is a float",
  body: "Write it as 50 cents.",
  rule,
});
const raises =
  (finding: object): Script =>
  (call) =>
    call.task === "ruling" ? undefined : found(finding);

describe("a written rule", () => {
  it("is checked with no further conversation, and quoted to the judge and in the finding", async () => {
    const app = await reviewed({ base, head, script: raises(breach("kept in whole  cents, never in floats.")) });

    expect(app.model.calls.map(({ task }) => task).sort()).toEqual(["review", "ruling", "sweep"]);
    expect(app.model.of("review")[0]?.prompt).toContain("breaks a rule in the repository's guidance");
    expect(app.model.calls.map(({ raw }) => raw).join()).not.toContain("Use Swift");
    expect(app.model.of("ruling")[0]?.prompt).toContain(`Rule that it breaks, from ${MONEY}:\nkept in whole cents`);
    expect(app.pr.reviewComments[0]?.body).toContain(`\`${MONEY}:6\`:\n\n> kept in whole cents, never in floats.`);
  });

  it.each([
    ["the change wrote", breach("Fees are strings.")],
    ["covers other paths", breach(RULE, "web/page.js")],
  ])("is no ground for a finding if %s it", async (_, finding) => {
    const app = await reviewed({
      base,
      head: { ...head, "AGENTS.md": "Fees are strings.\n" },
      script: raises(finding),
    });

    expect(app.model.of("review").at(-1)?.raw).toContain("is not in the guidance");
    expect((await app.state())?.findings.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
    expect(app.summary()).toContain("discarded for quoting a rule that is not there");
    expect(app.pr.reviewComments).toEqual([]);
  });

  it("that is changed costs a review of its own paths only, and frees the finding that rested on it", async () => {
    const app = await reviewed({ base, head, script: raises(breach(RULE)) });
    onMain(app.git, () => app.git.write({ [MONEY]: "---\nglobs: src/**/*.ts\n---\nMoney may be a float.\n" }));
    app.repo.sync();
    app.model.calls.length = 0;
    app.model.script = (call) => (call.task === "ruling" ? ruled(call, "refuted") : found());

    await app.send(app.push({ "NOTES.md": "Fees\n" }));

    const shown = app.model.of("review").map(({ prompt }) => prompt);
    expect(["fee = 0.5", "page = 1", "may be a float"].map((text) => shown.join().includes(text))).toEqual([
      true,
      false,
      true,
    ]);
    expect((await app.state())?.findings).toMatchObject([{ status: "refuted", state: "open" }]);
  });

  it("is shown to the judge of an objection, and stays with the finding that is withdrawn", async () => {
    const app = await reviewed({ base, head, script: raises(breach(RULE)) });
    const evidence = [{ path: "src/cart.ts", line: 3, quote: "let total = 0;" }];
    app.model.script = (call) =>
      call.task === "reply" ? { answer: "Right.", evidence, withdraw: true } : ruled(call, "refuted", { evidence });

    const reply = app.pr.addReviewComment("maintainer", { inReplyTo: app.threadOf("The fee"), body: "It is a rate." });
    await app.send(app.pr.reviewCommentEvent(reply));

    const objection = app.model.of("ruling").find(({ prompt }) => prompt.includes("# An objection"));
    expect(objection?.prompt).toContain(`Rule that it breaks, from ${MONEY}:\n${RULE}`);
    expect((await app.state())?.findings).toMatchObject([{ status: "refuted", rule: { path: MONEY, quote: RULE } }]);
  });

  it("in a broken file stops no review, and `config` lists what became of each file", async () => {
    const files = { ".coderabbit.yaml": "reviews: [", "AGENTS.md": "Be brief.\n".repeat(6000), "CLAUDE.md": "@.env" };
    const app = await reviewed({ base: { ...base, ...files, ".env": "KEY=canary" } });
    await app.command("/crosscheck config");

    expect(app.summary()).toContain("Blocking issues");
    expect(app.summary()).toMatch(/`\.coderabbit\.yaml`.* not valid YAML/);
    expect(app.summary()).toMatch(/`fake\/alpha`.* cut or left out: `AGENTS\.md`/);
    expect(app.model.calls.map(({ raw }) => raw).join()).not.toContain("canary");
    expect(app.reply()).toContain(`- \`${MONEY}\` for \`src/**/*.ts\`: used, 55 characters`);
    expect(app.reply()).toMatch(/`AGENTS\.md` for `\*\*`: cut to 47,\d+ of 59,999 characters/);
    expect(app.reply()).toContain("`.env`: left out: it is never sent");
  });
});

describe("a release pull request", () => {
  it.each([
    ["skip_head_branches: [feat*]", {}, "Skipped by policy"],
    ["skip_head_branches: [main]", {}, "Blocking issues"],
    ["skip_titles: simplify *", {}, "Skipped by policy"],
    ['skip_titles: ["Simplify", "[s]*"]', {}, "Blocking issues"],
    ["skip_titles: simplify *\nskip_head_branches: feature", { fork: true }, "Waiting for a maintainer"],
  ])("under %j and from %j gets %j", async (policy, pull, title) => {
    const app = await reviewed({ policy, pull });
    expect(app.check()?.output.title).toContain(title);
  });

  it("is reviewed once its title is changed", async () => {
    const app = await start({ policy: "skip_titles: simplify *" });
    await app.open();
    app.pr.title = "Speed up the total";
    await app.send(app.pr.event("edited"));
    expect(app.check()?.output.title).toContain("Blocking issues");
  });
});
