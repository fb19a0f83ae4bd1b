import { setImmediate } from "node:timers/promises";

/** Shares the event loop, so that one review's work does not keep the server from answering. */

const SLICE_MS = 20;

let last: Promise<void> = Promise.resolve();

/** Resolves in a turn of the event loop that no other caller gets, however many wait at once. */
export function ownTurn(): Promise<void> {
  last = last.then(() => setImmediate());
  return last;
}

/** `flatMap` for many items, or costly ones. */
export async function flatMapInTurns<T, R>(items: Iterable<T>, each: (item: T) => R | readonly R[]): Promise<R[]> {
  const results: R[] = [];
  await eachInTurns(items, (item) => {
    const result = each(item);
    if (!Array.isArray(result)) results.push(result as R);
    else for (const one of result) results.push(one);
  });
  return results;
}

export async function filterInTurns<T>(items: Iterable<T>, keeps: (item: T) => unknown): Promise<T[]> {
  const kept: T[] = [];
  await eachInTurns(items, (item) => keeps(item) && kept.push(item));
  return kept;
}

export async function eachInTurns<T>(items: Iterable<T>, each: (item: T) => unknown): Promise<void> {
  let began = performance.now();
  for (const item of items) {
    each(item);
    if (performance.now() - began < SLICE_MS) continue;
    await ownTurn();
    began = performance.now();
  }
}
