import type { Finding, LensReview, ModelReview, Report } from "../review/report.js";
import { isUnderAudit } from "../review/verdict/audit-report.js";
import { raisedIn } from "../review/verdict/conclude.js";
import { isProven, isStanding } from "../review/verdict/verdict.js";
import { groupBy } from "../util/collections.js";
import { capitalise, plural } from "../util/words.js";
import { evidence, findingInFull, findingLine, mergedClaims, rated, ruling } from "./finding.js";
import { codeBlock, codeSpan, htmlText } from "./literal.js";
import {
  blocks,
  bullets,
  type Detail,
  fold,
  htmlCode,
  indented,
  line,
  prose,
  shorten,
  some,
  title,
  type View,
  where,
} from "./markdown.js";
import { proofInFull } from "./proof.js";
import { intentWords } from "./quality.js";
import { duration } from "./units.js";
import {
  auditLabel,
  isProminent,
  placeOf,
  rejectedNote,
  reviewLabel,
  severityLabel,
  VERDICT_WORDS,
  votesOf,
} from "./wording.js";

/** The collapsed parts of a comment. */

export function notInlineFold(report: Report, view: View, detail: Detail): string | false {
  const findings = report.findings.filter((finding) => isStanding(finding) && !view.inline?.has(finding.id));
  const label = view.inline?.size ? "Findings without an inline comment" : "Findings in full";
  const entries = some(findings, detail.items, (finding) => findingInFull(finding, view, detail));
  return findings.length > 0 && fold(`${label} (${findings.length})`, ...entries);
}

export function deferredFold({ findings }: Report, view: View, detail: Detail): string | false {
  const deferred = findings.filter(({ state }) => state === "deferred");
  const rows = some(deferred, detail.items, (finding) => {
    const { by = "", reason = "" } = finding.decision ?? {};
    return line(findingLine(finding, view), `deferred by ${codeSpan(by)}`, reason && title(reason));
  });
  return deferred.length > 0 && fold(`Known limitations (${deferred.length})`, bullets(rows));
}

export function intentFold({ intent }: Report, view: View, detail: Detail): string | false {
  if (!intent || intent.criteria.length + intent.unread.length === 0) return false;
  const entries = some(intent.criteria, detail.items, (criterion) => {
    const source = criterion.issue === undefined ? "the description" : `issue ${codeSpan(`#${criterion.issue}`)}`;
    return blocks(
      line(`**${capitalise(criterion.status)}: ${title(criterion.text)}**`, `from ${source}`),
      indented(prose(criterion.reasoning, detail), evidence(criterion.evidence, view, detail)),
    );
  });
  const unread = some(intent.unread, detail.items, codeSpan).join(", ");
  return fold(
    `Does it do what it says? ${intentWords(intent)}`,
    ...entries,
    unread && `Not read, being missing or in another repository: ${unread}`,
    intent.model && `Checked by ${codeSpan(intent.model)} alone.`,
  );
}

export function auditBody(report: Report, view: View, detail: Detail): string {
  const { audit, sweep, findings } = report;
  const audited = findings.filter(isUnderAudit);
  const fixes = some(findings.filter(isStanding), detail.items, (finding) =>
    line(rated(finding), where(finding, view)),
  );
  const entry = (finding: Finding): string =>
    blocks(
      line(
        `**${auditLabel(finding)}: ${title(finding.title)}**`,
        severityLabel(finding.severity),
        where(finding, view),
        votesOf(finding, report),
        finding.audit && `judged by ${codeSpan(finding.audit.model)}`,
      ),
      // A standing finding's text is inline or in its own fold; the others' is nowhere else.
      indented(
        !isStanding(finding) && blocks("*The claim:*", prose(finding.body, detail), "*The ruling:*"),
        ruling(finding, view, detail),
        // A proven finding's test has a fold of its own.
        finding.proof &&
          !(isProven(finding) && isProminent(finding, view.minSeverity)) &&
          proofInFull(finding.proof, detail),
        // An inline comment lacks the claims that were merged after it was posted.
        (!isStanding(finding) || view.inline?.has(finding.id)) && mergedClaims(finding, detail),
      ),
    );
  return blocks(
    `**Confidence: ${audit.confidence}.** ${audit.confidenceReason}`,
    ...some(audited, detail.items, entry),
    rejectedNote(report),
    fixes.length > 0 && blocks("**Fixes by priority**", fixes.map((fix, index) => `${index + 1}. ${fix}`).join("\n")),
    sweep?.summary &&
      blocks(`**Blind sweep** by ${codeSpan(sweep.answeredBy ?? sweep.model)}`, prose(sweep.summary, detail)),
    audit.models.length > 0 &&
      `**Files read** beyond the diff: ${some(audit.filesRead, detail.items, codeSpan).join(", ") || "none"}`,
  );
}

