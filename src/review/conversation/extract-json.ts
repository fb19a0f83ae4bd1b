import { parseJson } from "../../util/json.js";

const THINK_TAG = /(?<!`)(?:<\/?(?:think(?:ing)?|thought)>|\[\/?THINK\])/;
const OBJECT_START = /\{\s*(?:\/\/.{0,200}\n\s*)?(?:["']|\w+\s*:|$)/;
const THINK_END = /<\/(?:think(?:ing)?|thought)>|\[\/THINK\]/g;
const CLOSING_TAG = /^[<[]\//;
const TOKEN = new RegExp(
  [
    /"[^"\\]*(?:\\[\s\S][^"\\]*)*"?/,
    /'[^'\\\n]*(?:\\.[^'\\\n]*)*'?/,
    /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/,
    THINK_END,
    /[\w.+-]+|\S/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);
const PLAIN = /^(?:[{}[\]:,]|true|false|null|-?\d[\d.eE+-]*)$/;
const PYTHON_WORDS = new Map([
  ["True", "true"],
  ["False", "false"],
  ["None", "null"],
]);

type Extracted = { data: unknown } | { problem: "missing" | "unfinished" | "ambiguous" };

interface Scanned {
  end: number;
  /** The object as strict JSON, if it closes and holds only what JSON can. */
  json?: string;
  /** The text ended inside it. */
  cutOff: boolean;
  keys: { name: string; depth: number }[];
}

/**
 * Finds the one JSON object that has `key`, in a reply that may wrap it in prose, fences or thinking. Spelling is
 * forgiven, but structure is never guessed: closing a truncated object, or reading `[...]` as an empty list, would
 * pass a failure off as an answer.
 */
export function extractJson(reply: string, key: string): Extracted {
  const markers = new RegExp(`${THINK_TAG.source}|${OBJECT_START.source}|"${key}"\\s*:`, "g");
  let answers = new Map<string, unknown>();
  let problem: "unfinished" | "ambiguous" | undefined;
  for (let found = markers.exec(reply); found; found = markers.exec(reply)) {
    if (CLOSING_TAG.test(found[0])) {
      // Some servers leave out the opening tag.
      [answers, problem] = [new Map(), undefined];
    } else if (/^[<[]/.test(found[0])) {
      THINK_END.lastIndex = found.index;
      if (!THINK_END.test(reply)) return { problem: "unfinished" };
      markers.lastIndex = THINK_END.lastIndex;
    } else if (found[0].startsWith("{")) {
      const { end, json, cutOff, keys } = scanObject(reply, found.index, /["']$/.test(found[0]));
      markers.lastIndex = end;
      const depths = keys.filter(({ name }) => name === key).map(({ depth }) => depth);
      const data = json === undefined ? undefined : parseJson(json);
      const own = depths.filter((depth) => depth === 1).length;
      if (cutOff || (depths.length > 0 && (data === undefined || continuesAfter(reply, end)))) problem = "unfinished";
      else if (own > 1) problem ??= "ambiguous";
      else if (own === 1) answers.set(json ?? "", data);
    } else {
      // The key outside any object is the rest of one that broke.
      problem = "unfinished";
    }
  }
  if (problem) return { problem };
  if (answers.size > 1) return { problem: "ambiguous" };
  return answers.size === 1 ? { data: [...answers.values()][0] } : { problem: "missing" };
}

/** More JSON follows, so a stray brace closed the object early. */
function continuesAfter(text: string, end: number): boolean {
  return /^\s*,\s*["{]/.test(text.slice(end, end + 100));
}

/**
 * Reads from the brace at `start` to its partner. A broken object that is `quoted` like JSON is read to its end too,
 * so that nothing inside it passes for the answer; any other is code in prose, and is left where it breaks.
 */
function scanObject(text: string, start: number, quoted: boolean): Scanned {
  const tokens: string[] = [];
  const keys: Scanned["keys"] = [];
  let [depth, broken] = [0, false];
  TOKEN.lastIndex = start;
  for (let found = TOKEN.exec(text); found; found = TOKEN.exec(text)) {
    const [written] = found;
    const end = TOKEN.lastIndex;
    // A comment that opens a list may stand for items that were left out.
    if (/^\/[/*]/.test(written) && tokens.at(-1) !== "[") continue;
    const isKey = /^\s*:/.test(text.slice(end, end + 20));
    const token = strict(written, isKey);
    if (token === undefined) {
      if (!quoted || CLOSING_TAG.test(written)) return { end: found.index, cutOff: false, keys };
      broken = true;
      continue;
    }
    if (isKey) keys.push({ name: token.slice(1, -1), depth });
    if ((token === "}" || token === "]") && tokens.at(-1) === ",") tokens.pop();
    tokens.push(token);
    if (token === "{") depth++;
    if (token === "}" && --depth === 0)
      return { end, json: broken ? undefined : tokens.join(" "), cutOff: false, keys };
  }
  return { end: text.length, cutOff: true, keys };
}

/** The token as JSON spells it. */
function strict(token: string, isKey: boolean): string | undefined {
  if (/^["']/.test(token)) {
    const closed = token.length > 1 && token.at(-1) === token[0];
    return closed
      ? `"${token.slice(1, -1).replace(/\\(?:u[\da-fA-F]{4}|["'\\/bfnrt])?|["\p{Cc}]/gu, strictEscape)}"`
      : undefined;
  }
  if (isKey && /^\w+$/.test(token)) return `"${token}"`;
  return PLAIN.test(token) ? token : PYTHON_WORDS.get(token);
}

/** A backslash that starts no escape is code, as in `\d`. */
function strictEscape(text: string): string {
  if (text === "\\'") return "'";
  return text.length > 1 ? text : JSON.stringify(text).slice(1, -1);
}
