import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { decodeText } from "../../src/repo/text.js";
import { makeRepo } from "../support/fixtures.js";
import { lines, observe } from "./helpers.js";

const utf16 = (text: string) => Buffer.from(text, "utf16le");
const latin1 = (text: string) => Buffer.from(text, "latin1");
const comment = (hex: string) => Buffer.concat([latin1("// "), Buffer.from(hex, "hex"), latin1("\n")]);

describe("decoding", () => {
  it.each([
    ["UTF-8 with a mark", Buffer.from("\ufeffgröße"), "größe"],
    ["UTF-16LE with a mark", utf16("\ufeff合計金額\n"), "合計金額\n"],
    ["UTF-16BE with a mark", utf16("\ufefftotal\n").swap16(), "total\n"],
    ["UTF-16 without a mark", utf16(`${lines(9)}一\n`), `${lines(9)}一\n`],
    ["Windows-1252", latin1("\x93caf\xe9\x94 \x80"), "“café” €"],
    ["a declared encoding", latin1("# coding: cp1251\n\xc4\xe0"), "# coding: cp1251\nДа"],
    [
      "UTF-8 with one stray byte",
      Buffer.concat([Buffer.from("Übergänge größer "), latin1("\xe9")]),
      "Übergänge größer \ufffd",
    ],
    [
      "Shift-JIS",
      comment("8d878c768be08a7a82f08c768e5a82b782e98142834a815b836782aa8bf382cc82c682ab82cd3082f095d482b582dc82b7"),
      "// 合計金額を計算する。カートが空のときは0を返します\n",
    ],
    [
      "GBK",
      comment("bcc6cbe3b9baceefb3b5b5c4d7dcbcdba3acc8e7b9fbb9baceefb3b5cac7bfd5b5c4becdb7b5bbd8c1e3"),
      "// 计算购物车的总价，如果购物车是空的就返回零\n",
    ],
    [
      "Windows-1251",
      comment("c2eee7e2f0e0f9e0e5f220f1f3ececf320e2f1e5f520f2eee2e0f0eee220e220eaeef0e7e8ede5"),
      "// Возвращает сумму всех товаров в корзине\n",
    ],
    ["ASCII behind a false UTF-16 mark", latin1("\xff\xfe\nrm -rf build\n"), "ÿþ\nrm -rf build\n"],
    ["ASCII that claims to be UTF-16", latin1("# coding: utf-16\nrun(\xe9)"), "# coding: utf-16\nrun(é)"],
  ])("reads %s", (_, bytes, text) => {
    expect(decodeText(bytes)?.text).toBe(text);
  });

  it.each([
    ["an archive", gzipSync(lines(200))],
    ["zeros", Buffer.alloc(64)],
    ["an archive behind a long text header", Buffer.concat([latin1(lines(1000)), gzipSync(lines(5000))])],
  ])("takes %s for binary", (_, bytes) => {
    expect(decodeText(bytes)).toBeUndefined();
  });
});

describe("a file in any encoding", () => {
  it.each<[string, (text: string) => Buffer]>([
    ["CRLF", (text) => Buffer.from(text.replaceAll("\n", "\r\n"))],
    ["a byte order mark", (text) => Buffer.from(`\ufeff${text}`)],
    ["UTF-16", (text) => utf16(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
    ["Latin-1", latin1],
    ["no final newline", (text) => Buffer.from(text.trimEnd())],
    ["a NUL byte", (text) => Buffer.from(text.replace("line 1", "line\0 1"))],
    ["a NUL byte and a byte that is not UTF-8", (text) => latin1(text.replace("line 1", "line\0 1"))],
  ])("is diffed, searched, read and cited with %s", async (_, save) => {
    const [before, after] = ["café(1);", "café(2);"].map((last) => save(`${lines(20)}${last}\n`));
    const repo = makeRepo({ "a.js": before ?? null }, { "a.js": after ?? null });

    const { report, prompt, results } = await observe(repo, {
      tools: [
        ["grep", { pattern: "\\(2\\);$" }],
        ["read_file", { path: "a.js", start_line: 21 }],
      ],
      findings: [{ path: "a.js", quote: "café(2);" }],
    });

    expect(prompt).toContain("20   line 20\n21 - café(1);\n21 + café(2);\n");
    expect(prompt).not.toContain("line 9\n");
    expect(results).toEqual(["a.js:21: café(2);", "21   café(2);"]);
    expect(report).toMatchObject({ complete: true, findings: [{ line: 21, status: "confirmed" }] });
  });
});
