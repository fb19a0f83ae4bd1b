import { Violation } from "../http.js";

/** A field, or the whole operation. Arguments are kept as text without white space, sorted. */
export interface Field {
  name: string;
  args: string[];
  fields: Field[];
}

/** Reads a single operation without fragments, aliases or directives. Its `args` declare the variables. */
export function parseDocument(text: string): Field {
  const tokens: string[] = text.match(/\([^()]*\)|\w+|[^\s,]/g) ?? [];
  // The operation's own name means nothing.
  if (/^\w+$/.test(tokens[1] ?? "")) tokens.splice(1, 1);
  const operation = readField(tokens);
  if (tokens.length > 0) throw new Violation(`the query goes on after its end, at "${tokens[0]}"`);
  return operation;
}

function readField(tokens: string[]): Field {
  const name = tokens.shift() ?? "the end";
  if (!/^\w+$/.test(name)) throw new Violation(`the query is not understood at "${name}"`);
  const args = tokens[0]?.startsWith("(") ? splitArguments(String(tokens.shift())) : [];
  const fields: Field[] = [];
  if (tokens[0] === "{") {
    tokens.shift();
    do fields.push(readField(tokens));
    while (tokens.at(0) !== "}");
    tokens.shift();
  }
  return { name, args, fields };
}

function splitArguments(text: string) {
  const tight = text.slice(1, -1).replace(/([:{])\s+|\s+(?=[:}!])/g, "$1");
  return tight
    .split(/[\s,]+/)
    .filter(Boolean)
    .sort();
}

/** Allows fewer fields than `offered` has, in any order, but no other field and no other arguments. */
export function checkSelection(asked: Field, offered: Field) {
  if (asked.args.join() !== offered.args.join()) {
    throw new Violation(`${asked.name} takes (${offered.args.join(", ")}), not (${asked.args.join(", ")})`);
  }
  if (asked.fields.length === 0 && offered.fields.length > 0) throw new Violation(`${asked.name} needs a selection`);
  for (const field of asked.fields) {
    const match = offered.fields.find(({ name }) => name === field.name);
    if (!match) throw new Violation(`${asked.name}.${field.name} is not implemented`);
    checkSelection(field, match);
  }
}

/** Keeps only what was asked for. */
export function select(value: unknown, fields: Field[]): unknown {
  if (value === undefined || value === null || fields.length === 0) return value ?? null;
  if (Array.isArray(value)) return value.map((item) => select(item, fields));
  const record = value as Record<string, unknown>;
  return Object.fromEntries(fields.map((field) => [field.name, select(record[field.name], field.fields)]));
}
