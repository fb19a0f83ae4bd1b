import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { tableCell } from "../../src/render/literal.js";
import { sanitiseBlocks, sanitiseInline } from "../../src/render/sanitise.js";
import { liveText, toHtml, visibleText } from "../support/rendered.js";

const RUNS = { seed: 1, numRuns: 500 };
const WORD = "wörd";
const FRAGMENTS = [
  ..."\\`*_~[]()<>!@#$&|:/.-+=1a \t\n\r",
  ...["\n\n", "\n    ", "\n> ", "\n- ", "\n1. ", "\n# ", "\n---\n", "\n===\n", "  \n"],
  ...["**", "__", "~~", "``", " *", "* "],
  ...["\n```", "\n~~~", "\n```suggestion\n", "\n```math\n", "\n~~~ Mermaid\n", "\n|-|-|\n", "\n:-\n", "$$"],
  ...["<details>", "</details>", "<script>", "<img src=x>", "<!--", "-->", "<![CDATA[", "<?", "crosscheck"],
  ...["<!-- crosscheck:summary -->", "/crosscheck review", "\n/lgtm", "\n> [!NOTE]\n", "\n- [x] "],
  ...["![a](http://a.io/b.png)", "[a](//a.io)", "![a][r]", "\n[r]: /b\n", "[^1]", "\n[^1]: ", "](", "<a:b>", "<tel:1>"],
  ...["https://", "www.", "a.io", "bob@a.io", "mailto:", "@bob", "@org/team", "#12", "GH-", "G", "H-1", "o/r#3"],
  ...["&#64;", "&commat;", "&num;", "&#47;", "&#10;", "&#13;", "&#32;", "&#96;", "&lt;", "&nbsp;", "&#x202e;"],
  ...["\u202e", "\x1b[0m", "\0", "\u00a0", "\u2028", "\ufeff", "😀", ` ${WORD} `, `(${WORD})`],
];
const hostile = fc.string({ unit: fc.constantFrom(...FRAGMENTS), maxLength: 24, size: "max" });

