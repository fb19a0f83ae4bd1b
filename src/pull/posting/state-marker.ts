import { createHmac, timingSafeEqual } from "node:crypto";
import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import { marker, markersIn } from "../../forge/markers.js";
import type { PrState } from "../../review/state.js";
import { openState } from "../../review/stored-state.js";
import { compareText } from "../../util/collections.js";
import { shorterForms } from "./shorten-state.js";

/** The state shares one comment with the review, which must keep most of the room. */
const MAX_BYTES = 28_000;
const STATE = /<!-- crosscheck:state:([\w-]+)(?::([\w-]+))? -->/;

/** The pull request's state as a hidden comment, so that it outlives the server's own data. */
export function encodeState(state: PrState, key: string | undefined): string {
  let data = "";
  for (const kept of shorterForms(state)) {
    const json = JSON.stringify(kept, inKeyOrder);
    const params = {
      [constants.BROTLI_PARAM_QUALITY]: 6,
      [constants.BROTLI_PARAM_SIZE_HINT]: json.length,
      // Setting up a larger window than the text needs is most of the work.
      [constants.BROTLI_PARAM_LGWIN]: Math.min(22, Math.max(16, Math.ceil(Math.log2(json.length)))),
    };
    data = brotliCompressSync(json, { params }).toString("base64url");
    if (data.length <= MAX_BYTES) break;
  }
  return marker("state", data, ...(key ? [sign(data, key)] : []));
}

/** Undefined when the state is missing, damaged or forged, which costs a full review and nothing else. */
export function decodeState(body: string, key: string | undefined): PrState | undefined {
  // We write it last, after any text of a model's, but a maintainer can type below it.
  const [, data, signature = ""] = STATE.exec(markersIn(body).findLast((each) => STATE.test(each)) ?? "") ?? [];
  if (!data) return undefined;
  try {
    if (key && !timingSafeEqual(Buffer.from(signature), Buffer.from(sign(data, key)))) return undefined;
    const json = brotliDecompressSync(Buffer.from(data, "base64url"), { maxOutputLength: 20_000_000 });
    return openState(JSON.parse(json.toString()));
  } catch {
    return undefined;
  }
}

/** Loading reorders the keys, and the same state must give the same comment. */
function inKeyOrder(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b)));
}

function sign(data: string, key: string): string {
  return createHmac("sha256", key).update(data).digest("base64url");
}
