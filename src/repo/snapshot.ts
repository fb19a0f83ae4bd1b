import { remember } from "../util/collections.js";
import { LimitError } from "../util/errors.js";
import { hashOf } from "../util/hash.js";
import { eachInTurns, filterInTurns, flatMapInTurns, ownTurn } from "../util/turns.js";
import {
  type ChangedFile,
  compareLines,
  type Edit,
  listChangedFiles,
  readEdits,
  replaceAll,
  type Side,
} from "./diff.js";
import { isCodeFile, MANIFEST, NOTEBOOK, PROSE } from "./file-kinds.js";
import { GitError } from "./git.js";
import { type GrepQuery, type GrepResult, grep } from "./grep.js";
import type { MaskedFiles } from "./masked-files.js";
import { type Content, isGarbled, MODE, type ObjectStore } from "./objects.js";
import type { Entry } from "./trees.js";

/** Both versions of a changed text file. A side that does not exist has no lines. */
export interface FileDiff {
  file: ChangedFile;
  base: readonly string[];
  head: readonly string[];
  edits: readonly Edit[];
  /** A side is in a legacy encoding. */
  garbled?: boolean;
}

/** Why a dependency cannot be read, in words that are fit for models and readers. */
export class PackageError extends Error {}

export interface OpenPackage {
  /** `name@version`. */
  label: string;
  lockFile: string;
  files: Snapshot;
  /** The files that are too large to read or search. */
  oversize: readonly string[];
}

/** The dependencies' source, at the versions that the lock files pin. `spec` is `name` or `name@version`. */
export interface Packages {
  readonly ecosystems: readonly string[];
  /** Why each package that was pinned and asked for could not be had. */
  readonly failures: ReadonlyMap<string, string>;
  isPinned(side: Side, spec: string): Promise<boolean>;
  /** Throws a `PackageError`. */
  open(side: Side, spec: string): Promise<OpenPackage>;
}

/** `ask`, with its answers for these files' paths worked out ahead. Matching them all at once could take seconds. */
export async function askInTurns<T>(
  files: readonly ChangedFile[],
  ask: (path: string) => T,
): Promise<(path: string) => T> {
  const answers = new Map<string, T>();
  await eachInTurns(new Set(files.flatMap(({ path, basePath }) => [path, basePath])), (path) =>
    answers.set(path, ask(path)),
  );
  return (path) => (answers.has(path) ? (answers.get(path) as T) : ask(path));
}

/**
 * The repository at the merge base and at head. It is the only way from models to code,
 * so what is hidden or masked here is so in prompts, tools and citations alike.
 */
export class Snapshot {
  /** The changed files that are not hidden. */
  readonly files: readonly ChangedFile[];
  readonly hiddenFiles: readonly ChangedFile[];
  /** Absent unless the operator has named a registry. */
  readonly packages?: Packages;
  readonly #packagesOf?: (snapshot: Snapshot) => Packages;
  readonly #store: ObjectStore;
  readonly #masked: MaskedFiles;
  readonly #visible: (path: string) => boolean;
  readonly #byPath: ReadonlyMap<string, ChangedFile>;
  readonly #fileEdits = new Map<ChangedFile, Promise<Edit[]>>();
  readonly #submodules = new Map<Side, Promise<string[]>>();
  readonly #earlier = new Map<string, Promise<Snapshot | undefined>>();
  #edits?: Promise<Map<string, Edit[]>>;
  #codeId?: Promise<string>;

