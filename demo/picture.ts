import { fileURLToPath } from "node:url";
import { launch } from "../test/support/chromium.js";

/** Renews the README's picture from the demo's page: `npm run demo && npx tsx demo/picture.ts`. It needs Chromium. */

const browser = await launch();
try {
  const page = await browser.newPage({ viewport: { width: 900, height: 600 }, deviceScaleFactor: 1.5 });
  await page.goto(new URL("out/review.html", import.meta.url).href);
  // The summary and the first inline comment.
  await page.locator("body > :not(section), section:nth-of-type(n + 3)").evaluateAll((all) => {
    for (const each of all) each.remove();
  });
  await page.screenshot({ path: fileURLToPath(new URL("../docs/images/review.png", import.meta.url)), fullPage: true });
} finally {
  await browser.close();
}
