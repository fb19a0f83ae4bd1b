import { type Finished, finishedReview, type Progress } from "../review/progress.js";
import { plural } from "../words.js";
import { codeSpan, htmlText, tableCell } from "./literal.js";
import { blocks, bullets, type Detail, fold, line, prose, some, table, title, type View, where } from "./markdown.js";
import { panelSize, progressLabel } from "./wording.js";

function cell(finished: Finished | undefined): string {
  if (!finished) return "⏳ working";
  return `${finished.run.status === "failed" ? "⚠️" : "☑️"} ${progressLabel(finished)}`;
}

/** The summary comment while the review runs. It gives no verdict, since nothing is audited yet. */
export function liveBoard(progress: Progress, head: string): string {
  const { models, lenses, sweeper, sweep, audit } = progress;
  const rows = models.map((model) => [
    tableCell(codeSpan(model)),
    ...lenses.map(({ name }) => cell(finishedReview(progress, model, name))),
  ]);
  return blocks(
    "### Crosscheck: Reviewing…",
    line(plural(progress.files, "file"), panelSize(progress), `commit ${head.slice(0, 7)}`),
    table(["Model", ...lenses.map((lens) => htmlText(`${lens.emoji} ${lens.title}`))], rows),
    sweeper && `Blind sweep by ${codeSpan(sweeper)}: ${cell(sweep)}`,
    audit && `Audit: ruled on ${audit.ruled} of ${plural(audit.total, "finding")}`,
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
    const claims = some(finished?.claims ?? [], detail.items, (claim) =>
      line(`${claim.severity} ${title(claim.title)}`, where(claim, view)),
    );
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
