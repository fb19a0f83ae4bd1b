import { isDeepStrictEqual } from "node:util";
import type { ModelSettings } from "../config/settings.js";
import { initialDialect } from "./dialect.js";
import type { Dialect } from "./protocol.js";

/** A provider can change, and nothing else would show that what it once refused now works. */
const KEEP_MS = 60 * 60_000;

/** Keeps the dialect that was learned from each model's refusals for later reviews. */
export class DialectCache {
  readonly #kept = new Map<string, { dialect: Dialect; until: number }>();

  /** A review's own dialect. Call `keep` once a conversation has succeeded in it: until then it is a guess. */
  begin(model: ModelSettings): { dialect: Dialect; keep(): void } {
    const kept = this.#kept.get(model.id);
    let known = kept && Date.now() < kept.until ? kept.dialect : initialDialect(model);
    const dialect = structuredClone(known);
    const keep = (): void => {
      // Credit is topped up. Tools are worth one refused request in each review, which is much weaker without them.
      const { affordable: _affordable, ...lasting } = { ...structuredClone(dialect), tools: known.tools };
      if (isDeepStrictEqual(lasting, known)) return;
      known = lasting;
      this.#kept.set(model.id, { dialect: lasting, until: Date.now() + KEEP_MS });
    };
    return { dialect, keep };
  }
}
