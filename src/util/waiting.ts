import timers from "node:timers/promises";

/** Gitea waits 5 seconds for an answer. After 9, Probot answers 202 by itself, and GitHub counts it as delivered. */
export const STORE_WITHIN_MS = 4000;
const RETRY_DELAYS_MS = [100, 400, 1000, 2000, 2000, 2000];

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return timers.setTimeout(ms, undefined, { signal });
}

/** Stops waiting after `ms`. The work itself goes on. */
export async function within<T>(ms: number, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`No answer within ${ms / 1000} seconds`)), ms);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** Retries through a restart of the database, so that it costs no review that is under way. */
export async function withRetries<T>(work: () => Promise<T>, stopped: AbortSignal): Promise<T> {
  for (const wait of RETRY_DELAYS_MS) {
    try {
      return await work();
    } catch (error) {
      if (stopped.aborted) throw error;
      await sleep(wait, stopped).catch(() => {});
    }
  }
  return work();
}

/** Does `work` now, and again `ms` after each end, until `stopped` aborts. */
export async function repeat(
  ms: number,
  stopped: AbortSignal,
  work: () => Promise<void>,
  onError: (error: unknown) => void,
): Promise<void> {
  while (!stopped.aborted) {
    await work().catch((error: unknown) => stopped.aborted || onError(error));
    await sleep(ms, stopped).catch(() => {});
  }
}
