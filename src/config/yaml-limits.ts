import { type Document, isAlias, isCollection, isPair, Lexer, LineCounter, parseDocument } from "yaml";
import { sum } from "../util/collections.js";
import { formatBytes, LIMITS } from "../util/limits.js";
import { grouped } from "../util/words.js";

type ParsedYaml = { document: Document; lineAt(offset: number): number } | { overLimit: string; fix: string };

/** Parses YAML that anyone may have written. A document without `errors` is safe to turn into data. */
export function parseWithinLimits(text: string, options?: { uniqueKeys: boolean; merge: boolean }): ParsedYaml {
  if (hasTooManyTokens(text)) {
    return {
      overLimit: `is over the limit of ${grouped(LIMITS.yamlTokens)} keys, values and marks`,
      fix: "Shorten it.",
    };
  }
  const lineCounter = new LineCounter();
  // A pretty error copies its line, however many errors that line has.
  const document = parseDocument(text, { ...options, lineCounter, prettyErrors: false, logLevel: "error" });
  const overLimit = document.errors.length === 0 && expansionProblem(document);
  if (overLimit) return { overLimit, fix: "Write the values out plainly." };
  // An unclosed bracket is noticed at the end of the file, past any empty lines.
  return { document, lineAt: (offset) => lineCounter.linePos(Math.min(offset, text.trimEnd().length)).line };
}

/** The parser compares each key with every other. */
function hasTooManyTokens(text: string): boolean {
  let count = 0;
  for (const _ of new Lexer().lex(text)) if (++count > LIMITS.yamlTokens) return true;
  return false;
}

/** What a value costs beside its text, as characters. */
const VALUE_CHARS = 20;

/** Why a document must not be turned into data. Aliases of aliases, and keys in keys, grow exponentially. */
function expansionProblem(document: Document): string | undefined {
  const sizes = new Map<unknown, number>();
  let [aliases, repeated] = [0, 0];
  function sizeOf(node: unknown): number {
    if (isAlias(node)) {
      // Resolving an alias walks the whole document.
      const target = ++aliases > LIMITS.yamlAliases ? undefined : node.resolve(document);
      // One that has no size yet holds this alias.
      const size = target ? (sizes.get(target) ?? Infinity) : 0;
      repeated += size;
      return size;
    }
    if (isPair(node)) {
      const key = sizeOf(node.key);
      // Such a key is turned into text, with the escapes of the keys inside it escaped again.
      const added = isCollection(node.key) ? key : 0;
      repeated += added;
      return key + added + sizeOf(node.value);
    }
    const size = VALUE_CHARS + (isCollection(node) ? sum(node.items.map(sizeOf)) : String(node).length);
    sizes.set(node, size);
    return size;
  }
  sizeOf(document.contents);
  if (aliases > LIMITS.yamlAliases) return `has over ${LIMITS.yamlAliases} aliases`;
  return repeated > LIMITS.configBytes
    ? `repeats over ${formatBytes(LIMITS.configBytes)} through aliases or nested keys`
    : undefined;
}
