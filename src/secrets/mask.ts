import { unique } from "../util/collections.js";
import { flatMapInTurns, ownTurn } from "../util/turns.js";
import { findSecrets, isRandom, type Secret } from "./detect.js";

export const MASK = "[redacted]";
const SHORTEST = 8;
/** Looking for each value all over a text costs their number times its length. */
const MAX_REPEATED = 100;
const TEXTS_AT_ONCE = 200;
/** Paths in the repository, by which findings are followed. Every other string is masked. */
const PATH_FIELDS = new Set(["path", "basePath", "files", "filesRead", "unreviewed"]);

/** Takes credentials out of text: those that can be recognised, and the operator's own. */
export class Masker {
  /** The operator's secrets, in the pieces in which a text may hold them. */
  readonly known: readonly string[];

  constructor(known: readonly string[]) {
    this.known = unique(known.flatMap(piecesOf));
  }

  /** A value that is recognised in one place is also found wherever else the text has it. */
  async find(text: string, isCode = false): Promise<Secret[]> {
    const recognised = await findSecrets(text, isCode);
    const values = [...this.known, ...distinctive(recognised)];
    return [...recognised, ...(await flatMapInTurns(values, (value) => occurrences(text, [value])))];
  }

  async text(text: string, isCode = false): Promise<string> {
    return replace(text, await this.find(text, isCode));
  }

  /** Masks every string of JSON data, which may quote code. A secret in one field is taken out of all. */
  async data<T>(data: T): Promise<T> {
    const found = new Map<string, Secret[]>();
    mapStrings(data, (text) => void found.set(text, []));
    for (const [at, text] of [...found.keys()].filter(({ length }) => length >= SHORTEST).entries()) {
      if (at % TEXTS_AT_ONCE === TEXTS_AT_ONCE - 1) await ownTurn();
      found.set(text, await findSecrets(text, true));
    }
    const values = [...this.known, ...distinctive([...found.values()].flat())];
    return mapStrings(data, (text, key) => {
      const masked = replace(text, [...(found.get(text) ?? []), ...occurrences(text, values)]);
      // Committing the mask would break the code.
      return key === "suggestion" && masked !== text ? undefined : masked;
    }) as T;
  }
}

/** For log lines, which are written synchronously: masks only the operator's own secrets. */
export function redact(text: string, known: readonly string[]): string {
  return replace(text, occurrences(text, known.flatMap(piecesOf)));
}

/** Secrets that overlap get one mask, so that no part of either is left. */
export function replace(text: string, secrets: readonly Secret[]): string {
  let result = "";
  let position = 0;
  for (const { start, value } of secrets.toSorted((a, b) => a.start - b.start)) {
    if (start >= position) result += text.slice(position, start) + MASK;
    position = Math.max(position, start + value.length);
  }
  return result + text.slice(position);
}

function occurrences(text: string, values: readonly string[]): Secret[] {
  const found: Secret[] = [];
  for (const value of values) {
    for (let start = text.indexOf(value); start >= 0; ) {
      // Occurrences that overlap each other count as one.
      let [end, next] = [start, start];
      for (; next >= 0 && (next === start || next < end); next = text.indexOf(value, next + 1))
        end = next + value.length;
      found.push({ start, value: text.slice(start, end) });
      start = next;
    }
  }
  return found;
}

/** A password such as `postgres` is also a word, and is masked only where it stands as a password. */
function distinctive(secrets: readonly Secret[]): string[] {
  const values = unique(secrets.map(({ value }) => value));
  const isWord = (value: string): boolean => /^[a-z_.-]+$/i.test(value) && !isRandom(value);
  return values.filter((value) => value.length >= 6 && !isWord(value)).slice(0, MAX_REPEATED);
}

/** A key of several lines may be quoted in part, or indented. Its `-----BEGIN` line is no secret. */
function piecesOf(secret: string): string[] {
  const lines = secret
    .trim()
    .split(/\n|\\n/)
    .map((line) => line.trim());
  return lines.filter((line) => line.length >= (lines.length > 1 ? 20 : SHORTEST) && !line.startsWith("-----"));
}

/** Copies JSON data, changing every string except paths. A field for which `change` returns nothing is left out. */
function mapStrings(data: unknown, change: (text: string, key: string) => string | undefined, key = ""): unknown {
  if (typeof data === "string") return change(data, key);
  if (Array.isArray(data)) return data.map((item) => mapStrings(item, change, key));
  if (typeof data !== "object" || data === null) return data;
  // A rejected finding's path is whatever a model wrote.
  const isRejected = "status" in data && data.status === "rejected";
  const entries = Object.entries(data).map(([name, value]) => [
    name,
    PATH_FIELDS.has(name) && !isRejected ? value : mapStrings(value, change, name),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
