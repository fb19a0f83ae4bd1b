import { randomUUID } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Document, isMap, isNode, isScalar, parseDocument, visit } from "yaml";
import { readSettingsFile, type SettingsFile } from "../../config/settings-file.js";
import type { Ecosystem } from "../../packages/pins.js";
import { decodeText } from "../../repo/text.js";
import { messageOf, UsageError } from "../../util/errors.js";

export type Chosen = Pick<SettingsFile, "models" | "auditor" | `${Ecosystem}_registry`>;

/** The settings in a file that need not exist yet. */
export function readSaved(file: string): SettingsFile {
  if (!existsSync(file)) return {};
  if (!statSync(file).isFile()) throw new UsageError(`${file} is not a file. Check --config.`);
  return readSettingsFile({}, file);
}

/** Sets the given keys and keeps the rest. The file is replaced whole or not at all, and only its owner can read it. */
export function saveSettings(file: string, chosen: Chosen): void {
  const expected = { ...readSaved(file), ...chosen };
  const exists = existsSync(file);
  // A file that is linked from the user's dotfiles stays linked.
  const target = exists ? realpathSync(file) : file;
  const draft = `${target}.${randomUUID()}.tmp`;
  try {
    const text = exists ? (decodeText(readFileSync(target))?.text ?? "") : "";
    if (text.includes("\ufffd")) throw new Error("it is not UTF-8, so its comments would be damaged");
    mkdirSync(path.dirname(target), { recursive: true, mode: 0o700 });
    writeFileSync(draft, edited(text, chosen), { mode: 0o600, flag: "wx" });
    if (!isDeepStrictEqual(readSettingsFile({}, draft), expected)) throw new Error("other settings would change");
    renameSync(draft, target);
  } catch (error) {
    if (existsSync(draft)) rmSync(draft);
    const lines = Object.entries(chosen).map(([key, value]) => `\n  ${key}: ${JSON.stringify(value)}`);
    throw new UsageError(`Cannot write ${file} (${messageOf(error)}). Put this in it yourself:${lines.join("")}`);
  }
}

function edited(text: string, chosen: Chosen): string {
  const document: Document = parseDocument(text.replace(/\r\n?/g, "\n"));
  if (!isMap(document.contents)) document.contents = replacement(document, {}, document.contents);
  for (const [name, value] of Object.entries(chosen)) {
    const keys = isMap(document.contents) ? document.contents.items.map(({ key }) => key) : [];
    const key = keys.find((each) => isScalar(each) && String(each.value).toLowerCase() === name) ?? name;
    document.set(key, replacement(document, value, document.get(key, true)));
  }
  const result = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  return text.includes("\r\n") ? result.replaceAll("\n", "\r\n") : result;
}

/** A node for `value`, under the comments of the node that it replaces. */
function replacement(document: Document, value: object | string, replaced: unknown): Document["contents"] {
  const comments: unknown[] = [];
  if (isNode(replaced)) visit(replaced, { Node: (_, node) => void comments.push(node.commentBefore, node.comment) });
  return Object.assign(document.createNode(value), { commentBefore: comments.filter(Boolean).join("\n") });
}
