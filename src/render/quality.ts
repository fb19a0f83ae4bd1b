import type { Intent, Report, Verdict } from "../review/report.js";
import type { PrState } from "../review/state.js";
import { missedBy } from "../review/verdict/completeness.js";
import { decideVerdict, isStanding, isUpheld } from "../review/verdict/verdict.js";
import { htmlText } from "./literal.js";
import { line, type View } from "./markdown.js";

const MARKS: Readonly<Record<Verdict, string>> = { blocking: "❌", minor: "🔸", incomplete: "⚠️", clean: "✅" };

/** Intent, each lens and the pull request's own checks, at a glance. */
export function qualityLine(report: Report, { state }: View): string | false {
  const noneSkipped = !report.skipped.some(({ incomplete }) => incomplete);
  const parts = report.lenses.map(({ name, title: label }) => {
    const unfixed = report.findings.filter(
      (finding) => finding.lenses.includes(name) && isUpheld(finding) && finding.state !== "fixed",
    );
    const own = unfixed.filter(isStanding);
    const finished = noneSkipped && missedBy(report.reviews, name).length === 0;
    const words = [own.length > 0 && `${own.length} open`, !finished && "unfinished"].filter(Boolean).join(", ");
    return [
      htmlText(label),
      `${MARKS[decideVerdict(own, finished)]} ${words || (unfixed.length > 0 ? "none open" : "clear")}`,
    ];
  });
  if (report.intent) parts.unshift(["Intent", intentWords(report.intent)]);
  if (state?.ci) parts.push(["CI when reviewed", ciWords(state.ci)]);
  const reviewed = report.files.length > 0 || report.since !== undefined;
  return reviewed && line(...parts.map(([name, words]) => `${name}: ${words}`));
}

export function intentWords({ criteria, errorKind }: Intent): string {
  if (errorKind) return `${MARKS.incomplete} not checked`;
  const count = (wanted: string): number => criteria.filter(({ status }) => status === wanted).length;
  if (criteria.length === 0) return "no criteria to check";
  const mark = count("unmet") > 0 ? MARKS.minor : count("unclear") > 0 ? "❔" : MARKS.clean;
  return `${mark} ${["met", "unmet", "unclear"].flatMap((status) => (count(status) > 0 ? `${count(status)} ${status}` : [])).join(", ")}`;
}

function ciWords({ passed, failed, pending }: NonNullable<PrState["ci"]>): string {
  if (failed > 0) return `${MARKS.blocking} ${failed} failing`;
  if (pending > 0) return `⏳ ${pending} running`;
  return passed > 0 ? `${MARKS.clean} ${passed} passed` : "none reported";
}
