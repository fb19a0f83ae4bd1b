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

export function painterFor(output: Output, env: Env): Paint {
  if (env.FORCE_COLOR) return painter(!/^(0|false)$/.test(env.FORCE_COLOR));
  return painter(Boolean(output.isTTY) && !env.NO_COLOR && env.TERM !== "dumb");
}

export function widthOf(output: Output): number {
  return Math.min(output.columns || 100, 120);
}
