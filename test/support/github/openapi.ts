import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Ajv, type ErrorObject, type ValidateFunction } from "ajv";
import formats from "ajv-formats";

type Schema = Record<string, unknown>;

interface Operation {
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: { required?: boolean; content: Record<string, { schema: Schema }> };
}

type Parts = Record<"path" | "query" | "body", unknown>;

// Only URL parameters are coerced: a JSON body has to carry the right types itself.
const forUrls = formats.default(new Ajv({ strict: false, allErrors: true, coerceTypes: true }));
const forBodies = formats.default(new Ajv({ strict: false, allErrors: true }));
const contracts = new Map<string, Record<keyof Parts, ValidateFunction>>();
let description: unknown;

/** Lists the ways in which a request departs from GitHub's OpenAPI description of `route`. */
export function checkRequest(route: string, parts: Parts): string[] {
  const contract = contracts.get(route) ?? compile(route);
  contracts.set(route, contract);
  return (["path", "query", "body"] as const).flatMap((part) => {
    const validate = contract[part];
    if (validate(structuredClone(parts[part]))) return [];
    return (validate.errors ?? []).filter((error) => !isOutputLimit(error)).map((error) => explain(part, error));
  });
}

// The description counts a check's output in characters and GitHub in bytes, so the route refuses it instead.
function isOutputLimit(error: ErrorObject) {
  return error.keyword === "maxLength" && /^\/output\/(summary|text)$/.test(error.instancePath);
}

function explain(part: string, error: ErrorObject) {
  const unknownKey = error.params.additionalProperty;
  return `${part}${error.instancePath} ${unknownKey ? `has the unknown key "${unknownKey}"` : error.message}`;
}

function compile(route: string) {
  const [method = "", path = ""] = route.split(" ");
  const { parameters = [], requestBody } = lookUp("paths", path, method.toLowerCase()) as Operation;
  const located = (place: string) => {
    const here = (tighten(parameters) as typeof parameters).filter((parameter) => parameter.in === place);
    return forUrls.compile({
      type: "object",
      properties: Object.fromEntries(here.map(({ name, schema }) => [name, schema])),
      required: here.filter(({ required }) => required).map(({ name }) => name),
      additionalProperties: false,
    });
  };
  const body = requestBody?.content["application/json"]?.schema ?? { type: "object", properties: {} };
  return { path: located("path"), query: located("query"), body: forBodies.compile(tighten(body) as Schema) };
}

/** Inlines references and forbids unknown keys, which GitHub would silently ignore. */
function tighten(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(tighten);
  if (typeof node !== "object" || node === null) return node;
  if ("$ref" in node) return tighten(lookUp(...String(node.$ref).split("/").slice(1)));
  const copy = Object.fromEntries(Object.entries(node).map(([key, value]) => [key, tighten(value)]));
  return copy.type === "object" && copy.properties ? { additionalProperties: false, ...copy } : copy;
}

function lookUp(...keys: string[]) {
  // The package index would load every edition of the description.
  const file = createRequire(import.meta.url).resolve("@octokit/openapi/generated/api.github.com.json");
  description ??= JSON.parse(readFileSync(file, "utf8"));
  const node = keys.reduce<unknown>((parent, key) => (parent as Schema | undefined)?.[key], description);
  if (node === undefined) throw new Error(`GitHub's OpenAPI description has no ${keys.join(" ")}`);
  return node;
}
