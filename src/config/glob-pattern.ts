import { LimitError } from "../util/errors.js";
import { LIMITS } from "../util/limits.js";

/**
 * Matches one glob without backtracking. Glob libraries compile to regular expressions, on which a dozen stars take
 * minutes. Here each part of the glob maps the offsets that a match can have reached in the path to the next ones.
 */

/** Ascending, and without repeats. */
type Offsets = readonly number[];
type Part = (path: string, from: Offsets) => Offsets;

/** No file system has longer names. It bounds the groups that try each offset by itself. */
const MAX_NAME = 255;
const MAX_NESTING = 4;
const QUANTIFIER = "has a ? or + after a group, as a regular expression would";
const POSIX_CLASSES: Readonly<Record<string, string>> = {
  alnum: "a-zA-Z0-9",
  alpha: "a-zA-Z",
  ascii: "\0-\x7f",
  blank: " \t",
  cntrl: "\0-\x1f\x7f",
  digit: "0-9",
  graph: "!-~",
  lower: "a-z",
  print: " -~",
  punct: "!-/:-@[-`{-~",
  space: " \t-\r",
  upper: "A-Z",
  word: "a-zA-Z0-9_",
  xdigit: "a-fA-F0-9",
};
const TOKEN =
  /\\.|\*+(?!\()|[@+*?!]\(|\[[!^]?\]?(?:\[:\w{4,6}:\]|(?!\[:\w{4,6}:\])[^\]])*\](?:\+(?!\())?|\{(?:.\.\..|\d{1,9}\.\.\d{1,9})\}|[^\\*?@+![{}(),|]+|./gs;

/** The offsets that parts have been tried at, or have reached, in the match that is under way. */
let steps = 0;

/** Runs the matches of one path. Each is linear in the path, but a list can hold thousands of groups. */
export function withinSteps<T>(match: () => T): T {
  steps = 0;
  return match();
}

function counted(part: Part, path: string, from: Offsets): Offsets {
  const reached = part(path, from);
  steps += from.length + reached.length;
  if (steps <= LIMITS.globSteps) return reached;
  throw new LimitError("A list of globs is over the limit of work for one path. Use fewer or simpler globs.");
}

/** The result gives the lengths of a path's beginnings that the glob matches. */
export function compileGlob(glob: string): (path: string) => Offsets {
  const tokens = glob.match(TOKEN) ?? [];
  if (/\}\+(?!\()/.test(glob)) throw new Error(QUANTIFIER);
  const closers = pairUp(tokens);
  const startsName = tokens.map((_, at) => at === 0 || /[/{,]$/.test(tokens[at - 1] ?? ""));
  let inRepeat = false;

  function sequence(start: number, end: number, depth: number): Part {
    const parts: Part[] = [];
    for (let at = start; at < end; at++) {
      const [token = "", close] = [tokens[at], closers.get(at)];
      if (close !== undefined && token !== "(") {
        parts.push(group(at, close, depth + 1));
        at = close;
      } else if (token.startsWith("**") && startsName[at] && tokens[at + 1]?.[0] === "/") {
        parts.push(anyFolders);
        tokens[at + 1] = tokens[at + 1]?.slice(1) ?? "";
      } else if (token.startsWith("**") && crossesFolders(at, end)) {
        parts.push(anything);
      } else {
        parts.push(single(token));
      }
    }
    return chain(parts);
  }

  /** Two stars do as a whole name, and beside a group. */
  function crossesFolders(at: number, end: number): boolean {
    const [before = "", after = ""] = [tokens[at - 1], tokens[at + 1]];
    return (at + 1 === end && startsName[at]) || /^[{@]/.test(after) || /^[)}]$/.test(before);
  }

  function group(open: number, close: number, depth: number): Part {
    const kind = tokens[open]?.[0] ?? "";
    const repeats = "+*!".includes(kind);
    if (depth > MAX_NESTING || (repeats && inRepeat)) throw new Error("has groups that are nested too deeply");
    if (kind !== "{" && /^[+?]$/.test(tokens[close + 1] ?? "")) throw new Error(QUANTIFIER);
    const outer = inRepeat;
    inRepeat ||= repeats;
    const choices: Part[] = [];
    for (let at = open + 1, start = at; at <= close; at = (closers.get(at) ?? at) + 1) {
      if (at < close && tokens[at] !== (kind === "{" ? "," : "|")) continue;
      choices.push(sequence(start, at, depth));
      start = at + 1;
    }
    inRepeat = outer;
    const one = either(choices);
    // Names such as `key(1).pem` and `{{name}}` have brackets of their own.
    const [opening, closing] =
      kind === "{" ? [[literal("{")], literal("}")] : [[single(kind), literal("(")], literal(")")];
    const asWritten = chain([...opening, one, closing]);
    if (kind === "{") return choices.length > 1 ? one : asWritten;
    const part = kind === "!" ? noneOf(one) : repeats ? repeated(one) : one;
    return either([part, asWritten, ...("?*".includes(kind) ? [chain([])] : [])]);
  }

  const whole = sequence(0, tokens.length, 0);
  return (path) => whole(path, [0]);
}

/** Where each group closes. A bracket without a partner is a plain character. */
function pairUp(tokens: readonly string[]): Map<number, number> {
  const closers = new Map<number, number>();
  const open: number[] = [];
  for (const [at, token] of tokens.entries()) {
    const opener = tokens[open.at(-1) ?? -1] ?? "";
    if (/^(\{|[@+*?!]?\()$/.test(token)) open.push(at);
    else if (token === "}" ? opener === "{" : token === ")" && opener.endsWith("(")) closers.set(open.pop() ?? 0, at);
  }
  return closers;
}

function single(token: string): Part {
  if (/^\*+$/.test(token)) return withinName;
  if (token === "?") return oneCharacter(() => true);
  if (/^\{.\.\..\}$/s.test(token)) return oneCharacter(inSet([token[1], token[4]].sort().join("-")));
  if (/^\{\d+\.\.\d+\}$/.test(token)) return numberIn(token.slice(1, -1).split("..").map(Number));
  if (/^\[.+\]\+$/s.test(token))
    return either([repeated(single(token.slice(0, -1))), chain([single(token.slice(0, -1)), literal("+")])]);
  // Folders such as `[id]` are common in web projects, and people write them unescaped.
  if (/^\[.+\]$/s.test(token)) return either([oneCharacter(inSet(token.slice(1, -1))), literal(token)]);
  return literal(token.replace(/^\\(?=.)/s, ""));
}

function literal(text: string): Part {
  return (path, from) => from.filter((at) => path.startsWith(text, at)).map((at) => at + text.length);
}

function oneCharacter(fits: (character: string) => boolean): Part {
  return (path, from) =>
    from.filter((at) => at < path.length && path[at] !== "/" && fits(path.charAt(at))).map((at) => at + 1);
}

function numberIn(ends: readonly number[]): Part {
  return (path, from) =>
    ascending(
      from.flatMap((at) => {
        const [digits = ""] = /^\d*/.exec(path.slice(at, at + 9)) ?? [];
        const values = [...digits].map((_, last) => Number(digits.slice(0, last + 1)));
        return values.flatMap((value, last) =>
          value >= Math.min(...ends) && value <= Math.max(...ends) ? at + last + 1 : [],
        );
      }),
    );
}

function inSet(set: string): (character: string) => boolean {
  const members = set.replace(/^[!^]/, "").replace(/\[:(\w+):\]/g, (_, name: string) => POSIX_CLASSES[name] ?? "");
  const ranges = [...members.matchAll(/(.)(?:-(.))?/gs)];
  const excludes = /^[!^]/.test(set);
  return (character) => excludes !== ranges.some(([, low = "", high = low]) => low <= character && character <= high);
}

const withinName: Part = (path, from) => {
  const offsets: number[] = [];
  for (let at of from) {
    if (at <= (offsets.at(-1) ?? -1)) continue;
    offsets.push(at);
    while (at < path.length && path[at] !== "/") offsets.push(++at);
  }
  return offsets;
};

const anything: Part = (path, [first = 0]) => Array.from({ length: path.length - first + 1 }, (_, at) => first + at);

const anyFolders: Part = (path, from) => {
  const offsets: number[] = [];
  for (let at = path.indexOf("/", from[0]); at >= 0; at = path.indexOf("/", at + 1)) offsets.push(at + 1);
  return from.length === 1 ? [...from, ...offsets] : ascending([...from, ...offsets]);
};

function chain(parts: readonly Part[]): Part {
  return (path, from) =>
    parts.reduce((offsets, part) => (offsets.length > 0 ? counted(part, path, offsets) : offsets), from);
}

function either(choices: readonly Part[]): Part {
  return (path, from) => ascending(choices.flatMap((choice) => choice(path, from)));
}

function repeated(part: Part): Part {
  return (path, from) => {
    const reached = new Set<number>();
    for (let fresh = from, round = 0; fresh.length > 0 && round < MAX_NAME; round++) {
      fresh = part(path, fresh).filter((at) => !reached.has(at));
      for (const at of fresh) reached.add(at);
    }
    return ascending(reached);
  };
}

function noneOf(part: Part): Part {
  return (path, from) =>
    ascending(
      from.flatMap((start) => {
        const [name = ""] = path.slice(start, start + MAX_NAME).split("/", 1);
        const refused = new Set(part(name, [0]));
        return counted(withinName, name, [0]).flatMap((length) => (refused.has(length) ? [] : start + length));
      }),
    );
}

function ascending(offsets: Iterable<number>): Offsets {
  return [...new Set(offsets)].sort((a, b) => a - b);
}
