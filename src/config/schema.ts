import * as z from "zod";

/** The Zod types of settings and policies. They take values as people write them, and their messages name the fix. */

/** YAML would read 5.000 as five, where much of the world means five thousand. */
export const THOUSANDS = /^[1-9]\d{0,2}\.000$/;
export const LACKS_DASHES = "runs over several lines. Start each with `- `, all at the same indentation.";
export const SEVERAL = "seems to hold several values in one.";

/** Keys and choices are compared without letter case or separators. */
export function fold(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, "");
}

/** A mapping with a fixed set of keys, in any letter case, with `-` or `_`. An empty value means the default. */
export function section<Shape extends z.ZodRawShape>(
  shape: Shape,
  { ignores }: { ignores?(unknownKey: string): boolean } = {},
): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const known = Object.keys(shape);
  const canonical = (input: unknown, context: z.RefinementCtx): unknown => {
    if (typeof input !== "object" || input === null || Array.isArray(input)) return input;
    const result: Record<string, unknown> = {};
    for (const [key, value] of Object.entries(input)) {
      const name = known.find((candidate) => fold(candidate) === fold(key));
      if (!name && ignores?.(key)) continue;
      const problem = name ? "is given twice. Keep one." : `is not a known key. Use one of: ${known.join(", ")}.`;
      if (!name || name in result) context.addIssue({ code: "custom", path: [key], message: problem });
      else result[name] = value ?? undefined;
    }
    return result;
  };
  return z.preprocess(canonical, z.object(shape, "must hold `key: value` lines, with a space after each colon."));
}

export function oneOf<const Values extends readonly [string, ...string[]]>(values: Values): z.ZodType<Values[number]> {
  const canonical = (input: unknown): unknown =>
    values.find((value) => typeof input === "string" && fold(value) === fold(input)) ?? input;
  return z.preprocess(canonical, z.enum(values, `must be one of: ${values.join(", ")}.`));
}

/** Commas inside a glob's braces do not separate. */
export function splitList(text: string): string[] {
  return (text.match(/(?:\{[^}\n]{0,500}\}|[^,\n])+/g) ?? []).map((item) => item.trim()).filter(Boolean);
}

/** Commas inside a glob's braces belong to it. */
export function withoutBraces(text: string): string {
  const [open, close] = [text.indexOf("{"), text.lastIndexOf("}")];
  return open >= 0 && close > open ? text.slice(0, open) + text.slice(close + 1) : text;
}

/** A comma after an extension, a folder or a star, or before a dot or a star: `"*.pem, *.key"`, not `"Report, final.md"`. */
const GLOBS_IN_A_ROW = /(\.\w+|\/|\*)[,;]\s|[,;]\s+[.*]/;

/** What is wrong with a value that is really several, or still has its list's dash. */
function listProblem(value: string, alone: boolean): string | undefined {
  if (alone && value.startsWith("-")) return "has a dash inside a value. Start each item on its own line, with `- `.";
  if (value.includes("\n")) return LACKS_DASHES;
  // A name may hold a space or a comma; paths that follow one another hold more.
  const several = alone ? /;|\s/.test(value) && /[;*/.]/.test(value) : GLOBS_IN_A_ROW.test(withoutBraces(value));
  const fix = alone ? 'Write a list, as in ["a", "b c"].' : "Give each its own line, or write ? for a real comma.";
  return several ? `${SEVERAL} ${fix}` : undefined;
}

/** A list, or what people write for one: a single value, or values between commas. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  const asList = (input: unknown, context: z.RefinementCtx): unknown[] => {
    const alone = typeof input === "string";
    const values: unknown[] = alone ? splitList(input) : [input].flat();
    for (const [index, value] of values.entries()) {
      const message = typeof value === "string" ? listProblem(value.trim(), alone) : undefined;
      if (message) context.addIssue({ code: "custom", path: alone ? [] : [index], message });
      if (message && alone) break;
    }
    return values;
  };
  return z.preprocess(asList, z.array(item));
}

export const text: z.ZodType<string> = z.preprocess(
  (input) => (typeof input === "number" ? String(input) : input),
  z
    .string({ error: ({ input }) => (input == null ? "needs a value." : "must be text. Put it in quotes.") })
    .trim()
    .min(1, "must not be empty."),
);

export function number(least: number, kind: "whole" | "any" = "any"): z.ZodType<number> {
  const message = `must be a ${kind === "whole" ? "whole " : ""}number, ${least} or more, with no unit or separator.`;
  const base = z.number(message).min(least, message);
  const fromText = (input: unknown): unknown =>
    typeof input === "string" && /^\s*\d+(\.\d+)?\s*$/.test(input) && !THOUSANDS.test(input) ? Number(input) : input;
  return z.preprocess(fromText, kind === "whole" ? base.int(message) : base);
}

export const flag: z.ZodType<boolean> = z.preprocess(
  (input) => (typeof input === "boolean" ? String(input) : input),
  z.stringbool("must be true or false."),
);
