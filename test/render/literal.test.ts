import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { codeBlock, codeSpan, htmlText, oneLine, plainText, tableCell } from "../../src/render/literal.js";
import { liveText, toHtml, visibleText } from "../support/rendered.js";

const RUNS = { seed: 1, numRuns: 300 };
const PIECES = [..."`\\| *_[]<>&\"'a", "``", "```", "~~~", "</code>", "&amp;", "@bob", "#1", "www.a.io", "http://a.io"];
const line = fc.string({ unit: fc.constantFrom(...PIECES), minLength: 1, maxLength: 14, size: "max" });

describe("plainText", () => {
  it.each([
    ["a\n\tb\r\nc", "a\n\tb\nc"],
    ["\x1b[31mred\x1b[0m\x9b2J", "red"],
    ["\x1b]8;;https://example.com\x1b\\label\x1b]8;;\x07", "label"],
    ["\x1b]0;never closed", "<U+001B>]0;never closed"],
    ["\x1b\x1b[0m[31m", "<U+001B>[31m"],
    ["bad\rgood\b\0", "bad<U+000D>good<U+0008><U+0000>"],
    ["a\u202eb\u2066\u{e0041}", "a<U+202E>b<U+2066><U+E0041>"],
    ["\ud83d 👩‍💻 שלום", "\ufffd 👩‍💻 שלום"],
  ])("turns %j into %j", (text, expected) => {
    expect(plainText(text)).toBe(expected);
  });

  it("fits on one line as oneLine", () => {
    expect(oneLine(" a\r\n\n  b\tc\x1b[0m\n")).toBe("a b c");
  });
});

describe("code", () => {
  it("shows a span's content exactly", () => {
    fc.assert(
      fc.property(line, (text) => {
        const html = toHtml(`${codeSpan(text)} end`);
        expect(liveText(html)).toBe("□ end");
        expect(visibleText(html)).toBe(`${text} end`);
      }),
      RUNS,
    );
  });

  it("shows a block's content exactly", () => {
    fc.assert(
      fc.property(fc.array(line, { minLength: 1 }), line, (lines, info) => {
        const html = toHtml(`${codeBlock(lines.join("\n"), info)}\nend`);
        expect(liveText(html)).toBe("□\nend");
        expect(visibleText(html)).toBe(`${lines.join("\n")}\n\nend`);
      }),
      RUNS,
    );
  });

  it("keeps a span on one line", () => {
    expect(codeSpan("a\n\n# b")).toBe("`a  # b`");
  });

  it("writes an empty suggestion without a line", () => {
    expect(codeBlock("", "suggestion")).toBe("```suggestion\n```");
  });

  it("shows terminal sequences, since dropping them could hide code", () => {
    expect(codeBlock("\x1b]evil()\x07")).toContain("<U+001B>]evil()<U+0007>");
  });

  it.each([codeSpan, codeBlock])("never needs a fence longer than GitHub can count", (write) => {
    expect(write("`".repeat(300))).not.toContain("`".repeat(80));
  });

  it.each([codeSpan, codeBlock, htmlText])("breaks our markers and no other comment", (write) => {
    expect(write("<!--\n CrossCheck:summary --><!--crosscheck")).not.toMatch(/<!--\s*crosscheck/i);
    expect(visibleText(toHtml(write("<!-- note -->")))).toContain("<!-- note -->");
  });
});

describe("htmlText", () => {
  it.each(["summary", "code"])("is inert in <%s>", (tag) => {
    fc.assert(
      fc.property(line, (text) => {
        const html = toHtml(`<${tag}>${htmlText(text)}</${tag}>`).replace(/<\/?p>/g, "");
        expect(html.match(/<[^>]*>/g)).toEqual([`<${tag}>`, `</${tag}>`]);
        expect(visibleText(html)).not.toMatch(/@\w|#\d/);
        expect(visibleText(html).replaceAll("\u2060", "")).toBe(text.trim());
      }),
      RUNS,
    );
  });
});

describe("tableCell", () => {
  it("escapes each pipe once", () => {
    expect(tableCell("a | b \\| c \\\\| `d || e`")).toBe("a \\| b \\| c \\\\\\| `d \\|\\| e`");
  });

  it("keeps code in its cell, with every backslash and pipe", () => {
    fc.assert(
      fc.property(line, (text) => {
        const html = toHtml(`| a | b |\n|-|-|\n| ${tableCell(codeSpan(text))} | end |`);
        const cells = html.match(/<td>.*<\/td>/g) ?? [];
        expect(cells.map(visibleText)).toEqual([text, "end"]);
        expect(liveText(cells[0] ?? "")).toMatch(/^[□|]+$/);
      }),
      RUNS,
    );
  });
});
