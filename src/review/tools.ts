import { z } from "zod";
import { remember } from "../collections.js";
import { formatBytes } from "../limits.js";
import type { ChangedFile } from "../repo/diff.js";
import type { Match } from "../repo/grep.js";
import { MODE } from "../repo/objects.js";
import type { Snapshot } from "../repo/snapshot.js";
import { findSymbol, type Occurrence } from "../repo/symbols.js";
import type { Toolbox, ToolResult } from "./conversation.js";
import { describeFile, diffRows, numberedRange } from "./diff-view.js";
import { normalisePath, resolvePath } from "./paths.js";
import { clipped, showPath, toolSpecs } from "./prompts.js";

const MAX_LINE_CHARS = 2000;
const MAX_MATCH_CHARS = 240;
const DEFINITION_LINES = 40;
const DEFINITIONS_SHOWN = 3;

/** Models often send null or "" for a parameter that they do not use. */
const optional = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  z.preprocess((value) => (value === null || value === "" ? undefined : value), schema.optional());
const oneLine = z.string().regex(/^[^\n\0]{1,1000}$/, "must be one line of at most 1,000 characters");

const argumentsSchema = z.object({
  path: optional(z.string().max(4096)).optional(),
  pattern: optional(oneLine).optional(),
  name: optional(oneLine).optional(),
  contains: optional(z.string()).optional(),
  side: optional(z.enum(["head", "base"])).optional(),
  start_line: optional(z.coerce.number().int()).optional(),
  end_line: optional(z.coerce.number().int()).optional(),
  offset: optional(z.coerce.number().int().min(0)).optional(),
});

type Arguments = z.output<typeof argumentsSchema>;

/** A tool's whole answer, before paging. */
interface Listing {
  rows: readonly string[];
  read?: string;
  /** For a file: the number of the first row, from which the next page is asked for. */
  firstLine?: number;
}

class BadCall extends Error {}

/** The read-only tools of one review. They see the snapshot and nothing else. */
export function createToolbox(snapshot: Snapshot, files: readonly ChangedFile[]): Toolbox {
  const tools = new Map<string, (args: Arguments) => Promise<Listing>>([
    ["read_file", (args) => readFile(snapshot, args)],
    ["grep", (args) => grep(snapshot, args)],
    ["list_files", (args) => listFiles(snapshot, args)],
    ["read_diff", (args) => readDiff(snapshot, files, args)],
    ["find_symbol", (args) => listSymbol(snapshot, args)],
  ]);
  const listings = new Map<string, Promise<Listing>>();

  async function call(name: string, json: string, maxChars: number): Promise<ToolResult> {
    try {
      const tool = tools.get(name);
      if (!tool) throw new BadCall(`there is no such tool. Use ${[...tools.keys()].join(", ")}.`);
      const { offset = 0, ...args } = parseArguments(json);
      return page(await remember(listings, JSON.stringify([name, args]), () => tool(args)), offset, maxChars);
    } catch (error) {
      // Git's own errors name folders on this machine.
      return {
        text: `Error: ${error instanceof BadCall ? error.message : "the repository could not answer that call."}`,
      };
    }
  }
  return { specs: toolSpecs(), call };
}

function parseArguments(json: string): Arguments {
  let data: unknown;
  try {
    data = JSON.parse(json.trim() || "{}");
  } catch {
    throw new BadCall("the arguments are not valid JSON.");
  }
  const result = argumentsSchema.safeParse(data);
  if (!result.success) throw new BadCall(z.prettifyError(result.error));
  return result.data;
}

function required(args: Arguments, key: "path" | "pattern" | "name"): string {
  const value = args[key];
  if (value === undefined) throw new BadCall(`\`${key}\` is required.`);
  return value;
}

function page({ rows, read, firstLine }: Listing, offset: number, maxChars: number): ToolResult {
  const shown: string[] = [];
  let length = 0;
  for (let at = offset; at < rows.length && (length < maxChars || shown.length === 0); at++) {
    const row = clipped(rows[at] ?? "", MAX_LINE_CHARS);
    shown.push(row);
    length += row.length + 1;
  }
  const next = offset + shown.length;
  const how = firstLine === undefined ? `offset ${next}` : `start_line ${firstLine + next}`;
  if (next < rows.length) shown.push(`[${rows.length - next} more lines. Call again with ${how}.]`);
  return { text: shown.join("\n") || "Nothing found.", read };
}

