import type { ModelReview, Report } from "../review/report.js";
import { isDisputed, isStanding } from "../review/verdict.js";
import { listed, plural } from "../words.js";
import { agentFold, auditBody, lensFolds, modelFold, modelLabel, notInlineFold, skippedFold } from "./folds.js";
import { codeSpan, tableCell } from "./literal.js";
import { blocks, bullets, type Detail, fold, line, some, table, title, type View, where } from "./markdown.js";
import { sanitiseInline } from "./sanitise.js";
import {
  auditHeadline,
  auditLabel,
  duration,
  failuresOf,
  headline,
  isProminent,
  panelSize,
  revision,
  spending,
  votesOf,
} from "./wording.js";

/** The whole review in one comment. */
export function summaryComment(report: Report, view: View, detail: Detail): string {
  const asked = report.usage.calls > 0 || report.files.length > 0;
  return blocks(
    overview(report, view, detail),
    notInlineFold(report, view, detail),
    asked && fold(auditHeadline(report), auditBody(report, view, detail)),
    ...(asked && detail.textChars > 0 ? report.models.map((model) => modelFold(report, model, view, detail)) : []),
    skippedFold(report, detail),
    agentFold(report, view, detail),
    footer(report, view),
  );
}

/** The summary when each model and the auditor have comments of their own, and the check run's text. */
export function briefComment(report: Report, view: View, detail: Detail): string {
  return blocks(overview(report, view, detail), skippedFold(report, detail), footer(report, view));
}

export function modelComment(report: Report, model: ModelReview, view: View, detail: Detail): string {
  return blocks(
    `### ${codeSpan(model.model)}: ${modelLabel(model)}`,
    lensFolds(report, model, view, detail),
    `<sub>${line(`Crosscheck, ${revision(report)}`, spending(model.usage))}</sub>`,
  );
}

export function auditComment(report: Report, view: View, detail: Detail): string {
  return blocks(
    `### ${auditHeadline(report)}`,
    notInlineFold(report, view, detail),
    fold("Rulings and evidence", auditBody(report, view, detail)),
    agentFold(report, view, detail),
    `<sub>Crosscheck, ${revision(report)}</sub>`,
  );
}

export function reviewBody(report: Report, inline: number): string {
  const comments = inline > 0 ? `${plural(inline, "new finding")} below. ` : "";
  return `**Crosscheck: ${headline(report)}** at ${revision(report)}. ${comments}The summary comment has the whole review.`;
}

function overview(report: Report, view: View, detail: Detail): string {
  const standing = report.findings.filter(isStanding);
  const prominent = standing.filter((finding) => isProminent(finding, view.minSeverity));
  const folded = standing.length - prominent.length;
  const rows = prominent
    .slice(0, detail.rows)
    .map((finding, index) =>
      [
        `${index + 1}`,
        finding.severity,
        title(finding.title),
        where(finding, view),
        votesOf(finding, report),
        auditLabel(finding),
      ].map(tableCell),
    );
  const disputed = some(report.findings.filter(isDisputed), detail.rows, (finding) =>
    line(
      `**Disputed:** ${finding.severity} ${title(finding.title)}`,
      where(finding, view),
      `raised by ${votesOf(finding, report)}, ruled ${finding.status}`,
    ),
  );
  const failures = failuresOf(report).map(
    ({ models, audit, advice }) => `⚠️ ${listed([...models.map(codeSpan), ...(audit ? ["The audit"] : [])])}: ${advice}`,
  );
  return blocks(
    `### Crosscheck: ${headline(report)}`,
    line(
      plural(standing.length, "finding") + (folded > 0 ? ` (${folded} folded below)` : ""),
      panelSize(report),
      report.audit.models.length > 0 && `audited by ${listed(report.audit.models.map(codeSpan))}`,
      revision(report),
    ),
    rows.length > 0 && table(["#", "Severity", "Finding", "Where", "Votes", "Audit"], rows),
    prominent.length > rows.length && `… and ${prominent.length - rows.length} more.`,
    bullets(disputed),
    ...failures,
    ...report.notes.map((note) => `ℹ️ ${sanitiseInline(note)}`),
    ...(view.notices ?? []),
  );
}

function footer(report: Report, view: View): string {
  return `<sub>${line(view.footer?.before, duration(report.durationMs), spending(report.usage), view.footer?.after)}</sub>`;
}
