import { expect } from "vitest";
import { startApp, until, type World } from "../../support/app.js";
import { EMPTY_CART } from "../../support/fixtures.js";
import { found, type Script } from "../../support/model.js";

export const POST_COMMENT = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments";
export const EDIT_COMMENT = "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}";

export const SKIPS_FIRST = {
  path: "src/cart.ts",
  line: 4,
  quote: "for (const item of items.slice(1)) total += item.price;",
  severity: "P2",
  title: "Slicing copies the array",
  body: "Every call allocates a second list just to skip one element.",
};

export const GUARDED = { path: "src/checkout.ts", line: 2, quote: "if (cart.items.length === 0) return;" };
export const CHECKOUT = `export function checkout(cart) {\n  ${GUARDED.quote}\n  charge(cartTotal(cart.items));\n}\n`;

export const finds =
  (...findings: object[]): Script =>
  (call) =>
    call.lens === "correctness" ? found(...findings) : undefined;

export type Commanded = Awaited<ReturnType<typeof start>>;

/** One model and one lens, which finds the empty cart unless the script says otherwise. */
export async function start({ policy = "", script, env, ...world }: World = {}) {
  const app = await startApp({
    ...world,
    policy: `lenses: [correctness]\n${policy}`,
    env: { CROSSCHECK_MODELS: "fake/alpha", ...env },
    script: async (call) => (await script?.(call)) ?? finds(EMPTY_CART)(call),
  });
  const { pr, github, model } = app;
  const comment = (body: string, login = "maintainer") => pr.commentEvent(pr.addComment(login, body));
  const threadOf = (title: string) => pr.reviewComments.find(({ body }) => body.includes(title))?.id ?? -1;
  const inThread = (inReplyTo: number, body: string) =>
    pr.reviewCommentEvent(pr.addReviewComment("maintainer", { inReplyTo, body }));
  type Event = Parameters<typeof app.send>[0];

  return Object.assign(app, {
    comment,
    threadOf,
    inThread,
    threadReplies: (thread: number) =>
      pr.reviewComments
        .filter(({ in_reply_to_id, user }) => in_reply_to_id === thread && user.login === github.botLogin)
        .map(({ body }) => body),
    reactedTo: ({ payload }: { payload: { comment: { id: number } } }) =>
      pr.reactions.some(({ comment_id, content }) => comment_id === payload.comment.id && content === "eyes"),
    /** Sends an event that has been handled before, and expects it to cost nothing and change nothing. */
    async redeliver(event: Event) {
      const done = () => ({
        calls: model.calls.length,
        head: pr.headSha,
        reactions: pr.reactions.length,
        writes: app.writes().filter(({ route }) => !route.endsWith("/reactions")).length,
      });
      const before = done();
      await app.send(event);
      expect(done()).toEqual(before);
    },
    /** Lets an event's job fail once. Sending the event again then has it retried without the usual wait. */
    async failOnce(event: Event, route: string, fault = {}) {
      github.failNext(route, { status: 403, ...fault });
      await app.deliver(event);
      await until(() => expect(github.requests.some((each) => each.route === route && each.status >= 400)).toBe(true));
      await until(async () => expect((await app.store.jobs.list()).every(({ lease }) => !lease)).toBe(true));
    },
    state: () => app.store.records.loadState(`github/${app.repo.id}#${pr.number}`),
  });
}

export async function reviewed(world?: World) {
  const app = await start(world);
  await app.open();
  return app;
}
