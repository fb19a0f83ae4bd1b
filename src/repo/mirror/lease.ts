import { randomUUID } from "node:crypto";
import { lstatSync, readdirSync, readlinkSync, renameSync } from "node:fs";
import { hostname } from "node:os";
import path from "node:path";
import { hashOf } from "../../util/hash.js";
import { codeOf, ignoreGone, makeFolder, remove, touch } from "./fs.js";

/** Who is using a mirror is written in the mirror, since several processes may share it. */

const LEASES = "leases";
const RENEW_EVERY_MS = 10_000;
const LEASE_MS = 120_000;
export const DISCARDED = ".discarded-";

/** Where process ids mean the same. Containers can share a host name. */
const MACHINE = hashOf([hostname(), orElse(() => readlinkSync("/proc/self/ns/pid"), "")], 12);

/** One job's hold on a mirror. Its folder takes whatever that job has half done, and goes with it. */
export class Lease {
  readonly dir: string;
  readonly #renewal: NodeJS.Timeout;

  constructor(readonly mirror: string) {
    this.dir = path.join(mirror, LEASES, `${MACHINE}.${process.pid}.${randomUUID()}`);
    makeFolder(this.dir, mirror);
    this.#renewal = setInterval(() => touch(this.dir), RENEW_EVERY_MS).unref();
  }

  isAlone(): boolean {
    return leasesOf(this.mirror).every((lease) => lease === this.dir || !isLive(lease));
  }

  async release(): Promise<void> {
    clearInterval(this.#renewal);
    await remove(this.dir);
  }
}

function leasesOf(mirror: string): string[] {
  const folder = path.join(mirror, LEASES);
  return orElse(() => readdirSync(folder), []).map((name) => path.join(folder, name));
}

function isLive(lease: string): boolean {
  if (orElse(() => lstatSync(lease).mtimeMs, 0) < Date.now() - LEASE_MS) return false;
  const [machine, pid] = path.basename(lease).split(".");
  try {
    return machine !== MACHINE || process.kill(Number(pid), 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** Deletes what killed processes have left. */
export async function removeDeadLeases(mirror: string): Promise<void> {
  for (const lease of leasesOf(mirror)) if (!isLive(lease)) await remove(lease);
}

/** Deletes a mirror, unless it is in use. It leaves its place in one step, so that no job finds half of it. */
export async function discard(mirror: string): Promise<boolean> {
  const bin = `${mirror}${DISCARDED}${randomUUID()}`;
  // Synchronous, so that no job of this process comes in between. One of another would fetch its commits again.
  if (leasesOf(mirror).some(isLive)) return false;
  try {
    renameSync(mirror, bin);
  } catch (error) {
    ignoreGone(error);
  }
  await remove(bin);
  return true;
}

function orElse<T>(read: () => T, fallback: T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}
