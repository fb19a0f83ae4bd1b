import { setTimeout as sleep } from "node:timers/promises";
import { ForgeError } from "./forge.js";

const MAX_ATTEMPTS = 3;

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
      if (attempt === MAX_ATTEMPTS) throw error;
    }
  }
}
