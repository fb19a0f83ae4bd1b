import type { Conversation } from "../review/conversation/conversation.js";
import type { Entry } from "../review/conversation/meter.js";
import { groupBy } from "../util/collections.js";
import { listed, plural } from "../util/words.js";

/** What a running attempt is waiting for, in words for the dashboard. */
export class Activity {
  isProving = false;
  /** The conversations that are open, and since when. */
  readonly #open = new Map<Conversation<unknown>, Date>();
  /** For each model, how many requests in a row were not accepted, which tells an outage from a model that hangs. */
  readonly #refused = new Map<string, number>();

  async during<T>(conversation: Conversation<unknown>, work: () => Promise<T>): Promise<T> {
    this.#open.set(conversation, new Date());
    return work().finally(() => this.#open.delete(conversation));
  }

  onCharge({ model, usage, tokens }: Entry): void {
    if (usage) this.#refused.delete(model);
    // A reservation is refunded whole only if its request was not accepted.
    else if (tokens < 0) this.#refused.set(model, (this.#refused.get(model) ?? 0) + 1);
  }

  describe(): string {
    const models = [...groupBy(this.#open, ([{ model }]) => model)].map(([model, open]) => {
      const tasks = [...groupBy(open, ([{ task }]) => task)].map(([task, { length }]) => plural(length, task));
      const refused = this.#refused.get(model);
      const trouble = refused ? `; ${plural(refused, "request")} refused or not delivered` : "";
      return `${model} (${tasks.join(", ")}, since ${open[0]?.[1].toISOString().slice(11, 19)} UTC${trouble})`;
    });
    return listed(models) || (this.isProving ? "tests in the sandbox" : "the code host");
  }
}
