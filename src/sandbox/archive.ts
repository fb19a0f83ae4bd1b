import { Header, type HeaderData, Pax } from "tar";
import { MODE, type ObjectStore } from "../repo/objects.js";
import { isPlainPath, parentsOf } from "../repo/paths.js";
import type { Entry } from "../repo/trees.js";
import type { Checkout, TextFile } from "./sandbox.js";

const BLOCK = 512;
const BATCH_BYTES = 1024 * 1024;

/** The files of a commit that a command can see. */
export interface Listing {
  store: ObjectStore;
  files: ReadonlyMap<string, Entry & { size: number }>;
}

export async function listFiles({ store, commit, hides }: Checkout): Promise<Listing> {
  const tree = await store.tree(commit);
  const visible = [...tree].filter(
    ([path, { mode }]) =>
      mode !== MODE.submodule && isPlainPath(path) && !hides(path) && !parentsOf(path).some((up) => tree.has(up)),
  );
  const sizes = await store.sizes(visible.map(([, entry]) => entry));
  return { store, files: new Map(visible.map(([path, entry], at) => [path, { ...entry, size: sizes[at] ?? 0 }])) };
}

/** A tar stream. It is unpacked inside the sandbox, so that no name or link in it ever touches the machine's disk. */
export async function* archive({ store, files }: Listing, overlay: readonly TextFile[] = []): AsyncGenerator<Buffer> {
  const mtime = new Date(Math.floor(Date.now() / 1000) * 1000);
  function record(path: string, content: Buffer): Buffer[] {
    const mode = files.get(path)?.mode;
    if (mode === MODE.symlink) return header({ path, mtime, type: "SymbolicLink", linkpath: content.toString() });
    const data = { path, mtime, size: content.length, mode: mode === "100755" ? 0o755 : 0o644 };
    return [...header({ ...data, type: "File" }), content, Buffer.alloc(-content.length & (BLOCK - 1))];
  }

  const entries = [...files].filter(([path]) => !overlay.some((file) => file.path === path));
  for (let end = 0; end < entries.length; ) {
    const start = end;
    for (let bytes = 0; end < entries.length && bytes < BATCH_BYTES; end++)
      bytes += BLOCK + (entries[end]?.[1].size ?? 0);
    const records = entries.slice(start, end).map(async ([path, entry]) => record(path, await store.blob(entry)));
    yield Buffer.concat((await Promise.all(records)).flat());
  }
  for (const { path, content } of overlay) yield Buffer.concat(record(path, Buffer.from(content)));
  yield Buffer.alloc(2 * BLOCK);
}

function header(data: HeaderData): Buffer[] {
  const block = Buffer.alloc(BLOCK);
  const needsPax = new Header({ size: 0, ...data }).encode(block);
  return needsPax ? [new Pax(data).encode(), block] : [block];
}
