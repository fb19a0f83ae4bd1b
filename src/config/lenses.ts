import path from "node:path";
import type { Lens } from "../review/plan.js";
import { listAssets, readAsset } from "../util/assets.js";
import { PolicyError } from "../util/errors.js";
import { capitalise } from "../util/words.js";
import { section, text } from "./schema.js";
import { parseYaml } from "./yaml.js";

export const CUSTOM_LENS_FOLDER = ".github/crosscheck/lenses";

const ANY_KEY = /^/;

/** Other keys are left to other tools, which often share such files. */
const frontMatter = section(
  {
    title: text.refine((title) => title.length <= 40, "must be at most 40 characters.").optional(),
    emoji: text.refine((emoji) => /^[^\w\s<>&@#]{1,12}$/u.test(emoji), "must be one emoji, such as 🔒.").optional(),
  },
  { ignores: () => true },
);

export function lensName(nameOrPath: string): string {
  const name = path.posix.basename(nameOrPath).toLowerCase();
  return name.replace(/\.md$/, "").replace(/[\s_]+/g, "-");
}

export function builtInLensNames(): string[] {
  return listAssets("lenses").map(lensName);
}

export function builtInLens(name: string): Lens {
  return parseLens(`lenses/${name}.md`, readAsset(`lenses/${name}.md`));
}

export function parseLens(file: string, saved: string): Lens {
  const content = saved.replace(/\r\n?/g, "\n");
  const errorFor = (problem: string): Error => new PolicyError(`${file}: ${problem}`);
  const name = lensName(file);
  // The name travels in an HTTP header.
  if (!/^[a-z0-9][a-z0-9.-]*$/.test(name)) throw errorFor("name the file with ASCII letters, digits and dashes only.");

  const opening = /^\s*---[^\S\n]*\n/.test(content);
  const header = /^(\s*---[^\S\n]*\n(?:[^\n]*\n)*?)---[^\S\n]*(?:\n|$)/.exec(content);
  if (opening && !header) throw errorFor("the front matter is not closed. End it with a line of `---`.");
  const { title, emoji } = parseYaml(header?.[1]?.replace(/^.*---.*/m, "") ?? "", frontMatter, errorFor, ANY_KEY);
  const instructions = content.slice(header?.[0].length ?? 0).trim();
  if (!instructions) throw errorFor("holds no instructions. Say what to look for, below the front matter.");

  return { name, title: title ?? capitalise(name.replaceAll("-", " ")), emoji: emoji ?? "🔎", instructions };
}
