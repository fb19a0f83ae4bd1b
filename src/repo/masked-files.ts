import pLimit from "p-limit";
import type { Secret } from "../secrets/detect.js";
import { type Masker, replace } from "../secrets/mask.js";
import { remember } from "../util/collections.js";
import { hashOf } from "../util/hash.js";
import { formatBytes, LIMITS } from "../util/limits.js";
import { Recent } from "../util/recent.js";
import { ownTurn } from "../util/turns.js";
import { grouped } from "../util/words.js";
import type { ChangedFile } from "./diff.js";
import { isCodeFile, isCredentialFile, NOTEBOOK } from "./file-kinds.js";
import { readNotebook } from "./notebook.js";
import { asUnreadable, type Content, isFile, type ObjectStore, READS_AT_ONCE, weightOf } from "./objects.js";
import type { Entry } from "./trees.js";

/** These often hold only settings or a certificate, so it takes a line to call them a credential. */
const MAY_BE_HARMLESS = /env|\.dev\.vars$|\.npmrc$|\.pem$/i;
const SECRET_SETTING = /^[^#=]{0,100}(pass|secret|token|key|auth)\w{0,20} ?= ?["']?[^\s"'$]/i;

export interface CredentialPlace {
  path: string;
  /** Absent where the whole file is the credential. */
  line?: number;
}

interface Scanned {
  content: Content;
  secrets: { line: number; value: string }[];
}

/** The largest file of this name that is read. */
export function sizeLimit(path: string): number {
  return NOTEBOOK.test(path) ? LIMITS.notebookBytes : LIMITS.fileBytes;
}

/** The limit that an `oversize` file is past. */
export function limitPassed(path: string, bytes: number): string {
  if (bytes > sizeLimit(path)) return `over the limit of ${formatBytes(sizeLimit(path))} for one file`;
  if (!NOTEBOOK.test(path)) return `over the limit of ${grouped(LIMITS.fileLines)} lines for one file`;
  return `over the limit of ${formatBytes(LIMITS.fileBytes)} of cells, or ${grouped(LIMITS.dataItems)} values, for one notebook`;
}

/** Files as models see them: a notebook as its cells, and credentials masked. The values do not leave this class. */
export class MaskedFiles {
  /** The files that were asked for, and that git could not read. */
  readonly unreadable = new Set<string>();
  /** Finding these is slow, so they outlast the text. */
  readonly #secrets = new Map<string, Promise<Secret[]>>();
  readonly #masked = new Recent<Scanned>(LIMITS.cacheBytes, ({ content }) => weightOf(content));
  readonly #oneAtATime = pLimit(1);

  constructor(
    readonly store: ObjectStore,
    readonly masker: Masker,
  ) {}

  async read(path: string, entry: Entry): Promise<Content> {
    const { content } = await this.#scan(path, entry);
    if (content.kind === "unreadable") this.unreadable.add(path);
    await ownTurn();
    return content;
  }

  /** Where these files have a credential that none of them had before. */
  async added(files: readonly ChangedFile[]): Promise<CredentialPlace[]> {
    const sides = await pLimit(READS_AT_ONCE).map(files, async ({ path, basePath, base, head }) => ({
      path,
      isNew: !base,
      before: base ? await this.#credentials(basePath, base) : [],
      after: head ? await this.#credentials(path, head) : [],
    }));
    const old = new Set(sides.flatMap(({ before }) => before.map(({ value }) => value)));
    return sides.flatMap(({ path, isNew, after }): CredentialPlace[] => {
      const lines = new Set(after.flatMap(({ line, value }) => (old.has(value) ? [] : line)));
      // A private key is one credential, however many lines it has.
      const starts = [...lines].filter((line) => !lines.has(line - 1)).sort((a, b) => a - b);
      if (starts.length > 0) return starts.map((line) => ({ path, line }));
      return isNew && isCredentialFile(path) && !MAY_BE_HARMLESS.test(path) ? [{ path }] : [];
    });
  }

  async #credentials(path: string, entry: Entry): Promise<Scanned["secrets"]> {
    const { content, secrets } = await this.#scan(path, entry);
    if (content.kind === "text" && content.origins) {
      const inCells = secrets.map(({ line, value }) => ({ line: content.origins?.[line - 1]?.line ?? 1, value }));
      // No model sees the outputs, but a credential that a cell has printed is committed all the same.
      return [...inCells, ...(await this.#scan(path, entry, false)).secrets];
    }
    if (content.kind !== "text" || !isCredentialFile(path)) return secrets;
    const settings = content.lines.flatMap((value, at) =>
      SECRET_SETTING.test(value) ? { line: at + 1, value: hashOf(value) } : [],
    );
    return [...secrets, ...settings];
  }

  async #scan(path: string, entry: Entry, asCells = NOTEBOOK.test(path) && isFile(entry)): Promise<Scanned> {
    const isCode = isCodeFile(path);
    const key = `${entry.mode} ${entry.id} ${isCode} ${asCells}`;
    const content = await this.#load(entry, asCells).catch(asUnreadable);
    if (content.kind !== "text") return { content, secrets: [] };
    const found = await remember(this.#secrets, key, async () =>
      // A copy, since a slice of the text would keep all of it in memory.
      structuredClone(await this.masker.find(content.lines.join("\n"), isCode)),
    );
    if (found.length === 0) return { content, secrets: [] };
    return this.#masked.get(key, async () => {
      const text = content.lines.join("\n");
      return { content: { ...content, lines: replace(text, found).split("\n") }, secrets: withLines(text, found) };
    });
  }

  async #load(entry: Entry, asCells: boolean): Promise<Content> {
    return (asCells && (await this.#oneAtATime(() => readNotebook(this.store, entry)))) || this.store.read(entry);
  }
}

function withLines(text: string, secrets: readonly Secret[]): Scanned["secrets"] {
  let line = 1;
  let lineEnd = text.indexOf("\n");
  return secrets
    .toSorted((a, b) => a.start - b.start)
    .map(({ start, value }) => {
      for (; lineEnd >= 0 && lineEnd < start; line++) lineEnd = text.indexOf("\n", lineEnd + 1);
      return { line, value };
    });
}
