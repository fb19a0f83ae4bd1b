import { loadSettings } from "../config/settings.js";
import { UsageError } from "../errors.js";
import type { Report } from "../review/report.js";
import { Reviewer } from "../reviewer.js";
import { type Target, withTarget } from "../target.js";
import { EXIT, type Io } from "./io.js";
import { type Format, printReport } from "./print.js";
import { showProgress } from "./progress.js";

export interface ReviewFlags extends Omit<Target, "pullRequest"> {
  url?: string;
  config?: string;
  format: Format;
  failOn?: "minor" | "blocking";
  post?: boolean;
  dryRun?: boolean;
}

export async function run(flags: ReviewFlags, io: Io): Promise<number> {
  if (flags.post && !flags.url) throw new UsageError("--post needs a pull request's URL.");
  const reviewer = new Reviewer(loadSettings(io.env, flags.config));
  const { dataDir, secrets } = reviewer.settings;
  const target = { ...flags, pullRequest: flags.url };

  return withTarget(target, { env: io.env, signal: io.signal, dataDir }, async ({ source, policy, host }) => {
    const prepared = await reviewer.prepare(source, policy);
    if (flags.dryRun) {
      io.stdout.write(await (await import("./dry-run.js")).describeDryRun(prepared, flags.format));
      return EXIT.ok;
    }
    const progress = await showProgress(io, secrets);
    const report = await reviewer
      .run(prepared, { signal: io.signal, onEvent: progress.onEvent })
      .finally(progress.stop);
    await printReport(report, flags.format, { minSeverity: policy.min_severity, inline: new Set() }, io);
    return exitCodeFor(report, flags.failOn, host !== undefined);
  });
}

function exitCodeFor({ verdict, complete }: Report, failOn: ReviewFlags["failOn"], _posted: boolean): number {
  if (failOn && (verdict === "blocking" || verdict === failOn)) return EXIT.failOn;
  return complete ? EXIT.ok : EXIT.incomplete;
}
