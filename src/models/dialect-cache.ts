import { isDeepStrictEqual } from "node:util";
import type { ModelSettings } from "../config/settings.js";
import { initialDialect } from "./dialect.js";
import type { Dialect } from "./protocol.js";

/** A provider can change, and nothing else would show that what it once refused now works. */
const KEEP_MS = 60 * 60_000;

/** Keeps the dialect that was learned from one model's refusals for later reviews. */
export class DialectCache {
  readonly #initial: Dialect;
  #kept?: { dialect: Dialect; until: number };

  constructor(settings: ModelSettings) {
    this.#initial = initialDialect(settings);
  }

  /** A review's own dialect. Call `keep` once a conversation has succeeded in it: until then it is a guess. */
  begin(): { dialect: Dialect; keep(): void } {
    let known = this.#kept && Date.now() < this.#kept.until ? this.#kept.dialect : this.#initial;
    const dialect = structuredClone(known);
    const keep = (): void => {
      // Credit is topped up. Tools are worth one refused request in each review, which is much weaker without them.
      const { affordable: _affordable, ...lasting } = { ...structuredClone(dialect), tools: known.tools };
      if (isDeepStrictEqual(lasting, known)) return;
      known = lasting;
      this.#kept = { dialect: lasting, until: Date.now() + KEEP_MS };
    };
    return { dialect, keep };
  }
}
