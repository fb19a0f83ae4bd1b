import * as z from "zod";
import { parseJson } from "../../util/json.js";
import { checkedList } from "../../util/lists.js";

const MAX_EXCLUSIONS = 20;

/** The model's mistake. It gets the message as the tool's result. */
export class BadCall extends Error {}

/** Models often send null or "" for a parameter that they do not use. */
const optional = <T>(schema: z.ZodType<T>): z.ZodOptional<z.ZodType<T | undefined>> =>
  z.preprocess((value) => (value === null || value === "" ? undefined : value), schema.optional()).optional();
const oneLine = z.string().regex(/^[^\n\0]{1,1000}$/, "must be one line of at most 1,000 characters");
const somePath = z.string().regex(/^[^\0]{1,4096}$/, "must be a path");

const argumentsSchema = z.object({
  path: optional(somePath),
  exclude: optional(z.preprocess((value) => [value].flat().filter(Boolean), checkedList(somePath, MAX_EXCLUSIONS))),
  context: optional(z.coerce.number().int().min(0)),
  function_at: optional(z.coerce.number().int()),
  pattern: optional(oneLine),
  name: optional(oneLine),
  package: optional(oneLine),
  contains: optional(z.string()),
  side: optional(
    z
      .string()
      .toLowerCase()
      .pipe(z.enum(["head", "base"])),
  ).default("head"),
  start_line: optional(z.coerce.number().int()),
  end_line: optional(z.coerce.number().int()),
  offset: optional(z.coerce.number().int().min(0)),
});

export type Arguments = z.output<typeof argumentsSchema>;

export function parseArguments(json: string): Arguments {
  const data = parseJson(json.trim() || "{}");
  if (data === undefined) throw new BadCall("the arguments are not valid JSON.");
  const result = argumentsSchema.safeParse(data);
  if (!result.success) throw new BadCall(z.prettifyError(result.error));
  return result.data;
}

export function required(args: Arguments, key: "path" | "pattern" | "name"): string {
  const value = args[key];
  if (value === undefined) throw new BadCall(`\`${key}\` is required.`);
  return value;
}
