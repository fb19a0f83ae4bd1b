import { expect } from "vitest";
import { decodeState } from "../../src/pull/posting/state-marker.js";
import { byPriority } from "../../src/review/verdict/verdict.js";
import { startApp, until, type World } from "../support/app.js";
import { CART_AFTER, EMPTY_CART } from "../support/fixtures.js";
import { found, hang, type ModelCall, ruled } from "../support/model.js";

const REPO = "/repos/{owner}/{repo}";
export const ROUTE = {
  pull: `GET ${REPO}/pulls/{pull_number}`,
  comment: `POST ${REPO}/issues/{issue_number}/comments`,
  edit: `PATCH ${REPO}/issues/comments/{comment_id}`,
  review: `POST ${REPO}/pulls/{pull_number}/reviews`,
  reply: `POST ${REPO}/pulls/{pull_number}/comments/{comment_id}/replies`,
  dismissal: `PUT ${REPO}/pulls/{pull_number}/reviews/{review_id}/dismissals`,
  check: `POST ${REPO}/check-runs`,
  reaction: `POST ${REPO}/issues/{issue_number}/reactions`,
  label: `POST ${REPO}/issues/{issue_number}/labels`,
  contents: `GET ${REPO}/contents/{path}`,
};

export const GUARD = "if (items.length === 0) return 0;";
export const CART_FIXED = CART_AFTER.replace("  const first", `  ${GUARD}\n  const first`);

export const ODD_START = {
  ...EMPTY_CART,
  line: 3,
  quote: "let total = first;",
  severity: "P2",
  title: "Odd start",
  body: "Hard to follow.",
};

/** A refutation that quotes the guard at head. */
export const guarded = (call: ModelCall, path = "src/cart.ts") =>
  ruled(call, "refuted", { evidence: [{ path, line: 2, quote: GUARD }] });

/** A file of `count` lines that all differ. */
export const listing = (count: number, name = "value") =>
  Array.from({ length: count }, (_, index) => `export const ${name}${index + 1} = ${index + 1};\n`).join("");

/** `startApp` with one model, one lens and a judge, whose answers a test sets as it goes. */
export async function startShop(world: World = {}, findings: object[] = [EMPTY_CART]) {
  const say: { findings: object[]; review?: World["script"]; ruling?: World["script"] } = { findings };
  const app = await startApp({
    ...world,
    policy: `lenses: [correctness]\n${world.policy ?? ""}`,
    env: { CROSSCHECK_MODELS: "fake/alpha", ...world.env },
    async script(call) {
      if (call.task === "ruling") return say.ruling?.(call);
      return call.task === "review" ? ((await say.review?.(call)) ?? found(...say.findings)) : undefined;
    },
  });
  const { pr, github, model, git } = app;
  const body = () => app.marked("summary")[0]?.body ?? "";
  const stored = () => app.store.records.loadState(`github/${app.repo.id}#${pr.number}`);

  /** Sends an event, and returns the model calls that it led to. */
  async function calls(event: Parameters<typeof app.send>[0]) {
    const earlier = model.calls.length;
    await app.send(event);
    return model.calls.slice(earlier);
  }

  return Object.assign(app, {
    say,
    calls,
    body,
    stored,
    /** The verdict and its caveats, which are the same under every gate. */
    headline: () =>
      app.summary().split("\n")[0]?.replace("### Crosscheck: ", "").replace(" (advisory: merge not blocked)", ""),
    state: () => decodeState(body(), undefined),
    findings: () => decodeState(body(), undefined)?.findings.toSorted(byPriority) ?? [],
    threads: () => pr.reviewComments.filter((comment) => comment.in_reply_to_id === undefined),
    replies: () => pr.reviewComments.filter((comment) => comment.in_reply_to_id !== undefined).map(({ body }) => body),
    requests: (route: string) => github.requests.filter((request) => request.route === route),
    /** Pushes, with the panel now finding these, and returns the model calls that followed. */
    pushed(files: Parameters<typeof app.push>[0], ...now: object[]) {
      say.findings = now;
      return calls(app.push(files));
    },
    /** Serves the branch as it is after a rewrite or a merge, and returns the event. */
    forcePush() {
      pr.push();
      return pr.event("synchronize");
    },
    commitOnMain(files: Parameters<typeof app.push>[0]) {
      git.git("checkout", "--quiet", "main");
      git.commit(files, "Meanwhile");
      git.git("checkout", "--quiet", "feature");
      app.repo.sync();
    },
    /** Sends an event, and returns its review's call, which is left unanswered, once the sweep has ended. */
    async stall(event: Parameters<typeof app.send>[0]) {
      const [reviews, sweeps] = [model.of("review").length, model.of("sweep").length];
      say.review = () => hang;
      await app.deliver(event);
      await until(() =>
        expect([model.of("review").length, model.of("sweep").length]).toEqual([reviews + 1, sweeps + 1]),
      );
      await model.of("sweep").at(-1)?.closed;
      say.review = undefined;
      return model.of("review").at(-1) as ModelCall;
    },
    /** Waits for a job to fail, and has it tried again at once. */
    async retry() {
      const job = await until(async () => {
        const failed = (await app.store.jobs.list()).find(({ failures, lease }) => failures > 0 && !lease);
        return failed ?? expect.fail("No job has failed");
      });
      const { id, kind, lane, tenant, installation, head, payload } = job;
      await app.store.queue.add({ id, kind, lane, tenant, installation, head, payload, delayMs: 0 });
      await app.idle();
    },
  });
}

export type Shop = Awaited<ReturnType<typeof startShop>>;

/** The files whose diffs the panel was shown. */
export function shown(calls: readonly ModelCall[]) {
  const prompts = calls.filter(({ task }) => task === "review").map(({ prompt }) => prompt);
  return prompts.flatMap((prompt) => [...prompt.matchAll(/^## (\S+\.(?:ts|md))/gm)].map(([, path]) => path)).sort();
}
