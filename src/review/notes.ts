import pLimit from "p-limit";
import { isGarbled, READS_AT_ONCE } from "../repo/objects.js";
import type { Snapshot } from "../repo/snapshot.js";
import { compareText, groupBy, unique } from "../util/collections.js";
import { listed } from "../util/words.js";
import { guidanceLimit } from "./conversation/briefing.js";
import { everyModel, type Plan } from "./plan.js";
import { fitRules } from "./rules.js";

/** A report's notes on what the models could not read. */

const MAX_NAMED = 5;
const MAX_UNSEEN = 10;

/** Code that no model could look up. What the change itself touches is among the skipped files. */
export function unseenNotes(snapshot: Snapshot, submodules: readonly string[]): string[] {
  const note = (start: string, all: readonly string[]): string[] => {
    const paths = all.filter((path) => !snapshot.changed(path));
    return paths.length > 0 ? [`${start}: ${firstFew(paths, MAX_UNSEEN)}.`] : [];
  };
  return [
    ...note("No model could see the code in a submodule", submodules),
    ...note("The models' tools had to leave out what git cannot read", snapshot.unreadable()),
    ...[...groupBy(snapshot.packages?.failures ?? [], ([, reason]) => reason)].flatMap(([reason, failed]) =>
      note(`No model could read a dependency, since ${reason}`, failed.map(([label]) => label).sort(compareText)),
    ),
  ];
}

export async function encodingNotes(
  snapshot: Snapshot,
  { files, guidance, lenses }: Pick<Plan, "files" | "guidance" | "lenses">,
): Promise<string[]> {
  const changed = await pLimit(READS_AT_ONCE).map(files, async ({ path, head }) =>
    isGarbled(await snapshot.read(head ? "head" : "base", path)) ? path : [],
  );
  const garbled = unique([
    ...changed.flat(),
    ...guidance.filter(({ text }) => text.includes("\ufffd")).map(({ file }) => file),
    ...lenses.filter(({ instructions }) => instructions.includes("\ufffd")).map(({ name }) => `lenses/${name}.md`),
  ]);
  return garbled.length > 0 ? [`Not UTF-8, so models could read only the ASCII: ${firstFew(garbled)}.`] : [];
}

/** The rule files that are `broken`, and those that are too long for some model. */
export function ruleNotes(
  plan: Pick<Plan, "guidance" | "panel" | "auditors">,
  broken: readonly { file: string; reason: string }[],
): string[] {
  const cuts = everyModel(plan).flatMap((model) => {
    const cut = fitRules(plan.guidance, guidanceLimit(model)).filter(({ rule, chars }) => chars < rule.text.length);
    return cut.length > 0 ? { model: model.id, files: firstFew(unique(cut.map(({ rule }) => rule.file))) } : [];
  });
  return [
    ...broken.slice(0, MAX_NAMED).map(({ file, reason }) => `Rules in \`${file}\` were not used: ${reason}.`),
    ...(broken.length > MAX_NAMED ? ["More rules were not used. `crosscheck doctor` lists them all."] : []),
    ...[...groupBy(cuts, ({ files }) => files)].map(
      ([files, alike]) =>
        `The rules are too long for ${firstFew(alike.map(({ model }) => model))}, so these may have been cut or left out: ${files}.`,
    ),
  ];
}

function firstFew(names: readonly string[], most = MAX_NAMED): string {
  const shown = names.slice(0, most).map((name) => `\`${name}\``);
  return listed(names.length > most ? [...shown, `${names.length - most} more`] : shown);
}
