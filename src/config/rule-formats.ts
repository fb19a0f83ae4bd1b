import * as z from "zod";
import { formatBytes, LIMITS } from "../util/limits.js";
import { parseWithinLimits } from "./yaml-limits.js";

/** The files in which teams write rules for their tools, and how each says which paths it covers. */

export interface WrittenRule {
  text: string;
  /** The line of the file on which `text` starts, where its lines are the file's own. */
  line?: number;
  /** Without them it covers its whole folder. */
  globs?: string[];
}

/** Why something is not used. Unless it is `broken`, its authors meant that. */
export interface Unused {
  reason: string;
  broken: boolean;
}

interface RuleFormat {
  /** The file's path from the folder that it covers. */
  name: string;
  read(text: string): (WrittenRule | Unused)[];
  /** `@path` brings in another file. */
  imports?: boolean;
}

type Fields = (key: string) => string[];

const plain: RuleFormat["read"] = (text) => [{ text, line: 1 }];
const optedOut = (reason: string): Unused => ({ reason, broken: false });
const broken = (reason: string): Unused[] => [{ reason, broken: true }];

/** Among rules for the same paths, those higher up come first. */
const FORMATS: readonly RuleFormat[] = [
  { name: String.raw`review\.md`, read: plain, imports: true },
  { name: String.raw`\.coderabbit\.ya?ml`, read: readCodeRabbit },
  { name: String.raw`\.gemini/styleguide\.md`, read: plain },
  {
    name: String.raw`\.github/instructions/.+\.instructions\.md`,
    read: withFrontMatter((field) => {
      if (field("excludeAgent").includes("code-review")) return optedOut("its `excludeAgent` keeps it from reviews");
      return field("applyTo").length > 0 ? field("applyTo") : optedOut("it has no `applyTo`");
    }),
  },
  {
    name: String.raw`\.cursor/rules/.+\.mdc?`,
    read: withFrontMatter((field) => {
      if (field("alwaysApply")[0]?.toLowerCase() === "true") return [];
      return field("globs").length > 0 ? field("globs") : optedOut("it has neither `globs` nor `alwaysApply: true`");
    }),
  },
  { name: String.raw`\.claude/rules/.+\.md`, read: withFrontMatter((field) => field("paths")), imports: true },
  { name: String.raw`(?:agents|(?:\.claude/)?claude|(?:\.gemini/)?gemini)\.md`, read: plain, imports: true },
  { name: String.raw`\.github/copilot-instructions\.md|\.cursorrules|\.windsurfrules`, read: plain },
];

export const RULE_FILE = new RegExp(`(?:^|/)(?:${FORMATS.map(({ name }) => name).join("|")})$`, "i");
const PATTERNS = FORMATS.map(({ name }) => new RegExp(`(?<=^|/)(?:${name})$`, "i"));
/** In lower case and below the top, these are pages about reviews or about a model, and not rules. */
const PAGE = /\/(?:review|gemini)\.md$/;

export interface RuleFile {
  file: string;
  /** The folder that it covers, with its last slash, or "" for the top. */
  folder: string;
  format: RuleFormat;
  rank: number;
}

export function asRuleFile(file: string): RuleFile | undefined {
  // The outermost match counts: `.cursor/rules/review.md` is Cursor's.
  const [first] = FORMATS.flatMap((format, rank) => {
    const at = PATTERNS[rank]?.exec(file)?.index;
    return at === undefined || (format.read === plain && PAGE.test(file))
      ? []
      : { file, folder: file.slice(0, at), format, rank };
  }).sort((a, b) => a.folder.length - b.folder.length);
  return first;
}

