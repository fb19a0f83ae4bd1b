import pLimit from "p-limit";
import type { Attributes } from "../../repo/attributes.js";
import type { ChangedFile } from "../../repo/diff.js";
import {
  CONFIGURATION,
  DATA,
  DATA_WHEN_LARGE,
  LOCK,
  MANIFEST,
  MINIFIABLE,
  MINIFIED,
  NOTEBOOK,
  SOURCE,
  TEMPLATE,
  VENDORED,
} from "../../repo/file-kinds.js";
import { limitPassed, sizeLimit } from "../../repo/masked-files.js";
import { asUnreadable, type Content, isFile, type ObjectStore, READS_AT_ONCE } from "../../repo/objects.js";
import type { Snapshot } from "../../repo/snapshot.js";
import { sum } from "../../util/collections.js";
import { formatBytes, LIMITS } from "../../util/limits.js";
import { eachInTurns, filterInTurns } from "../../util/turns.js";
import { grouped } from "../../util/words.js";
import type { SkipKind, Skipped } from "../report.js";

const LARGE_DATA_BYTES = 256 * 1024;
const MINIFIED_LINE_LENGTH = 500;
/** A file that starts with `#!` or a UTF-16 byte order mark claims to be text, whatever its name. */
const SCRIPT_OR_MARK = /^(#!|\xff\xfe|\xfe\xff)/;
const GENERATED_HEADER =
  /@generated\b|\b(auto-?)?generated\b.*\bdo not (edit|modify)\b|\bdo not edit\b.*\bgenerated\b/i;

/** The list that keeps a file from models. `change` is the change's own, and `copy` follows another file's content. */
export type HiddenBy = "policy" | "built-in" | "change" | "copy";

/** What the trusted side says about paths. */
export interface ScopeRules {
  included(path: string): boolean;
  selected(path: string): boolean;
  ignored(path: string): boolean;
  generated(path: string): boolean;
  hiddenBy(path: string): HiddenBy | undefined;
  attributes: ReadonlyMap<string, Attributes>;
}

interface Scope {
  files: ChangedFile[];
  skipped: Skipped[];
  /** The files in which to look for new credentials: also hidden ones and data, but none that maintainers exempt. */
  scanned: ChangedFile[];
}

type Skip = Omit<Skipped, "path">;

/** Skipped by the maintainers' choice, or because there is no source code in it. */
const exempt = (kind: SkipKind, reason: string): Skip => ({ kind, reason, incomplete: false });
/** Skipped for its size or content, which an author controls, so the review is incomplete. */
const missed = (reason: string): Skip => ({ reason, incomplete: true });

/** Decides which changed files the panel sees, and gives a reason for each of the others. */
export async function chooseScope(snapshot: Snapshot, store: ObjectStore, rules: ScopeRules): Promise<Scope> {
  const skips = new Map<ChangedFile, Skip | undefined>();
  await eachInTurns(snapshot.files, (file) =>
    skips.set(file, skipUnselected(file, rules) ?? skipPath(file.path, rules) ?? skipUnchanged(file)),
  );
  const candidates = snapshot.files.filter((file) => !skips.get(file));
  const overLimit = await checkLimits(candidates, store);
  if (overLimit) for (const file of candidates) skips.set(file, overLimit);
  else {
    await pLimit(READS_AT_ONCE).map(candidates, async (file) =>
      skips.set(file, skipByContent(file, await readSides(file, snapshot, store), rules)),
    );
  }
  const files = candidates.filter((file) => !skips.get(file));
  const unread = await filterInTurns(
    [...snapshot.hiddenFiles, ...snapshot.files.filter((file) => skips.get(file)?.kind === "data")],
    (file) => !skipUnselected(file, rules) && (skipPath(file.path, rules)?.kind ?? "data") === "data",
  );
  return {
    files,
    scanned: unread.length === 0 || (await checkLimits(unread, store)) ? files : [...files, ...unread],
    skipped: [
      ...snapshot.hiddenFiles.map((file) => ({
        path: file.path,
        ...(skipUnselected(file, rules) ?? skipHidden(file, rules)),
      })),
      ...[...skips].flatMap(([{ path }, skip]) => (skip ? [{ path, ...skip }] : [])),
    ],
  };
}

/**
 * A rename across the edge of the scope counts as a deletion and an addition. Otherwise code that was never
 * reviewed could move in, or reviewed code move out, as "renamed only".
 */
export function splitRename(file: ChangedFile, rules: ScopeRules): ChangedFile[] {
  const { path, basePath, base, head } = file;
  if (!skipPath(path, rules) === !skipPath(basePath, rules)) return [file];
  return [
    { path: basePath, basePath, base },
    { path, basePath: path, head },
  ];
}

/** An author can write a list, move a file or copy one, so none of that may hide code from the verdict too. */
function skipHidden({ path, basePath, base, head }: ChangedFile, { hiddenBy }: ScopeRules): Skip {
  const [now, before] = [hiddenBy(path), hiddenBy(basePath)];
  if (now === "change" || before === "change") return missed("hidden only by this change's own never_send");
  if (now === "copy" && !(TEMPLATE.test(path) && !isSource(path))) return missed("a copy of a file that is never sent");
  const movedIn = base?.id === head?.id && (now === "policy" || (now && !isSource(basePath)));
  if (!now || !(before || movedIn)) return missed("moved into or out of never_send");
  return exempt("withheld", now === "policy" ? "hidden by never_send" : "a credential file, which is never sent");
}

function skipUnselected({ path, basePath }: ChangedFile, { selected }: ScopeRules): Skip | undefined {
  return selected(path) || selected(basePath) ? undefined : exempt("unselected", "not among the files asked for");
}

function skipUnchanged({ path, basePath, base, head }: ChangedFile): Skip | undefined {
  if (!base || !head || base.id !== head.id) return undefined;
  if (base.mode !== head.mode && !(isFile(base) && isFile(head))) return undefined;
  return exempt("unchanged", path === basePath ? "only its mode changed" : "renamed only");
}

function skipPath(path: string, rules: ScopeRules): Skip | undefined {
  const { "linguist-generated": generated, "linguist-vendored": vendored } = rules.attributes.get(path) ?? {};
  if (!rules.included(path)) return exempt("ignored", "outside the policy's include list");
  if (rules.ignored(path)) return exempt("ignored", "ignored by policy");
  if (rules.generated(path)) return exempt("generated", "generated, by policy");
  if (generated) return exempt("generated", "generated, by .gitattributes");
  if (vendored) return exempt("vendored", "vendored, by .gitattributes");
  if (generated === false) return undefined;
  if (LOCK.test(path)) return exempt("lock", "lock file");
  if (DATA.test(path)) return exempt("data", "data file");
  return undefined;
}

async function checkLimits(files: readonly ChangedFile[], store: ObjectStore): Promise<Skip | undefined> {
  if (files.length > LIMITS.changedFiles) {
    return missed(`the change is over the limit of ${grouped(LIMITS.changedFiles)} files`);
  }
  const versions = files.flatMap(({ path, base, head }) =>
    [base, head].flatMap((entry) => (entry ? { path, entry } : [])),
  );
  const sizes = await store.sizes(versions.map(({ entry }) => entry));
  if (sum(sizes.filter((size, at) => size <= sizeLimit(versions[at]?.path ?? ""))) <= LIMITS.changeBytes)
    return undefined;
  return missed(`the changed files are over the limit of ${formatBytes(LIMITS.changeBytes)} together`);
}

type Sides = readonly (Content | undefined)[];

/** Base and head. Masking is slow, so only a notebook, which is judged by its cells, is read as models will see it. */
function readSides({ path, base, head }: ChangedFile, snapshot: Snapshot, store: ObjectStore): Promise<Sides> {
  return Promise.all(
    NOTEBOOK.test(path)
      ? [snapshot.read("base", path), snapshot.read("head", path)]
      : [base, head].map((entry) => entry && store.read(entry).catch(asUnreadable)),
  );
}

function skipByContent(file: ChangedFile, [base, head]: Sides, rules: ScopeRules): Skip | undefined {
  const content = head ?? base;
  if (!content) return undefined;
  if (base?.kind === "unreadable" || content.kind === "unreadable") return missed("git cannot read it; fetch it again");
  const wasText = base?.kind === "text" && base.bytes > 0 && !isLfsPointer(base.lines);
  if (content.kind === "submodule")
    return wasText ? missed("replaced by a submodule") : exempt("submodule", "submodule");
  if (content.bytes + (base?.bytes ?? 0) === 0) return exempt("unchanged", "empty file");
  if (content.bytes > LARGE_DATA_BYTES && isDataWhenLarge(file.path)) return exempt("data", "data file");
  if (content.kind === "binary") {
    const source = wasText || isSource(file.path) || SCRIPT_OR_MARK.test(content.opening);
    return source ? missed("source file with binary content") : exempt("binary", "binary file");
  }
  if (content.kind === "text" && isLfsPointer(content.lines)) {
    return isSource(file.path) ? missed("stored in Git LFS") : exempt("binary", "stored in Git LFS");
  }

  const { "linguist-generated": generated, "linguist-vendored": vendored } = rules.attributes.get(file.path) ?? {};
  // Only a header that was there before counts, under that name, and only while the file still has it.
  const hadHeader = generated !== false && file.path === file.basePath && hasGeneratedHeader(base);
  if (hadHeader && hasGeneratedHeader(content)) return exempt("generated", "generated, by its header");
  if (content.kind !== "text") return missed(limitPassed(file.path, content.bytes));
  if (generated === false) return undefined;
  const fix = "list it under `ignore` if that is intended";
  if (VENDORED.test(file.path) && vendored !== false) return missed(`looks vendored; ${fix}`);
  if (looksMinified(file.path, content.lines, content.bytes)) return missed(`looks minified; ${fix}`);
  if (!content.origins) {
    return NOTEBOOK.test(file.path) && content.bytes > LARGE_DATA_BYTES ? missed("not a valid notebook") : undefined;
  }
  const sameCells = head && base?.kind === "text" && base.lines.join("\n") === content.lines.join("\n");
  return sameCells ? exempt("data", "a notebook whose cells read the same as before") : undefined;
}

function isSource(path: string): boolean {
  return SOURCE.test(path) || CONFIGURATION.test(path) || MANIFEST.test(path);
}

function isDataWhenLarge(path: string): boolean {
  return DATA_WHEN_LARGE.test(path) && !MANIFEST.test(path);
}

function isLfsPointer(lines: readonly string[]): boolean {
  return (
    lines.length === 3 &&
    /^version https:\/\/git-lfs\.github\.com\/spec\/v1\noid sha256:\w{64}\nsize \d+$/.test(lines.join("\n"))
  );
}

export function hasGeneratedHeader(content: Content | undefined): boolean {
  const isHeader = (line: string): boolean =>
    /^\s*(\/[/*]|[#*;]|--|<!--)/.test(line) && GENERATED_HEADER.test(line.slice(0, 300));
  const lines = content?.kind === "text" ? content.lines : (content?.opening.split("\n") ?? []);
  return lines.slice(0, 10).some(isHeader);
}

function looksMinified(path: string, lines: readonly string[], bytes: number): boolean {
  return MINIFIED.test(path) || (MINIFIABLE.test(path) && bytes > 2000 && bytes / lines.length > MINIFIED_LINE_LENGTH);
}
