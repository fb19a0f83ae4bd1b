import { beforeEach, vi } from "vitest";

/** Import this before any source file. The waits between tries are then recorded here, and cut short. */
export const waits: number[] = [];

vi.doMock("node:timers/promises", async (original) => {
  const { setTimeout } = await original<typeof import("node:timers/promises")>();
  return {
    setTimeout(ms: number, value: unknown, options: object) {
      waits.push(ms);
      return setTimeout(1, value, options);
    },
  };
});

beforeEach(() => {
  waits.length = 0;
});