/** It is not read as YAML, which Cursor's own editor does not write: `globs: *.ts, *.tsx` would be an alias. */
function withFrontMatter(globsOf: (field: Fields) => string[] | Unused): RuleFormat["read"] {
  return (text) => {
    const lines = text.split(/\r\n?|\n/);
    const isFence = (line = ""): boolean => line.trim() === "---";
    const open = lines.findIndex((line) => line.trim());
    const close = isFence(lines[open]) ? lines.findIndex((line, at) => at > open && isFence(line)) : undefined;
    if (close === -1) return broken("its front matter is not closed with `---`");
    const body = close === undefined ? 0 : close + 1;
    const globs = globsOf((key) => valuesOf(key, lines.slice(open + 1, close ?? 0)));
    if (!Array.isArray(globs)) return [globs];
    return [{ text: lines.slice(body).join("\n"), line: body + 1, globs: globs.length > 0 ? globs : undefined }];
  };
}

/** A key's values, whether they stand between commas, in brackets or on lines of their own. */
function valuesOf(key: string, header: readonly string[]): string[] {
  const keyOf = (line: string): string | undefined => /^\s*["']?([a-z][\w-]*)["']?\s*:/i.exec(line)?.[1]?.toLowerCase();
  const start = header.findIndex((line) => keyOf(line) === key.toLowerCase());
  if (start < 0) return [];
  const end = header.findIndex((line, at) => at > start && keyOf(line));
  const written = header
    .slice(start, end < 0 ? undefined : end)
    .map((line, at) => (at === 0 ? line.slice(line.indexOf(":") + 1) : line).replace(/(^|\s)#.*/s, "").trim())
    .map((line) => line.replace(/^(-\s|[|>][+-]?$)/, ""))
    .join("\n")
    .replace(/["'`“”‘’]/g, "")
    .trim();
  return splitGlobs(written.replace(/^\[(.*)\]$/s, "$1")).filter((value) => !/^(null|~)$/.test(value));
}

/** Commas inside braces do not separate. A space before a star does. */
function splitGlobs(text: string): string[] {
  const values = [""];
  let depth = 0;
  for (const character of text) {
    depth = Math.max(0, depth + Number(character === "{") - Number(character === "}"));
    if (character === "\n" || (/[,;]/.test(character) && depth === 0)) values.push("");
    else if (depth === 0 || character !== " ") values[values.length - 1] += character;
  }
  return values.flatMap((value) => value.split(/ (?=\*)/).map((glob) => glob.trim())).filter(Boolean);
}

const codeRabbit = z.object({ reviews: z.object({ path_instructions: z.array(z.unknown()).nullish() }).nullish() });
const pathInstruction = z.object({ path: z.string().trim().min(1), instructions: z.string() });

function readCodeRabbit(text: string): (WrittenRule | Unused)[] {
  if (text.length > LIMITS.configBytes) return broken(`it is over the limit of ${formatBytes(LIMITS.configBytes)}`);
  const yaml = parseWithinLimits(text.replace(/\r\n?/g, "\n"), { uniqueKeys: false, merge: true });
  if ("overLimit" in yaml) return broken(`it ${yaml.overLimit}`);
  const [error] = yaml.document.errors;
  if (error) return broken(`line ${yaml.lineAt(error.pos[0])} is not valid YAML`);
  let data: unknown;
  try {
    data = yaml.document.toJS();
  } catch {
    return broken("it is not valid YAML: a glob that starts with `*` needs quotes");
  }
  const parsed = codeRabbit.safeParse(data ?? {});
  if (!parsed.success) return broken("its `reviews.path_instructions` is not a list");
  const entries = parsed.data.reviews?.path_instructions ?? [];
  if (entries.length === 0) return [optedOut("it has no `path_instructions`")];
  return entries.flatMap((entry, at): (WrittenRule | Unused)[] => {
    const { data: rule } = pathInstruction.safeParse(entry);
    return rule
      ? [{ text: rule.instructions, globs: splitGlobs(rule.path) }]
      : broken(`entry ${at + 1} of \`path_instructions\` needs a \`path\` and \`instructions\`, as text`);
  });
}
