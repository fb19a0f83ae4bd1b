import { compareText } from "../collections.js";
import type { Snapshot } from "../repo/snapshot.js";
import type { Allocation } from "./allocation.js";
import type { Hearing } from "./audit.js";
import { reportAudit } from "./audit-report.js";
import { assessCoverage } from "./coverage.js";
import type { PanelResult } from "./panel.js";
import type { Plan } from "./plan.js";
import type { Finding, Report, Verdict } from "./report.js";
import { addUsage } from "./usage.js";
import { decideVerdict } from "./verdict.js";

export interface Results {
  snapshot: Snapshot;
  plan: Plan;
  allocation: Allocation;
  panel: PanelResult;
  hearings: readonly Hearing[];
  findings: Finding[];
  durationMs: number;
}

export function raisedIn(finding: Finding, run: { model: string; lens?: string }): boolean {
  return finding.raisedBy.some(({ model, lens }) => model === run.model && (run.lens ?? lens) === lens);
}

export function assembleReport({ snapshot, plan, allocation, panel, hearings, findings, durationMs }: Results): Report {
  const { runs, sweep } = panel;
  const skipped = [...plan.skipped, ...allocation.skipped].sort((a, b) => compareText(a.path, b.path));
  const leftOut = new Set(allocation.skipped.map(({ path }) => path));
  const files = plan.files.map(({ path }) => path).filter((path) => !leftOut.has(path));
  const lenses = plan.lenses.map(({ name, title, emoji }) => ({ name, title, emoji }));
  const coverage = assessCoverage({ files, skipped, lenses, runs, sweep, findings });

  const everyFileOffered = !skipped.some(({ incomplete }) => incomplete);
  const verdictOf = (own: PanelResult["runs"]): Verdict =>
    decideVerdict(
      findings.filter((finding) => own.some((run) => raisedIn(finding, run))),
      everyFileOffered && own.every((run) => run.unreviewed.length === 0),
    );

  return {
    version: 1,
    base: snapshot.base,
    head: snapshot.head,
    uncommitted: plan.uncommitted,
    verdict: decideVerdict(findings, coverage.complete),
    ...coverage,
    lenses,
    models: plan.panel.map(({ id }) => {
      const own = runs.filter((run) => run.model === id);
      const slowest = Math.max(...own.map((run) => run.durationMs));
      return {
        model: id,
        verdict: verdictOf(own),
        durationMs: slowest,
        usage: addUsage(...own.map((run) => run.usage)),
      };
    }),
    reviews: runs.map((run) => ({ ...run, verdict: verdictOf([run]) })),
    sweep,
    findings,
    audit: reportAudit(findings, sweep, coverage, [
      ...panel.sweepRead,
      ...hearings.flatMap(({ filesRead }) => filesRead),
    ]),
    files,
    skipped,
    notes: [...plan.notes, ...allocation.notes],
    usage: addUsage(...[...runs, ...(sweep ? [sweep] : []), ...hearings].map(({ usage }) => usage)),
    durationMs: Math.round(durationMs),
  };
}
