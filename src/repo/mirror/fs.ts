import { mkdirSync, rmSync } from "node:fs";
import { lstat, readdir, rm, utimes } from "node:fs/promises";
import path from "node:path";
import { sum } from "../../util/collections.js";

/** For folders in which git and other processes move files while we look. */

/** Replaces any file inside `root` that is in the way. */
export function makeFolder(dir: string, root: string): void {
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  } catch (error) {
    if (!["EEXIST", "ENOTDIR"].includes(codeOf(error))) throw error;
    if (dir !== root) makeFolder(path.dirname(dir), root);
    rmSync(dir, { force: true });
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  }
}

export async function sizeOf(dir: string): Promise<number> {
  const entries = (await readdir(dir, { withFileTypes: true }).catch(ignoreGone)) ?? [];
  const files = entries.filter((entry) => !entry.isDirectory());
  const stats = await Promise.all(files.map(({ name }) => lstat(path.join(dir, name)).catch(ignoreGone)));
  // Git gives a finished file its name before it takes the temporary one away.
  let bytes = sum([...new Map(stats.map((each) => [`${each?.ino} ${each?.size}`, each?.size ?? 0])).values()]);
  for (const entry of entries) if (entry.isDirectory()) bytes += await sizeOf(path.join(dir, entry.name));
  return bytes;
}

export async function list(dir: string): Promise<string[]> {
  return (await readdir(dir).catch(ignoreGone)) ?? [];
}

export async function modifiedAt(entry: string): Promise<number> {
  return (await lstat(entry).catch(ignoreGone))?.mtimeMs ?? 0;
}

export function touch(entry: string, time = new Date()): Promise<void> {
  return utimes(entry, time, time).catch(() => {});
}

export function remove(entry: string): Promise<void> {
  return rm(entry, { recursive: true, force: true, maxRetries: 3 }).catch(ignoreGone);
}

export function ignoreGone(error: unknown): undefined {
  if (!["ENOENT", "ENOTDIR"].includes(codeOf(error))) throw error;
}

export function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException | undefined)?.code ?? "";
}
