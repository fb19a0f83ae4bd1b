import { join } from "node:path";
import pLimit from "p-limit";
import { matchGlobs } from "../config/globs.js";
import { lensName } from "../config/lenses.js";
import { readNeverSend } from "../config/never-send.js";
import { choosePanel, type Policy } from "../config/policy.js";
import { isPolicyFile } from "../config/policy-file.js";
import { RULE_FILE } from "../config/rule-formats.js";
import { readRules } from "../config/rules.js";
import type { Settings } from "../config/settings.js";
import { TrustedFiles } from "../config/trusted.js";
import type { ModelPool } from "../models/pool.js";
import { lockChanges, lockNotes } from "../packages/changes.js";
import { Dependencies } from "../packages/dependencies.js";
import { findCopies } from "../repo/copies.js";
import { type ChangedFile, listChangedFiles } from "../repo/diff.js";
import { MaskedFiles } from "../repo/masked-files.js";
import { isGarbled, READS_AT_ONCE } from "../repo/objects.js";
import { askInTurns, Snapshot } from "../repo/snapshot.js";
import type { Source } from "../repo/source.js";
import { guidanceLimit } from "../review/conversation/briefing.js";
import type { Lens, Plan, Request } from "../review/plan.js";
import { everyModel } from "../review/plan.js";
import { fitRules, isCut } from "../review/rules.js";
import { chooseScope, type ScopeRules, splitRename } from "../review/scope/scope.js";
import type { Masker } from "../secrets/mask.js";
import { groupBy, unique } from "../util/collections.js";
import { hashOf } from "../util/hash.js";
import { filterInTurns, flatMapInTurns } from "../util/turns.js";
import { listed, plural } from "../util/words.js";

const MAX_NAMED = 5;

export interface Prepared {
  snapshot: Snapshot;
  plan: Plan;
}

