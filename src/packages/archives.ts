import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { Parser } from "tar/parse";
import yauzl from "yauzl";
import { PackageError } from "../repo/snapshot.js";
import { formatBytes, LIMITS } from "../util/limits.js";
import { grouped } from "../util/words.js";

/** An archive's content by name. It stays in memory, so no name in it ever reaches the file system. */
export type Files = Map<string, Buffer>;

export function unpack(archive: Buffer): Promise<Files> {
  return archive.toString("latin1", 0, 2) === "PK" ? unzip(archive) : untar(archive);
}

function tooLarge(): PackageError {
  const limits = `${formatBytes(LIMITS.unpackedBytes)} or ${grouped(LIMITS.packageFiles)} files`;
  return new PackageError(`it unpacks to more than the limit of ${limits}`);
}

async function untar(archive: Buffer): Promise<Files> {
  // Each chunk is a trip to the thread pool, and the usual 16 kB take twice as long.
  const tar = await promisify(gunzip)(archive, { maxOutputLength: LIMITS.unpackedBytes, chunkSize: 2 ** 20 }).catch(
    (error) => {
      throw error.code === "ERR_BUFFER_TOO_LARGE" ? tooLarge() : error;
    },
  );
  // The parser would inflate a second layer, past the limit.
  if (tar[0] === 0x1f && tar[1] === 0x8b) throw new Error("Compressed twice");
  return new Promise((resolve, reject) => {
    const files: Files = new Map();
    let entries = 0;
    const parser = new Parser({ strict: true, brotli: false, zstd: false });
    parser.on("entry", (entry) => {
      if (++entries > LIMITS.packageFiles) return parser.abort(tooLarge());
      const chunks: Buffer[] = [];
      if (/^(|Old|Contiguous)File$/.test(entry.type))
        entry.on("end", () => files.set(entry.path, Buffer.concat(chunks)));
      entry.on("data", (chunk: Buffer) => chunks.push(chunk));
    });
    parser.on("error", reject).on("end", () => resolve(files));
    parser.end(tar);
  });
}

async function unzip(archive: Buffer): Promise<Files> {
  const zip = await yauzl.fromBufferPromise(archive);
  if (zip.entryCount > LIMITS.packageFiles) throw tooLarge();
  const files: Files = new Map();
  let bytes = 0;
  for await (const entry of zip.eachEntry()) {
    // The library stops an entry that outgrows the size that it declares.
    bytes += entry.uncompressedSize;
    if (bytes > LIMITS.unpackedBytes) throw tooLarge();
    files.set(entry.fileName, await buffer(await zip.openReadStreamPromise(entry)));
  }
  return files;
}
