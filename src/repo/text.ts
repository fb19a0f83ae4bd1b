import { isAscii, isUtf8 } from "node:buffer";
import { createRequire } from "node:module";

const SAMPLE_BYTES = 8000;
const MARKS: Readonly<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };
const WESTERN = "windows-1252";
/** Out of 100. A few words are too little to tell encodings apart, and the detector then scores lower. */
const MIN_CONFIDENCE = 50;
/** As Python, Ruby, XML, HTML and CSS declare it. */
const DECLARED = /^(?:#.*coding[:=]|<\?xml .*encoding=|@charset|\s*<meta .*charset=)\s*["']?([\w-]+)/im;
/** Decoding with one of these could swallow or disguise the ASCII of the code itself. */
const UNLIKE_ASCII = /^(utf-|iso-2022|replacement)/;

export interface DecodedText {
  text: string;
  encoding: string;
}

/** Decodes a file as people really save text. Returns undefined for binary content. */
export function decodeText(bytes: Buffer): DecodedText | undefined {
  const wide = wideEncoding(bytes);
  if (wide) {
    const text = decode(bytes, wide);
    return looksBinary(Buffer.from(text)) ? undefined : { text, encoding: wide };
  }
  if (looksBinary(bytes)) return undefined;
  const encoding = isUtf8(bytes) || isMostlyUtf8(bytes) ? "utf-8" : legacyEncoding(bytes);
  return { text: decode(bytes, encoding), encoding };
}

export function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

function decode(bytes: Buffer, encoding: string): string {
  const decoder = new TextDecoder(encoding);
  // Unless it streams, Node 20 reads windows-1252 as Latin-1, which has no € and no curly quotes.
  return encoding === WESTERN ? decoder.decode(bytes, { stream: true }) : decoder.decode(bytes);
}

function count(bytes: Buffer, matches: (byte: number, at: number) => boolean): number {
  return bytes.reduce((total, byte, at) => total + Number(matches(byte, at)), 0);
}

function wideEncoding(bytes: Buffer): string | undefined {
  if (bytes.length < 2 || bytes.length % 2 === 1) return undefined;
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const marked = MARKS[bytes.toString("hex", 0, 2)];
  if (marked) {
    // A shell still runs plain ASCII behind a false mark, which as UTF-16 would read as gibberish.
    const rest = sample.subarray(2);
    return isAscii(rest) && count(rest, (byte) => byte === 0) < rest.length * 0.02 ? undefined : marked;
  }
  if (!sample.includes(0)) return undefined;
  // Without a mark, UTF-16 source code shows as a zero in every other byte.
  const zeros = (parity: number): number => count(sample, (byte, at) => byte === 0 && at % 2 === parity);
  const [even, odd] = [zeros(0), zeros(1)];
  if (Math.max(even, odd) < sample.length * 0.3 || Math.min(even, odd) > sample.length * 0.02) return undefined;
  return odd > even ? "utf-16le" : "utf-16be";
}

/** Git calls a file binary for one NUL byte, which would let an author hide source code behind one. */
function looksBinary(bytes: Buffer): boolean {
  if (!bytes.includes(0)) return false;
  const controls = count(bytes, (byte) => byte < 0x09 || (byte > 0x0d && byte < 0x20));
  return controls > (isUtf8(bytes) ? Math.max(2, bytes.length * 0.05) : bytes.length * 0.01);
}

/** One stray byte must not garble every other letter of a UTF-8 file. */
function isMostlyUtf8(bytes: Buffer): boolean {
  const letters = bytes.toString().match(/\P{ASCII}/gu) ?? [];
  return letters.filter((letter) => letter === "\ufffd").length * 4 <= letters.length;
}

function legacyEncoding(bytes: Buffer): string {
  const raw = bytes.toString("latin1");
  const declared = supported(DECLARED.exec(raw.slice(0, 500))?.[1]);
  if (declared) return declared;
  // The code around them reads as English, so only the words with other letters are evidence.
  const words = raw.split(/[^!-\xff]+/).filter((word) => /[\x80-\xff]/.test(word));
  const chardet: typeof import("chardet") = createRequire(import.meta.url)("chardet");
  const [best] = chardet.analyse(Buffer.from(words.join(" ").slice(0, SAMPLE_BYTES), "latin1"));
  // Between Latin alphabets the detector's guess is worse than the commonest one.
  const telling = best && best.confidence >= MIN_CONFIDENCE && !/^(windows-125[0247]|ISO-8859-[129])$/.test(best.name);
  return (telling && supported(best.name)) || WESTERN;
}

function supported(label: string | undefined): string | undefined {
  try {
    const { encoding } = new TextDecoder(label);
    return UNLIKE_ASCII.test(encoding) ? undefined : encoding;
  } catch {
    return undefined;
  }
}
