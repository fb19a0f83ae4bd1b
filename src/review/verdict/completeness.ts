import { unique } from "../../util/collections.js";
import { listed, plural } from "../../util/words.js";
import type { Draft, LensRun } from "./conclude.js";

export interface Completeness {
  complete: boolean;
  shortfalls: string[];
}

/** The files on which no model finished this lens. */
export function missedBy(runs: readonly LensRun[], lens: string): string[] {
  const [first, ...others] = runs.filter((run) => run.lens === lens).map((run) => new Set(run.unreviewed));
  return [...(first ?? [])].filter((path) => others.every((unreviewed) => unreviewed.has(path)));
}

export function assessCompleteness(draft: Draft): Completeness {
  const { files, skipped, lenses, reviews: runs, sweep, findings, since, intent } = draft;
  const missed = lenses.map(({ name }) => ({ name, count: missedBy(runs, name).length }));
  const absent = missed.filter(({ count }) => count > 0 && count >= files.length).map(({ name }) => name);
  const partial = missed.filter(({ count }) => count > 0 && count < files.length);
  const unreviewed = skipped.filter(({ incomplete }) => incomplete).length;
  const unaudited = findings.filter(({ auditError, decision }) => auditError && !decision).length;
  const gaps = [
    absent.length > 0 && `no ${listed(absent, "or")} review`,
    ...partial.map(({ name, count }) => `no ${name} review of ${plural(count, "file")}`),
    unreviewed > 0 && `${plural(unreviewed, "file")} not reviewed`,
    sweep && sweep.unreviewed.length > 0 && "the auditor's sweep did not finish",
    unaudited > 0 && `${plural(unaudited, "finding")} not audited`,
  ].filter((gap) => typeof gap === "string");

  const caveats = [
    files.length > 0 || since ? describeFailedRuns(runs, files.length) : gaps.length === 0 && "Nothing to review",
    intent?.errorKind && "intent not checked",
  ].filter((caveat) => typeof caveat === "string");
  return { complete: gaps.length === 0, shortfalls: [...gaps, ...caveats] };
}

/** Other models can make up for one that failed, but the reader should know that the panel was smaller. */
function describeFailedRuns(runs: readonly LensRun[], files: number): string | undefined {
  const models = (among: readonly LensRun[]): number => unique(among.map(({ model }) => model)).length;
  const answered = models(runs.filter((run) => run.unreviewed.length < Math.max(1, files)));
  if (answered < models(runs)) return `${answered} of ${plural(models(runs), "model")} answered`;
  const finished = runs.filter((run) => run.unreviewed.length === 0).length;
  return finished < runs.length ? `${finished} of ${plural(runs.length, "review")} finished` : undefined;
}
