import { afterAll, beforeAll, describe, onTestFinished } from "vitest";
import type { Entry } from "../../src/review/conversation/meter.js";
import { NO_SPEND, type Spend } from "../../src/review/usage.js";
import type { HeldJob, NewJob, Outcome } from "../../src/store/queue.js";
import type { RunRow } from "../../src/store/schema.js";
import { openStore, type Store } from "../../src/store/store.js";
import { tempDir } from "../support/fixtures.js";
import { TestPostgres, withPostgres } from "../support/postgres.js";

export interface Place {
  dataDir: string;
  databaseUrl?: string;
}

export interface Mode {
  name: "embedded" | "postgres";
  /** Somewhere new and empty to keep a store. */
  place(): Promise<Place>;
}

/** Declares the same tests for both modes, and further ones that have the database server in hand. */
export function inBothModes(both: (mode: Mode) => void, shared?: (mode: Mode, server: () => TestPostgres) => void) {
  describe("embedded", () => both({ name: "embedded", place: async () => ({ dataDir: tempDir() }) }));
  describe.runIf(withPostgres())("on PostgreSQL", () => {
    let server: TestPostgres;
    beforeAll(async () => {
      server = await TestPostgres.start();
    });
    afterAll(() => server?.remove());
    const mode: Mode = {
      name: "postgres",
      place: async () => ({ dataDir: tempDir(), databaseUrl: await server.database() }),
    };
    both(mode);
    shared?.(mode, () => server);
  });
}

export async function open(place: Place) {
  const store = await openStore(place);
  onTestFinished(() => store.close());
  return store;
}

/** Starts the next job, and keeps it running until the test ends. */
export function hold({ queue }: Store) {
  const ended = new Promise<Outcome>((resolve) => onTestFinished(() => resolve({ ending: "handed_back" })));
  return new Promise<HeldJob>((resolve, reject) => {
    const run = (held: HeldJob) => {
      resolve(held);
      return ended;
    };
    queue.consume("work", 1, { accepts: () => true, run }).catch(reject);
  });
}

export const OWNER = { lane: "github/1#1", tenant: "github/1", installation: "github/7" };

/** A job in a lane of its own, unless `fields` names one. */
export function job(id: string, fields: Partial<NewJob> = {}): NewJob {
  return { ...OWNER, id, kind: "work", lane: id, head: null, payload: "{}", delayMs: 0, ...fields };
}

export function run(id: string, fields: Partial<RunRow> = {}): RunRow {
  const texts = { repo: "acme/shop", head: "a", verdict: "clean", report: "{}", timeline: "[]" };
  return { ...OWNER, ...texts, id, number: 1, started_at: Date.now(), ended_at: Date.now(), ...fields };
}

/** Spending that belongs to no run, as all of release 0.1.0's does. */
export function spend({ records }: Pick<Store, "records">, installation: string, entry: Spend & Partial<Entry>) {
  const payer = { attempt: installation, installation, tenant: "", repo: "", number: 0 };
  return records.addSpend(payer, { at: Date.now(), model: "", unknown: NO_SPEND, ...entry });
}
