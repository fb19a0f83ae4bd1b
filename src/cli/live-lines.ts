import type { createLogUpdate } from "log-update";
import type { Io } from "./io.js";

const REDRAW_MS = 100;

interface LiveLines {
  /** False where standard error is no terminal, and nothing is drawn. */
  shown: boolean;
  /** Writes a line that stays, above those that are redrawn. */
  say(line: string): void;
}

/** Redraws `frame` in place on standard error, for the length of `work`. */
export async function withLiveLines<T>(
  { stderr, env }: Io,
  frame: () => string,
  work: (live: LiveLines) => Promise<T>,
): Promise<T> {
  const shown = Boolean(stderr.isTTY) && env.TERM !== "dumb";
  let update: ReturnType<typeof createLogUpdate> | undefined;
  let ended = false;
  async function draw(): Promise<void> {
    // Only now, so that the work starts first.
    const { createLogUpdate } = await import("log-update");
    // To restore a hidden cursor, it would catch Ctrl-C and end the process before any clean-up.
    update ??= createLogUpdate(stderr, { showCursor: true });
    if (!ended) update(frame());
  }
  function say(line: string): void {
    update?.clear();
    stderr.write(`${line}\n`);
  }

  const timer = shown ? setInterval(draw, REDRAW_MS) : undefined;
  try {
    return await work({ shown, say });
  } finally {
    ended = true;
    clearInterval(timer);
    update?.clear();
    update?.done();
  }
}
