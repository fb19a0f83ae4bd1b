import { join } from "node:path";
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
import { listChangedFiles } from "../repo/diff.js";
import { MaskedFiles } from "../repo/masked-files.js";
import { askInTurns, Snapshot } from "../repo/snapshot.js";
import type { Source } from "../repo/source.js";
import { encodingNotes, ruleNotes } from "../review/notes.js";
import type { Lens, Plan, Request } from "../review/plan.js";
import { chooseScope, type ScopeRules, splitRename } from "../review/scope/scope.js";
import type { Masker } from "../secrets/mask.js";
import { unique } from "../util/collections.js";
import { hashOf } from "../util/hash.js";
import { filterInTurns, flatMapInTurns } from "../util/turns.js";
import { plural } from "../util/words.js";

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
  const chosenPanel = choosePanel(policy, settings.panel);
  const [neverSend, trusted, changed, panel, auditors] = await Promise.all([
    readNeverSend(source, policy),
    TrustedFiles.open(store, source.trusted),
    listChangedFiles(store, base, head),
    Promise.all(chosenPanel.map((model) => pool.describe(model))),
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
  const broken = written.unused.filter((each) => each.broken);
  const notes = [
    ...(scope.files.length === 0 ? lockNotes(locks) : []),
    ...(title + description === source.title + source.description
      ? []
      : ["The title, the description or a commit message holds a credential. It was masked; revoke it if it is real."]),
    ...(unseen.length > 0
      ? [`This change's own \`never_send\` kept ${plural(unseen.length, "unchanged file")} from the models.`]
      : []),
    ...(await encodingNotes(snapshot, { files: scope.files, guidance, lenses })),
    ...ruleNotes({ guidance, panel, auditors }, broken),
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

/** One lens also checks the written rules, so that they cost no conversation of their own. */
function checksRules({ name }: Lens, policy: Policy): boolean {
  const names = policy.lenses.map(lensName);
  const chosen = ["conventions", "correctness"].find((each) => names.includes(each)) ?? names[0];
  return name === chosen || name === "conventions";
}
