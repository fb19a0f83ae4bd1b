import { findSecrets, redact } from "./redact.js";

/** The fields that hold a model's words or the repository's code. */
const TEXT_FIELDS = new Set(["title", "body", "quote", "suggestion", "reasoning", "summary", "text", "detail"]);

/** Redacts JSON data. A secret that is recognised in one field is removed from all of them. */
export async function redactData<T>(data: T, known: readonly string[]): Promise<T> {
  const texts = new Set<string>();
  const json = JSON.stringify(data, (key, value: unknown) => {
    if (TEXT_FIELDS.has(key) && typeof value === "string" && value) texts.add(value);
    return value;
  });
  const secrets = await findSecrets([...texts], known);
  return JSON.parse(json, function (this: { status?: string }, key, value: unknown) {
    // A real path is the repository's, and findings are followed by it.
    const isText = TEXT_FIELDS.has(key) || (key === "path" && this.status === "rejected");
    if (typeof value !== "string" || !isText) return value;
    const redacted = redact(value, secrets);
    // Committing "[redacted]" would break the code.
    return key === "suggestion" && redacted !== value ? undefined : redacted;
  }) as T;
}
