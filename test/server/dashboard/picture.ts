import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { openStore } from "../../../src/store/store.js";
import { listen, TOKEN } from "../../scoreboard/runs.js";
import { launch } from "../../support/chromium.js";
import { fillWithSamples } from "./sample.js";

/** Draws the picture in docs/evaluation.md: `npx tsx test/server/dashboard/picture.ts`. */

const dataDir = mkdtempSync(path.join(tmpdir(), "crosscheck-picture-"));
const store = { ...(await openStore({ dataDir })), dataDir, databaseUrl: undefined };
await fillWithSamples(store, 240);
const [server, browser] = await Promise.all([listen(store, TOKEN), launch()]);
try {
  const page = await browser.newPage({ httpCredentials: { username: "", password: TOKEN } });
  await page.goto(`${server.url}/dashboard`);
  const next = await page.locator("section", { hasText: "Recent runs" }).boundingBox();
  const clip = { x: 0, y: 0, width: 1280, height: next?.y ?? 900 };
  await page.screenshot({ path: "docs/images/dashboard.png", fullPage: true, clip });
} finally {
  await server.close();
  await Promise.all([browser.close(), store.close()]);
  rmSync(dataDir, { recursive: true });
}
