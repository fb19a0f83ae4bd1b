import { constants, statSync } from "node:fs";
import { access, mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import type { Settings } from "../../config/settings.js";
import { evaluateAuditor } from "../../eval/auditor.js";
import { backtestAuditor } from "../../eval/backtest/auditor.js";
import { backtest } from "../../eval/backtest/backtest.js";
import { runCaps } from "../../eval/backtest/caps.js";
import { backtestPage } from "../../eval/backtest/page.js";
import type { Case } from "../../eval/cases.js";
import { describeEvaluation, type Evaluation } from "../../eval/describe.js";
import { Recording } from "../../eval/recording.js";
import { evaluateReviews } from "../../eval/reviews.js";
import type { Harness } from "../../eval/run-cases.js";
import { oneLine } from "../../render/literal.js";
import { Reviewer } from "../../reviewer/reviewer.js";
import { messageOf, UsageError } from "../../util/errors.js";
import { hashOf } from "../../util/hash.js";
import { plural } from "../../util/words.js";
import { EXIT, type Io } from "../io.js";
import { toJson } from "../print.js";
import { agreeOnCost } from "./consent.js";
import { withCaseProgress } from "./progress.js";

export interface MeasureFlags {
  config?: string;
  repos?: string;
  record?: string;
  replay?: string;
  auditorOnly?: boolean;
  html?: string;
  yes?: boolean;
  dryRun?: boolean;
  format: "terminal" | "json";
}

/** Where the cases are from. Their relative paths start at `folder`. */
interface Origin {
  folder: string;
  name: string;
}

/** Measures the cases and prints the result, for `eval` and `backtest` alike. */
export async function evaluate(
  cases: readonly Case[],
  origin: Origin,
  settings: Settings,
  flags: MeasureFlags,
  io: Io,
): Promise<number> {
  const { repos, record, replay, auditorOnly } = flags;
  const isMined = cases.some(({ fixedBy }) => fixedBy);
  const isBacktest = isMined && !auditorOnly;
  if (flags.html !== undefined && !isBacktest)
    throw new UsageError('--html is for a backtest: cases with "fixedBy", and no --auditor-only.');
  const recording =
    replay === undefined ? await Recording.record(record ?? resumeDir(settings)) : Recording.replay(replay);
  const page = isBacktest ? await pageFile(flags.html, cases, settings) : undefined;
  const say = (line: string): void => void io.stderr.write(`${oneLine(line)}\n`);
  for (const warning of settings.warnings) say(warning);

  const reviewer = new Reviewer(settings);
  const harness: Harness = {
    reviewer,
    recording,
    folders: { cases: origin.folder, repos, mirrors: path.join(settings.dataDir, "eval", "mirrors") },
    accountsFor: isMined ? runCaps(settings) : undefined,
    signal: io.signal,
  };
  if (isBacktest && !recording.replaying && !(await agreeOnCost(cases, harness, flags, io))) return EXIT.ok;

  const [audit, review] = isMined ? [backtestAuditor, backtest] : [evaluateAuditor, evaluateReviews];
  const measured = await withCaseProgress<Evaluation>(io, (progress) =>
    (auditorOnly ? audit : review)(cases, { ...harness, ...progress }),
  ).catch((error: unknown) => {
    if (io.signal.aborted) say("Stopped. The same command goes on from the replies that have been paid for.");
    throw error;
  });
  // It repeats the labels, which can quote a secret.
  const evaluation = await reviewer.masker.data(measured);
  if (recording.reused > 0 && !recording.replaying)
    say(`Reused ${plural(recording.reused, "reply", "replies")} from ${recording.dir}. Delete it to ask afresh.`);

  const complete = evaluation.cases.every(({ status }) => status === "done");
  const json = flags.format === "json";
  io.stdout.write(json ? toJson({ version: 1, complete, ...evaluation }) : describeEvaluation(evaluation));
  if (page && evaluation.mode === "backtest") {
    await writeFile(page, backtestPage(evaluation, origin.name));
    say(`The chart, the fixes and the findings are in ${page}`);
  }
  return complete ? EXIT.ok : EXIT.incomplete;
}

/** A conversation's key does not cover a model's options, and a run with other options must not reuse its replies. */
function resumeDir({ dataDir, models }: Settings): string {
  const options = models.map(({ provider, headers, fallback, timeoutMs, stallMs, ...own }) => own);
  return path.join(dataDir, "eval", "replies", hashOf(options));
}

/** Checked before any model is paid. Other cases or other models get another page. */
async function pageFile(named: string | undefined, cases: readonly Case[], settings: Settings): Promise<string> {
  const run = hashOf([cases.map(({ head }) => head), settings.models.map(({ id }) => id)], 8);
  const file = path.resolve(named ?? path.join(settings.dataDir, "eval", `backtest-${run}.html`));
  try {
    if (named === undefined) await mkdir(path.dirname(file), { recursive: true, mode: 0o700 });
    const existing = statSync(file, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new Error("it is a folder");
    await access(existing ? file : path.dirname(file), constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot write the page to ${file}: ${messageOf(error)}. Pass another --html.`);
  }
  return file;
}
