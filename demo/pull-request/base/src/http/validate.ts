import { HttpError } from "./router.ts";

export type Check<T> = (value: unknown, name: string) => T;

export const positiveInt: Check<number> = (value, name) => {
  if (typeof value === "number" && Number.isInteger(value) && value > 0 && value < 2 ** 31) return value;
  throw new HttpError(400, `${name} must be a positive integer`);
};

export const identifier: Check<string> = (value, name) => {
  if (typeof value === "string" && /^[\w-]{1,64}$/.test(value)) return value;
  throw new HttpError(400, `${name} must be 1 to 64 letters, digits, dashes or underscores`);
};

export function oneOf(...allowed: string[]): Check<string> {
  return (value, name) => {
    if (typeof value === "string" && allowed.includes(value)) return value;
    throw new HttpError(400, `${name} must be one of: ${allowed.join(", ")}`);
  };
}

/** Returns the fields named in `shape`, each checked. Other fields are dropped. */
export function readBody<T>(body: unknown, shape: { [K in keyof T]: Check<T[K]> }): T {
  if (typeof body !== "object" || body === null || Array.isArray(body)) {
    throw new HttpError(400, "The body must be a JSON object");
  }
  const result = {} as T;
  for (const name in shape) {
    result[name] = shape[name]((body as Record<string, unknown>)[name], name);
  }
  return result;
}