  constructor(
    masked: MaskedFiles,
    readonly base: string,
    readonly head: string,
    changed: readonly ChangedFile[],
    hides: (path: string) => boolean,
    packagesOf?: (snapshot: Snapshot) => Packages,
  ) {
    // Moving a hidden file does not reveal it, under either name.
    this.hiddenFiles = changed.filter((file) => hides(file.path) || hides(file.basePath));
    const hiddenNames = new Set(this.hiddenFiles.flatMap((file) => [file.path, file.basePath]));
    this.#visible = (path) => !hiddenNames.has(path) && !hides(path);
    this.files = changed.filter((file) => this.#visible(file.path));
    this.#byPath = new Map([
      ...this.files.map((file) => [file.basePath, file] as const),
      ...this.files.map((file) => [file.path, file] as const),
    ]);
    this.#store = masked.store;
    this.#masked = masked;
    this.#packagesOf = packagesOf;
    this.packages = packagesOf?.(this);
  }

  /** What has changed from an earlier head to this one, with the same paths hidden. Undefined if that head is gone. */
  since(commit: string): Promise<Snapshot | undefined> {
    return remember(this.#earlier, commit, async () => {
      try {
        const changed = commit === this.head ? [] : await listChangedFiles(this.#store, commit, this.head);
        const hides = await askInTurns(changed, (path) => this.hides(path));
        return new Snapshot(this.#masked, commit, this.head, changed, hides, this.#packagesOf);
      } catch (error) {
        if (error instanceof GitError || error instanceof LimitError) return undefined;
        throw error;
      }
    });
  }

  /** A hash of every file at head that is not prose. */
  codeId(): Promise<string> {
    this.#codeId ??= this.#store
      .tree(this.head)
      .then((tree) => filterInTurns(tree, ([path]) => !PROSE.test(path) || MANIFEST.test(path)))
      .then((code) => hashOf(code, 12));
    return this.#codeId;
  }

  /** For text that comes with the change, such as an issue, a comment, or a quote from the file at `path`. */
  mask(text: string, path = ""): Promise<string> {
    return this.#masked.masker.text(text, isCodeFile(path));
  }

  hides(path: string): boolean {
    return !this.#visible(path);
  }

  /** Finds a changed file by its new or its old name. */
  changed(path: string): ChangedFile | undefined {
    return this.#byPath.get(path);
  }

  async entry(side: Side, path: string): Promise<Entry | undefined> {
    const file = this.changed(path);
    if (file) return side === "head" && file.path !== path ? undefined : file[side];
    // An unchanged file is the same on both sides, so one listing serves both.
    return this.#visible(path) ? (await this.#store.tree(this.head)).get(path) : undefined;
  }

  async read(side: Side, path: string): Promise<Content | undefined> {
    const entry = await this.entry(side, path);
    const file = this.changed(path);
    return entry && (file ? this.#side(file, side) : this.#masked.read(path, entry));
  }

  /** Their code is in other repositories, and so out of every model's sight. */
  submodules(side: Side): Promise<string[]> {
    return remember(this.#submodules, side, async () => {
      const tree = await this.#store.tree(this[side]);
      return flatMapInTurns(tree, ([path, { mode }]) => (mode === MODE.submodule && this.#visible(path) ? path : []));
    });
  }

  /** The files that this review has needed so far, and that git could not read. */
  unreadable(): string[] {
    return [...this.#masked.unreadable].filter(this.#visible).sort();
  }

  async list(side: Side = "head"): Promise<string[]> {
    return filterInTurns((await this.#store.tree(this[side])).keys(), this.#visible);
  }

  grep(side: Side, query: GrepQuery): Promise<GrepResult> {
    return grep(this.#masked, this[side], query, this.#visible);
  }

  /** Undefined when the file is not text, or cannot be read. It holds both versions whole, so let go of it soon. */
  async diff(file: ChangedFile): Promise<FileDiff | undefined> {
    const sides = await Promise.all([this.#side(file, "base"), this.#side(file, "head")]);
    const [base, head] = sides.map((content) => (content?.kind === "text" ? content.lines : undefined));
    if (!(file.head ? head : base) || sides.some((content) => content?.kind === "unreadable")) return undefined;
    const garbled = sides.some(isGarbled);
    if (!base || !head) {
      const edits = replaceAll(base?.length ?? 0, head?.length ?? 0);
      return { file, base: base ?? [], head: head ?? [], edits, garbled };
    }
    // Git's edits are those of the file, which for a notebook is JSON.
    const hasCells = sides.some((content) => content?.kind === "text" && content.origins);
    const edits = await remember(this.#fileEdits, file, () =>
      hasCells ? compareLines(base, head) : this.#editsBetween(file, base, head),
    );
    await ownTurn();
    return { file, base, head, edits, garbled };
  }

  async #side(file: ChangedFile, side: Side): Promise<Content | undefined> {
    const entry = file[side];
    // Both sides are masked alike, under the new name, unless only one of them is a notebook.
    const converted = side === "base" && NOTEBOOK.test(file.path) !== NOTEBOOK.test(file.basePath);
    return entry && this.#masked.read(converted ? file.basePath : file.path, entry);
  }

  async #editsBetween(file: ChangedFile, base: readonly string[], head: readonly string[]): Promise<Edit[]> {
    if (file.base?.id === file.head?.id) return [];
    this.#edits ??= readEdits(this.#store, this.base, this.head).catch((error) => {
      // One unreadable file stops git's whole patch.
      if (error instanceof GitError) return new Map();
      throw error;
    });
    const edits = (await this.#edits).get(`${file.base?.id}..${file.head?.id}`);
    return edits?.length ? edits : compareLines(base, head);
  }
}
