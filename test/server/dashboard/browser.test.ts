import type { Browser, BrowserContextOptions } from "playwright-core";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import {
  addJob,
  attempt,
  finding,
  PROOF,
  report,
  review,
  row,
  type Stored,
  serve,
  storeWith,
  TOKEN,
} from "../../scoreboard/runs.js";
import { inBothModes } from "../../store/modes.js";
import { launch, withChromium } from "../../support/chromium.js";
import { fillWithSamples } from "./sample.js";

/** The page, or the tables in it, that would have to be scrolled sideways. */
const OUT_OF_VIEW = `[document.documentElement, ...document.querySelectorAll(".scroll")]
  .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.ariaLabel ?? "page")`;

describe.runIf(withChromium())("in a browser", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser.close());

  /** The test fails if the page breaks its own policy, or asks for anything but another page. */
  async function open(store: Stored, options: BrowserContextOptions = {}) {
    const url = `${await serve(store)}/dashboard`;
    const page = await browser.newPage({ httpCredentials: { username: "me", password: TOKEN }, ...options });
    const trouble: string[] = [];
    page.on("console", (message) => trouble.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || trouble.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(trouble).toEqual([]);
    });
    await page.goto(url);
    return page;
  }

  inBothModes((mode) => {
    it("leads from a search to a run's cause, and fits every page at 390 and 1280 px", async () => {
      const failed = { status: "failed" as const, errorKind: "auth" as const, unreviewed: ["src/cart.ts"] };
      const reviews = ["security", "correctness", "error-handling"].map((lens) =>
        review("example/model-a", lens, failed),
      );
      const store = await storeWith([row(report({ reviews }), { id: "unanswered" })], (await mode.place()).databaseUrl);
      await fillWithSamples(store, 60);
      const page = await open(store, { viewport: { width: 390, height: 800 } });
      const home = page.url();
      const follow = async (name: string, to: RegExp) => {
        await page.getByRole("link", { name }).first().click();
        await page.waitForURL(to);
      };
      const search = async (text: string, to: RegExp) => {
        await page.getByLabel("Search").fill(text);
        await page.getByRole("button", { name: "Show" }).click();
        await page.waitForURL(to);
      };
      await page.getByLabel("Period").selectOption("7");
      await search("Example/Shop ", /period=7/);
      await follow("Spending", /spending\?q=Example%2FShop&period=7/);
      expect(await page.getByRole("img", { name: "Dollars by day" }).locator("g").count()).toBe(8);
      expect(await page.locator("main").innerText()).not.toContain("example/api");
      await search("https://github.example/example/shop/pull/301", /runs\?q=/);
      await follow("example/shop #301", /runs\/other0/);
      expect(await page.locator(".facts").innerText()).toMatch(/answered 403.*not accessible.*crosscheck doctor/s);

      const runs = ["other0", "sample1", "unanswered"].map((id) => `/runs/${id}`);
      for (const path of ["", "/runs", "/spending", "/models", "/jobs", "/memory", ...runs]) {
        await page.goto(home + path);
        for (const width of [1280, 390]) {
          await page.setViewportSize({ width, height: 800 });
          expect([path, width, await page.evaluate(OUT_OF_VIEW)]).toEqual([path, width, []]);
        }
      }
    });
  });

  it.each([
    ["light", "rgb(245, 246, 248)"],
    ["dark", "rgb(16, 20, 25)"],
  ] as const)("shows markup as text, and fits a phone, in the %s theme", async (colorScheme, background) => {
    const text = `"'></title></svg></pre><marquee>${"long".repeat(30)}`;
    const made = finding("a", [`${text} ${text}`], { title: text, body: `\`${text}\``, path: text, quote: text });
    const audit = { model: text, ruling: "confirmed" as const, independent: true, reasoning: text, evidence: [made] };
    const proof = { ...PROOF, model: text, failure: text, test: { path: text, content: text } };
    const findings = [{ ...made, audit, suggestion: text, proof, decision: { by: text, reason: text } }];
    const entries = [{ at: 1000, what: "reviewed" as const, model: text, lens: text }];
    const store = await storeWith([
      row(report({ reviews: [review(text, text)], findings, notes: [text] }), { id: "one", repo: text }, entries),
    ]);
    const said = { cause: text, remedy: text, detail: text, notes: JSON.stringify([text]), task: text, repo: text };
    await store.records.attempts.save(attempt("two", { outcome: "failed", ...said }));
    await store.testimonies.add(
      { tenant: "github/1", installation: "github/1", source: "1" },
      { text, by: text, at: 0, pull: 1, url: text, finding: { path: text, title: text } },
    );
    await addJob(store, 1, { type: "settle" }, 0, text);
    const page = await open(store, { colorScheme, viewport: { width: 320, height: 640 } });

    const home = page.url();
    for (const path of ["", "/runs", "/runs/one", "/runs/two", "/spending", "/models", "/jobs", "/memory"]) {
      await page.goto(home + path);
      expect(await page.locator("main").innerText()).toContain(text);
      expect(await page.locator("marquee, script").count()).toBe(0);
      expect([path, await page.evaluate(OUT_OF_VIEW)]).toEqual([path, []]);
      expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe(background);
    }
  });
});
