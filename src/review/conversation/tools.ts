import { enclosingBlock } from "../../repo/blocks.js";
import type { ChangedFile, Side } from "../../repo/diff.js";
import type { Match } from "../../repo/grep.js";
import { limitPassed } from "../../repo/masked-files.js";
import { isGarbled, MODE } from "../../repo/objects.js";
import { PackageError, type Snapshot } from "../../repo/snapshot.js";
import { findSymbol, type Occurrence } from "../../repo/symbols.js";
import type { LineRange } from "../../repo/syntax.js";
import { groupBy, sum, unique } from "../../util/collections.js";
import { formatBytes } from "../../util/limits.js";
import { Recent } from "../../util/recent.js";
import { plural } from "../../util/words.js";
import { textLines } from "../citations/citations.js";
import { normalisePath, resolvePath } from "../citations/paths.js";
import type { Toolbox, ToolResult } from "./conversation.js";
import { describeFile, diffRows, NOT_UTF8, numberedRange } from "./diff-view.js";
import { clipped, message, showPath, toolSpecs } from "./prompts.js";
import { type Arguments, BadCall, parseArguments, required } from "./tool-arguments.js";

const MAX_LINE_CHARS = 2000;
/** Room for the notice that a line or a page was cut. */
const NOTICE_CHARS = 80;
const MAX_MATCH_CHARS = 240;
const MAX_CONTEXT_LINES = 20;
const MAX_FUNCTION_LINES = 400;
/** On each side of a line that is in no function. */
const NEARBY_LINES = 30;
/** For all the definitions that are shown. */
const DEFINITION_LINES = 240;
const DEFINITIONS_SHOWN = 3;
const MAX_FILES_READ = 20;
const MAX_NAMED = 10;
/** Far more than the pages of one conversation hold. */
const MAX_LISTED_ROWS = 50_000;
const MAX_DIFF_CHARS = 2_000_000;

/** A message of ours, or a line of the file at `path`. */
type Row = string | { text: string; path: string };

/** A tool's whole answer, before paging. */
interface Listing {
  rows: readonly Row[];
  /** The repository lacks what was asked for. */
  failed?: boolean;
  /** For a file: the number of the first row, from which the next page is asked for. */
  firstLine?: number;
  /** Comes first on every page. */
  notice?: string;
}

type Tool = (snapshot: Snapshot, args: Arguments) => Promise<Listing>;

/** The read-only tools of one review. They see the snapshot and nothing else. */
export function createToolbox(snapshot: Snapshot, files: readonly ChangedFile[]): Toolbox {
  const tools = new Map<string, Tool>([
    ["read_file", readFile],
    ["grep", grep],
    ["list_files", listFiles],
    ["read_diff", (_, args) => readDiff(snapshot, files, args)],
    ["find_symbol", listSymbol],
  ]);
  const listings = new Recent<Listing>(MAX_LISTED_ROWS, ({ rows }) => rows.length);

  async function call(name: string, json: string, maxChars: number): Promise<ToolResult> {
    try {
      const tool = tools.get(name);
      if (!tool) throw new BadCall(`there is no such tool. Use ${[...tools.keys()].join(", ")}.`);
      const { offset = 0, ...args } = parseArguments(json);
      const isInPackage = args.package !== undefined && name !== "read_diff";
      const run = (): Promise<Listing> => (isInPackage ? inPackage(snapshot, tool, args) : tool(snapshot, args));
      const submodule = isInPackage ? undefined : await submoduleAround(snapshot, args);
      if (submodule !== undefined) return { text: message("in_submodule", { path: showPath(submodule) }) };
      // Each page of a file is a new call, and the store holds the file already.
      const listing = name === "read_file" ? run() : listings.get(JSON.stringify([name, args]), run);
      return page(await listing, offset, maxChars);
    } catch (error) {
      if (error instanceof BadCall) return { text: `Error: ${error.message}` };
      if (error instanceof PackageError) return { text: message("no_package", { reason: error.message }) };
      // Git's own errors name folders on this machine.
      return { text: message("tool_failed"), failed: true };
    }
  }
  return { specs: toolSpecs(snapshot.packages !== undefined), call };
}

