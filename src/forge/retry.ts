import { sleep } from "../util/waiting.js";
import { ForgeError } from "./forge.js";

export const REQUEST_TIMEOUT_MS = 60_000;
const MAX_SENDS = 4;
const MAX_WRITES = 3;

/** Waits out a rate limit. After an outage it sends a request again only if that is `safeToRepeat`. */
export async function sendWithRetries<T>(
  send: (attempt: number) => Promise<T | ForgeError>,
  { safeToRepeat, maxWaitMs, signal }: { safeToRepeat: boolean; maxWaitMs: number; signal?: AbortSignal },
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    const result = await send(attempt);
    if (!(result instanceof ForgeError)) return result;
    const repeatable = result.status === 429 || (result.ambiguous && safeToRepeat);
    const wait = result.retryAfterMs ?? 250 * 2 ** attempt;
    if (!repeatable || wait > maxWaitMs || attempt === MAX_SENDS) throw result;
    await sleep(wait, signal);
  }
}

/**
 * A host can store a write and still answer 502. So after such a failure this writes again only if `find` does not
 * find it.
 */
export async function writeOnce<W, F>(write: () => Promise<W>, find: () => Promise<F | undefined>): Promise<W | F> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await write();
    } catch (error) {
      if (!(error instanceof ForgeError && error.ambiguous)) throw error;
      await sleep(500 * attempt);
      const found = await find();
      if (found) return found;
      if (attempt === MAX_WRITES) throw error;
    }
  }
}