/** Puts the operator's settings, the repository's policy and the change together, without calling a model. */
export async function prepare(
  source: Source,
  policy: Policy,
  request: Request,
  settings: Settings,
  pool: ModelPool,
  masker: Masker,
): Promise<Prepared> {
  const { store, base, head } = source;
  // Before any work starts: if this throws, nobody would be waiting for that work to fail.
  const seated = choosePanel(policy, settings.panel);
  const [neverSend, trusted, changed, panel, auditors] = await Promise.all([
    readNeverSend(source, policy),
    TrustedFiles.open(store, source.trusted),
    listChangedFiles(store, base, head),
    Promise.all(seated.map((model) => pool.describe(model))),
    Promise.all(settings.auditors.map((model) => pool.describe(model))),
  ]);
  const listedBy = await askInTurns(changed, neverSend.hiddenBy);
  const copies = await findCopies(store, source, changed, (path) => listedBy(path) !== undefined);
  const hiddenBy: ScopeRules["hiddenBy"] = (path) => listedBy(path) ?? (copies.has(path) ? "copy" : undefined);
  const hides = (path: string): boolean => hiddenBy(path) !== undefined;
  const touched = new Set(changed.flatMap(({ path, basePath }) => [path, basePath]));
  const paths = [...touched];
  const [lenses, written, attributes] = await Promise.all([
    trusted.lenses(request.only ?? [...policy.lenses, ...(request.lenses ?? [])], policy.file, hides),
    readRules(store, source.trusted, policy, hides, paths),
    trusted.attributes(paths),
  ]);

  const rules: ScopeRules = {
    included: policy.include ? matchGlobs(policy.include) : () => true,
    ignored: matchGlobs(policy.ignore),
    generated: matchGlobs(policy.generated),
    selected: source.selects ?? (() => true),
    hiddenBy,
    attributes,
  };
  const files = await flatMapInTurns(changed, (file) =>
    hides(file.path) || hides(file.basePath) ? file : splitRename(file, rules),
  );
  const masked = new MaskedFiles(store, masker);
  const { registries, dataDir } = settings;
  const packagesOf = (of: Snapshot): Dependencies =>
    new Dependencies(of, masked, registries, join(dataDir, "packages"));
  const hasRegistry = Object.keys(registries).length > 0;
  const snapshot = new Snapshot(masked, base, head, files, hides, hasRegistry ? packagesOf : undefined);
  const locks = await lockChanges(snapshot, store);
  const scope = await chooseScope(snapshot, store, rules);
  const untracked = (source.untracked ?? []).map((path) => ({
    path,
    kind: "untracked" as const,
    reason: "untracked; `git add` it, or pass --untracked",
    incomplete: false,
  }));

  const guidance = await Promise.all(
    written.guidance.map(async (each) => ({ ...each, text: await masker.text(each.text) })),
  );
  const [title = "", description = ""] = await Promise.all(
    [source.title, source.description].map((text) => masker.text(text)),
  );
  const unseen = paths.some(isPolicyFile)
    ? await filterInTurns((await store.tree(head)).keys(), (path) => hiddenBy(path) === "change" && !touched.has(path))
    : [];
  const cuts = everyModel({ panel, auditors }).flatMap((model) => {
    const cut = fitRules(guidance, guidanceLimit(model)).filter(isCut);
    return cut.length > 0 ? { model: model.id, files: firstFew(unique(cut.map(({ rule }) => rule.file))) } : [];
  });
  const broken = written.unused.filter((each) => each.broken);
  const garbled = unique([
    ...(await notUtf8(snapshot, scope.files)),
    ...guidance.filter(({ text }) => text.includes("\ufffd")).map(({ file }) => file),
    ...lenses.filter(({ instructions }) => instructions.includes("\ufffd")).map(({ name }) => `lenses/${name}.md`),
  ]);
  const notes = [
    ...(scope.files.length === 0 ? lockNotes(locks) : []),
    ...(title + description === source.title + source.description
      ? []
      : ["The title, the description or a commit message holds a credential. It was masked; revoke it if it is real."]),
    ...(unseen.length > 0
      ? [`This change's own \`never_send\` kept ${plural(unseen.length, "unchanged file")} from the models.`]
      : []),
    ...(garbled.length > 0 ? [`Not UTF-8, so models could read only the ASCII: ${firstFew(garbled)}.`] : []),
    ...broken.slice(0, MAX_NAMED).map(({ file, reason }) => `Rules in \`${file}\` were not used: ${reason}.`),
    ...(broken.length > MAX_NAMED ? ["More rules were not used. `crosscheck doctor` lists them all."] : []),
    ...[...groupBy(cuts, ({ files }) => files)].map(
      ([files, alike]) =>
        `The rules are too long for ${firstFew(alike.map(({ model }) => model))}, so these may have been cut or left out: ${files}.`,
    ),
  ];
  return {
    snapshot,
    plan: {
      panel,
      auditors,
      lenses: await Promise.all(
        lenses.map(async (lens) => ({
          ...lens,
          instructions: await masker.text(lens.instructions),
          checksRules: guidance.length > 0 && checksRules(lens, policy),
        })),
      ),
      guidance,
      title,
      description,
      uncommitted: source.uncommitted ?? false,
      files: scope.files,
      skipped: [...scope.skipped, ...untracked],
      locks,
      credentials: await masked.added(scope.scanned),
      submodules: await snapshot.submodules("head"),
      notes,
      budget: settings.budget,
      setup: hashOf([
        policy,
        neverSend.lists,
        lenses.slice(0, unique(policy.lenses.map(lensName)).length),
        [...panel, undefined, ...auditors].map((model) => model && [model.id, model.family]),
        trusted.attributeFiles(),
        [...(await store.tree(source.trusted, RULE_FILE))],
      ]),
      request,
    },
  };
}

async function notUtf8(snapshot: Snapshot, files: readonly ChangedFile[]): Promise<string[]> {
  const garbled = await pLimit(READS_AT_ONCE).map(files, async ({ path, head }) =>
    isGarbled(await snapshot.read(head ? "head" : "base", path)) ? path : [],
  );
  return garbled.flat();
}

function firstFew(paths: readonly string[]): string {
  const shown = paths.slice(0, MAX_NAMED).map((path) => `\`${path}\``);
  return listed(paths.length > MAX_NAMED ? [...shown, `${paths.length - MAX_NAMED} more`] : shown);
}

/** One lens takes the written rules on, so that they cost no conversation of their own. */
function checksRules({ name }: Lens, policy: Policy): boolean {
  const names = policy.lenses.map(lensName);
  const chosen = ["conventions", "correctness"].find((each) => names.includes(each)) ?? names[0];
  return name === chosen || name === "conventions";
}
