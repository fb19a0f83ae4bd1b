import { type Document, isMap, isNode, isPair, isScalar, isSeq, type Node, visit } from "yaml";
import type * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { messageOf } from "../util/errors.js";
import { LIMITS } from "../util/limits.js";
import { grouped } from "../util/words.js";
import { fold, SEVERAL, THOUSANDS, withoutBraces } from "./schema.js";
import { parseWithinLimits } from "./yaml-limits.js";

/** The folded keys of lists whose items are sentences. */
const PROSE_LISTS = /^(instructions|skiptitles)$/;
const NOT_UTF8 = "is not UTF-8. Save the file as UTF-8.";
const QUOTE_GLOBS = 'Put a value that starts with * or ! in quotes, as in "*.md".';

/** Makes the error for a problem in one file. */
type ErrorFactory = (problem: string) => Error;

/**
 * Parses a YAML file against a schema. Each problem names its line, its key and what is expected.
 * `freeText` matches the folded keys that hold none of our lists or numbers, and so mean just what YAML says.
 */
export function parseYaml<T>(saved: string, schema: z.ZodType<T>, errorFor: ErrorFactory, freeText: RegExp): T {
  // Editors and web pages leave lone carriage returns and no-break spaces, which YAML reads as text.
  const text = saved
    .replace(/\r\n?/g, "\n")
    .replace(/^[ \u00a0]*(-|(-[ \u00a0]+)?[\w-]+:)?\u00a0+/gm, (run) => run.replaceAll("\u00a0", " "));
  const parsed = parseWithinLimits(text);
  if ("overLimit" in parsed) throw errorFor(`${parsed.overLimit}. ${parsed.fix}`);
  const { document, lineAt } = parsed;
  const garbled = text.includes("\ufffd");
  const syntax = document.errors[0] ?? document.warnings[0];
  if (syntax) {
    const line = lineAt(syntax.pos[0]);
    const problem = describeSyntax(syntax.code, syntax.message, text.split("\n")[line - 1] ?? "");
    throw errorFor(`line ${line}: ${problem}${garbled ? `\nThe cause may be that it ${NOT_UTF8}` : ""}`);
  }

  const errorAt = ({ range }: Node, problem: string): Error => errorFor(`line ${lineAt(range?.[0] ?? 0)}: ${problem}`);
  const aliased = new Set<unknown>();
  visit(document, {
    Alias(_, node) {
      const source = node.resolve(document);
      if (!source) throw errorAt(node, `is not valid YAML. ${QUOTE_GLOBS}`);
      aliased.add(source);
    },
    Scalar(_, node) {
      // Comments may be in any encoding, but a garbled glob would silently match nothing.
      if (garbled && /\P{ASCII}/u.test(String(node.value))) throw errorAt(node, NOT_UTF8);
    },
  });
  // An alias can carry what is under such a key into one of our lists.
  const isFreeText = (path: readonly unknown[]): boolean => {
    const at = path.findLastIndex((each) => isPair(each) && freeText.test(fold(String(each.key))));
    return at >= 0 && !path.slice(at).some((each) => aliased.has(each));
  };
  // These mistakes are valid YAML. They would leave a `never_send` that hides nothing, or a cap that is far too low.
  visit(document, {
    Scalar(place, node, ancestors) {
      if (node.type !== "PLAIN" || !node.range || isFreeText([...ancestors, node])) return;
      const written = text.slice(node.range[0], node.range[1]);
      // Only quotes tell a name with a comma from `- a, b`, which was meant as two items.
      const hasComma = typeof place === "number" && /[,;]\s/.test(withoutBraces(written));
      if (hasComma && !PROSE_LISTS.test(fold(String(ancestors.findLast(isPair)?.key)))) {
        throw errorAt(node, `${SEVERAL} Give each its own line, or put one name in quotes.`);
      }
      // YAML would join these lines with spaces, and so make one value of a list that lacks its dashes.
      if (written.includes("\n")) node.value = written.replace(/\s+/g, (gap) => (gap.includes("\n") ? "\n" : gap));
      if (THOUSANDS.test(written)) node.value = written;
    },
  });

  const result = schema.safeParse(toData(document, errorFor) ?? {});
  if (result.success) return result.data;
  const problems = result.error.issues.slice(0, 5).map(({ path, message }) => {
    const start = startOf(document.contents, path);
    const line = start === undefined ? "" : `line ${lineAt(start)}: `;
    return path.length > 0 ? `${line}\`${toDotPath(path)}\` ${message}` : `the file ${message}`;
  });
  throw errorFor(problems.join("\n"));
}

/** Where the last key or item of `path` that the file has begins, however its keys are spelled. */
function startOf(node: unknown, [step, ...rest]: readonly PropertyKey[]): number | undefined {
  if (step === undefined) return undefined;
  const matches = (key: unknown): boolean => isScalar(key) && fold(String(key.value)) === fold(String(step));
  const pair = isMap(node) ? node.items.find(({ key }) => matches(key)) : undefined;
  const item = isSeq(node) ? node.items[Number(step)] : undefined;
  const place = pair?.key ?? item;
  return startOf(pair?.value ?? item, rest) ?? (isNode(place) ? place.range?.[0] : undefined);
}

function describeSyntax(code: string, message: string, line: string): string {
  if (line.startsWith("```")) return "is a Markdown code fence. Remove it, and the one at the end.";
  if (code === "TAB_AS_INDENT") return "is indented with a tab. YAML needs spaces.";
  if (code === "DUPLICATE_KEY") return `repeats the key \`${line.split(":")[0]?.trim()}\`. Keep one.`;
  if (code === "MULTIPLE_DOCS") return "starts a second YAML document. Remove the `---`.";
  const fix = /(^|[\s[,])[*!]/.test(line) ? QUOTE_GLOBS : "Check its indentation, quotes and brackets.";
  // The parser's message can quote the line, which in a settings file may hold a key.
  return `is not valid YAML (${message.split(/:|\n/)[0]}). ${fix}`;
}

function toData(document: Document, errorFor: ErrorFactory): unknown {
  try {
    const data: unknown = document.toJS();
    // Aliases repeat values, and a text between commas can be a list.
    const written = JSON.stringify(data);
    if (written.split(/,|\\n/, LIMITS.yamlValues + 1).length <= LIMITS.yamlValues) return data;
  } catch (error) {
    throw errorFor(`${messageOf(error).split("\n")[0]}. Write the values out.`);
  }
  throw errorFor(`is over the limit of ${grouped(LIMITS.yamlValues)} values. Shorten it.`);
}
