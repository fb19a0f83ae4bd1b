import { randomUUID } from "node:crypto";
import { mkdir, readdir, rm, stat, utimes, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import path from "node:path";
import { hashOf } from "../../util/hash.js";
import { sleep } from "../../util/waiting.js";

const TOUCH_MS = 10_000;
const STALE_MS = 120_000;
const POLL_MS = 200;

/**
 * Locks a folder for one run, and returns the function that unlocks it. Each run writes a file of its own and then
 * looks for others, so clearing a dead run's file can never take away a live one's.
 */
export async function lockFolder(dir: string, signal: AbortSignal, onWait: () => void): Promise<() => Promise<void>> {
  const host = hashOf(hostname(), 8);
  const own = path.join(dir, `lock.${host}.${process.pid}.${randomUUID()}`);

  async function isHeld(file: string): Promise<boolean> {
    const [, where, pid] = path.basename(file).split(".");
    const { mtimeMs = 0 } = (await stat(file).catch(() => undefined)) ?? {};
    if (Date.now() - mtimeMs < STALE_MS && (where !== host || isRunning(Number(pid)))) return true;
    await rm(file, { force: true });
    return false;
  }

  for (let tries = 0; ; tries++) {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    await writeFile(own, "");
    const locks = (await readdir(dir)).filter((name) => name.startsWith("lock.")).map((name) => path.join(dir, name));
    if (!(await Promise.all(locks.filter((file) => file !== own).map(isHeld))).includes(true)) break;
    await rm(own, { force: true });
    if (tries === 1) onWait();
    await sleep(Math.random() * POLL_MS, signal);
  }
  const timer = setInterval(() => utimes(own, new Date(), new Date()).catch(() => {}), TOUCH_MS).unref();
  return () => {
    clearInterval(timer);
    return rm(own, { force: true });
  };
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
