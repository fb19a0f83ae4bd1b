import { unique } from "../collections.js";
import { hashOf } from "../hash.js";
import type { ModelPool } from "../models/pool.js";
import { listChangedFiles } from "../repo/diff.js";
import { Snapshot } from "../repo/snapshot.js";
import type { Source } from "../repo/source.js";
import { guidanceLimit } from "../review/briefing.js";
import { everyModel } from "../review/judges.js";
import type { Guidance, Plan, Request } from "../review/plan.js";
import { chooseScope, type ScopeRules, splitRename } from "../review/scope.js";
import { matchGlobs } from "./globs.js";
import { lensName } from "./lenses.js";
import { choosePanel, hiddenBy, type Policy } from "./policy.js";
import type { Settings } from "./settings.js";
import { TrustedFiles } from "./trusted.js";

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
): Promise<Prepared> {
  const { store, base, head, title, description } = source;
  const hides = hiddenBy(policy);
  // Before any work starts: if this throws, nobody would be waiting for that work to fail.
  const seated = choosePanel(policy, settings.panel);
  const [trusted, changed, panel, auditors] = await Promise.all([
    TrustedFiles.open(store, source.trusted),
    listChangedFiles(store, base, head),
    Promise.all(seated.map((model) => pool.describe(model))),
    Promise.all(settings.auditors.map((model) => pool.describe(model))),
  ]);
  const paths = changed.flatMap(({ path, basePath }) => [path, basePath]);
  const [lenses, guidance, attributes] = await Promise.all([
    trusted.lenses([...policy.lenses, ...(request.lenses ?? [])], policy.file, hides),
    trusted.guidance(paths, hides),
    trusted.attributes(paths),
  ]);

  const rules: ScopeRules = {
    included: policy.include ? matchGlobs(policy.include) : () => true,
    ignored: matchGlobs(policy.ignore),
    generated: matchGlobs(policy.generated),
    hidden: hides,
    attributes,
  };
  const files = changed.flatMap((file) => (hides(file.path) || hides(file.basePath) ? file : splitRename(file, rules)));
  const snapshot = new Snapshot(store, base, head, files, hides);
  const scope = await chooseScope(snapshot, store, rules);
  const untracked = (source.untracked ?? []).map((path) => ({
    path,
    reason: "untracked; `git add` it to have it reviewed",
    incomplete: false,
  }));

  const allGuidance = [...instructions(policy, paths), ...guidance.found];
  const guidanceChars = allGuidance.reduce((total, { text }) => total + text.length, 0);
  const cramped = everyModel({ panel, auditors }).filter((model) => guidanceChars > guidanceLimit(model));
  const notes = [
    ...guidance.unreadable.map(
      (file) => `The guidance in \`${file}\` was not used: it is too large, not text, or a link.`,
    ),
    ...cramped.map(
      ({ id }) => `The repository's guidance is too long for \`${id}\`, which may have seen only its start.`,
    ),
  ];
  return {
    snapshot,
    plan: {
      panel,
      auditors,
      lenses,
      guidance: allGuidance,
      title,
      description,
      uncommitted: source.uncommitted ?? false,
      files: scope.files,
      skipped: [...scope.skipped, ...untracked],
      notes,
      budget: settings.budget,
      setup: hashOf([
        policy,
        lenses.slice(0, unique(policy.lenses.map(lensName)).length),
        [...panel, undefined, ...auditors].map((model) => model && [model.id, model.family]),
        trusted.steering(),
      ]),
      request,
    },
  };
}

function instructions(policy: Policy, changed: readonly string[]): Guidance[] {
  return policy.instructions
    .map(({ paths, text }) => ({
      source: `the review policy, for ${paths.join(", ")}`,
      text,
      appliesTo: matchGlobs(paths),
    }))
    .filter(({ appliesTo }) => changed.some(appliesTo));
}
