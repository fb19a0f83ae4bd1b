import { escapeCiCommands } from "../render/ci-commands.js";
import { type Paint, painter } from "../render/paint.js";
import type { Env } from "../repo/git.js";

export const EXIT = { ok: 0, failOn: 1, usage: 2, incomplete: 3, interrupted: 130 } as const;

export type Output = NodeJS.WritableStream & { isTTY?: boolean; columns?: number };

/** All that a command may touch of its process. */
export interface Io {
  env: Env;
  stdin: NodeJS.ReadableStream & { isTTY?: boolean };
  stdout: Output;
  stderr: Output;
  signal: AbortSignal;
}

/** Output may be a CI job's log, and holds the words of models, providers and file names. */
export function withEscapedOutput(io: Io): Io {
  return {
    env: io.env,
    signal: io.signal,
    stdout: escaping(io.stdout),
    stderr: escaping(io.stderr),
    // Node opens standard input when it is first asked for.
    get stdin() {
      return io.stdin;
    },
  };
}

/** A proxy, since prompts and the progress display need the terminal's own size and events. */
function escaping(output: Output): Output {
  const write = (chunk: string | Uint8Array, ...rest: []): boolean =>
    output.write(escapeCiCommands(typeof chunk === "string" ? chunk : Buffer.from(chunk).toString()), ...rest);
  return new Proxy(output, { get: (target, key) => (key === "write" ? write : Reflect.get(target, key)) });
}

export function painterFor(output: Output, env: Env): Paint {
  if (env.FORCE_COLOR) return painter(!/^(0|false)$/.test(env.FORCE_COLOR));
  return painter(Boolean(output.isTTY) && !env.NO_COLOR && env.TERM !== "dumb");
}

export function screenOf(output: Output, env: Env): { paint: Paint; width: number } {
  return { paint: painterFor(output, env), width: Math.min(output.columns || 100, 120) };
}
