import { filterInTurns, flatMapInTurns, ownTurn } from "../util/turns.js";
import { vendorTokens } from "./secretlint.js";

/** Recognises credentials in text. docs/benchmarks.md says how to measure a change to these rules. */

/** Never spans a line break, so that masking keeps every line's number. */
export interface Secret {
  start: number;
  value: string;
}

// secretlint wants exact lengths and knows few model providers, so these go by prefix.
const TOKEN_SHAPES = [
  /gh[pousr]_(?:\d+_eyJ[\w.-]*[\w-]|[A-Za-z0-9]{30,})/,
  /github_pat_[A-Za-z0-9]{20,}_\w+/,
  // The first part ends where another token could start, or a run of starts would be read again from each.
  /eyJ(?=[\w-]{8})[A-Za-z0-9]*(?:[-_](?!eyJ)[A-Za-z0-9]*){0,50}\.eyJ[\w-]+\.[\w-]{10,}/,
  /sk-[\w-]{20,}/,
  /(?:[sr]k_live|whsec)_[A-Za-z0-9]{20,}/,
  /(?:xai-|pplx-|gsk_|hf_)[A-Za-z0-9]{30,}/,
  /AIza[\w-]{30,}/,
  /(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
];
/** A token starts a word, or follows an escape such as `\n` in a string literal. */
const TOKEN = new RegExp(`(?:(?<![A-Za-z0-9])|(?<=\\\\[nrt]))(?:${sources(TOKEN_SHAPES)})`, "g");
const KEY_HEADER = /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----/g;
/** "-----BEGIN" in base64, as kubeconfigs and Kubernetes secrets hold it. */
const ENCODED_PEM = /LS0tLS1CRUdJTi[A-Za-z0-9+/]{40,}={0,2}/g;
const URL_LOGIN = /:\/\/([^\s:/?#@"'`]{0,200}):([^\s/?#"'`]{1,500})@([\w.-]*)/g;
const AUTHORIZATION = /\b(?:Bearer|Basic) ([\w.~+/-]{16,}={0,2})/g;
const PASSWORD_NAME = /pass(?:word|wd|phrase)|[_.-]pass|pwd/;
const KEY_NAME =
  /secret|(?<!publickey)token|credentials?|auth|(?:api|access|account|app|client|encryption|master|private|secret|signing)[_.-]?key(?:_base|-data)?/;
const NAME = `(?:(${PASSWORD_NAME.source})|${KEY_NAME.source})`;
/** `=`, `:`, `=>` or an XML tag's end, perhaps after a type; or the `value:` under a Kubernetes variable's name. */
const ASSIGNS = /["'\]]{0,2}(?:[ \t]{0,40}(?:(?:: ?&?\w{1,20}|string) )?(?:={1,3}>?|:=?)|>|\r?\n[ \t]{0,40}value:)/;
const VALUE = /[ \t]{0,40}(?:[bru]?\\?(["'`]))?([^\s"'`<\\]{8,2000})/;
const ASSIGNMENT = new RegExp(NAME + ASSIGNS.source + VALUE.source, "gi");
/** Every token that secretlint knows contains one of these. */
const LONG_WORD = /(?<![\w-])(?=[\w-]{0,60}\d)[\w-]{20,}/g;

/** A pattern for `git grep -P`. A file in which it matches no line holds nothing that `findSecrets` would find. */
export const MAY_HOLD_SECRET = [
  sources([TOKEN, KEY_HEADER, ENCODED_PEM, URL_LOGIN, AUTHORIZATION, LONG_WORD]),
  `(?i:${ASSIGNMENT.source}|${NAME}["']?\\r?$)`,
].join("|");

/** A reference to a value, or a placeholder for one. */
const PLACEHOLDER = /^[$%@!]\w|^[),;\]}]|[$#%][{(]|\{\{|\{\w*\}|^[<[{(]|^%|\.{3}|…|\*{3}|x{6}|\[redacted\]/i;
const DUMMY = /pass|pwd|secret|token|test|example|sample|dummy|fake|mock|change|your|admin|user|foo|bar\b|1234|oauth/i;
/** Too long for a word, and in one case, unlike a name in camel case. */
const UNBROKEN = /(?=[a-z]{0,19}\d)(?=\d{0,19}[a-z])[a-z\d]{20}|(?=[A-Z]{0,19}\d)(?=\d{0,19}[A-Z])[A-Z\d]{20}/;
/** The most that may lie between two lines of a private key: quotes, indentation, a PEM header. */
const MAX_KEY_GAP = 200;
const LONG_TEXT = 2000;

/** In source code a value without quotes is an expression, so with `isCode` it takes more to be a password. */
export async function findSecrets(text: string, isCode: boolean): Promise<Secret[]> {
  if (text.length > LONG_TEXT) await ownTurn();
  const tokens = await filterInTurns(text.matchAll(TOKEN), ([token]) => isToken(token));
  const pems = await filterInTurns(text.matchAll(ENCODED_PEM), ([pem]) => atob(pem.slice(0, 52)).includes("PRIVATE"));
  const headers = await filterInTurns(text.matchAll(AUTHORIZATION), ([, value = ""]) => isRandom(value));
  return [
    ...[...tokens, ...pems].map((match) => endOf(match, match[0])),
    ...headers.map((match) => endOf(match, match[1])),
    ...privateKeyLines(text),
    ...(await flatMapInTurns(text.matchAll(URL_LOGIN), urlPassword)),
    ...(await flatMapInTurns(text.matchAll(ASSIGNMENT), (match) => assignedSecret(match, isCode))),
    ...(await vendorTokens(longWords(text))).filter(({ value }) => !PLACEHOLDER.test(value)),
  ];
}

/** Names are made of words and numbers. In a generated value, letters, capitals and digits alternate. */
export function isRandom(value: string): boolean {
  const parts = value.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  const switches = parts.length - (value.match(/[a-z\d]+/gi) ?? []).length;
  const { length } = parts.join("");
  const inWords = parts.filter((part) => /^[A-Z][a-z]{3}/.test(part)).join("").length;
  return switches >= 3 && length / (switches + 1) < 3.6 && inWords * 2 < length;
}

function sources(patterns: readonly RegExp[]): string {
  return patterns.map(({ source }) => source).join("|");
}

function endOf(match: RegExpExecArray, value = ""): Secret {
  return { start: match.index + match[0].length - value.length, value };
}

function isToken(token: string): boolean {
  if (/x{8}|X{8}/.test(token)) return false;
  // Names such as `sk-learn-…` start like this too.
  return !token.startsWith("sk-") || isRandom(token) || UNBROKEN.test(token);
}

/** The base64 after each header, also in a string literal, in a diff or cut short. Header and footer stay. */
function privateKeyLines(text: string): Secret[] {
  const lines: Secret[] = [];
  const piece = /\\[nr]|-----(?:BEGIN|END)|[A-Za-z0-9/][A-Za-z0-9+/]*={0,2}/g;
  for (const header of text.matchAll(KEY_HEADER)) {
    const bodyStart = header.index + header[0].length;
    let end = bodyStart;
    let short: Secret[] = [];
    piece.lastIndex = end;
    for (let found = piece.exec(text); found && found.index - end <= MAX_KEY_GAP; found = piece.exec(text)) {
      const run = { start: found.index, value: found[0] };
      if (run.value.startsWith("-")) {
        // The last line can have any length, and is the only word between the others and the footer.
        const isLast = short.length === 1 && (end > bodyStart || isRandom(short[0]?.value ?? ""));
        if (isLast) lines.push(...short);
        break;
      }
      // Hashes have one case, and names have no digits.
      if (run.value.length >= 32 && [/[a-z]/, /[A-Z]/, /[\d+/]/].every((kind) => kind.test(run.value))) {
        lines.push(run);
        [end, short] = [piece.lastIndex, []];
      } else if (!run.value.startsWith("\\")) short.push(run);
    }
  }
  return lines;
}

function urlPassword(match: RegExpExecArray): Secret | [] {
  const [, user = "", password = "", host = ""] = match;
  // An image's tag stands before its digest as a password stands before a host.
  if (/^sha\d+$/.test(host) || /^\d+$/.test(password) || /[{}<>[\]()]|^%[sv]$|^[*.x]+$/i.test(password)) return [];
  const isDummy =
    DUMMY.test(password) || password === user || /^(?:postgres|mysql|mongo|redis|root|guest)$/.test(password);
  if (/^\$\w+$/.test(password) || (isDummy && !isRandom(password))) return [];
  return { start: match.index + "://:".length + user.length, value: password };
}

function assignedSecret(match: RegExpExecArray, isCode: boolean): Secret | [] {
  const [, isPassword, quote, written = ""] = match;
  const after = match.input[match.index + match[0].length];
  // Other tags end in `>` too, as do type parameters.
  if (/\w>\s*$/.test(match[0].slice(0, -written.length)) && after !== "<") return [];
  // Text that goes on after a space is a sentence, or the start of an expression.
  if (quote && after !== quote && after !== "\\") return [];
  const value = quote ? written : written.replace(/[&;,][\w ]+=.*|(?<![,;.)\]}])[,;.)\]}]+$/, "");
  if (PLACEHOLDER.test(value) || /^\w+:\/\/|^0x[\da-f]{40}$|^[./~]+[a-z]+\//i.test(value)) return [];
  if (!quote && (/^[\w.]+[([]/.test(value) || (isCode && /[^\w+/=-]/.test(value)))) return [];
  const isLong = value.length >= (isPassword ? 10 : 16) && (quote || /\d/.test(value));
  const isGenerated = isLong && (isRandom(value) || UNBROKEN.test(value));
  const isChosen =
    isPassword && (quote || !isCode) && value.length >= 8 && /[a-z]/i.test(value) && /[\d!@#$%^*]/.test(value);
  return isGenerated || (isChosen && !DUMMY.test(value)) ? { ...endOf(match, written), value } : [];
}

/** The words, up to the nearest spaces or quotes, that hold a long stretch which is no plain hash. */
function longWords(text: string): Secret[] {
  const words: Secret[] = [];
  const rest = /[^\s"'`]{1,4000}/y;
  let end = 0;
  for (const { 0: stretch, index } of text.matchAll(LONG_WORD)) {
    if (index < end || /^[\da-f-]+$|^sha\d+-/i.test(stretch)) continue;
    if (!/[a-z\d]{16}/i.test(stretch) && !isRandom(stretch)) continue;
    let start = index;
    while (start > Math.max(end, index - 100) && !/[\s"'`]/.test(text.charAt(start - 1))) start--;
    rest.lastIndex = start;
    const value = rest.exec(text)?.[0] ?? "";
    words.push({ start, value });
    end = start + value.length;
  }
  return words;
}
