import { lstat, readdir, rm, symlink } from "node:fs/promises";
import path from "node:path";
import { parentsOf } from "../repo/paths.js";
import type { Listing } from "./archive.js";
import { HOME, type Mount, WORK } from "./bubblewrap.js";

/** All that is kept of the tree after `setup`. The rest may be built from the trusted commit's code. */
export const DEPENDENCY_FOLDERS = ["node_modules", ".venv", "venv", "vendor", ".bundle"];
/** Where tools write inside `node_modules`. Each becomes a link to a folder of the same name in /tmp. */
export const TOOL_CACHES = [".cache", ".vite", ".vite-temp", ".vitest"];

/** An install's folders, read-only, wherever the tree has nothing of its own. */
export async function mountsOf(folder: string, tree: Listing): Promise<Mount[]> {
  const [work, home] = [path.join(folder, "files/work"), path.join(folder, "files/home")];
  const isTaken = occupiedBy(tree);
  const inTree = (await dependencyFolders(work)).filter((name) => !isTaken(name));
  return [
    ...inTree.map((name) => ({ from: path.join(work, name), to: `${WORK}/${name}` })),
    ...(await foldersIn(home)).map((name) => ({ from: path.join(home, name), to: `${HOME}/${name}` })),
  ];
}

function occupiedBy({ files }: Listing): (folder: string) => boolean {
  const folders = new Set([...files.keys()].flatMap(parentsOf));
  return (folder) => folders.has(folder) || [folder, ...parentsOf(folder)].some((name) => files.has(name));
}

/** Links are never followed: `setup` made them, and out here they would lead to the machine's files. */
async function foldersIn(folder: string): Promise<string[]> {
  if (!(await lstat(folder)).isDirectory()) return [];
  return (await readdir(folder, { withFileTypes: true })).flatMap((entry) => (entry.isDirectory() ? entry.name : []));
}

async function dependencyFolders(work: string, under = ""): Promise<string[]> {
  const found = (await foldersIn(path.join(work, under))).map((name) =>
    DEPENDENCY_FOLDERS.includes(name) ? [path.join(under, name)] : dependencyFolders(work, path.join(under, name)),
  );
  return (await Promise.all(found)).flat();
}

/** Drops the folders that came with the commit, and the caches of whatever `setup` built. */
export async function pruneInstall(work: string, trusted: Listing): Promise<void> {
  const isCommitted = occupiedBy(trusted);
  for (const name of await dependencyFolders(work)) {
    if (isCommitted(name)) await rm(path.join(work, name), { recursive: true });
    else if (path.basename(name) === "node_modules") {
      for (const cache of TOOL_CACHES) {
        await rm(path.join(work, name, cache), { recursive: true, force: true });
        await symlink(`/tmp/${cache}`, path.join(work, name, cache));
      }
    }
  }
}
