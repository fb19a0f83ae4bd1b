import { readdir, readFile } from "node:fs/promises";
import { remember, sum } from "../util/collections.js";

/** Measures what a process and its descendants hold together. An rlimit binds only each of them. */
export function memoryGauge(pid: number): () => Promise<number> {
  /** An unrelated process never becomes a descendant, so each is read only once. */
  let unrelated = new Set<number>();
  return async () => {
    const ids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name)).map(Number);
    const children = new Map<number, { id: number; bytes: number }[]>();
    for (const id of ids.filter((each) => each !== pid && !unrelated.has(each))) {
      const status = await readFile(`/proc/${id}/status`, "latin1").catch(() => "");
      if (!status) continue;
      const field = (name: string): number => Number(new RegExp(`\\n${name}:\\s+(\\d+)`).exec(status)?.[1] ?? 0);
      const bytes = (field("RssAnon") + field("RssShmem") + field("VmSwap")) * 1024;
      remember(children, field("PPid"), () => []).push({ id, bytes });
    }
    // 0 is the first process's parent. One whose parent has just gone is in neither tree, and is read again.
    unrelated = new Set([0, ...ids.filter((id) => unrelated.has(id))]);
    for (const id of unrelated) for (const child of children.get(id) ?? []) unrelated.add(child.id);
    const tree = new Set([{ id: pid, bytes: 0 }]);
    for (const { id } of tree) for (const child of children.get(id) ?? []) tree.add(child);
    return sum([...tree].map(({ bytes }) => bytes));
  };
}
