import { type Edit, parseHunkHeader } from "../../repo/diff.js";
import { GitError, type GitOptions, git, streamGit } from "../../repo/git.js";
import { isFile, type ObjectStore } from "../../repo/objects.js";
import { unique } from "../../util/collections.js";
import { LIMITS } from "../../util/limits.js";
import { partialCloneError } from "./clone.js";
import { isProductCode } from "./code.js";

export interface Hunk extends Edit {
  removed: string[];
  added: string[];
}

export interface FilePatch {
  path: string;
  basePath: string;
  /** The blobs, where the file exists. */
  base?: string;
  head?: string;
  /** Undefined if the file is too large or missing. */
  hunks?: Hunk[];
  isMissing?: boolean;
}

interface Patch {
  /** Only those that are wanted. */
  files: FilePatch[];
  /** Of any kind. */
  fileCount: number;
}

interface Range {
  before: string;
  after: string;
}

/** The patch of each range, white space aside. It takes the same few processes for any number of ranges. */
export async function readPatches(
  ranges: readonly Range[],
  store: ObjectStore,
  isWanted = isProductCode,
): Promise<Patch[]> {
  const patches = await listFiles(ranges, isWanted, store.options);
  const files = patches.flatMap((patch) => patch.files);
  if (files.length > 0) await readHunks(await keepReadable(files, store.options), store.options);
  return patches;
}

async function listFiles(
  ranges: readonly Range[],
  isWanted: (path: string) => boolean,
  options: GitOptions,
): Promise<Patch[]> {
  const input = ranges.map(({ before, after }) => `${after} ${before}\n`).join("");
  // Finding edited renames would read every added and deleted file. Their lines are followed as moved code.
  const args = ["diff-tree", "--stdin", "--always", "-r", "--raw", "-z", "--no-abbrev", "--find-renames=100%"];
  const output = await git(args, { ...options, input }).catch((error: unknown) => {
    throw error instanceof GitError && /unable to read|bad object/.test(error.stderr) ? partialCloneError() : error;
  });
  const fields = output.split("\0");
  const blob = (mode = "", id = ""): string | undefined => (mode !== "000000" && isFile({ mode, id }) ? id : undefined);
  const patches: Patch[] = [];
  for (let at = 0; fields[at]; ) {
    const patch: Patch = { files: [], fileCount: 0 };
    patches.push(patch);
    for (at++; fields[at]?.startsWith(":"); patch.fileCount++) {
      const [baseMode, headMode, baseId, headId, status] = (fields[at++] ?? "").slice(1).split(" ");
      const basePath = fields[at++] ?? "";
      const path = status?.startsWith("R") ? (fields[at++] ?? "") : basePath;
      const base = isWanted(basePath) ? blob(baseMode, baseId) : undefined;
      const head = isWanted(path) ? blob(headMode, headId) : undefined;
      if (base || head) patch.files.push({ path, basePath, base, head });
    }
  }
  return patches;
}

async function keepReadable(files: readonly FilePatch[], options: GitOptions): Promise<FilePatch[]> {
  const blobsOf = ({ base, head }: FilePatch): string[] => [base, head].filter((id) => id !== undefined);
  const ids = unique(files.flatMap(blobsOf));
  const input = ids.map((id) => `${id}\n`).join("");
  const rows = (await git(["cat-file", "--batch-check=%(objectsize)", "--buffer"], { ...options, input })).split("\n");
  const missing = new Set(ids.filter((_, at) => rows[at]?.endsWith("missing")));
  for (const file of files) file.isMissing = blobsOf(file).some((id) => missing.has(id));
  const readable = new Set(ids.filter((_, at) => Number(rows[at]) <= LIMITS.fileBytes));
  return files.filter((file) => blobsOf(file).every((id) => readable.has(id)));
}

/** Git compares only trees in bulk, so the blobs go into two trees, named by their place in `files`. */
async function readHunks(files: readonly FilePatch[], options: GitOptions): Promise<void> {
  const writeTree = async (side: "base" | "head"): Promise<string> => {
    const input = files.map((file, at) => (file[side] ? `100644 blob ${file[side]}\t${at}\n` : "")).join("");
    return (await git(["mktree", "--missing"], { ...options, input })).trim();
  };
  const trees = await Promise.all([writeTree("base"), writeTree("head")]);
  for (const file of files) file.hunks = [];
  let hunks: Hunk[] | undefined;
  let hunk: Hunk | undefined;
  let rest = "";
  for await (const chunk of streamGit(["diff-tree", "-p", "-U0", "--ignore-all-space", ...trees], options)) {
    const lines = (rest + chunk.toString("latin1")).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      if (line[0] === "+") hunk?.added.push(line.slice(1));
      else if (line[0] === "-") hunk?.removed.push(line.slice(1));
      else if (line.startsWith("diff ")) {
        hunks = files[Number(line.slice(line.lastIndexOf("/") + 1))]?.hunks;
        hunk = undefined;
      } else {
        const edit = parseHunkHeader(line);
        if (!edit) continue;
        hunk = { ...edit, removed: [], added: [] };
        hunks?.push(hunk);
      }
    }
  }
}
