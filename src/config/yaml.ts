import { type Document, isNode, LineCounter, parseDocument } from "yaml";
import { z } from "zod";
import { messageOf } from "../errors.js";

/** Makes the error for a problem in one file. */
export type Complain = (problem: string) => Error;

/** Parses a YAML file against a schema. Each problem names its line, its key and what is expected. */
export function parseYaml<T>(text: string, schema: z.ZodType<T>, complain: Complain): T {
  const lines = new LineCounter();
  // Editors on some systems leave lone carriage returns, no-break spaces or curly quotes, which YAML reads as text.
  const typed = text.replace(/\r\n?/g, "\n").replace(/^[ \u00a0]*-?\u00a0+/gm, (run) => run.replaceAll("\u00a0", " "));
  const document = parseDocument(typed, { lineCounter: lines, prettyErrors: false, logLevel: "error" });
  const syntax = document.errors[0] ?? document.warnings[0];
  if (syntax) {
    const { line } = lines.linePos(syntax.pos[0]);
    throw complain(`line ${line}: ${describeSyntax(syntax.code, syntax.message, typed.split("\n")[line - 1] ?? "")}`);
  }

  const result = schema.safeParse(toData(document, complain) ?? {});
  if (result.success) return result.data;
  const problems = result.error.issues.slice(0, 5).map(({ path, message }) => {
    const node = document.getIn(path, true);
    const line = isNode(node) && node.range ? `line ${lines.linePos(node.range[0]).line}: ` : "";
    return path.length > 0 ? `${line}\`${z.core.toDotPath(path)}\` ${message}` : `the file ${message}`;
  });
  throw complain(problems.join("\n"));
}

const QUOTE_GLOBS = 'Put a value that starts with * or ! in quotes, as in "*.md".';

function describeSyntax(code: string, message: string, line: string): string {
  if (code === "TAB_AS_INDENT") return "is indented with a tab. YAML needs spaces.";
  if (code === "DUPLICATE_KEY") return `repeats the key \`${line.split(":")[0]?.trim()}\`. Keep one.`;
  if (code === "MULTIPLE_DOCS") return "starts a second YAML document. Remove the `---`.";
  const fix = /(^|[\s[,])[*!]/.test(line) ? QUOTE_GLOBS : "Check its indentation, quotes and brackets.";
  // The parser's message can quote the line, which in a settings file may hold a key.
  return `is not valid YAML (${message.split(/:|\n/)[0]}). ${fix}`;
}

function toData(document: Document, complain: Complain): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw complain(`${messageOf(error)}. ${QUOTE_GLOBS}`);
  }
}

function fold(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, "");
}

/** A mapping with a fixed set of keys, in any letter case, with `-` or `_`. An empty value means the default. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const known = Object.keys(shape);
  const canonical = (input: unknown, context: z.RefinementCtx): unknown => {
    if (typeof input !== "object" || input === null || Array.isArray(input)) return input;
    const result: Record<string, unknown> = {};
    for (const [key, value] of Object.entries(input)) {
      const name = known.find((candidate) => fold(candidate) === fold(key));
      const problem = name ? "is given twice. Keep one." : `is not a known key. Use one of: ${known.join(", ")}.`;
      if (!name || name in result) context.addIssue({ code: "custom", path: [key], message: problem });
      else result[name] = value ?? undefined;
    }
    return result;
  };
  return z.preprocess(canonical, z.object(shape, "must hold `key: value` lines."));
}

export function oneOf<const Values extends readonly [string, ...string[]]>(values: Values): z.ZodType<Values[number]> {
  const canonical = (input: unknown): unknown =>
    values.find((value) => typeof input === "string" && fold(value) === fold(input)) ?? input;
  return z.preprocess(canonical, z.enum(values, `must be one of: ${values.join(", ")}.`));
}

/** Commas inside a glob's braces do not separate. */
export function splitList(text: string): string[] {
  return (text.match(/(?:\{[^}\n]*\}|[^,\n])+/g) ?? []).map((item) => item.trim()).filter(Boolean);
}

/** A list, or what people write for one: a single value, or values between commas. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  const asList = (input: unknown): unknown[] => (typeof input === "string" ? splitList(input) : [input].flat());
  return z.preprocess(asList, z.array(item));
}

export const text: z.ZodType<string> = z.preprocess(
  (input) => (typeof input === "number" ? String(input) : input),
  z.string("must be text.").trim().min(1, "must not be empty."),
);

export function number(least: number, kind: "whole" | "any" = "any"): z.ZodType<number> {
  const message = `must be a ${kind === "whole" ? "whole " : ""}number, ${least} or more, with no unit or separator.`;
  const base = z.number(message).min(least, message);
  const fromText = (input: unknown): unknown =>
    typeof input === "string" && /^\s*\d+(\.\d+)?\s*$/.test(input) ? Number(input) : input;
  return z.preprocess(fromText, kind === "whole" ? base.int(message) : base);
}

export const flag: z.ZodType<boolean> = z.preprocess(
  (input) => (typeof input === "boolean" ? String(input) : input),
  z.stringbool("must be true or false."),
);
