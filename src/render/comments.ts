import type { ModelReview, Report } from "../review/report.js";
import { plural } from "../util/words.js";
import { firstScreen } from "./first-screen.js";
import {
  agentFold,
  auditBody,
  deferredFold,
  intentFold,
  lensFolds,
  modelFold,
  modelLabel,
  notInlineFold,
  skippedFold,
} from "./folds.js";
import { reviewFooter } from "./footer.js";
import { codeSpan } from "./literal.js";
import { blocks, type Detail, fold, line, type View } from "./markdown.js";
import { qualityLine } from "./quality.js";
import { spending } from "./units.js";
import { auditHeadline, headline, revision } from "./wording.js";

/** The whole review in one comment. */
export function summaryComment(report: Report, view: View, detail: Detail): string {
  const asked = report.files.length > 0 || report.since !== undefined || report.findings.length > 0;
  return blocks(
    firstScreen(report, view, detail),
    notInlineFold(report, view, detail),
    deferredFold(report, view, detail),
    intentFold(report, view, detail),
    asked && fold(auditHeadline(report), auditBody(report, view, detail)),
    ...(asked && detail.textChars > 0 ? report.models.map((model) => modelFold(report, model, view, detail)) : []),
    skippedFold(report, detail),
    agentFold(report, view, detail),
    view.state && qualityLine(report, view),
    reviewFooter(report, view),
  );
}

/** The summary when each model and the auditor have comments of their own, and the check run's text. */
export function briefComment(report: Report, view: View, detail: Detail): string {
  return blocks(firstScreen(report, view, detail), skippedFold(report, detail), reviewFooter(report, view));
}

export function modelComment(report: Report, model: ModelReview, view: View, detail: Detail): string {
  return blocks(
    `### ${codeSpan(model.model)}: ${modelLabel(report, model)}`,
    lensFolds(report, model, view, detail),
    `<sub>${line(`Crosscheck, ${revision(report)}`, spending(model.usage))}</sub>`,
  );
}

export function auditComment(report: Report, view: View, detail: Detail): string {
  return blocks(
    `### ${auditHeadline(report)}`,
    qualityLine(report, view),
    notInlineFold(report, view, detail),
    deferredFold(report, view, detail),
    intentFold(report, view, detail),
    fold("Rulings and evidence", auditBody(report, view, detail)),
    agentFold(report, view, detail),
    `<sub>Crosscheck, ${revision(report)}</sub>`,
  );
}

export function reviewBody(report: Report, inline: number, { gate }: View): string {
  const comments = inline > 0 ? `${plural(inline, "new finding")} below. ` : "";
  return `**Crosscheck: ${headline(report, gate === "advisory")}** at ${revision(report)}. ${comments}The summary comment has the whole review.`;
}
