import { messageOf } from "../../util/errors.js";
import { repeat } from "../../util/waiting.js";
import { diskFull, diskOf, isDiskFull, type MirrorCache } from "./cache.js";
import { codeOf, sizeOf } from "./fs.js";

const CHECK_EVERY_MS = 100;
const FASTEST_BYTES_PER_MS = 1e6;
/** In git's own words, and not the host's, which it passes on. */
const OUT_OF_SPACE = /^(?!.*remote:).*(No space left on device|Disk quota exceeded|Out of diskspace)/m;

/** Aborts `fill` as soon as there is no room for what it has put in `folder`. */
type Watch = (folder: string, fill: (noRoom: AbortSignal) => Promise<unknown>) => Promise<void>;

/** Does work that writes to a mirror, and evicts others as it grows. Throws a `NoRoomError` if that is not enough. */
export async function withinRoom<T>(
  mirror: string,
  cache: MirrorCache | undefined,
  work: (watch: Watch) => Promise<T>,
): Promise<T> {
  let bytes = 0;
  const watch: Watch = async (folder, fill) => {
    const check = async (): Promise<void> => {
      bytes = await sizeOf(folder);
      await cache?.makeRoom(bytes);
      while (await isDiskFull(mirror)) {
        // Another job may have been evicting meanwhile.
        if (!(await cache?.evict(1)) && (await isDiskFull(mirror))) throw diskFull();
      }
    };
    // A small disk's reserve must not be used up between two checks.
    const everyMs = Math.min(CHECK_EVERY_MS, (await diskOf(mirror)).reserve / FASTEST_BYTES_PER_MS);
    const stop = new AbortController();
    const watching = repeat(everyMs, stop.signal, check, (error) => stop.abort(error));
    try {
      await fill(stop.signal);
    } finally {
      stop.abort();
      await watching;
      bytes = await sizeOf(folder);
    }
    await check();
    cache?.add(bytes);
  };

  for (;;) {
    try {
      return await work(watch);
    } catch (error) {
      if (!["ENOSPC", "EDQUOT"].includes(codeOf(error)) && !OUT_OF_SPACE.test(messageOf(error))) throw error;
      // The disk filled between two checks, or has a quota. The next try gets twice as far.
      if (!(await cache?.evict(bytes))) throw diskFull();
    }
  }
}