/** What a package shows counts as read from its lock file, so that a ruling is made again when that changes. */
async function inPackage({ packages }: Snapshot, tool: Tool, args: Arguments): Promise<Listing> {
  if (!packages) throw new BadCall("dependencies cannot be read here. Leave out `package`.");
  const { label, lockFile, files, oversize } = await packages.open(args.side, args.package ?? "");
  const listing = await tool(files, { ...args, side: "head" });
  const isSearch = tool === grep || tool === listSymbol;
  const gaps = isSearch ? await unsearched(files, "head", await searchPath(files, args), oversize) : [];
  return {
    ...listing,
    rows: [...gaps, ...listing.rows].map((row) => (typeof row === "string" ? row : { ...row, path: lockFile })),
    notice: [message("in_package", { label }), listing.notice].filter(Boolean).join("\n"),
  };
}

function page({ rows, failed, firstLine, notice }: Listing, offset: number, maxChars: number): ToolResult {
  if (offset > 0 && offset >= rows.length) throw new BadCall(`\`offset\` is past the end, which is ${rows.length}.`);
  const room = maxChars - NOTICE_CHARS - (notice?.length ?? 0);
  const shown: string[] = [];
  let length = 0;
  for (let at = offset; at < rows.length; at++) {
    const whole = rows[at] ?? "";
    const row = clipped(typeof whole === "string" ? whole : whole.text, Math.min(MAX_LINE_CHARS, room - NOTICE_CHARS));
    length += row.length + 1;
    if (length > room && shown.length > 0) break;
    shown.push(row);
  }
  const next = offset + shown.length;
  const paths = rows.slice(offset, next).flatMap((row) => (typeof row === "string" ? [] : row.path));
  const how = firstLine === undefined ? `offset ${next}` : `start_line ${firstLine + next}`;
  if (next < rows.length) shown.push(`[${rows.length - next} more lines. Call again with ${how}.]`);
  if (notice) shown.unshift(notice);
  return { text: shown.join("\n") || "Nothing found.", read: unique(paths).slice(0, MAX_FILES_READ), failed };
}

function linesOf(path: string, rows: readonly string[]): Row[] {
  return rows.map((text) => ({ text, path }));
}

/** The submodule that `path` names, or lies in. */
async function submoduleAround(snapshot: Snapshot, args: Arguments): Promise<string | undefined> {
  const path = await searchPath(snapshot, args);
  if (!path) return undefined;
  return (await snapshot.submodules(args.side)).find((submodule) => isWithin(submodule, path));
}

/** Names what a search of this file, folder or glob could not look into, since "no matches" alone would mislead. */
async function unsearched(
  snapshot: Snapshot,
  side: Side,
  path = "",
  unreadable: readonly string[] = [],
): Promise<string[]> {
  const [stem = ""] = path.split(/[*?[{]/, 1);
  const mayMatch = (name: string): boolean => isWithin(path, name) || (stem !== path && name.startsWith(stem));
  const kinds = { unseen_submodules: await snapshot.submodules(side), unseen_files: unreadable };
  return Object.entries(kinds).flatMap(([name, all]) => {
    const paths = all.filter(mayMatch);
    const named = paths.slice(0, MAX_NAMED).map(showPath).join(", ") + (paths.length > MAX_NAMED ? ", ..." : "");
    return paths.length > 0 ? message(name, { paths: named }) : [];
  });
}

async function readFile(snapshot: Snapshot, args: Arguments): Promise<Listing> {
  const { side } = args;
  const path = await resolvePath(snapshot, required(args, "path"));
  if (path === undefined) throw new BadCall("there is no such file. Try list_files.");
  const content = await snapshot.read(side, path);
  if (!content) throw new BadCall(`that file exists only at ${side === "head" ? "base" : "head"}. Set \`side\`.`);
  if (content.kind === "unreadable") return { rows: [message("unreadable")], failed: true };
  if (content.kind === "oversize") return { rows: [`Not shown: it is ${limitPassed(path, content.bytes)}.`] };
  if (content.kind !== "text") return { rows: [`Not shown: ${content.kind}, ${formatBytes(content.bytes)}.`] };
  if ((await snapshot.entry(side, path))?.mode === MODE.symlink) {
    return { rows: [`A symbolic link to ${showPath(content.lines.join("\n"))}. Links are not followed.`] };
  }
  const { start, end } = rangeToRead(content.lines, args);
  const rows = numberedRange(content.lines, { start, end });
  if (rows.length === 0)
    return { rows: [`Nothing in that range. The file has ${plural(content.lines.length, "line")}.`] };
  return { rows: linesOf(path, rows), firstLine: start, notice: isGarbled(content) ? NOT_UTF8 : undefined };
}

/** `start_line` still counts beside `function_at`, since it is how the next page is asked for. */
function rangeToRead(
  lines: readonly string[],
  { start_line = 1, end_line = 0, function_at = 0 }: Arguments,
): LineRange {
  if (function_at < 1) return { start: Math.max(1, start_line), end: end_line > 0 ? end_line : lines.length };
  const nearby = { start: Math.max(1, function_at - NEARBY_LINES), end: function_at + NEARBY_LINES };
  const block = function_at <= lines.length ? enclosingBlock(lines, function_at, MAX_FUNCTION_LINES) : undefined;
  const { start, end } = block && block.end > block.start ? block : nearby;
  return { start: start_line <= end ? Math.max(start, start_line) : start, end };
}

/** Each match among the lines around it, as `read_file` shows them. No line is shown twice. */
async function showInContext(
  snapshot: Snapshot,
  side: Side,
  matches: readonly Match[],
  around: number,
): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [path, inFile] of groupBy(matches, (match) => match.path)) {
    const lines = textLines(await snapshot.read(side, path));
    let last = 0;
    for (const { line } of inFile) {
      if (last === 0 || line - around > last + 1) rows.push(`## ${showPath(path)}`);
      for (let at = Math.max(last + 1, line - around); at <= Math.min(line + around, lines.length); last = at++) {
        rows.push({ path, text: `${at}   ${clipped(lines[at - 1] ?? "", MAX_MATCH_CHARS)}` });
      }
    }
  }
  return rows;
}

