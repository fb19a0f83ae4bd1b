import { isUtf8 } from "node:buffer";

const SAMPLE_BYTES = 8000;

export interface DecodedText {
  text: string;
  encoding: string;
}

/** Decodes a file as people really save text. Returns undefined for binary content. */
export function decodeText(bytes: Buffer): DecodedText | undefined {
  const encoding = wideEncoding(bytes) ?? (isUtf8(bytes) ? "utf-8" : "windows-1252");
  const text = new TextDecoder(encoding).decode(bytes);
  return bytes.includes(0) && looksBinary(text, encoding) ? undefined : { text, encoding };
}

export function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

function wideEncoding(bytes: Buffer): string | undefined {
  if (bytes.length < 2 || bytes.length % 2 === 1) return undefined;
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  // Without a byte order mark, UTF-16 source code shows as a zero in every other byte.
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const zeros = (parity: number): number => sample.filter((byte, at) => byte === 0 && at % 2 === parity).length;
  const [even, odd] = [zeros(0), zeros(1)];
  if (even === 0 && odd > sample.length * 0.4) return "utf-16le";
  if (odd === 0 && even > sample.length * 0.4) return "utf-16be";
  return undefined;
}

/** Git calls a file binary for one NUL byte, which would let an author hide source code behind one. */
function looksBinary(text: string, encoding: string): boolean {
  if (encoding === "windows-1252") return true;
  const sample = text.slice(0, SAMPLE_BYTES);
  const controls = sample.match(/[^\P{Cc}\t\n\r\f]/gu)?.length ?? 0;
  return controls > sample.length * 0.05;
}
