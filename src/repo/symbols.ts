import type { Node } from "web-tree-sitter";
import { groupBy } from "../collections.js";
import type { Side } from "./diff.js";
import type { Match } from "./grep.js";
import type { Snapshot } from "./snapshot.js";
import { functionsAround, rangeOf, withSyntax } from "./syntax.js";

const MAX_PARSED_FILES = 60;
const NAME = /identifier$|^(name|constant|word|variable_name)$/;
const DEFINITION =
  /(_declaration|_definition|_item|_spec|_signature|declarator|_specifier)$|^(method|singleton_method|class|module)$/;
const IMPORT = /^(import|export)_specifier$|parameter/;
const CALL = /call|invocation|^(new|object_creation)_expression$|^command$|^jsx_(opening|self_closing)_element$/;
const ACCESS = /member|selector|attribute|field_expression|scoped|qualified|command_name/;

export interface Occurrence extends Match {
  /** `text` is a plain match, in a file that was not parsed. */
  role: "definition" | "call" | "reference" | "text";
  /** The last line of a definition. */
  endLine?: number;
  /** The name of the function that a call or reference is in. */
  within?: string;
}

/** Grep finds the files; their syntax trees tell definitions from calls, and drop comments and strings. */
export async function findSymbol(
  snapshot: Snapshot,
  side: Side,
  name: string,
  path?: string,
): Promise<{ occurrences: Occurrence[]; stopped: boolean }> {
  const { matches, stopped } = await snapshot.grep(side, { pattern: name, path, word: true });
  const occurrences: Occurrence[] = [];
  let parsed = 0;
  for (const [file, inFile] of groupBy(matches, (match) => match.path)) {
    const content = parsed < MAX_PARSED_FILES ? await snapshot.read(side, file) : undefined;
    const classified =
      content?.kind === "text"
        ? await withSyntax(file, content.lines, (root) => inFile.flatMap((match) => classify(root, match, name)))
        : undefined;
    if (classified) parsed++;
    occurrences.push(...(classified ?? inFile.map((match): Occurrence => ({ ...match, role: "text" }))));
  }
  return { occurrences, stopped: stopped !== undefined };
}

function classify(root: Node, match: Match, name: string): Occurrence[] {
  const row = match.line - 1;
  const nodes: Node[] = [];
  for (let column = match.text.indexOf(name); column >= 0; column = match.text.indexOf(name, column + 1)) {
    const node = root.descendantForPosition({ row, column }, { row, column: column + name.length });
    if (node?.text === name && NAME.test(node.type)) nodes.push(node);
  }
  const definition = nodes.map(definedBy).find((node) => node !== undefined);
  if (definition) return [{ ...match, role: "definition", endLine: rangeOf(definition).end }];
  if (!nodes[0]) return [];
  const within = functionsAround(nodes[0]).map(nameOf).find(Boolean);
  return [{ ...match, role: nodes.some(isCalled) ? "call" : "reference", within }];
}

function definedBy(node: Node): Node | undefined {
  const { parent } = node;
  if (!parent || IMPORT.test(parent.type)) return undefined;
  const fills = (field: string): boolean => parent.childForFieldName(field)?.id === node.id;
  // C++ names a method out of line as `Class::method`.
  if (parent.type === "qualified_identifier") return fills("name") ? definedBy(parent) : undefined;
  if (parent.type === "assignment") return fills("left") && functionsAround(node).length === 0 ? parent : undefined;
  if (!DEFINITION.test(parent.type) || !(fills("name") || fills("declarator"))) return undefined;
  return parent.type === "function_declarator" ? (parent.parent ?? parent) : parent;
}

function isCalled(node: Node): boolean {
  const isMember = node.parent && ACCESS.test(node.parent.type) && node.parent.endIndex === node.endIndex;
  const callee = isMember && !CALL.test(node.parent?.type ?? "") ? node.parent : node;
  const call = callee?.parent;
  if (!call || !CALL.test(call.type)) return false;
  return !["object", "receiver"].some((field) => call.childForFieldName(field)?.id === callee?.id);
}

function nameOf(fn: Node): string | undefined {
  const declarator = fn.childForFieldName("declarator")?.childForFieldName("declarator");
  const variable = fn.parent?.type === "variable_declarator" ? fn.parent.childForFieldName("name") : undefined;
  return (fn.childForFieldName("name") ?? declarator ?? variable)?.text;
}
