import { remember, sum } from "../util/collections.js";
import { UsageError } from "../util/errors.js";
import { LIMITS } from "../util/limits.js";
import { filterInTurns, flatMapInTurns } from "../util/turns.js";
import type { ChangedFile } from "./diff.js";
import { NOTEBOOK, TEMPLATE } from "./file-kinds.js";
import { readNotebook } from "./notebook.js";
import { asUnreadable, type Content, isFile, type ObjectStore, weighLines } from "./objects.js";
import type { Entry } from "./trees.js";

/** Licence headers and braces are alike in unrelated files. */
const TELLS_NOTHING = /^(\/[/*]|[#*;]|--\s|<!--)|^[^\p{L}\p{N}]*$/u;
/** A line that this many hidden files have is boilerplate, and following it would cost the square of their number. */
const MAX_HOLDERS = 20;

/** The hidden files that have each line. */
type Holders = Map<string, { weight: number }[]>;

/** Without a path, it is read as plain text. */
interface Version {
  path?: string;
  entry: Entry;
}

/**
 * The visible paths that hold a hidden file's content: an exact copy anywhere, or a changed file that has gained over
 * half of it. Git finds renames only up to a number of files, and copies only at quadratic cost.
 */
export async function findCopies(
  store: ObjectStore,
  commits: { base: string; head: string },
  changed: readonly ChangedFile[],
  hides: (path: string) => boolean,
): Promise<Set<string>> {
  const base = await store.tree(commits.base);
  const hiddenAtBase = await flatMapInTurns(base, ([path, entry]) =>
    isFile(entry) && hides(path) ? { path, entry } : [],
  );
  const hidden = [
    ...hiddenAtBase,
    ...changed.flatMap(({ path, head }) => (head && hides(path) ? { path, entry: head } : [])),
  ];
  if (hidden.length === 0) return new Set();

  const written = changed.filter(({ path, basePath, head }) => head && !hides(path) && !hides(basePath));
  if (written.some((file) => !file.base))
    await checkRemoved(
      store,
      changed.filter(({ path }) => hides(path)),
    );
  const [oldIds, allIds] = [hiddenAtBase, hidden].map((entries) => new Set(entries.map(({ entry }) => entry.id)));
  const exact = [
    // A template that has always equalled a hidden file is what that file was copied from.
    ...(await filterInTurns(base, ([path, { id }]) => oldIds?.has(id) && !hides(path) && !TEMPLATE.test(path))),
    ...written.flatMap(({ path, head }) => (head && allIds?.has(head.id) ? [[path, head] as const] : [])),
  ];
  const copies = new Set<string>();
  for (const [path, entry] of exact) {
    const content = await store.read(entry).catch(asUnreadable);
    if (content.kind === "text" && content.lines.some((line) => /[\p{L}\p{N}]/u.test(line))) copies.add(path);
    if (content.kind === "oversize" && (NOTEBOOK.test(path) || content.bytes <= LIMITS.fileBytes)) copies.add(path);
  }
  const others = written.filter(({ path }) => !copies.has(path) && !TEMPLATE.test(path));
  return new Set([...copies, ...(await editedCopies(store, hidden, others))]);
}

/** A hidden file that is gone may have moved, and only its content can tell where to. */
async function checkRemoved(store: ObjectStore, hidden: readonly ChangedFile[]): Promise<void> {
  for (const { path, base, head } of hidden) {
    if (head || !base || (await store.read(base).catch(asUnreadable)).kind !== "unreadable") continue;
    throw new UsageError(`git cannot read ${path}, which is never sent and may have moved. Fetch it, then try again.`);
  }
}

async function editedCopies(
  store: ObjectStore,
  hidden: readonly Required<Version>[],
  written: readonly ChangedFile[],
): Promise<string[]> {
  // A notebook is sent as its cells, and can be copied whole or without its outputs.
  const notebooks = hidden.filter(({ path }) => NOTEBOOK.test(path));
  const origins: Version[] = [...hidden.map(({ entry }) => ({ entry })), ...notebooks];
  const [hiddenSizes, writtenSizes] = await Promise.all([
    sizesOf(store, origins),
    sizesOf(
      store,
      written.flatMap(({ path, head }) => (head ? { path, entry: head } : [])),
    ),
  ]);
  const range = (sizes: number[]): [number, number] => [
    sizes.reduce((least, size) => Math.min(least, size), Infinity) / 4,
    sizes.reduce((most, size) => Math.max(most, size), 0) * 4,
  ];
  // Most files need not be read: they differ too much in size from anything on the other side.
  const isWithin = ([least, most]: [number, number], size = 0): boolean => size > 0 && size >= least && size <= most;
  const [hiddenRange, writtenRange] = [range(hiddenSizes), range(writtenSizes)];

  const suspects = written.filter((_, at) => isWithin(hiddenRange, writtenSizes[at]));
  const sources = origins.filter((_, at) => isWithin(writtenRange, hiddenSizes[at]));
  const copies: string[][] = [];
  let [holders, bytes]: [Holders, number] = [new Map(), 0];
  for (const [at, version] of sources.entries()) {
    const lines = await tellingLines(store, version);
    const origin = { weight: weigh(lines) };
    for (const line of lines) remember(holders, line, () => []).push(origin);
    // As many at a time as there is memory for.
    bytes += weighLines([...lines]);
    if (bytes < LIMITS.cacheBytes && at < sources.length - 1) continue;
    copies.push(await copiesAmong(store, suspects, holders));
    [holders, bytes] = [new Map(), 0];
  }
  return copies.flat();
}

async function copiesAmong(store: ObjectStore, suspects: readonly ChangedFile[], holders: Holders): Promise<string[]> {
  const copies: string[] = [];
  for (const { path, base, head } of suspects) {
    const before = await tellingLines(store, base && { path, entry: base });
    const after = await tellingLines(store, head && { path, entry: head });
    const shared = new Map<{ weight: number }, number>();
    for (const line of [...after].filter((each) => !before.has(each))) {
      for (const origin of holders.get(line)?.slice(0, MAX_HOLDERS) ?? []) {
        shared.set(origin, (shared.get(origin) ?? 0) + line.length);
      }
    }
    const whole = weigh(after);
    if ([...shared].some(([{ weight }, common]) => common * 2 > Math.max(weight, whole))) copies.push(path);
  }
  return copies;
}

async function cellsOf(store: ObjectStore, { path = "", entry }: Version): Promise<Content | undefined> {
  return NOTEBOOK.test(path) && isFile(entry) ? readNotebook(store, entry).catch(asUnreadable) : undefined;
}

async function sizesOf(store: ObjectStore, versions: readonly Version[]): Promise<number[]> {
  const sizes = await store.sizes(versions.map(({ entry }) => entry));
  for (const [at, version] of versions.entries()) sizes[at] = (await cellsOf(store, version))?.bytes ?? sizes[at] ?? 0;
  return sizes;
}

async function tellingLines(store: ObjectStore, version: Version | undefined): Promise<Set<string>> {
  const content = version && ((await cellsOf(store, version)) ?? (await store.read(version.entry).catch(asUnreadable)));
  const lines = content?.kind === "text" ? content.lines.map((line) => line.trim()) : [];
  return new Set(lines.filter((line) => !TELLS_NOTHING.test(line)));
}

function weigh(lines: ReadonlySet<string>): number {
  return sum([...lines].map(({ length }) => length));
}
