import type { Gate } from "../config/policy.js";
import { fileOf } from "../review/citations/citations.js";
import type { Citation, Severity } from "../review/report.js";
import type { PrState } from "../review/state.js";
import { codeBlock, codeSpan, htmlText } from "./literal.js";
import { sanitiseBlocks, sanitiseInline } from "./sanitise.js";
import { whenOf } from "./wording.js";

/** Building blocks for comments. */

/** What a comment needs to know besides the report. */
export interface View {
  /** Less severe findings are folded. */
  minSeverity?: Severity;
  /** The ids of the findings that have an inline comment. */
  inline?: ReadonlySet<string>;
  link?(citation: Citation): string;
  /** Markdown of our own, shown before the folds. */
  notices?: readonly string[];
  /** Absent where there is no pull request. `job` is the advisory gate in a workflow job that findings can fail. */
  gate?: Gate | "overridden" | "job";
  /** Absent where the text is not posted on a pull request. */
  state?: Pick<PrState, "spent" | "pausedBy" | "ci">;
}

/** How much a comment shows. */
export interface Detail {
  textChars: number;
  code: boolean;
  /** Entries in any list but the summary's list of findings, which has `rows`. */
  items: number;
  rows: number;
}

export const FULL_DETAIL: Detail = { textChars: 4000, code: true, items: 300, rows: 300 };
/** For output that has no limit on its size. */
export const EVERYTHING: Detail = { textChars: 20_000, code: true, items: Infinity, rows: Infinity };
const MAX_TITLE_CHARS = 200;
const MAX_QUOTE_LINES = 12;

type Block = string | false | undefined;

export function blocks(...parts: readonly Block[]): string {
  return parts.filter(Boolean).join("\n\n");
}

export function line(...parts: readonly Block[]): string {
  return parts.filter(Boolean).join(" · ");
}

export function fold(summaryHtml: string, ...parts: readonly Block[]): string {
  return `<details>\n<summary>${summaryHtml}</summary>\n\n${blocks(...parts)}\n\n</details>`;
}

/** GitHub does not indent a fold inside a fold by itself. */
export function indented(...parts: readonly Block[]): string {
  return `<blockquote>\n\n${blocks(...parts)}\n\n</blockquote>`;
}

/** The first `limit` items, and a count of the rest. */
export function some<T>(items: readonly T[], limit: number, show: (item: T, index: number) => string): string[] {
  const rest = items.length - limit;
  return [...items.slice(0, limit).map(show), ...(rest > 0 ? [`… and ${rest} more`] : [])];
}

export function bullets(items: readonly string[]): string {
  return items.map((item) => `- ${item}`).join("\n");
}

export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  return [header, header.map(() => "-"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function shorten(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${text.slice(0, maxChars).replace(/[\ud800-\udbff]$/, "")}…`;
}

export function prose(untrusted: string, detail: Detail): string {
  return sanitiseBlocks(shorten(untrusted, detail.textChars));
}

export function title(untrusted: string): string {
  return sanitiseInline(shorten(untrusted, MAX_TITLE_CHARS)) || "Untitled";
}

export function htmlCode(text: string): string {
  return `<code>${htmlText(text)}</code>`;
}

export function where(citation: Citation, view: View): string {
  // A host names a thread by its last line, so the first alone would look like another place.
  const lines = citation.endLine > citation.line ? `${citation.line}-${citation.endLine}` : citation.line;
  const label = codeSpan(`${fileOf(citation)}:${lines}`);
  return (view.link && !citation.package ? `[${label}](${view.link(citation)})` : label) + whenOf(citation);
}

export function code(text: string, path: string, detail: Detail): string | false {
  const lines = text.split("\n");
  const shown = lines.length > MAX_QUOTE_LINES ? [...lines.slice(0, MAX_QUOTE_LINES), "…"] : lines;
  return detail.code && codeBlock(shorten(shown.join("\n"), detail.textChars), languageOf(path));
}

export function languageOf(path: string): string {
  const extension = /\.(\w{1,8})$/.exec(path)?.[1]?.toLowerCase() ?? "";
  // GitHub draws some languages instead of showing them.
  return /^(math|mermaid|geojson|topojson|stl)$/.test(extension) ? "" : extension;
}
