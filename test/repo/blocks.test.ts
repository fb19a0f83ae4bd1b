import { describe, expect, it } from "vitest";
import { enclosingBlock } from "../../src/repo/blocks.js";

/** `[` and `]` in the margin mark the block that is expected around the line that has `HERE`. */
const SAMPLES = {
  "a method, without its class": `
  export class Cart {
    clear() {}
[   total(): number {
      if (this.empty) {
        return HERE;
      } else {
        return 1;
      }
]   }
    add() {}
  }`,
  "a Python function whose parameters span lines": `
  class Cart:
[     def total(
          self,
      ) -> int:

  # A comment in the margin.
          for item in self.items:
              HERE
]         return 1

      def add(self): pass`,
  "a C function with its brace on its own line": `
  #include <x.h>
[ int total(int n)
  {
  #ifdef X
      HERE;
  #endif
] }
  int other(void) { return 0; }`,
  "a Lua function, from its own header": `
  local x = 1
[ function total(HERE)
    return 1
] end
  local y = 2`,
  "the outer of two nested functions": `
[ const handler = (request) => {
    items.map((item) => {
      HERE;
    });
] };
  run();`,
};

describe("the block around a line", () => {
  it.each(Object.entries(SAMPLES))("is %s", (_, sample) => {
    const rows = sample.split("\n").slice(1);
    const lineWith = (test: (row: string) => boolean) => rows.findIndex(test) + 1;
    const block = enclosingBlock(
      rows.map((row) => row.slice(2)),
      lineWith((row) => row.includes("HERE")),
      120,
    );

    expect(block).toEqual({ start: lineWith((row) => row[0] === "["), end: lineWith((row) => row[0] === "]") });
  });

  it("is the largest one that fits, in a function that is too long", () => {
    const lines = ["function long() {", ...Array(30).fill("  step();"), "  if (x) {", "    y();", "  }", "}"];
    expect(enclosingBlock(lines, 33, 20)).toEqual({ start: 32, end: 34 });
  });
});
