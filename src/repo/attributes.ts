import path from "node:path";
import { deadline, timedOut } from "../util/deadline.js";
import { LimitError } from "../util/errors.js";
import { LIMITS } from "../util/limits.js";
import { git } from "./git.js";
import { isFile, type ObjectStore } from "./objects.js";
import type { Tree } from "./trees.js";

const ATTRIBUTES = ["linguist-generated", "linguist-vendored"] as const;

/** True where set, false where turned off, absent where the repository does not say. */
export type Attributes = Partial<Record<(typeof ATTRIBUTES)[number], boolean>>;

/** What the `.gitattributes` files in `tree` say about each path. */
export async function readAttributes(
  store: ObjectStore,
  tree: Tree,
  paths: readonly string[],
): Promise<Map<string, Attributes>> {
  const result = new Map<string, Attributes>();
  const sources = [...tree].filter(([name, entry]) => isFile(entry) && path.posix.basename(name) === ".gitattributes");
  let mayNameOne = false;
  for (const [, entry] of sources) {
    const content = await store.read(entry);
    mayNameOne ||= content.kind !== "text" || content.lines.some((line) => line.includes("linguist-"));
  }
  if (!mayNameOne || paths.length === 0) return result;

  // `check-attr --source` needs git 2.40; an index that holds only the attribute files works everywhere.
  const options = await store.index(sources);
  const input = paths.map((name) => `${name}\0`).join("");
  const signal = deadline(LIMITS.attributesMs, options.signal);
  const args = ["check-attr", "--cached", "-z", "--stdin", ...ATTRIBUTES];
  const output = await git(args, { ...options, input, signal }).catch((error: unknown) => {
    if (!timedOut(signal)) throw error;
    const limit = `the limit of ${LIMITS.attributesMs / 1000} seconds`;
    throw new LimitError(`Matching \`.gitattributes\` took git over ${limit}. Give it fewer or simpler patterns.`);
  });
  for (const [, name = "", attribute = "", value] of output.matchAll(/([^\0]*)\0([^\0]*)\0([^\0]*)\0/g)) {
    if (value === "unspecified") continue;
    result.set(name, { ...result.get(name), [attribute]: value === "set" || value === "true" });
  }
  return result;
}