function showMatch({ path, line, text, within }: Match & { within?: string }): Row {
  const place = within ? `  (in ${within})` : "";
  return { path, text: `${showPath(path)}:${line}: ${clipped(text.trim(), MAX_MATCH_CHARS)}${place}` };
}

/** The file, folder or glob to look in. Undefined for the whole repository. */
async function searchPath(snapshot: Snapshot, { path }: Arguments): Promise<string | undefined> {
  return path && ((await resolvePath(snapshot, path)) ?? (normalisePath(path) || undefined));
}

function isWithin(folder: string | undefined, path: string): boolean {
  return !folder || path === folder || path.startsWith(`${folder}/`);
}

/** The name that a renamed file has on that side. */
async function searchPathAt(snapshot: Snapshot, args: Arguments): Promise<string | undefined> {
  const path = await searchPath(snapshot, args);
  return (path && args.side === "base" && snapshot.changed(path)?.basePath) || path;
}

function nothingToSearch(gaps: readonly string[]): Listing {
  if (gaps.length === 0) throw new BadCall("`path`, less any `exclude`, matches no text file. Try list_files.");
  return { rows: gaps };
}

function stoppedAt(limit: string, advice: string): string {
  return `[The search stopped at its ${limit} limit, so there may be more. ${advice}]`;
}

async function grep(snapshot: Snapshot, args: Arguments): Promise<Listing> {
  const { side, context = 0 } = args;
  const exclude = args.exclude?.map(normalisePath).filter(Boolean);
  const query = { pattern: required(args, "pattern"), path: await searchPathAt(snapshot, args), exclude };
  const { matches, stopped, literal, noFiles, unreadable } = await snapshot.grep(side, query);
  const gaps = await unsearched(snapshot, side, query.path, unreadable);
  if (noFiles) return nothingToSearch(gaps);
  const notes = [
    ...gaps,
    ...(literal ? ["[That is no valid regular expression, so it was searched for as plain text.]"] : []),
    ...(stopped ? [stoppedAt(stopped, "Narrow or simplify it.")] : []),
  ];
  const around = Math.min(context, MAX_CONTEXT_LINES);
  const found = around > 0 ? await showInContext(snapshot, side, matches, around) : matches.map(showMatch);
  return { rows: [...notes, ...(matches.length > 0 || stopped ? found : ["No matches."])] };
}

async function listFiles(snapshot: Snapshot, args: Arguments): Promise<Listing> {
  const folder = await searchPath(snapshot, args);
  const part = args.contains?.toLowerCase() ?? "";
  const paths = (await snapshot.list(args.side)).filter((path) => isWithin(folder, path));
  if (folder && paths.length === 0) throw new BadCall("there is no such folder. To search by name, use `contains`.");
  const named = paths.filter((path) => path.toLowerCase().includes(part)).map(showPath);
  return { rows: [...(await unsearched(snapshot, args.side, folder)), ...named] };
}

