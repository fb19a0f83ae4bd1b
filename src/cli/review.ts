import type { Policy } from "../config/policy.js";
import { loadSettings } from "../config/settings.js";
import { linker } from "../forge/forge.js";
import { oneLine } from "../render/literal.js";
import type { View } from "../render/markdown.js";
import type { EventSink } from "../review/events.js";
import type { Report } from "../review/report.js";
import { isAtLeast } from "../review/verdict/verdict.js";
import { Reviewer } from "../reviewer/reviewer.js";
import { type OpenPull, openPull, reviewTarget, type Target, withTarget } from "../reviewer/target.js";
import { messageOf, UsageError } from "../util/errors.js";
import { EXIT, type Io } from "./io.js";
import { type Format, formatReport } from "./print.js";
import { withProgress } from "./progress.js";

interface ReviewFlags extends Omit<Target, "pullRequest"> {
  /** A range, or a pull request's URL. */
  what?: string;
  lens?: string[];
  quiet?: boolean;
  config?: string;
  format: Format;
  failOn?: "minor" | "blocking";
  post?: boolean;
  fix?: boolean;
  dryRun?: boolean;
}

export async function run(flags: ReviewFlags, io: Io): Promise<number> {
  const target = { ...flags, ...readOperand(flags), lenses: flags.lens, remember: true };
  if (flags.post && !target.pullRequest) throw new UsageError("--post needs a pull request's URL.");
  if (flags.dryRun && flags.format === "sarif")
    throw new UsageError("A dry run has no findings to put in SARIF. Use --format json.");
  const reviewer = new Reviewer(loadSettings(io.env, flags.config));
  const { secrets } = reviewer.settings;
  const warn = (text: string): void => void io.stderr.write(`${oneLine(text)}\n`);
  const access = { reviewer, env: io.env, signal: io.signal, warn };
  const watch = <T>(work: (onEvent: EventSink) => Promise<T>): Promise<T> =>
    flags.quiet ? work(() => {}) : withProgress(io, secrets, work);
  for (const warning of reviewer.settings.warnings) warn(warning);
  const fixer = flags.fix ? await import("./fix.js") : undefined;
  const workTree = await fixer?.findWorkTree(flags.repo);

  async function finish(report: Report, view: View, delivered = true): Promise<number> {
    io.stdout.write(await formatReport(report, flags.format, view, io));
    if (fixer && workTree) for (const row of await fixer.fixWorkTree(workTree, report)) warn(row);
    if (isAtLeast(report.verdict, flags.failOn)) return EXIT.failOn;
    return report.complete && delivered ? EXIT.ok : EXIT.incomplete;
  }

  if (flags.post) {
    const [hosted, { reviewAndPost }] = await Promise.all([openPull(target, access, true), import("./post.js")]);
    const onError = (error: unknown): void => warn(messageOf(error));
    const { report, policy, problem } = await watch((onEvent) =>
      reviewAndPost({ ...hosted, ...access, onEvent, onError }),
    );
    warn(problem ? `The review was not posted in full: ${problem}` : `Posted on ${target.pullRequest}`);
    return finish(report, viewFor(report, policy, hosted), !problem);
  }

  return withTarget(target, access, async (opened) => {
    if (opened.policyPending) warn(opened.policyPending);
    if (flags.dryRun) {
      io.stdout.write(await (await import("./dry-run.js")).describeDryRun(opened, flags.format, reviewer.settings));
      return EXIT.ok;
    }
    const report = await watch((onEvent) => reviewTarget(opened, reviewer, { signal: io.signal, onEvent }));
    return finish(report, viewFor(report, opened.policy, opened.hosted));
  });
}

/** Both kinds of range mean the commits that the right side has and the left lacks. */
function readOperand({ what, base, head }: ReviewFlags): Pick<Target, "pullRequest" | "base" | "head"> {
  if (what === undefined) return {};
  if (what.includes("://")) return { pullRequest: what };
  const [, from, to] = /^(.*?)\.\.\.?(?![/\\])(.*)$/.exec(what) ?? [];
  if (!from && !to) {
    throw new UsageError(`${what} is neither a range such as main..HEAD nor a pull request's URL. Put paths after --.`);
  }
  if ((base ?? head) !== undefined) throw new UsageError("A range cannot be combined with --base or --head.");
  return { base: from || "HEAD", head: to || "HEAD" };
}

function viewFor(report: Report, policy: Policy, hosted: OpenPull | undefined): View {
  return {
    minSeverity: policy.min_severity,
    gate: hosted && policy.gate,
    link: hosted && linker(hosted.forge, hosted.pull, report),
  };
}
