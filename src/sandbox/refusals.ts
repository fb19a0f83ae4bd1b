import { isFile } from "../repo/objects.js";
import { isPlainPath, parentsOf } from "../repo/paths.js";
import { sum } from "../util/collections.js";
import { formatBytes } from "../util/limits.js";
import type { Listing } from "./archive.js";
import { configuresRunner } from "./runner-files.js";
import type { TestRequest } from "./sandbox.js";

/** Why a request must not run, in words for the model that wrote it. */
export async function refusalOf(
  request: TestRequest,
  listing: Listing,
  diskBytes: number,
): Promise<string | undefined> {
  const { recipe, tree, test, edits = [], replaces } = request;
  const files = await tree.store.tree(tree.commit);
  const paths = [test, ...edits].map(({ path }) => path);
  const folders = new Set([...files.keys(), ...paths].flatMap(parentsOf));
  for (const path of paths) {
    const name = JSON.stringify(path.slice(0, 200));
    const entry = files.get(path);
    if (!isPlainPath(path) || path.length > 1000) return `${name} is not a plain path from the top of the repository.`;
    if (tree.hides(path)) return `${name} is withheld.`;
    if (paths.indexOf(path) !== paths.lastIndexOf(path)) return `${name} is given twice. No edit may touch the test.`;
    if (folders.has(path) || (entry && !isFile(entry)) || parentsOf(path).some((parent) => files.has(parent))) {
      return `${name} is a folder or a link, or lies under a file, a link or a submodule.`;
    }
    if (configuresRunner(path, recipe)) {
      return `${name} decides how tests are run, and cannot be written.`;
    }
  }
  if (files.has(test.path) && !replaces)
    return `${JSON.stringify(test.path)} exists already. The test must be a new file.`;
  // Before any file is loaded into this process.
  const fits = sum([...listing.files.values()].map(({ size }) => size)) <= diskBytes;
  return fits ? undefined : `The commit's files take more than the sandbox's ${formatBytes(diskBytes)}.`;
}
