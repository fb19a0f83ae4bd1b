import { expect, it, onTestFinished, vi } from "vitest";
import { parsePolicy } from "../../../src/config/policy.js";
import { LiveBoard } from "../../../src/pull/posting/live.js";
import type { Posting } from "../../../src/pull/posting/publish.js";
import { EMPTY_STATE } from "../../../src/review/state.js";

it("shows the board at once, then at most every 15 seconds, and never after it is stopped", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const shown: (string | undefined)[] = [];
  let onPut = () => {};
  const nextPut = () =>
    new Promise<void>((resolve) => {
      onPut = resolve;
    });
  const put = async (_: string, text: string) => {
    shown.push(/ruled on (\d+)/.exec(text)?.[1]);
    onPut();
  };
  const posting = { pull: { head: "h" }, policy: parsePolicy(undefined), state: EMPTY_STATE, comments: { put } };
  const services = { onError: (error: unknown) => expect.fail(String(error)) };
  const board = new LiveBoard({ ...posting, services } as unknown as Posting, { base: "b", head: "h" });

  board.onEvent({ type: "started", models: ["a"], lenses: [], sweeper: undefined, files: 1 });
  await nextPut();
  const second = nextPut();
  for (let ruled = 1; ruled <= 15; ruled++) {
    board.onEvent({ type: "auditing", ruled, total: 20, findings: [] });
    await vi.advanceTimersByTimeAsync(1000);
  }
  await second;
  board.onEvent({ type: "auditing", ruled: 16, total: 20, findings: [] });
  await board.stop();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(shown).toEqual([undefined, "15"]);
});
