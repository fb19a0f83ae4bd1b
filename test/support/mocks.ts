import fs from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { afterAll, beforeAll, beforeEach, onTestFinished, vi } from "vitest";
import { LIMITS } from "../../src/util/limits.js";
import * as waiting from "../../src/util/waiting.js";

/** Test files share their modules, which `vi.mock` cannot reach once they are loaded. These change them in place. */

/** For a whole file: the waits between tries are cut short. The list has those that the running test has asked for. */
export function shortenWaits() {
  const { sleep } = waiting;
  const waits: number[] = [];
  beforeEach(() => {
    waits.length = 0;
    vi.spyOn(waiting, "sleep").mockImplementation((ms, signal) => {
      waits.push(ms);
      return sleep(1, signal);
    });
  });
  return waits;
}

/** For a whole file. */
export function lowerLimits(limits: Partial<Record<keyof typeof LIMITS, number>>) {
  const real = { ...LIMITS };
  beforeAll(() => void Object.assign(LIMITS, limits));
  afterAll(() => void Object.assign(LIMITS, real));
}

/** For the rest of the test. */
export function mockStatfs() {
  const mock = vi.spyOn(fs, "statfs");
  syncBuiltinESMExports();
  onTestFinished(() => {
    mock.mockRestore();
    syncBuiltinESMExports();
  });
  return mock;
}