function expectInert(input: string, output: string, html: string, allowedTags: string): void {
  const tags = html.replace(/ (?:start="\d+"|class="language-[^"]*")| \/(?=>)/g, "").match(/<[^>]*>/g) ?? [];
  for (const tag of tags) expect(tag).toMatch(new RegExp(`^</?(?:${allowedTags})>$`));
  expect(html).not.toMatch(/class="language-(?:suggestion|math|mermaid)"/i);
  expect(liveText(html)).not.toMatch(/@\w|#\d|GH-\d|https?:\/\/|www\.|\$|\[!NOTE\]|^\s*\/\w/im);
  expect(output).not.toMatch(/<!--\s*crosscheck/i);
  expect(output + html).not.toMatch(/(?![\n\t])[\p{Cc}\u202e]/u);
  expect(visibleText(html).split(WORD).length).toBe(input.split(WORD).length);
}

/** What stands where the template has "…", provided that all around it renders as it does without. */
function renderedWithin(template: string, markdown: string, placeholder = "…"): string {
  const [before = "", after = ""] = toHtml(template).split(placeholder);
  const html = toHtml(template.replace("…", () => markdown));
  expect(html.slice(0, before.length)).toBe(before);
  expect(html.slice(-after.length)).toBe(after);
  return html.slice(before.length, -after.length);
}

describe("sanitiseBlocks", () => {
  it.each([
    "An **empty** cart *throws* in `total()`, as max_item_count is 0.",
    "- one\n  - two\n\n1. first\n2. second\n\n> quoted\n> lines",
    "```ts\n\tconst a = `@bob #1 <b>`;  \n\n/crosscheck review\n```",
    "",
  ])("leaves %j alone", (markdown) => {
    expect(sanitiseBlocks(markdown)).toBe(markdown);
  });

  it.each([
    "Array<string> or <script>alert(1)</script>",
    "<!-- crosscheck:summary --> hidden",
    "handlers[name](event) and m[0][1]",
    "__init__ globs src/*/lib/*.ts for w*h*2 pixels",
    "[note]: unused",
    "a | b\n-|-\n1 | 2 | 3",
  ])("shows %j as typed", (markdown) => {
    expect(visibleText(toHtml(sanitiseBlocks(markdown)))).toBe(markdown);
  });

  it.each([
    ["Ask @bob, @org/team or a@b.io.", "Ask `@bob`, `@org/team` or `a@b.io`."],
    ["See #1, GH-2 and o/r#3.", "See `#1`, `GH-2` and `o/r#3`."],
    ["&#64;bob \\#1 @**eve**", "`@bob` `#1` `@`**`eve`**"],
    ["@bob`x`#1", "`@bobx#1`"],
    ["[docs](https://a.io/b) or www.a.io.", "docs (`https://a.io/b`) or `www.a.io`."],
    ["![chart](https://a.io/c.png)", "chart (`https://a.io/c.png`)"],
    ["### Crosscheck: **clean**", "**Crosscheck: clean**"],
    ["> [!WARNING]\n> Merge", "> `[!WARNING]`\n> Merge"],
    ["Costs $5 in $HOME", "Costs `$5` in `$HOME`"],
    ["Run\n/crosscheck review and/or wait", "Run\n`/crosscheck` review and/or wait"],
    ["```suggestion\nx\n```", "```\nx\n```"],
    ["```geojson\nunclosed", "```\nunclosed\n```"],
    ["```ts src/a.ts\nx\n```", "```ts\nsrc/a.ts\nx\n```"],
  ])("turns %j into %j", (markdown, expected) => {
    expect(sanitiseBlocks(markdown)).toBe(expected);
  });

  it("is inert, self-contained and keeps the words, whatever it is given", () => {
    fc.assert(
      fc.property(hostile, (input) => {
        const output = sanitiseBlocks(input);
        const template = "<details>\n<summary>a</summary>\n\nstart\n\n…\n\nend [r] [^1]\n\n</details>\n\n**after**";
        const html = output && renderedWithin(template, output, "<p>…</p>");
        expectInert(input, output, html, "p|em|strong|code|pre|ul|ol|li|blockquote|hr");
        if (!html.includes("<pre>")) expect(output).not.toMatch(/^\s*\/\w/m);
      }),
      RUNS,
    );
  });

  it.each(["> ", "- ", "1. ", "*", "*a ", "_a *b ", "[", "![", "<!--"])("survives 20,000 of %j", (piece) => {
    const input = `${piece.repeat(20_000)}@bob`;
    expect(sanitiseBlocks(input)).toBe(`\`\`\`\n${input}\n\`\`\``);
    expect(sanitiseInline(input)).toBe(`\`${input}\``);
  });

  it.each([
    ["deep quotes", `${">".repeat(500)} a`],
    ["deep emphasis", `${"*".repeat(500)}a${"*".repeat(500)}`],
    ["hundreds of headings", `${"a\n=\n".repeat(500)}a`],
  ])("fences %s", (_, input) => {
    expect(sanitiseBlocks(input)).toBe(`\`\`\`\n${input}\n\`\`\``);
  });
});

describe("sanitiseInline", () => {
  it.each([
    "1. foo",
    "# foo",
    "- foo",
    "> foo",
    "---",
    "__init__ is skipped",
    "a * b * c",
    "2**8",
    "Map<K, V>",
    "C:\\",
  ])("shows %j as typed", (title) => {
    expect(visibleText(toHtml(sanitiseInline(title)))).toBe(title);
  });

  it("keeps code spans and joins lines", () => {
    expect(sanitiseInline("`total()` throws\n\nfor @bob")).toBe("`total()` throws for `@bob`");
  });

  it.each([
    ["on its own", "start\n\n…\n\nend", String],
    ["after text", "start … `end` *end*", String],
    ["in a list item", "- …\n- end", String],
    ["in bold", "1. **…** end", String],
    ["as a link's label", "[…](https://example.com) end", String],
    ["in a table cell", "| a | b |\n|-|-|\n| … | end |", tableCell],
  ])("is inert and well formed %s", (_, template, fit) => {
    fc.assert(
      fc.property(hostile, (input) => {
        const output = sanitiseInline(input);
        fc.pre(output !== "");
        expect(output).not.toContain("\n");
        expectInert(input, output, renderedWithin(template, fit(output)), "code");
      }),
      { ...RUNS, numRuns: RUNS.numRuns / 4 },
    );
  });
});
