import type { Records } from "../../store/records.js";
import type { Host } from "../hosts.js";

export const RECOVER_EVERY_MS = 60_000;
/** A host lists a failed delivery only some time after it, and by its own clock. */
const OVERLAP_MS = 5 * 60_000;
const LOOK_BACK_EVERY_MS = 3_600_000;

/**
 * Has a host resend what first failed since the last check by any process, and once an hour whatever is still failing.
 * Webhooks also fail while no process restarts, as when the database is down, so this recurs. It does nothing if the
 * last check is younger than `minAgeMs`.
 */
export async function recoverDeliveries(
  host: Host,
  records: Pick<Records, "loadMark" | "saveMark">,
  stopped: AbortSignal,
  minAgeMs: number,
): Promise<number> {
  if (!host.recover) return 0;
  const [checkMark, failureMark] = [`recovered ${host.name}`, `failing ${host.name}`];
  const [now, last] = [Date.now(), await records.loadMark(checkMark)];
  if (last !== undefined && Math.abs(now - last) < minAgeMs) return 0;
  // When the oldest webhook that may still be missing was first sent, or 0.
  const failing = (await records.loadMark(failureMark)) || Infinity;
  const hourOf = (time: number): number => Math.floor(time / LOOK_BACK_EVERY_MS);
  const recent = last === undefined ? 0 : last - OVERLAP_MS;
  const since = hourOf(now) === hourOf(last ?? 0) ? recent : Math.min(recent, failing);
  const resent = await host.recover(stopped, since);
  const oldest = resent.reduce((a, b) => Math.min(a, b), since <= failing ? Infinity : failing);
  if (oldest !== failing) await records.saveMark(failureMark, oldest === Infinity ? 0 : oldest);
  await records.saveMark(checkMark, now);
  return resent.length;
}
