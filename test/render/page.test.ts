import { describe, expect, it, onTestFinished } from "vitest";
import { renderPage } from "../../demo/page.js";
import { launch, withChromium } from "../support/chromium.js";
import { SAMPLES, summaryOf } from "./samples.js";

describe.runIf(withChromium())("the demo's page, in a browser", () => {
  it("fits a phone with every fold open, and follows the colour scheme", async () => {
    const browser = await launch();
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 390, height: 844 }, isMobile: true });
    const posts = Object.entries(SAMPLES).map(([heading, report]) => ({ heading, body: summaryOf(report) }));
    await page.setContent(renderPage("A change", "A note", posts).replaceAll("<details>", "<details open>"));

    // Only a block of code may scroll sideways. A section hides what overflows it, so each element is measured.
    const tooWide = `[...document.querySelectorAll("html, body *:not(pre, pre *)")]
      .filter((each) => each.getBoundingClientRect().right > 390 || (each.clientWidth && each.scrollWidth > each.clientWidth))
      .map((each) => each.outerHTML.slice(0, 80))`;
    expect(await page.evaluate(tooWide)).toEqual([]);

    const backgrounds = `["body", ".markdown-body"].map((name) => getComputedStyle(document.querySelector(name)).backgroundColor)`;
    expect(await page.evaluate(backgrounds)).toEqual(Array(2).fill("rgb(255, 255, 255)"));
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await page.evaluate(backgrounds)).toEqual(Array(2).fill("rgb(13, 17, 23)"));
  });
});