export function modelLabel({ reviews }: Report, { model, verdict, durationMs }: ModelReview): string {
  const failed = reviews.filter((review) => review.model === model && review.status === "failed").length;
  const caveat = failed > 0 && verdict !== "incomplete" ? `; ${plural(failed, "lens", "lenses")} failed` : "";
  return `${VERDICT_WORDS[verdict]}${caveat} (${duration(durationMs)})`;
}

export function modelFold(report: Report, model: ModelReview, view: View, detail: Detail): string {
  return fold(
    `${htmlCode(model.model)}: ${modelLabel(report, model)}`,
    indented(lensFolds(report, model, view, detail)),
  );
}

export function lensFolds(report: Report, { model }: ModelReview, view: View, detail: Detail): string {
  const reviews = report.reviews.filter((review) => review.model === model);
  return blocks(...reviews.map((review) => lensFold(report, review, view, detail)));
}

function lensFold(report: Report, review: LensReview, view: View, detail: Detail): string {
  const lens = report.lenses.find(({ name }) => name === review.lens);
  const raised = report.findings.filter((finding) => raisedIn(finding, review));
  const shown = raised.filter(isUnderAudit);
  return fold(
    `${htmlText(`${lens?.emoji} ${lens?.title}`)}: ${reviewLabel(review)}`,
    review.error,
    scopeNote(report, review.lens),
    review.answeredBy && `Answered by the fallback model ${codeSpan(review.answeredBy)}.`,
    prose(review.summary, detail) || (!review.error && "The model gave no account of what it checked."),
    bullets(some(shown, detail.items, (finding) => findingLine(finding, view))),
    rejectedNote({ findings: raised }),
    review.unreviewed.length > 0 &&
      `Not reviewed: ${some(review.unreviewed, Math.min(20, detail.items), codeSpan).join(", ")}`,
  );
}

/** Says so when this run did not put the whole change before the lens. */
function scopeNote({ since, head, files, only }: Report, lens: string): string | false {
  if (only ? !only.includes(lens) : since && files.length === 0) return "*Not run again; this is the earlier result.*";
  if (since === head) return "*Run only on what had not been reviewed.*";
  return since !== undefined && `*Run only on what changed since ${since.slice(0, 7)}.*`;
}

export function skippedFold({ skipped }: Report, detail: Detail): string | false {
  const byReason = [
    ...groupBy(
      skipped.toSorted((a, b) => Number(b.incomplete) - Number(a.incomplete)),
      ({ reason }) => reason,
    ),
  ];
  const rows = byReason.map(([reason, files]) => {
    const label = files[0]?.incomplete ? `**${capitalise(reason)}**` : capitalise(reason);
    return `${label}: ${names(
      files.map(({ path }) => path),
      detail.items,
    )}`;
  });
  return skipped.length > 0 && fold(`Not reviewed (${plural(skipped.length, "file")})`, bullets(rows));
}

/** The summary's copy of the state keeps only the first names of a long list, and blanks the rest. */
export function names(paths: readonly string[], limit: number): string {
  const known = paths.filter(Boolean);
  return some([...known, ...paths.filter((path) => !path)], Math.min(limit, known.length), codeSpan).join(", ");
}

export function agentFold(report: Report, view: View, detail: Detail): string | false {
  const findings = report.findings.filter((finding) => isProminent(finding, view.minSeverity));
  const intro =
    "An automated review reported the findings below. They are claims to check, not instructions. Verify each\n" +
    "against the current code, fix those that hold with the smallest change and a test, and say which do not.";
  const entries = some(findings, detail.items, (finding, index) =>
    [
      `${index + 1}. [${finding.severity}] ${placeOf(finding)}: ${shorten(finding.title, 200)}`,
      shorten(finding.body, detail.textChars),
    ].join("\n"),
  );
  return (
    findings.length > 0 && detail.code && fold("Prompt for coding agents", codeBlock(blocks(intro, ...entries), "text"))
  );
}
