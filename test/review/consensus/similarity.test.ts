import { describe, expect, it } from "vitest";
import { cosine, vectorise } from "../../../src/review/consensus/similarity.js";

function similarity(...texts: string[]) {
  const [a, b] = texts.map(vectorise);
  return cosine(a, b);
}

describe("similarity", () => {
  it.each([
    ["refundTotal", "the total of refunds"],
    ["MAX_RETRIES", "max retry"],
    ["parseHTTPHeader", "parsing HTTP headers"],
    ["dropped classes", "drops a class"],
    ["validation", "validated"],
    ["Leak\n```go\nf, err := open(name)\n```", "leaks"],
    ["```\nclose(file)\n```", "close the file"],
    ["It is", "It is"],
  ])("reads %j and %j alike", (a, b) => {
    expect(similarity(a, b)).toBeCloseTo(1);
  });

  it.each([
    ["The lock is not released", "The query is not escaped"],
    ["Leak ```open(name)```", "Race ```open(name)```"],
    ["", "leak"],
  ])("finds nothing shared in %j and %j", (a, b) => {
    expect(similarity(a, b)).toBe(0);
  });

  it("counts a long identifier as one word", () => {
    expect(similarity("loadUserAccountRow leaks", "loadUserAccountRow races")).toBeCloseTo(0.5);
  });

  it("compares scripts that have no spaces", () => {
    expect(similarity("购物车为空时抛出异常", "购物车为空会导致异常")).toBeGreaterThan(0.5);
    expect(similarity("购物车为空时抛出异常", "查询语句存在注入风险")).toBe(0);
  });

  it("scores two texts the same whatever others come with them", () => {
    const pair = ["Empty cart throws", "Cart is empty"];
    expect(similarity(...pair, "Empty cart", "The cart leaks")).toBe(similarity(...pair));
  });
});
