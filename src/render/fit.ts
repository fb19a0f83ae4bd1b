import { remember } from "../util/collections.js";
import { ownTurn } from "../util/turns.js";
import { blocks, type Detail, FULL_DETAIL } from "./markdown.js";
import { intercepting, type Sanitiser } from "./sanitise.js";

/** GitHub names 65,536 characters as its limit; counting bytes is safe under any way of counting. */
export const MAX_COMMENT_BYTES = 65_000;
const LESS_DETAIL: readonly Detail[] = [
  { textChars: 1200, code: true, items: 100, rows: 300 },
  { textChars: 600, code: false, items: 50, rows: 300 },
  { textChars: 250, code: false, items: 15, rows: 200 },
  { textChars: 150, code: false, items: 3, rows: 200 },
  { textChars: 100, code: false, items: 0, rows: 100 },
  { textChars: 100, code: false, items: 0, rows: 30 },
  { textChars: 0, code: false, items: 0, rows: 5 },
];
const SHORTENED = "<sub>Shortened to fit a comment. `crosscheck review --format json` gives all of it.</sub>";

export type Render = (detail: Detail) => string;

/**
 * Renders with less and less detail until the comment fits. Nothing is ever cut after rendering. A comment can hold
 * hundreds of texts, so each is sanitised once, in its own turn of the event loop.
 */
export async function fit(render: Render, maxBytes = MAX_COMMENT_BYTES): Promise<string> {
  const caches = new Map<Sanitiser, Map<string, string>>();
  const cached = (sanitise: Sanitiser, text: string): string => {
    const cache = remember(caches, sanitise, () => new Map());
    return remember(cache, text, () => sanitise(text));
  };
  let comment = "";
  for (const detail of [FULL_DETAIL, ...LESS_DETAIL]) {
    const whole = (): string => blocks(render(detail), detail !== FULL_DETAIL && SHORTENED);
    const texts: [Sanitiser, string][] = [];
    // The draft is only measured. What is too long before its texts are escaped is not worth escaping.
    const draft = intercepting((sanitise, text) => {
      texts.push([sanitise, text]);
      return text;
    }, whole);
    await ownTurn();
    if (Buffer.byteLength(draft) > maxBytes && detail !== LESS_DETAIL.at(-1)) continue;
    for (const [sanitise, text] of texts) {
      cached(sanitise, text);
      await ownTurn();
    }
    comment = intercepting(cached, whole);
    if (Buffer.byteLength(comment) <= maxBytes) break;
  }
  return comment;
}
