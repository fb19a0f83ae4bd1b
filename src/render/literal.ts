// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the sequences that a terminal obeys
const TERMINAL_SEQUENCE = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|(?:\x1b[\]PX^_]|\x9d)\P{Cc}*(?:\x07|\x1b\\|\x9c)/gu;
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\u{E0000}-\u{E007F}]/gu;
const ESCAPE_OR_SPAN_OR_PIPE = /\\.|(`+)(?!`)(.*?[^`])\1(?!`)|`+|\|/g;

/** Text that cannot drive a terminal. Keeps newlines and tabs. */
export function plainText(text: string): string {
  return showInvisible(text.replace(TERMINAL_SEQUENCE, ""));
}

/** `plainText` on one line. */
export function oneLine(text: string): string {
  return plainText(text)
    .split(/[\n\t]/)
    .map((part) => part.trim())
    .filter(Boolean)
    .join(" ");
}

/** A one-line code span that its content cannot close. Markdown has no empty span, so "" gives "". */
export function codeSpan(text: string): string {
  const code = safeCode(text).replaceAll("\n", " ");
  if (code === "") return "";
  const fence = fenceFor(code, 1);
  const padding = /^`|`$/.test(code) || isPadded(code) ? " " : "";
  return fence + padding + code + padding + fence;
}

/** A fenced block that its content cannot close. */
export function codeBlock(text: string, info = ""): string {
  const code = safeCode(text);
  const fence = fenceFor(code, 3);
  // An empty suggestion deletes its lines, while one with a blank line would leave that behind.
  const lines = code === "" ? "" : `${code}\n`;
  return `${fence}${info.replace(/[^\w+#.:-]/g, "")}\n${lines}${fence}`;
}

/** One line for use inside `<summary>` or `<code>`. */
export function htmlText(text: string): string {
  return (
    oneLine(text)
      // GitHub finds mentions and references after decoding entities; a word joiner breaks them unseen.
      .replace(/@(?=[\w.-])|(?:#|GH-)(?=\d)/gi, "$&\u2060")
      .replaceAll("&", "&amp;")
      .replaceAll("<", "&lt;")
      .replaceAll(">", "&gt;")
      .replaceAll('"', "&quot;")
      // Markdown is still parsed between tags that stand within a paragraph.
      .replace(/[\\`*_~[\]|\u2060]|:(?=\/\/)|(?<=www)\./gi, (character) => `&#${character.charCodeAt(0)};`)
  );
}

/** Fits inline Markdown that is already safe into a table cell. */
export function tableCell(markdown: string): string {
  return markdown
    .replace(/[\r\n]+/g, " ")
    .replace(ESCAPE_OR_SPAN_OR_PIPE, (match: string, _fence?: string, code?: string) => {
      if (code === undefined) return match === "|" ? "\\|" : match;
      if (!code.includes("|")) return match;
      // Parsers disagree on whether `\\|` ends a cell, so a pipe after a backslash goes between two spans.
      return (isPadded(code) ? code.slice(1, -1) : code)
        .split(/(?<=\\)\|/)
        .map((part) => codeSpan(part).replaceAll("|", "\\|"))
        .join("\\|");
    });
}

/** Names what would be unseen, since in quoted code it may be the very defect. */
function showInvisible(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/\p{Surrogate}/gu, "\uFFFD")
    .replace(INVISIBLE, (character) => {
      const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
      return `<U+${hex.padStart(4, "0")}>`;
    });
}

function safeCode(text: string): string {
  return (
    showInvisible(text)
      // Our markers are searched for in the raw comment, code included.
      .replace(/<(?=!--\s*crosscheck)/gi, "<\\")
      // GitHub's parser counts backticks only so far (80 in a span, 255 in a fence), so no fence may need more.
      .replace(/`{64}(?=`)/g, "$& ")
  );
}

function fenceFor(code: string, shortest: number): string {
  const runs: string[] = code.match(/`+/g) ?? [];
  return "`".repeat(runs.reduce((length, run) => Math.max(length, run.length + 1), shortest));
}

/** Markdown strips one space from each end of such a span. */
function isPadded(code: string): boolean {
  return code.startsWith(" ") && code.endsWith(" ") && /[^ ]/.test(code);
}