async function readDiff(snapshot: Snapshot, files: readonly ChangedFile[], args: Arguments): Promise<Listing> {
  const path = await searchPath(snapshot, args);
  const file = path ? snapshot.changed(path) : undefined;
  const chosen = file ? [file] : files.filter((each) => isWithin(path, each.path));
  const moved = snapshot.files.filter(
    (each) => !file && each.head?.mode === MODE.submodule && isWithin(path, each.path),
  );
  const gaps = moved.map((each) => message("in_submodule", { path: showPath(each.path) }));
  if (path && chosen.length + gaps.length === 0) throw new BadCall("the change does not touch such a file.");
  const sections: Row[][] = [gaps];
  let left = MAX_DIFF_CHARS;
  for (const [at, each] of chosen.entries()) {
    if (left <= 0) {
      sections.push([`[${plural(chosen.length - at, "more file")}. Give a path.]`]);
      break;
    }
    const diff = await snapshot.diff(each);
    const rows = diff && diffRows(diff);
    left -= sum(rows?.map(({ length }) => length) ?? []);
    sections.push([`## ${describeFile(each)}`], rows ? linesOf(each.path, rows) : [await whyNoDiff(snapshot, each)]);
  }
  return { rows: sections.flat() };
}

async function whyNoDiff(snapshot: Snapshot, { path }: ChangedFile): Promise<string> {
  const kinds = (await Promise.all([snapshot.read("base", path), snapshot.read("head", path)])).map(
    (each) => each?.kind,
  );
  if (kinds.includes("submodule")) return message("in_submodule", { path: showPath(path) });
  return kinds.includes("unreadable") ? message("unreadable") : "Not shown: it is not text, or is too large.";
}

async function listSymbol(snapshot: Snapshot, args: Arguments): Promise<Listing> {
  const { side } = args;
  // Models ask for `Class.method(args)` or `List<T>`; the code has only the last name in one piece.
  const name = required(args, "name")
    .replace(/(?<=\S)[(<].*/, "")
    .match(/[\p{L}\p{N}_$]+(-[\p{L}\p{N}_]+)*/gu)
    ?.at(-1);
  if (!name) throw new BadCall("`name` must be an identifier.");
  const within = await searchPathAt(snapshot, args);
  const { occurrences, stopped, noFiles, unreadable } = await findSymbol(snapshot, side, name, within);
  const gaps = await unsearched(snapshot, side, within, unreadable);
  if (noFiles) return nothingToSearch(gaps);
  if (occurrences.length === 0 && !stopped) return { rows: [...gaps, message("no_symbol")] };
  const withRole = (role: Occurrence["role"]): Occurrence[] => occurrences.filter((each) => each.role === role);

  const definitions = withRole("definition").map(async ({ path, line, endLine = line, text }, index, all) => {
    const content = index < DEFINITIONS_SHOWN ? await snapshot.read(side, path) : undefined;
    const others = `[Only the first line of ${plural(all.length - index, "more definition")}. Use read_file for the rest.]`;
    if (content?.kind !== "text")
      return [...(index === DEFINITIONS_SHOWN ? [others] : []), showMatch({ path, line, text })];
    const end = Math.min(endLine, line + DEFINITION_LINES / Math.min(all.length, DEFINITIONS_SHOWN) - 1);
    const rows = linesOf(path, numberedRange(content.lines, { start: line, end }));
    const cut =
      end < endLine ? [`[${plural(endLine - end, "more line")}. Use read_file with start_line ${end + 1}.]`] : [];
    return [`${showPath(path)}, lines ${line} to ${endLine}:`, ...rows, ...cut];
  });
  const sections: [string, Row[]][] = [
    ["Definitions", (await Promise.all(definitions)).flat()],
    ["Calls", withRole("call").map(showMatch)],
    ["Other references", withRole("reference").map(showMatch)],
    ["Text matches in files that were not parsed", withRole("text").map(showMatch)],
  ];
  const rows = sections.flatMap(([title, list]) => (list.length > 0 ? [`## ${title}`, ...list] : []));
  const notice = stopped && stoppedAt(stopped, "Give a path.");
  return { rows: [...gaps, ...rows], notice };
}
