import { LOCK } from "../repo/file-kinds.js";
import type { ObjectStore } from "../repo/objects.js";
import type { Snapshot } from "../repo/snapshot.js";
import { splitLines } from "../repo/text.js";
import { compareText, groupBy, unique } from "../util/collections.js";
import { grouped, listed, plural } from "../util/words.js";
import { formatOf, readPins } from "./lock-files.js";
import { labelOf, type Pin } from "./pins.js";

const MAX_LOCK_FILES = 20;
const MAX_MOVES = 200;
const MAX_VERSIONS = 4;
const IN_NOTE = { files: 3, moves: 8 };

/** What a change does to one lock file. */
export interface LockChange {
  path: string;
  /** Such as "left-pad 1.0.0 → 1.1.0", the most important first. Undefined if the file could not be compared. */
  moves?: readonly string[];
  /** Of all moves, also those that are not listed. */
  count: number;
}

export async function lockChanges(snapshot: Snapshot, store: ObjectStore): Promise<LockChange[]> {
  const changed = snapshot.files
    .filter(({ path, base, head }) => base?.id !== head?.id && (LOCK.test(path) || formatOf(path)))
    .map(({ path }) => ({ path, source: path.replace(/(?<=^|\/)go\.sum$/, "go.mod") }))
    .filter(({ source }) => !snapshot.hides(source));
  const changes: LockChange[] = [];
  for (const [source, files] of groupBy(changed, (file) => file.source)) {
    const path = files[0]?.path ?? source;
    const read = (side: "base" | "head"): Promise<Pin[] | undefined> => readPins(snapshot, store, side, source);
    const [before, after] = changes.length < MAX_LOCK_FILES ? [await read("base"), await read("head")] : [];
    const all = before && after && compare(before, after);
    // Models see the diff of a go.mod or a requirements file itself.
    if (!all?.length && !LOCK.test(path)) continue;
    const moves = all && splitLines(await snapshot.mask(all.slice(0, MAX_MOVES).join("\n")));
    changes.push({ path, moves, count: all?.length ?? 0 });
  }
  return changes;
}

function compare(before: readonly Pin[], after: readonly Pin[]): string[] {
  const [was, is] = [groupBy(before, ({ name }) => name), groupBy(after, ({ name }) => name)];
  const [moved, added, removed]: [string[], string[], string[]] = [[], [], []];
  for (const name of unique([...was.keys(), ...is.keys()]).sort(compareText)) {
    const [from, to] = [versionsOnlyIn(was.get(name), is.get(name)), versionsOnlyIn(is.get(name), was.get(name))];
    if (from && to) moved.push(`${name} ${from} → ${to}`);
    else if (to) added.push(`${name} ${to} added`);
    else if (from) removed.push(`${name} ${from} removed`);
  }
  return [...changedHashes(before, after), ...removedHashes(before, after), ...moved, ...added, ...removed];
}

function versionsOnlyIn(pins: readonly Pin[] = [], others: readonly Pin[] = []): string {
  const shared = new Set(others.map(({ version }) => version));
  const versions = unique(pins.map(({ version }) => version)).filter((version) => !shared.has(version));
  return versions.slice(0, MAX_VERSIONS).join(", ") + (versions.length > MAX_VERSIONS ? ", ..." : "");
}

/** Other content under the same version. A further wheel, or a stronger algorithm, is not that. */
function changedHashes(before: readonly Pin[], after: readonly Pin[]): string[] {
  const keysOf = (pin: Pin): string[] => pin.hashes.map((hash) => `${labelOf(pin)} ${hash}`);
  const algorithmsOf = (pin: Pin): string[] => pin.hashes.map((hash) => `${labelOf(pin)} ${hash.split(/[-:]/, 1)}`);
  const [hashes, algorithms] = [new Set(before.flatMap(keysOf)), new Set(before.flatMap(algorithmsOf))];
  const differing = after.filter(
    (pin) => algorithmsOf(pin).some((key) => algorithms.has(key)) && !keysOf(pin).some((key) => hashes.has(key)),
  );
  return unique(differing.map(({ name, version }) => `${name} ${version} with a different hash`));
}

/** Without its hash, a package is whatever its URL serves. */
function removedHashes(before: readonly Pin[], after: readonly Pin[]): string[] {
  const was = groupBy(before, labelOf);
  const unhashed = groupBy(
    after.filter(({ hashes }) => hashes.length === 0),
    labelOf,
  );
  return [...unhashed].flatMap(([label, [pin]]) =>
    pin && was.get(label)?.every(({ hashes }) => hashes.length > 0)
      ? `${pin.name} ${pin.version} without its hash`
      : [],
  );
}

/** For the reader of a change that has nothing for models to review. */
export function lockNotes(changes: readonly LockChange[]): string[] {
  const notes = changes.slice(0, IN_NOTE.files).map(({ path, moves, count }) => {
    if (!moves) return `\`${path}\` changed, and its packages could not be compared.`;
    if (count === 0) return `\`${path}\` changed, but no package's version did.`;
    const shown = moves.slice(0, IN_NOTE.moves).map((move) => `\`${move}\``);
    const rest = count > shown.length ? [`${grouped(count - shown.length)} more`] : [];
    return `\`${path}\` changes ${plural(count, "package")}: ${listed([...shown, ...rest])}.`;
  });
  const others = changes.length - notes.length;
  return others > 0 ? [...notes, `${plural(others, "more lock file")} changed.`] : notes;
}
