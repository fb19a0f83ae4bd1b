import { plainText } from "../literal.js";

class Markup {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }
}

/** Only the `html` tag makes one, so every string that reaches a page is escaped. */
export type Html = Markup;
export type Content = Html | string | number | false | undefined | readonly Content[];

/** Values may stand between tags, or inside a quoted attribute. */
export function html(literals: TemplateStringsArray, ...values: readonly Content[]): Html {
  return new Markup(literals.map((literal, at) => literal + render(values[at])).join(""));
}

function render(content: Content): string {
  if (content instanceof Markup) return content.toString();
  if (Array.isArray(content)) return content.map(render).join("");
  if (content === false || content === undefined) return "";
  return plainText(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
