import type { Claim } from "./claims.js";

const MIN_WAIT_MS = 1000;

/**
 * Starts the audit when the panel has gone quiet but is not done, so that one slow model does not hold back the rest.
 * A ruling is reused only if the final question and judge are the same, so it waits for a real lull: half as long
 * again as the panel has taken so far.
 */
export class HeadStart {
  readonly #audit: (claims: readonly Claim[]) => Promise<unknown>;
  readonly #started = performance.now();
  readonly #claims: Claim[] = [];
  #timer?: NodeJS.Timeout;

  constructor(audit: (claims: readonly Claim[]) => Promise<unknown>) {
    this.#audit = audit;
  }

  add(claims: readonly Claim[]): void {
    this.#claims.push(...claims);
    this.stop();
    if (this.#claims.length === 0) return;
    const lull = Math.max(MIN_WAIT_MS, (performance.now() - this.#started) / 2);
    // The final audit meets any failure again, and reports it.
    this.#timer = setTimeout(() => this.#audit([...this.#claims]).catch(() => {}), lull);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}
