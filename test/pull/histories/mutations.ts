/** One rule broken on purpose: `from` is replaced by `to` while the search is bundled. */
export interface Mutation {
  name: string;
  file: string;
  from: string;
  to: string;
}

/** By file under src/. */
const TABLE: Record<string, [name: string, from: string, to: string][]> = {
  "review/audit/known.ts": [
    ["blockers are not ruled on again", "drift.code && isBlocking(known)", "false"],
    ["a restacked blocker is not ruled on again", "drift.restacked && isBlocking(", "false && isBlocking("],
    [
      "fixed rulings are never due",
      'if (known.state === "dismissed") return false;',
      'if (known.state !== "open") return false;',
    ],
    ["a failed ruling is not due again", "known.auditError || isAskedFor", "isAskedFor"],
    [
      "a dismissal outlives a more severe claim",
      "if (known.decision) return ruled.severity < known.severity;",
      "if (known.decision) return false;",
    ],
  ],
  "review/audit/reconcile.ts": [
    ["a failed ruling counts as complete", "return withFailure(known, result.error);", "return known;"],
    ["a fix needs no changed evidence", "citesChange || (answer.evidence", "true || (answer.evidence"],
    ["a downgrade needs no changed evidence", "ruled.severity <= upheld.severity", "true"],
    ["immaterial needs no changed evidence", "citesChange && isOverruled(ruled)", "isOverruled(ruled)"],
    ["a deferral outlives a more severe ruling", "wasFixed || isMoreSevere", "wasFixed"],
    [
      "a deferral outlives its fix",
      'state: "fixed", fixedIn: kept.fixedIn ?? snapshot.head, decision: undefined',
      'state: kept.decision ? kept.state : "fixed", fixedIn: kept.fixedIn ?? snapshot.head',
    ],
    ["lines in the base overrule the judge", "(said ?? (", "(inBase || said || ("],
  ],
  "review/carry/basis.ts": [
    ["the basis ignores the head side", 'head: differs("head")', "head: false"],
    [
      "the basis ignores the base side",
      'base: differs("base"), code: differs("code"), restacked }',
      'base: false, code: differs("code"), restacked: false }',
    ],
  ],
  "review/carry/follow.ts": [
    ["moves are not followed", "const span = diff &&", "const span = other === file && diff &&"],
    ["shifted lines are not followed", "shifted(file.path, shift)", "shifted(file.path, 0)"],
  ],
  "review/carry/recall.ts": [
    ["resolving always dismisses", "history.block !== history.raisedBlock", "false"],
    ["resolving never dismisses", "history.block !== history.raisedBlock", "true"],
    ["a dismissal outlives its line", "(isEdited || (", "(false || ("],
    ["a resolution outlives its function", "dismissedByResolving && block !== raisedBlock", "false"],
    ["any nearby edit ends a dismissal", "dismissedByResolving && block !== raisedBlock", "block !== raisedBlock"],
    [
      "fixed findings are forgotten",
      'status !== "rejected" && issue === undefined);',
      'status !== "rejected" && issue === undefined).filter(({ fixedIn }) => !fixedIn);',
    ],
  ],
  "review/carry/coverage.ts": [
    ["coverage never holds", "const isSame = old?.patch === now.patch;", "const isSame = false;"],
    ["coverage always holds", "const isSame = old?.patch === now.patch;", "const isSame = Boolean(old);"],
    ["coverage ignores guidance", "old?.rules === now.rules &&", "old &&"],
    ["coverage heeds all guidance", "(appliesTo(path) ? at : [])", "at"],
    ["coverage ignores the panel", "now.models.every((model) => old.models.includes(model))", "true"],
    ["unfinished files count as covered", " || missed.has(file.path)", ""],
    ["reverted files are not reviewed", "const delta = isReverted &&", "const delta = false &&"],
    [
      "skipped files count as covered",
      "let sameDiff = true;",
      `let sameDiff = true;
      for (const diff of await Promise.all(plan.skipped.map(({ path }) => snapshot.diff(snapshot.changed(path))))) {
        pending.set(diff.file.path, { ...versionOf(snapshot, plan, diff, new Map()), passes: passes.map(({ key }) => key) });
      }`,
    ],
  ],
  "review/verdict/completeness.ts": [["a vendored file counts as reviewed", "unreviewed > 0 &&", "false &&"]],
  "review/state.ts": [
    [
      "an override survives a push",
      "record?.head === pull.head &&",
      'record && ("by" in record || record.head === pull.head) &&',
    ],
    [
      "an override survives a retarget",
      "(record.baseBranch ?? pull.baseBranch)",
      '("by" in record ? pull.baseBranch : record.baseBranch)',
    ],
  ],
  "pull/posting/thread-notes.ts": [
    ["thread notes are dropped", "if (!thread || !kind) return;", 'if (!thread || !kind || kind === "back") return;'],
    ["thread notes are doubled", "notes.at(-1) ?? opening", "opening"],
    ["a resolved thread is not told", '? "still" : "back"', '? "back" : "back"'],
  ],
  "pull/session.ts": [["the summary holds no state", "stored : posted)", "stored : undefined)"]],
};

export const MUTATIONS: Mutation[] = Object.entries(TABLE).flatMap(([file, rows]) =>
  rows.map(([name, from, to]) => ({ name, file: `src/${file}`, from, to })),
);
