import { readFile } from "node:fs/promises";
import type { z } from "zod";
import { messageOf, UsageError } from "../errors.js";

export interface Row<T> {
  value: T;
  /** The file and line, for errors. */
  where: string;
}

export async function readJsonLines<T>(file: string, schema: z.ZodType<T>): Promise<Row<T>[]> {
  const text = await readFile(file, "utf8").catch((error: unknown) => {
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}`);
  });
  return text.split("\n").flatMap((line, index) => {
    const where = `${file}, line ${index + 1}`;
    return line.trim() ? { value: parseLine(line.trim(), schema, where), where } : [];
  });
}

function parseLine<T>(line: string, schema: z.ZodType<T>, where: string): T {
  const { data, error } = schema.safeParse(parseJson(line));
  if (!error) return data;
  const [{ path = [], message = "" } = {}] = error.issues;
  if (path.length === 0) throw new UsageError(`${where}: not a JSON object. Write one on each line.`);
  throw new UsageError(`${where}: "${path.join(".")}": ${message.replace("Invalid input: ", "")}.`);
}

/** Undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
