import { existsSync } from "node:fs";
import { sql } from "kysely";
import { describe, expect, it, onTestFinished } from "vitest";
import { loadSettings } from "../../src/config/settings.js";
import { mirrorDir } from "../../src/server/ops/mirrors.js";
import { startWorker } from "../../src/server/server.js";
import { inBothModes, type Mode, spend } from "../store/modes.js";
import { startApp, until, type World } from "../support/app.js";
import { CART_AFTER, cli, EMPTY_CART, tempDir } from "../support/fixtures.js";
import { callTools, found, hang, type Script } from "../support/model.js";

type App = Awaited<ReturnType<typeof startApp>>;

const finds: Script = ({ task }) => (task === "review" ? found(EMPTY_CART) : undefined);
const hangsAtRuling: Script = (call) => (call.task === "ruling" ? hang : finds(call));
const get = (url: string) => fetch(url).then(async (response) => `${response.status} ${await response.text()}`);

async function start(mode: Mode, world: World = {}) {
  const { databaseUrl = "" } = await mode.place();
  return startApp({ ...world, env: { DATABASE_URL: databaseUrl, ...world.env } });
}

/** Opens the pull request, and lets its review get as far as the audit. */
async function reachAudit(app: App) {
  app.model.script = hangsAtRuling;
  await app.deliver(app.pr.event("opened"));
  await until(() => expect(app.model.of("ruling")).toHaveLength(1));
}

function mirrorOf({ repo }: App, dataDir: string) {
  return mirrorDir(dataDir, { forge: "github", installation: String(repo.installationId), repoId: repo.id });
}

inBothModes(
  (mode) => {
    it("resumes after a restart, paying only for what was in flight", async () => {
      const app = await start(mode);
      await reachAudit(app);
      const paid = app.model.calls.length;
      app.model.script = finds;
      await app.restart();
      await app.idle();
      expect(app.model.calls.slice(paid).map(({ task }) => task)).toEqual(["ruling"]);
      expect([app.pr.comments.length, app.pr.reviewComments.length, app.check()?.status]).toEqual([1, 1, "completed"]);

      const metrics = await get(`${app.url}/metrics`);
      expect(metrics).toContain('crosscheck_reviews_total{verdict="blocking",complete="true"} 1');
      expect(metrics.match(/^crosscheck_conversations_total.*/gm)).toEqual([
        'crosscheck_conversations_total{model="fake/judge",task="ruling",result="done"} 1',
      ]);
      expect(metrics).toContain('crosscheck_jobs{kind="work",state="waiting"} 0');
      expect(metrics).not.toMatch(/acme|shop/);
      expect([await get(`${app.url}/healthz`), await get(`${app.url}/readyz`)]).toEqual(["200 ok\n", "200 ready\n"]);
    });

    it("answers with an error when it cannot store a webhook, and asks for it again when it starts", async () => {
      const app = await start(mode);
      await sql`alter table jobs rename column failures to broken`.execute(app.store.db);
      const response = await app.deliver(app.pr.event("opened"));
      expect([response.status, await response.json()]).toEqual([
        500,
        { error: "Error: The webhook could not be stored" },
      ]);
      await sql`alter table jobs rename column broken to failures`.execute(app.store.db);
      await app.restart();
      await until(() => expect(app.check()?.conclusion).toBe("success"));
    });
  },
  (mode, server) => {
    /** A server whose only slot is taken, so that the next review goes to a worker with a disk of its own. */
    async function withWorker(env: Record<string, string> = {}) {
      const app = await start(mode, { env: { CROSSCHECK_JOBS: "1", ...env } });
      const other = app.github.addRepo({ owner: "other", name: "busy", dir: app.git.dir });
      app.model.script = () => hang;
      await app.deliver(other.openPull({ head: "feature" }).event("opened"));
      await until(() => expect(app.model.calls).toHaveLength(3));
      const own = { ...app.env, CROSSCHECK_DATA_DIR: tempDir() };
      const worker = await startWorker(own, loadSettings(own));
      onTestFinished(() => worker.stop(0));
      return { app, url: `http://127.0.0.1:${worker.port}`, mirror: mirrorOf(app, own.CROSSCHECK_DATA_DIR) };
    }

    it("cancels a worker's review for a newer push, and on uninstalling deletes that worker's mirror", async () => {
      const { app, url, mirror } = await withWorker();
      await reachAudit(app);
      const old = app.pr.headSha;
      await app.deliver(app.push({ "src/cart.ts": `${CART_AFTER}export const more = 1;\n` }));
      await until(() => expect(app.model.of("ruling")).toHaveLength(2));
      expect(app.check(old)?.output.title).toBe("Superseded by a newer commit");
      expect(await get(`${url}/metrics`)).toContain('crosscheck_jobs{kind="work",state="running"} 2');
      expect(existsSync(mirror)).toBe(true);

      await app.deliver(app.github.installationEvent("deleted", "acme"));
      await Promise.all(app.model.of("ruling").map(({ closed }) => closed));
      await until(() => expect(existsSync(mirror)).toBe(false));
      for (const table of ["jobs", "pulls", "runs", "spend"] as const) {
        const rows = app.store.db.selectFrom(table).selectAll();
        expect(await rows.where("installation", "=", `github/${app.repo.installationId}`).execute()).toEqual([]);
      }
    });

    it("is alive but not ready while the database is down, and finishes the review that was under way", async () => {
      const app = await start(mode);
      let answer = () => {};
      const held = new Promise<void>((resolve) => {
        answer = resolve;
      });
      app.model.script = (call) => (call.task === "ruling" ? held.then(() => undefined) : finds(call));
      await app.deliver(app.pr.event("opened"));
      await until(() => expect(app.model.of("ruling")).toHaveLength(1));
      await server().down();
      answer();
      const seen = await Promise.all(["healthz", "readyz", "metrics"].map((name) => get(`${app.url}/${name}`)));
      const { status } = await app.deliver(app.pr.event("reopened"));
      await server().up();

      expect(seen).toEqual([
        "200 ok\n",
        "503 the database does not answer\n",
        expect.stringContaining("crosscheck_store_up 0"),
      ]);
      expect(status).toBe(500);
      await app.idle();
      expect(app.summary()).toContain("Blocking issues");
      expect(app.model.of("review")).toHaveLength(6);
    });
  },
);

