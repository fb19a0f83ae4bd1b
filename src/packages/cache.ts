import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import path from "node:path";

/** Downloads on disk, shared between processes. Whoever reads one checks its hash again. */
export class ArchiveCache {
  constructor(
    readonly folder: string,
    readonly maxBytes: number,
  ) {}

  async get(key: string): Promise<Buffer> {
    const file = path.join(this.folder, key);
    await utimes(file, new Date(), new Date());
    return readFile(file);
  }

  /** Makes room by removing what has gone unused for longest. */
  async put(key: string, archive: Buffer): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const files = (await readdir(this.folder)).map((name) => path.join(this.folder, name));
    const stats = await Promise.all(
      files.map(async (file) => ({ file, info: await stat(file).catch(() => undefined) })),
    );
    let bytes = archive.length;
    for (const { file, info } of stats.sort((a, b) => (b.info?.mtimeMs ?? 0) - (a.info?.mtimeMs ?? 0))) {
      bytes += info?.size ?? 0;
      if (bytes > this.maxBytes) await rm(file, { force: true });
    }
    const partial = path.join(this.folder, `${randomUUID()}.tmp`);
    await writeFile(partial, archive);
    await rename(partial, path.join(this.folder, key));
  }
}
