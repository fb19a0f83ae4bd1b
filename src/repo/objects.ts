import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import pLimit from "p-limit";
import { remember } from "../collections.js";
import { LIMITS } from "../limits.js";
import { CatFile } from "./cat-file.js";
import { type Env, git, isolatedEnv, streamGit } from "./git.js";
import { decodeText, splitLines } from "./text.js";

export const MODE = { symlink: "120000", submodule: "160000" } as const;

export interface Entry {
  mode: string;
  id: string;
}

export type Tree = ReadonlyMap<string, Entry>;

/** A symbolic link is `text` that holds its target's name: links are never followed. */
export type Content =
  | { kind: "text"; lines: readonly string[]; encoding: string; bytes: number }
  | { kind: "binary" | "oversize" | "submodule"; bytes: number };

/**
 * Read-only access to a repository's objects, through an empty bare repository that borrows them.
 * That keeps the real one's configuration, attributes, hooks and replace refs from shaping a review.
 */
export class ObjectStore {
  readonly env: Env;
  readonly objectsDir: string;
  readonly #trees = new Map<string, Promise<Tree>>();
  readonly #contents = new Map<string, Promise<Content>>();
  readonly #oneAtATime = pLimit(1);
  #sizes?: CatFile;
  #blobs?: CatFile;

  private constructor(readonly scratchDir: string) {
    this.env = isolatedEnv(scratchDir);
    this.objectsDir = path.join(scratchDir, "objects");
  }

  static async open(borrowedObjectsDir: string, objectFormat = "sha1"): Promise<ObjectStore> {
    const dir = await mkdtemp(path.join(tmpdir(), "crosscheck-"));
    const config = `[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = ${objectFormat}\n`;
    await mkdir(path.join(dir, "objects/info"), { recursive: true });
    await Promise.all([
      mkdir(path.join(dir, "refs")),
      writeFile(path.join(dir, "HEAD"), "ref: refs/heads/none\n"),
      writeFile(path.join(dir, "config"), config),
      writeFile(path.join(dir, "objects/info/alternates"), `${borrowedObjectsDir}\n`),
    ]);
    return new ObjectStore(dir);
  }

  tree(commit: string): Promise<Tree> {
    return remember(this.#trees, commit, async () => {
      const listing = await git(["ls-tree", "-r", "-z", commit], { env: this.env });
      const tree = new Map<string, Entry>();
      for (const [, mode = "", id = "", name = ""] of listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]*)\0/g)) {
        tree.set(name, { mode, id });
      }
      return tree;
    });
  }

  async size({ mode, id }: Entry): Promise<number> {
    if (mode === MODE.submodule) return 0;
    this.#sizes ??= new CatFile("--batch-check", this.env);
    return (await this.#sizes.ask(id)).size;
  }

  read(entry: Entry): Promise<Content> {
    return remember(this.#contents, entry.id, async (): Promise<Content> => {
      if (entry.mode === MODE.submodule) return { kind: "submodule", bytes: 0 };
      this.#blobs ??= new CatFile("--batch", this.env);
      const bytes = await this.size(entry);
      if (bytes > LIMITS.fileBytes) return { kind: (await this.#startsBinary(entry)) ? "binary" : "oversize", bytes };
      const decoded = decodeText((await this.#blobs.ask(entry.id)).content);
      if (!decoded) return { kind: "binary", bytes };
      return { kind: "text", lines: splitLines(decoded.text), encoding: decoded.encoding, bytes };
    });
  }

  /** Tells a large image from large source code without loading either. */
  #startsBinary(entry: Entry): Promise<boolean> {
    return this.#oneAtATime(async () => {
      for await (const start of streamGit(["cat-file", "blob", entry.id], { env: this.env })) return !decodeText(start);
      return false;
    });
  }

  async close(): Promise<void> {
    await Promise.all([this.#sizes?.close(), this.#blobs?.close()]);
    await rm(this.scratchDir, { recursive: true, force: true });
  }
}
