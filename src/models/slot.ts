import type { LimitFunction } from "p-limit";

/** An abort takes queued work out of the queue at once. Work that has begun ends itself, and so reports its usage. */
export function inSlot<T>(limit: LimitFunction, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const leave = (): void => reject(signal.reason);
    signal.addEventListener("abort", leave, { once: true });
    limit(() => {
      signal.removeEventListener("abort", leave);
      signal.throwIfAborted();
      return work();
    }).then(resolve, reject);
  });
}