async function readFile(snapshot: Snapshot, args: Arguments): Promise<Listing> {
  const { side = "head", start_line = 1, end_line } = args;
  const path = await resolvePath(snapshot, required(args, "path"));
  const content = path === undefined ? undefined : await snapshot.read(side, path);
  if (path === undefined || !content) throw new BadCall(`there is no such file at ${side}. Try list_files.`);
  if (content.kind !== "text") return { rows: [`Not shown: ${content.kind}, ${formatBytes(content.bytes)}.`] };
  if ((await snapshot.entry(side, path))?.mode === MODE.symlink) {
    return { rows: [`A symbolic link to ${showPath(content.lines.join("\n"))}. Links are not followed.`] };
  }
  const [start, total] = [Math.max(1, start_line), content.lines.length];
  const rows = numberedRange(content.lines, { start, end: end_line && end_line > 0 ? end_line : total });
  if (rows.length === 0) return { rows: [`Nothing in that range. The file has ${total} lines.`], read: path };
  return { rows, read: path, firstLine: start };
}

function showMatch({ path, line, text }: Match): string {
  return `${showPath(path)}:${line}: ${clipped(text.trim(), MAX_MATCH_CHARS)}`;
}

function searchPath({ path }: Arguments): string | undefined {
  return normalisePath(path ?? "") || undefined;
}

async function grep(snapshot: Snapshot, args: Arguments): Promise<Listing> {
  const query = { pattern: required(args, "pattern"), path: searchPath(args) };
  const { matches, stopped, literal } = await snapshot.grep(args.side ?? "head", query);
  const notes = [
    ...(literal ? ["[That is no valid regular expression, so it was searched for as plain text.]"] : []),
    ...(stopped ? [`[The search stopped at its ${stopped} limit, so there may be more. Narrow or simplify it.]`] : []),
  ];
  return { rows: [...notes, ...(matches.length > 0 ? matches.map(showMatch) : ["No matches."])] };
}

async function listFiles(snapshot: Snapshot, args: Arguments): Promise<Listing> {
  const folder = searchPath(args);
  const part = args.contains?.toLowerCase() ?? "";
  const inFolder = (path: string): boolean => !folder || path === folder || path.startsWith(`${folder}/`);
  const paths = (await snapshot.list()).filter((path) => inFolder(path) && path.toLowerCase().includes(part));
  return { rows: paths.map(showPath) };
}

async function readDiff(snapshot: Snapshot, files: readonly ChangedFile[], args: Arguments): Promise<Listing> {
  const path = searchPath(args) && (await resolvePath(snapshot, required(args, "path")));
  const file = path ? snapshot.changed(path) : undefined;
  if (searchPath(args) && !file) throw new BadCall("the change does not touch such a file.");
  const sections = (file ? [file] : files).map(async (each) => {
    const diff = await snapshot.diff(each);
    return [`## ${describeFile(each)}`, ...(diff ? diffRows(diff) : ["Not shown: it is not text, or is too large."])];
  });
  return { rows: (await Promise.all(sections)).flat(), read: file?.path };
}

async function listSymbol(snapshot: Snapshot, args: Arguments): Promise<Listing> {
  const side = args.side ?? "head";
  // Models ask for `Class.method` or `method()`; the code has only the last name in one piece.
  const name = required(args, "name")
    .match(/[\p{L}\p{N}_$]+/gu)
    ?.at(-1);
  if (!name) throw new BadCall("`name` must be an identifier.");
  const { occurrences, stopped } = await findSymbol(snapshot, side, name, searchPath(args));
  const withRole = (role: Occurrence["role"]): Occurrence[] => occurrences.filter((each) => each.role === role);
  const showUse = (use: Occurrence): string => showMatch(use) + (use.within ? `  (in ${use.within})` : "");

  const definitions = withRole("definition").map(async ({ path, line, endLine = line, text }, index) => {
    const content = index < DEFINITIONS_SHOWN ? await snapshot.read(side, path) : undefined;
    if (content?.kind !== "text") return [showMatch({ path, line, text })];
    const end = Math.min(endLine, line + DEFINITION_LINES - 1);
    return [`${showPath(path)}, lines ${line} to ${endLine}:`, ...numberedRange(content.lines, { start: line, end })];
  });
  const sections: [string, string[]][] = [
    ["Definitions", (await Promise.all(definitions)).flat()],
    ["Calls", withRole("call").map(showUse)],
    ["Other references", withRole("reference").map(showUse)],
    ["Text matches in files that were not parsed", withRole("text").map(showMatch)],
  ];
  const rows = sections.flatMap(([title, list]) => (list.length > 0 ? [`## ${title}`, ...list] : []));
  return { rows: stopped ? ["[The name is too common to list in full. Give a path.]", ...rows] : rows };
}
