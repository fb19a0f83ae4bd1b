import { setTimeout as sleep } from "node:timers/promises";
import { ForgeError } from "./forge.js";

const MAX_ATTEMPTS = 3;

/** A host can store a write and still answer 502, so after such a failure this looks before it writes again. */
export async function writeOnce<T>(write: () => Promise<T>, find: () => Promise<T | undefined>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await write();
    } catch (error) {
      if (!(error instanceof ForgeError && error.ambiguous)) throw error;
      await sleep(500 * attempt);
      const found = await find();
      if (found !== undefined) return found;
      if (attempt === MAX_ATTEMPTS) throw error;
    }
  }
}
