import { columns } from "../../render/columns.js";
import { tokenCount } from "../../render/units.js";
import { groupBy } from "../../util/collections.js";
import { UsageError } from "../../util/errors.js";
import { plural } from "../../util/words.js";
import type { Dialogue } from "./dialogue.js";
import type { ListedModel } from "./endpoints.js";
import { hasKnownFamily } from "./proposal.js";

const MAX_ROWS = 24;
/** One long name must not push every row's columns off the screen. */
const MAX_PADDING = 48;

/** The numbered list of models. A model keeps its number in every view of it. */
export class Menu {
  readonly #models: readonly ListedModel[];
  readonly #dialogue: Dialogue;
  readonly #named: (id: string) => ListedModel;

  constructor(models: readonly ListedModel[], dialogue: Dialogue, named: (id: string) => ListedModel) {
    this.#models = models;
    this.#dialogue = dialogue;
    this.#named = named;
  }

  /** Shows every model, or of a long list the `proposed` ones and the first few of each family. */
  async show(proposed: readonly ListedModel[]): Promise<void> {
    const all = this.#models;
    if (all.length <= MAX_ROWS) return this.#dialogue.say(...this.#table(all));
    const families = [...groupBy(all, (model) => hasKnownFamily(model) && model.family).values()];
    const leading = [0, 1, 2].flatMap((place) => families.flatMap((members) => members[place] ?? []));
    const shown = [...new Set([...proposed, ...leading, ...all])].slice(0, MAX_ROWS);
    await this.#dialogue.say(
      ...this.#table(all.filter((model) => shown.includes(model))),
      `${shown.length} of ${plural(all.length, "model")}. Type part of a name to search, or "all".`,
    );
  }

  /** Asks until the answer names models. */
  async choose(role: "Panel" | "Auditor", proposed: readonly ListedModel[]): Promise<readonly ListedModel[]> {
    const fallback = proposed.map((model) => this.#numberOf(model)).join(", ") || "none";
    for (;;) {
      const answer = await this.#dialogue.ask(`${role} [${fallback}]: `);
      if (answer === "") return proposed;
      if (/^none$/i.test(answer) && role === "Auditor") return [];
      try {
        const words = answer.match(/[^\s,]+/g) ?? [answer];
        if (/^all$/i.test(answer)) await this.#dialogue.say(...this.#table(this.#models));
        else return words.map((word) => this.#find(word));
      } catch (error) {
        if (!(error instanceof UsageError)) throw error;
        await this.#dialogue.say(error.message);
      }
    }
  }

  #find(word: string): ListedModel {
    const numbered = /^\d+$/.test(word) ? this.#models[Number(word) - 1] : undefined;
    const lower = word.toLowerCase();
    const byName = this.#models.filter(({ name }) => name.toLowerCase() === lower);
    const byId = this.#models.find(({ id }) => id.toLowerCase() === lower);
    const exact = numbered ?? byId ?? (byName.length === 1 ? byName[0] : undefined);
    if (exact) return exact;
    if (/^\d+$/.test(word)) throw new UsageError(`There is no model ${word}. Choose from 1 to ${this.#models.length}.`);

    const found = this.#models.filter(({ id, family }) => id.toLowerCase().includes(lower) || family === lower);
    if (found.length === 0 && word.includes("/")) return this.#named(word);
    if (found.length === 0) throw new UsageError(`No model matches "${word}".`);
    const more = found.length > MAX_ROWS ? [`${found.length - MAX_ROWS} more match. Type more of the name.`] : [];
    throw new UsageError([...this.#table(found.slice(0, MAX_ROWS)), ...more].join("\n"));
  }

  #numberOf(model: ListedModel): number {
    return this.#models.indexOf(model) + 1;
  }

  #table(models: readonly ListedModel[]): string[] {
    const dollars = (usd: number): string => `$${Number(usd.toPrecision(3))}`;
    const rows = [
      ["#", "Model", "Family", "Context", "In / out per 1M"],
      ...models.map((model) => [
        String(this.#numberOf(model)),
        model.id,
        hasKnownFamily(model) ? model.family : "?",
        model.context ? tokenCount(model.context) : "?",
        model.price ? `${dollars(model.price.input)} / ${dollars(model.price.output)}` : "?",
      ]),
    ];
    return columns(rows, MAX_PADDING).map((row) => `  ${row}`);
  }
}
