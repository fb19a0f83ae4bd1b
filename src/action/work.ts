import type { Forge } from "../forge/forge.js";
import type { Work } from "../pull/jobs.js";
import type { Services } from "../pull/session.js";
import { doWork } from "../pull/work.js";
import { runningHead } from "../review/state.js";
import { deadline } from "../util/deadline.js";
import { keepState } from "./state.js";

/** Later pushes are left to their own runs. */
const MAX_FOLLOWED_PUSHES = 2;
const CLEAN_UP_MS = 60_000;

/** Does one run's work in order. A piece that fails does not stop the next; the first error is thrown last. */
export async function workThrough(
  queue: readonly Work[],
  services: Services,
  openForge: (signal: AbortSignal) => Forge,
): Promise<void> {
  const errors: unknown[] = [];
  const keepError = (error: unknown): void => void errors.push(error);
  for (const work of queue) {
    const due = await doWork(work, services, false).catch(keepError);
    // `resume` leaves the review of its own head to us. A newer head is followed below.
    if (due && work.type === "command" && due === work.head) {
      await doWork({ type: "review", action: "push", head: due }, services, false).catch(keepError);
    }
  }
  await followPushes(queue, services).catch(keepError);

  // No later process is sure to come, so even a cancelled run closes its check and records its cost.
  const signal = deadline(CLEAN_UP_MS);
  const last = { ...services, signal, forge: openForge(signal) };
  const state = await services.stateStore?.load();
  if (state && (runningHead(state) || state.review?.proving))
    await doWork({ type: "settle" }, last, false).catch(keepError);
  if (state) await keepState(last).catch(keepError);
  if (errors.length > 0) throw errors[0];
}

/** A commit made with a workflow's token, such as that of `fix`, starts no run of its own. */
async function followPushes([first]: readonly Work[], services: Services): Promise<void> {
  let seen = first && "head" in first ? first.head : undefined;
  for (let count = 0; seen && count < MAX_FOLLOWED_PUSHES; count++) {
    const { open, head } = await services.forge.pull();
    if (!open || head === seen) return;
    await doWork({ type: "review", action: "push", head }, services, false);
    seen = head;
  }
}
