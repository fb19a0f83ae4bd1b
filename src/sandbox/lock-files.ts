import { LOCK } from "../repo/file-kinds.js";
import { unique } from "../util/collections.js";
import type { Checkout } from "./sandbox.js";

const PINS = new RegExp(`${LOCK.source}|(^|/)(go\\.mod|([\\w.-]*requirements|constraints)(/?[\\w.-]*)\\.txt)$`);
const MANIFESTS = /(^|\/)(package\.json|pyproject\.toml|setup\.(py|cfg)|Gemfile|[^/]+\.gemspec|Cargo\.toml)$/;

/** The id of each file that decides what is installed. Without a lock file, the manifests do. */
export async function lockFilesOf({ store, commit, hides }: Checkout): Promise<Map<string, string>> {
  async function matching(names: RegExp): Promise<Map<string, string>> {
    const files = [...(await store.tree(commit, names))].filter(([path]) => !hides(path));
    return new Map(files.map(([path, { id }]) => [path, id]));
  }
  const pins = await matching(PINS);
  return pins.size > 0 ? pins : matching(MANIFESTS);
}

export async function changedLockFiles(tree: Checkout, trusted: Checkout): Promise<string[]> {
  const [ours, theirs] = await Promise.all([lockFilesOf(tree), lockFilesOf(trusted)]);
  return unique([...ours.keys(), ...theirs.keys()])
    .filter((path) => ours.get(path) !== theirs.get(path))
    .sort();
}
