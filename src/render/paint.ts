import { styleText } from "node:util";

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan" | "magenta";
export type Paint = (style: Style, text: string) => string;

export function painter(colour: boolean): Paint {
  // The caller has chosen for its own stream; newer versions of Node would ask standard output again.
  const style = styleText as (format: Style, text: string, options: { validateStream: boolean }) => string;
  return (name, text) => (colour ? style(name, text, { validateStream: false }) : text);
}

/** Breaks plain text at spaces. A word longer than the width, such as a path, stays whole. */
export function wrap(text: string, width: number): string[] {
  const row = new RegExp(`.{1,${Math.max(20, width)}}(?: +|$)|\\S+ *`, "gu");
  return text.split("\n").flatMap((paragraph) => paragraph.match(row)?.map((each) => each.trimEnd()) ?? [""]);
}
