import { sql } from "kysely";
import type { Testimony } from "../review/plan.js";
import { LIMITS } from "../util/limits.js";
import { insertFor, type OwningJob } from "./queries.js";
import type { Database, TestimonyRow } from "./schema.js";

/** What each repository's maintainers have explained. */
export class Testimonies {
  constructor(private readonly db: Database) {}

  /** Newest first. */
  async list(tenant: string): Promise<Testimony[]> {
    const rows = await this.db
      .selectFrom("testimony")
      .select(["number", "said"])
      .where("tenant", "=", tenant)
      .where("said", "!=", "")
      .orderBy("number", "desc")
      .execute();
    return rows.map(({ number, said }) => ({ ...JSON.parse(said), number }));
  }

  /** Returns its number, which is the same if that source is added again. Undefined once the job is gone. */
  async add(
    place: Pick<TestimonyRow, "tenant" | "installation" | "source">,
    said: Omit<Testimony, "number">,
    job?: OwningJob,
  ): Promise<number | undefined> {
    const { tenant, source } = place;
    const next = sql`(select coalesce(max(number), 0) + 1 from testimony where tenant = ${tenant})`;
    const row = { ...place, number: next, said: JSON.stringify(said) };
    let number: number | undefined;
    try {
      const stored = await insertFor(this.db, "testimony", row, job)
        .onConflict((conflict) => conflict.columns(["tenant", "source"]).doUpdateSet({ source }))
        .returning("number")
        .executeTakeFirst();
      number = stored?.number;
    } catch (error) {
      // Another of the repository's pull requests has just taken that number.
      if ((error as { constraint?: string }).constraint === "testimony_key") return this.add(place, said, job);
      throw error;
    }
    await this.#trim(tenant);
    return number;
  }

  /** The row stays, empty, so that its number is not given out again. False if there was nothing to remove. */
  async remove(tenant: string, number: number): Promise<boolean> {
    const { numUpdatedRows } = await this.db
      .updateTable("testimony")
      .set({ said: "" })
      .where("tenant", "=", tenant)
      .where("number", "=", number)
      .where("said", "!=", "")
      .executeTakeFirst();
    return numUpdatedRows > 0;
  }

  /** The oldest remarks on findings go first, since nobody asked for those to be kept. */
  async #trim(tenant: string): Promise<void> {
    const [newest, ...older] = await this.list(tenant);
    if (!newest) return;
    const ranked = [newest, ...older.toSorted((a, b) => Number(Boolean(a.finding)) - Number(Boolean(b.finding)))];
    const dropped = ranked.slice(LIMITS.testimonies).map(({ number }) => number);
    await this.db
      .deleteFrom("testimony")
      .where("tenant", "=", tenant)
      .where("number", "<", newest.number)
      .where((row) => row.or([row("said", "=", ""), ...dropped.map((number) => row("number", "=", number))]))
      .execute();
  }
}
