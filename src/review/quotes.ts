/** Finding a model's quote in a file's lines. */

const WORD = /[\p{L}\p{N}_$]/u;
const MIN_FRAGMENT_CHARS = 4;

export interface Span {
  line: number;
  endLine: number;
  /** The file's own text, from the first matched character to the last. */
  quote: string;
  wholeLines: boolean;
}

interface Squeezed {
  text: string;
  /** Where each line starts in `text`. */
  starts: number[];
}

const squeezedFiles = new WeakMap<readonly string[], Squeezed>();

export function squeeze(text: string): string {
  return text.replace(/\s+/g, "");
}

/** The occurrence of `quote` that is nearest to `near`, whatever its white space. */
export function findQuote(
  lines: readonly string[],
  quote: string,
  near: number,
  allowed: (line: number, endLine: number) => boolean = () => true,
): Span | undefined {
  const needle = squeeze(quote);
  // A lone brace is in every file, and so shows nothing.
  if (!WORD.test(needle)) return undefined;
  const file = squeezeFile(lines);
  const places: { at: number; line: number; endLine: number; distance: number }[] = [];
  for (let at = file.text.indexOf(needle); at >= 0; at = file.text.indexOf(needle, at + 1)) {
    const [line, endLine] = [lineAt(file, at), lineAt(file, at + needle.length - 1)];
    if (allowed(line, endLine)) places.push({ at, line, endLine, distance: Math.max(line - near, near - endLine, 0) });
  }

  for (const { at, line, endLine } of places.sort((a, b) => a.distance - b.distance).slice(0, 200)) {
    const text = lines.slice(line - 1, endLine).join("\n");
    const skipped = at - (file.starts[line - 1] ?? 0);
    const [from, to] = [indexOfVisible(text, skipped), indexOfVisible(text, skipped + needle.length - 1) + 1];
    const wholeLines = !text.slice(0, from).trim() && !text.slice(to).trim();
    if (splitsWord(text, from) || splitsWord(text, to) || (!wholeLines && needle.length < MIN_FRAGMENT_CHARS)) continue;
    return { line, endLine, quote: text.slice(from, to), wholeLines };
  }
  return undefined;
}

function squeezeFile(lines: readonly string[]): Squeezed {
  const known = squeezedFiles.get(lines);
  if (known) return known;
  const file: Squeezed = { text: "", starts: [] };
  for (const line of lines) {
    file.starts.push(file.text.length);
    file.text += squeeze(line);
  }
  squeezedFiles.set(lines, file);
  return file;
}

function lineAt({ starts }: Squeezed, offset: number): number {
  let [low, high] = [0, starts.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((starts[middle] ?? 0) <= offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The index of the character that has `count` other visible characters before it. */
function indexOfVisible(text: string, count: number): number {
  let left = count;
  for (const run of text.matchAll(/\S+/g)) {
    if (left < run[0].length) return run.index + left;
    left -= run[0].length;
  }
  return text.length;
}

function splitsWord(text: string, at: number): boolean {
  // Scripts that are written without spaces have no word edges to respect.
  return /^\w\w$/.test(text.slice(Math.max(0, at - 1), at + 1));
}
