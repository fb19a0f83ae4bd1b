import * as z from "zod";
import { sum } from "../util/collections.js";
import { parseJson } from "../util/json.js";
import { hasTooManyItems, LIMITS } from "../util/limits.js";
import { Recent } from "../util/recent.js";
import { flatMapInTurns, ownTurn } from "../util/turns.js";
import { type Content, type ObjectStore, type Origin, weightOf } from "./objects.js";
import { decodeText } from "./text.js";
import type { Entry } from "./trees.js";

const notebook = z.object({
  cells: z.array(z.object({ cell_type: z.string(), source: z.union([z.array(z.string()), z.string()]) })),
});

export interface Cells {
  lines: string[];
  origins: Origin[];
}

const notebooks = new WeakMap<ObjectStore, Recent<Content | undefined>>();

/** Undefined if the file is no notebook, or too large for one. */
export function readNotebook(store: ObjectStore, entry: Entry): Promise<Content | undefined> {
  const byBlob = notebooks.get(store) ?? new Recent(LIMITS.cacheBytes, weightOf);
  notebooks.set(store, byBlob);
  return byBlob.get(entry.id, () => parseNotebook(store, entry));
}

async function parseNotebook(store: ObjectStore, entry: Entry): Promise<Content | undefined> {
  const size = await store.size(entry);
  if (size > LIMITS.notebookBytes) return undefined;
  const decoded = decodeText(await store.blob(entry));
  await ownTurn();
  if (!decoded) return undefined;
  const cells = hasTooManyItems(decoded.text) ? "oversize" : await readCells(decoded.text);
  if (!cells) return undefined;
  if (cells === "oversize") return { kind: "oversize", bytes: size, opening: "" };
  const bytes = Buffer.byteLength(cells.lines.join("\n"));
  if (bytes > LIMITS.fileBytes || cells.lines.length > LIMITS.fileLines)
    return { kind: "oversize", bytes, opening: "" };
  return { kind: "text", ...cells, encoding: decoded.encoding, bytes };
}

/** A Jupyter notebook's cells as a script, in Jupytext's percent format. Undefined if the text is no notebook. */
export async function readCells(json: string): Promise<Cells | "oversize" | undefined> {
  const data = parseJson(json);
  await ownTurn();
  if (!notebook.validate(data)) return undefined;
  const pieces = data.cells.flatMap(({ source }) => source);
  const isLong = sum(pieces.map(({ length }) => length)) > LIMITS.fileBytes;
  if (isLong || Math.max(pieces.length, data.cells.length) > LIMITS.fileLines) return "oversize";
  if (pieces.join("").split("\n", LIMITS.fileLines + 1).length > LIMITS.fileLines) return "oversize";
  await ownTurn();
  const numbered = numberStrings(json);
  await ownTurn();
  const again = parseJson(numbered);
  await ownTurn();
  const parsed = notebook.safeParse(again);
  if (!parsed.success) return undefined;
  const rows = await flatMapInTurns(parsed.data.cells.entries(), ([index, { cell_type, source }]) => {
    const type = unnumber(cell_type);
    const isCode = type.text === "code";
    const body = joinLines([source].flat().map(unnumber));
    return [
      { line: type.line, text: isCode ? "# %%" : `# %% [${type.text === "markdown" ? "markdown" : "raw"}]` },
      ...body.map(({ line, text }) => ({ line, text: isCode ? text : `# ${text}`.trimEnd() })),
    ].map((row) => ({ ...row, cell: index + 1 }));
  });
  return { lines: rows.map(({ text }) => text), origins: rows.map(({ cell, line }) => ({ cell, line })) };
}

interface Piece {
  line: number;
  text: string;
}

/** Starts each string value with the number of its line, since `JSON.parse` gives no positions. */
function numberStrings(json: string): string {
  const pieces: string[] = [];
  const mark = /["\n]/g;
  const colon = /\s*:/y;
  let [line, copied] = [1, 0];
  while (mark.test(json)) {
    const start = mark.lastIndex;
    if (json[start - 1] === "\n") {
      line++;
      continue;
    }
    mark.lastIndex = colon.lastIndex = endOfString(json, start);
    if (colon.test(json)) continue;
    pieces.push(json.slice(copied, start), `${line} `);
    copied = start;
  }
  return pieces.join("") + json.slice(copied);
}

/** Just past the closing quote, in valid JSON. A regular expression would overflow its stack on millions of escapes. */
function endOfString(json: string, start: number): number {
  let at = start;
  while (json[at] !== '"') at += json[at] === "\\" ? 2 : 1;
  return at + 1;
}

function unnumber(numbered: string): Piece {
  const space = numbered.indexOf(" ");
  return { line: Number(numbered.slice(0, space)), text: numbered.slice(space + 1) };
}

/** Jupyter stores one string for each line, but the format lets a cell be split anywhere. */
function joinLines(pieces: readonly Piece[]): Piece[] {
  const rows: Piece[] = [];
  let open: Piece | undefined;
  for (const { line, text } of pieces) {
    for (const [part] of text.matchAll(/[^\n]*\n|[^\n]+/g)) {
      if (!open) {
        open = { line, text: "" };
        rows.push(open);
      }
      open.text += part.replace(/\r?\n$/, "");
      if (part.endsWith("\n")) open = undefined;
    }
  }
  return rows;
}
