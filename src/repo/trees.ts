import { remember } from "../util/collections.js";
import { LimitError } from "../util/errors.js";
import { formatBytes, LIMITS } from "../util/limits.js";
import { eachInTurns, filterInTurns } from "../util/turns.js";
import { grouped } from "../util/words.js";
import { type GitOptions, streamGit } from "./git.js";

export interface Entry {
  mode: string;
  id: string;
}

/** A commit's files, in the order of their paths. */
export type Tree = ReadonlyMap<string, Entry>;

/** A file that is gone has no entry. */
type Changes = ReadonlyMap<string, Entry | undefined>;

/** In names that JavaScript would sort otherwise than git, or that may differ only in bytes that are not UTF-8. */
const ODD = /[\uD800-\uDFFF\uFFFD]/;
const CHANGE = /:\d+ (\d+) \w+ (\w+) (\w)\0([^\0]*)\0/g;

/** Lists commits' files. A review needs several commits that are nearly alike, so git lists only one of them whole. */
export class Trees {
  readonly #options: GitOptions;
  readonly #trees = new Map<string, Promise<Tree>>();
  readonly #listings = new Map<string, Promise<string>>();
  readonly #changes = new Map<string, Promise<Changes | undefined>>();
  #reference?: string;
  #isReferencePlain?: Promise<boolean>;

  constructor(options: GitOptions) {
    this.#options = options;
  }

  /**
   * Starts listing commits side by side. Whoever asks for one later hears of its failure. All others are worked out
   * from `trusted`, so that no tree which a change's author has crafted shapes another commit's list.
   */
  preload(trusted: string, others: readonly string[] = []): void {
    this.#reference = trusted;
    for (const commit of others) if (commit !== trusted) void this.#changesTo(commit, trusted);
    this.#listing(trusted).catch(() => {});
  }

  of(commit: string, only?: RegExp): Promise<Tree> {
    return remember(this.#trees, `${commit} ${only}`, async () => {
      const reference = this.#reference;
      const changes = reference && commit !== reference && (await this.#changesTo(commit, reference));
      if (!changes) return parseListing(await this.#listing(commit), only);
      return withChanges(
        await this.of(reference, only),
        await filterInTurns(changes, ([name]) => only?.test(name) ?? true),
      );
    });
  }

  #listing(commit: string): Promise<string> {
    return remember(this.#listings, commit, () => listFiles(["ls-tree", "-r", "-z", commit], this.#options));
  }

  /** Undefined where the commit needs a listing of its own, which also tells whether it is too large or damaged. */
  #changesTo(commit: string, from: string): Promise<Changes | undefined> {
    const read = async (): Promise<Changes | undefined> => {
      const diffTree = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", from, commit];
      const [listing, diff] = await Promise.all([this.#listing(from), listFiles(diffTree, this.#options)]);
      if (listing.length + diff.length > LIMITS.listingBytes || ODD.test(diff)) return undefined;
      this.#isReferencePlain ??= this.of(from).then((tree) => isPlain(listing, tree));
      if (!(await this.#isReferencePlain)) return undefined;
      const changes = new Map<string, Entry | undefined>();
      await eachInTurns(diff.matchAll(CHANGE), ([, mode = "", id = "", status, name = ""]) => {
        // Git sees a file of an unsorted tree as added and deleted, in either order.
        changes.set(checkedPath(name), status === "D" ? changes.get(name) : { mode, id });
      });
      return changes;
    };
    return remember(this.#changes, commit, () => read().catch(() => undefined));
  }
}

/** Where a tree names a file twice, the loss of one copy would read as the file's. */
function isPlain(listing: string, tree: Tree): boolean {
  return !ODD.test(listing) && tree.size === listing.split("\0").length - 1;
}

function withChanges(before: Tree, changes: readonly [string, Entry | undefined][]): Tree {
  const tree = new Map(before);
  for (const [name, entry] of changes) {
    if (entry) tree.set(name, entry);
    else tree.delete(name);
  }
  if (changes.every(([name]) => before.has(name))) return tree;
  return new Map([...tree.keys()].sort().map((name) => [name, tree.get(name) as Entry]));
}

async function parseListing(listing: string, only?: RegExp): Promise<Tree> {
  const tree = new Map<string, Entry>();
  await eachInTurns(listing.split("\0").slice(0, -1), (row) => {
    const tab = row.indexOf("\t");
    const name = checkedPath(row.slice(tab + 1));
    if (only?.test(name) === false) return;
    tree.set(name, { mode: row.slice(0, row.indexOf(" ")), id: row.slice(row.lastIndexOf(" ", tab) + 1, tab) });
  });
  return tree;
}

/** Git's list of files, with `-z`. Folders that repeat each other can name billions of files in a few objects. */
export async function listFiles(args: readonly string[], options: GitOptions): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of streamGit(args, options)) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > LIMITS.listingBytes)
      throw new LimitError(`A commit's list of files is over the limit of ${formatBytes(LIMITS.listingBytes)}.`);
  }
  return Buffer.concat(chunks).toString();
}

export function checkedPath(name: string): string {
  if (name.length <= LIMITS.pathChars) return name;
  throw new LimitError(`A file's path is over the limit of ${grouped(LIMITS.pathChars)} characters. Rename it.`);
}
