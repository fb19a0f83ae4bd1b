import { setMaxListeners } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import pLimit from "p-limit";
import { LIMITS } from "../util/limits.js";
import { Recent } from "../util/recent.js";
import { ownTurn } from "../util/turns.js";
import { CatFile, MissingObject } from "./cat-file.js";
import { type Env, GitError, type GitOptions, git, initBare, isolatedEnv, streamGit } from "./git.js";
import { type DecodedText, decodeText, splitLines } from "./text.js";
import { type Entry, type Tree, Trees } from "./trees.js";

export const MODE = { symlink: "120000", submodule: "160000" } as const;

const OPENING_BYTES = 2000;
/** What a string, and its place in an array, take besides the characters. */
const LINE_BYTES = 40;
const SIZES_AT_ONCE = 2000;
/** Enough to keep git busy, and few enough to hold even if all are large. */
export const READS_AT_ONCE = 4;

/** Neither a symbolic link nor a submodule. */
export function isFile({ mode }: Entry): boolean {
  return mode !== MODE.symlink && mode !== MODE.submodule;
}

/** Where a line of a notebook's cells comes from: the cell, counted from 1, and the line of the file. */
export interface Origin {
  cell: number;
  line: number;
}

/** A symbolic link is `text` that holds its target's name: links are never followed. */
export type Content =
  | {
      kind: "text";
      lines: readonly string[];
      encoding: DecodedText["encoding"];
      bytes: number;
      origins?: readonly Origin[];
    }
  | { kind: "binary" | "oversize" | "submodule" | "unreadable"; bytes: number; opening: string };

/** About the memory that it takes. */
export function weightOf(content: Content | undefined): number {
  return content?.kind === "text" ? weighLines(content.lines) : OPENING_BYTES;
}

export function weighLines(lines: readonly string[]): number {
  return lines.reduce((total, line) => total + line.length + LINE_BYTES, 0);
}

/** For `catch`, where a missing or damaged object must not stop the rest. */
export function asUnreadable(error: unknown): Content {
  if (error instanceof GitError) return { kind: "unreadable", bytes: 0, opening: "" };
  throw error;
}

/** It is text in a legacy encoding, of which only the ASCII can be read. */
export function isGarbled(content: Content | undefined): boolean {
  return content?.kind === "text" && content.encoding === "unknown";
}

/** Whoever owns the borrowed objects, if it can fetch them again. */
export interface Lender {
  mend(): Promise<void>;
  /** Called when the store closes. */
  release(): Promise<void>;
}

/**
 * Read-only access to a repository's objects, through an empty bare repository that borrows them.
 * That keeps the real one's configuration, attributes, hooks and replace refs from shaping a review.
 */
export class ObjectStore {
  readonly env: Env;
  /** Runs git on this store, for no longer than it is open. */
  readonly options: GitOptions;
  readonly objectsDir: string;
  readonly #trees: Trees;
  readonly #contents = new Recent<Content>(LIMITS.cacheBytes, weightOf);
  readonly #oneAtATime = pLimit(1);
  readonly #closing = new AbortController();
  readonly #catFile: CatFile;
  readonly #lender?: Lender;
  #indexes = 0;

  private constructor(
    readonly scratchDir: string,
    lender?: Lender,
  ) {
    this.#lender = lender;
    setMaxListeners(0, this.#closing.signal);
    this.env = isolatedEnv(scratchDir);
    this.options = { env: this.env, signal: this.#closing.signal, mend: lender?.mend };
    this.#trees = new Trees(this.options);
    this.#catFile = new CatFile(this.options);
    this.objectsDir = path.join(scratchDir, "objects");
  }

  static async open(borrowedObjectsDir: string, objectFormat = "sha1", lender?: Lender): Promise<ObjectStore> {
    const dir = await mkdtemp(path.join(tmpdir(), "crosscheck-"));
    await initBare(dir, objectFormat, borrowedObjectsDir);
    return new ObjectStore(dir, lender);
  }

  /** A commit's files, or `only` those whose paths match. */
  tree(commit: string, only?: RegExp): Promise<Tree> {
    return this.#trees.of(commit, only);
  }

  preload(trusted: string, others?: readonly string[]): void {
    this.#trees.preload(trusted, others);
  }

  /** Writes a new index that holds just these files, and returns the options under which git uses it. */
  async index(files: Iterable<readonly [string, Entry]>): Promise<GitOptions> {
    const env = { ...this.env, GIT_INDEX_FILE: path.join(this.scratchDir, `index-${this.#indexes++}`) };
    const input = [...files].map(([name, { mode, id }]) => `${mode} ${id}\t${name}\0`).join("");
    // Nothing is checked out, so names that Windows or macOS would refuse are harmless.
    const anyName = ["-c", "core.protectNTFS=false", "-c", "core.protectHFS=false"];
    await git([...anyName, "update-index", "-z", "--index-info"], { ...this.options, env, input });
    return { ...this.options, env };
  }

  async size({ mode, id }: Entry): Promise<number> {
    if (mode === MODE.submodule) return 0;
    return (await this.#catFile.ask("info", id)).size;
  }

  /** A file that git lacks counts as empty. */
  async sizes(entries: readonly Entry[]): Promise<number[]> {
    const unlessMissing = (error: unknown): number => {
      if (error instanceof MissingObject) return 0;
      throw error;
    };
    const sizes: number[] = [];
    for (let at = 0; at < entries.length; at += SIZES_AT_ONCE) {
      const some = entries.slice(at, at + SIZES_AT_ONCE);
      sizes.push(...(await Promise.all(some.map((entry) => this.size(entry).catch(unlessMissing)))));
    }
    return sizes;
  }

  async read(entry: Entry): Promise<Content> {
    // A submodule's id is whatever its author wrote, so it must not share the blobs' cache.
    if (entry.mode === MODE.submodule) return { kind: "submodule", bytes: 0, opening: "" };
    const content = await this.#contents.get(entry.id, async (): Promise<Content> => {
      const bytes = await this.size(entry);
      const oversize = bytes > LIMITS.fileBytes;
      const blob = await (oversize ? this.#start(entry) : this.blob(entry));
      const decoded = decodeText(blob);
      const lines = decoded && !oversize && splitLines(decoded.text);
      if (lines && lines.length <= LIMITS.fileLines)
        return { kind: "text", lines, encoding: decoded.encoding, bytes: blob.length };
      return { kind: decoded ? "oversize" : "binary", bytes, opening: blob.toString("latin1", 0, OPENING_BYTES) };
    });
    // Whatever the caller does with a file takes time by its size.
    await ownTurn();
    return content;
  }

  /** The bytes, whatever their size. They are not cached. */
  async blob({ id }: Entry): Promise<Buffer> {
    try {
      return (await this.#catFile.ask("contents", id)).content;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      // One damaged object ends the shared process, which must not cost the others.
      return this.#oneAtATime(() => buffer(streamGit(["cat-file", "blob", id], this.options)));
    }
  }

  /** Enough to tell a large image from large source code, without loading either. */
  #start({ id }: Entry): Promise<Buffer> {
    return this.#oneAtATime(async () => {
      const args = ["-c", `core.bigFileThreshold=${LIMITS.fileBytes}`, "cat-file", "blob", id];
      for await (const start of streamGit(args, this.options)) return start;
      return Buffer.alloc(0);
    });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([this.#catFile.close(), this.#lender?.release()]);
    await rm(this.scratchDir, { recursive: true, force: true, maxRetries: 3 });
  }
}
