import { appendFileSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { toJson } from "../cli/print.js";
import { summaryComment } from "../render/comments.js";
import { fit } from "../render/fit.js";
import { codeBlock } from "../render/literal.js";
import { blocks } from "../render/markdown.js";
import { sanitiseInline } from "../render/sanitise.js";
import { headline } from "../render/wording.js";
import type { Env } from "../repo/git.js";
import type { Report } from "../review/report.js";
import { isStanding } from "../review/verdict/verdict.js";
import type { Log } from "./log.js";
import { type Outcome, SKIPS, verdictOf } from "./outcome.js";

/** The runner drops a summary of more than 1 MiB. */
const MAX_SUMMARY_BYTES = 900_000;

/** A new folder that the runner empties after the job. */
export function makeTempDir(env: Env): string {
  return mkdtempSync(path.join(env.RUNNER_TEMP || tmpdir(), "crosscheck-"));
}

/** Tells the log, the job summary and later steps how the run ended. */
export async function writeResults(outcome: Outcome, passed: boolean, env: Env, log: Log): Promise<void> {
  logOutcome(outcome, passed, log);
  if (env.GITHUB_STEP_SUMMARY) appendFileSync(env.GITHUB_STEP_SUMMARY, `${await jobSummary(outcome, log)}\n`);
  if (env.GITHUB_OUTPUT) appendFileSync(env.GITHUB_OUTPUT, outputs(outcome, env));
}

function logOutcome({ review, notice, failure }: Outcome, passed: boolean, log: Log): void {
  const text = review ? headline(review.report) : `${notice?.title}. ${notice?.text}`;
  if (failure) log.annotate("error", `This run failed. ${log.describe(failure.error)}`);
  else if (!passed) log.annotate("error", text);
  else if (review || notice?.title === SKIPS.event.title) log.info(text);
  else log.annotate(notice?.kind === "skipped" ? "notice" : "warning", text);
}

async function jobSummary({ review, notice, failure }: Outcome, log: Log): Promise<string> {
  return blocks(
    failure && blocks("### Crosscheck: This run failed", codeBlock(log.describe(failure.error), "text")),
    notice && blocks(`### Crosscheck: ${notice.title}`, notice.text),
    review && (await fit((detail) => summaryComment(review.report, review.view, detail), MAX_SUMMARY_BYTES)),
    ...log.warnings.map((warning) => `⚠️ ${sanitiseInline(warning)}`),
  );
}

/** Fixed words, a number and a path of our own: a model's text reaches later steps only inside the report. */
function outputs(outcome: Outcome, env: Env): string {
  const report = outcome.review?.report;
  const values = {
    verdict: verdictOf(outcome),
    complete: report?.complete === true && !outcome.failure,
    findings: report?.findings.filter(isStanding).length ?? "",
    report: report ? saveReport(report, env) : "",
  };
  return Object.entries(values)
    .map(([name, value]) => `${name}=${value}\n`)
    .join("");
}

function saveReport(report: Report, env: Env): string {
  const file = path.join(makeTempDir(env), "report.json");
  writeFileSync(file, toJson(report));
  return file;
}