describe("the service", () => {
  it("closes a check that was left running without its job", async () => {
    const app = await startApp();
    await reachAudit(app);
    await app.store.db.deleteFrom("jobs").execute();
    await app.restart();
    await app.idle();
    expect(app.check()).toMatchObject({ conclusion: "neutral", output: { title: "Review interrupted" } });
  });

  it.each(["synchronize", "closed"])("closes a check whose post was cut short before %s", async (action) => {
    const app = await startApp({ script: finds });
    const old = app.pr.headSha;
    const route = "PATCH /repos/{owner}/{repo}/check-runs/{check_run_id}";
    app.github.failNext(route, { status: 403 });
    await app.deliver(app.pr.event("opened"));
    await until(() => expect(app.github.requests).toContainEqual(expect.objectContaining({ route, status: 403 })));
    if (action === "closed") app.pr.state = "closed";
    await app.send(action === "closed" ? app.pr.event(action) : app.push({ "src/more.ts": "export {};\n" }));
    expect(app.check(old)).toMatchObject({ status: "completed", output: { title: "Blocking issues" } });
  });

  it("says on the pull request that its review keeps crashing", async () => {
    const app = await startApp();
    await reachAudit(app);
    await app.store.db.updateTable("jobs").set({ starts: 9 }).execute();
    await app.restart();
    await app.idle();
    expect(app.summary()).toContain("Review incomplete: internal error");
    expect([app.check()?.status, app.model.of("ruling").length]).toEqual(["completed", 1]);
  });

  it("doubles no comment when its data is lost in the middle of a review", async () => {
    const app = await startApp();
    await reachAudit(app);
    app.model.script = finds;
    await app.restart({ CROSSCHECK_DATA_DIR: tempDir() });
    await app.open();
    expect([app.pr.comments.length, app.pr.reviewComments.length]).toEqual([1, 1]);
    expect(app.repo.checkRuns.map(({ status }) => status)).toEqual(["completed"]);
  });

  it("stores nothing for an owner who is not allowed", async () => {
    const app = await startApp({ env: { CROSSCHECK_ALLOWED_OWNERS: "Friends" } });
    await app.open();
    expect([app.writes(), app.model.calls]).toEqual([[], []]);
    expect(await get(`${app.url}/metrics`)).toContain('crosscheck_webhooks_total{result="not_allowed"} 1');
  });

  it("forgets a repository that is removed from its installation", async () => {
    const app = await startApp();
    await app.open();
    await app.send(app.github.repositoriesRemovedEvent(app.repo));
    expect(await app.store.db.selectFrom("runs").select("id").execute()).toEqual([]);
    expect(await app.store.jobs.repositories()).toEqual([]);
  });

  it("stops a conversation that is under way once another process has used up the day", async () => {
    const app = await startApp({ env: { CROSSCHECK_AUDITOR: "" } });
    const entry = { tokens: 1e9, usd: 0, at: Date.now() };
    app.model.script = async () => {
      await spend(app.store, `github/${app.repo.installationId}`, entry);
      return callTools(["read_file", { path: "src/cart.ts" }]);
    };
    await app.open();
    expect(Math.max(...app.model.calls.map(({ turn }) => turn))).toBeLessThanOrEqual(1);
    expect(app.summary()).toContain("Review incomplete");
  });

  it("asks once for each webhook that never got through, over many pages", async () => {
    const app = await startApp({ env: { CROSSCHECK_ALLOWED_OWNERS: "nobody" } });
    await until(async () => expect(await app.store.records.loadMark("recovered github")).toBeDefined());
    await app.deliver(app.pr.event("opened"));
    const [sent] = app.github.deliveries.splice(0);
    const attempts = [
      ["too old", 502, { delivered_at: new Date(Date.now() - 3_600_000).toISOString() }],
      ["lost", 502],
      ["lost", 504, { redelivery: true }],
      ["mended", 500],
      ["refused", 400],
      ["refused", 400, { redelivery: true }],
      ...Array.from({ length: 100 }, (_, index) => [`fine ${index}`, 200] as const),
      ["mended", 200, { redelivery: true }],
      ["recent", 503],
    ] as const;
    for (const [index, [guid, status_code, more]] of attempts.entries()) {
      if (sent) app.github.deliveries.push({ ...sent, id: sent.id - 2n * BigInt(index), guid, status_code, ...more });
    }
    await app.restart();
    await until(async () => expect(await get(`${app.url}/metrics`)).toContain("crosscheck_redeliveries_total 2"));
    await app.github.redelivered();
    const resent = app.github.deliveries.slice(attempts.length);
    expect(resent.map(({ guid }) => guid).sort()).toEqual(["lost", "recent"]);
  });

  it("refuses to run a worker that has no queue to share", async () => {
    const app = await startApp();
    expect(await cli(["worker"], app.env)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("A worker needs DATABASE_URL"),
    });
  });
});
