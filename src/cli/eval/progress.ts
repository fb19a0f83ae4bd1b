import type { Harness } from "../../eval/run-cases.js";
import { oneLine } from "../../render/literal.js";
import { duration, spending } from "../../render/units.js";
import { addUsage, NO_USAGE } from "../../review/usage.js";
import type { Io } from "../io.js";
import { withLiveLines } from "../live-lines.js";

/** Shows each open case's last step and the spending: redrawn in place on a terminal, a line each elsewhere. */
export function withCaseProgress<T>(
  io: Io,
  work: (progress: Pick<Harness, "say" | "onEvent">) => Promise<T>,
): Promise<T> {
  const open = new Map<string, string>();
  const started = performance.now();
  let spent = NO_USAGE;
  const draw = (): string =>
    [...open.values(), `${duration(performance.now() - started)} · ${spending(spent)}`].join("\n");
  return withLiveLines(io, draw, (live) =>
    work({
      say(line, { pr, ended }) {
        if (live.shown && !ended) return void open.set(pr, `  ${oneLine(line)}`);
        open.delete(pr);
        live.say(oneLine(line));
      },
      onEvent(event) {
        if (event.type === "spent") spent = addUsage(spent, event.usage);
      },
    }),
  );
}
