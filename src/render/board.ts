import type { Gate } from "../config/policy.js";
import { type Finished, finishedReview, type Progress } from "../review/progress.js";
import type { Report } from "../review/report.js";
import { isStanding } from "../review/verdict/verdict.js";
import { plural } from "../util/words.js";
import { rated } from "./finding.js";
import { entries } from "./first-screen.js";
import { noticeFooter } from "./footer.js";
import { codeSpan, htmlText } from "./literal.js";
import { blocks, bullets, type Detail, fold, line, prose, some, type View, where } from "./markdown.js";
import { auditLabel, isProminent, panelSize, progressLabel, revision } from "./wording.js";

function cell(finished: Finished | undefined): string {
  if (!finished) return "⏳ working";
  return `${finished.run.status === "failed" ? "⚠️" : "☑️"} ${progressLabel(finished)}`;
}

/** An earlier review's verdict is not this head's, but its findings stand until a new review says otherwise. */
function leftOpen(report: Report, view: View, detail: Detail): string {
  const open = report.findings.filter((finding) => isProminent(finding, view.minSeverity));
  const intro = `The last review, of ${revision(report)}, left ${plural(report.findings.filter(isStanding).length, "finding")} open.`;
  return blocks(intro, entries(open, report, view, detail));
}

/** The summary comment when the head has no review, and why. `notice.text` is Markdown of our own. */
export function noticeComment(
  notice: { head: string; gate: Gate; title: string; text: string },
  earlier: Report | undefined,
  view: View,
  detail: Detail,
): string {
  const outdated =
    earlier && earlier.head !== notice.head && `; the review below is of an older commit, ${earlier.head.slice(0, 7)}`;
  return blocks(
    `### Crosscheck: ${notice.title}${outdated || ""}`,
    notice.text,
    ...(view.notices ?? []),
    earlier && leftOpen(earlier, view, detail),
    noticeFooter(notice.head, notice.gate, view),
  );
}

/** The summary comment while the review runs. It gives no verdict. */
export function liveBoard(
  progress: Progress,
  head: string,
  view: View,
  detail: Detail,
  earlier?: { report: Report; view: View },
): string {
  const { models, lenses, sweeper, sweep, audit } = progress;
  const rows = models.map((model) => {
    const cells = lenses.map(({ name, title }) => `${htmlText(title)} ${cell(finishedReview(progress, model, name))}`);
    return `${codeSpan(model)}: ${line(...cells)}`;
  });
  const soFar =
    audit?.findings.filter((finding) => finding.firstSeen === head && isProminent(finding, view.minSeverity)) ?? [];
  const provisional = some(soFar, detail.items, (finding) =>
    line(rated(finding), where(finding, view), auditLabel(finding)),
  );
  return blocks(
    "### Crosscheck: Reviewing…",
    line(plural(progress.files, "file"), panelSize(progress), `commit ${head.slice(0, 7)}`),
    bullets(rows),
    sweeper && `Blind sweep by ${codeSpan(sweeper)}: ${cell(sweep)}`,
    audit && `Audit: ruled on ${audit.ruled} of ${plural(audit.total, "finding")} so far`,
    soFar.length > 0 && blocks("**Provisional** until every model has answered:", bullets(provisional)),
    earlier && leftOpen(earlier.report, earlier.view, detail),
  );
}

/** One model's own comment, between its last answer and the end of the audit. */
export function provisionalComment(
  progress: Progress,
  model: string,
  head: string,
  view: View,
  detail: Detail,
): string {
  const folds = progress.lenses.map((lens) => {
    const finished = finishedReview(progress, model, lens.name);
    const claims = some(finished?.claims ?? [], detail.items, (claim) => line(rated(claim), where(claim, view)));
    return fold(
      `${htmlText(`${lens.emoji} ${lens.title}`)}: ${cell(finished)}`,
      finished?.run.error,
      prose(finished?.run.summary ?? "", detail),
      bullets(claims),
    );
  });
  return blocks(
    `### ${codeSpan(model)}: Provisional, not audited yet`,
    ...folds,
    `<sub>Crosscheck, commit ${head.slice(0, 7)}</sub>`,
  );
}
