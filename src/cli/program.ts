import { Command, CommanderError, Option } from "commander";
import { plainText } from "../render/literal.js";
import { packageVersion } from "../util/assets.js";
import { messageOf, UsageError } from "../util/errors.js";
import { EXIT, type Io, withEscapedOutput } from "./io.js";

const EXIT_CODES = `
Exit codes, the first that applies:
  2  bad usage, settings or policy
  1  the verdict is at or above --fail-on
  3  the review is not complete (the report is still printed)
  0  otherwise`;

/** Runs one command and returns its exit code. Commands load lazily, so that none pays for another's imports. */
export async function runCli(args: readonly string[], streams: Io): Promise<number> {
  const io = withEscapedOutput(streams);
  let exitCode: number = EXIT.ok;
  // Commander does not tell which operands came after `--`.
  const dashes =
    args.includes("--") && args.slice(0, args.indexOf("--")).includes("review") ? args.indexOf("--") : args.length;
  const paths = args.slice(dashes + 1);
  const program = new Command("crosscheck")
    .description("Pull request reviews by a panel of models, checked against the repository and audited.")
    .version(packageVersion())
    .option("--config <file>", "the settings file (default: settings.yml in your config folder)")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => io.stdout.write(text), writeErr: (text) => io.stderr.write(text) })
    .exitOverride();
  const lazily = <Options>(load: () => Promise<{ run(options: Options, io: Io): Promise<number> }>) =>
    async function (this: Command): Promise<void> {
      const operands = this.registeredArguments.map((argument, index) => [argument.name(), this.processedArgs[index]]);
      exitCode = await (await load()).run({ ...this.optsWithGlobals(), paths, ...Object.fromEntries(operands) }, io);
    };

  const ranged = (name: string): Command =>
    program
      .command(name)
      .option("--repo <dir>", "the repository, which may be bare (default: the current folder)")
      .option("--base <ref>", "compare with this, and read policy from it (default: the default branch)")
      .option("--head <ref>", "look at this commit (default: the current branch with uncommitted work)")
      .addOption(new Option("--policy <file>", "use this policy in place of the repository's").conflicts("post"))
      .addOption(
        new Option("--prove", "let tests run on a fork's code, and install the change's own lock files").conflicts(
          "post",
        ),
      );
  const formats = (...more: string[]): Option =>
    new Option("--format <format>", "what to print").choices(["terminal", ...more]).default("terminal");
  const page = (): Option => new Option("--html <file>", "write a backtest's page here (default: in the data folder)");
  const yes = (): Option => new Option("-y, --yes", "start a backtest without being asked about its cost");

  ranged("review")
    .description("review the current branch and uncommitted work, a range, or a pull request")
    .usage("[options] [A..B | URL] [-- PATH...]")
    .argument("[what]", "a range such as main..HEAD, or a pull request's URL, read with GITHUB_TOKEN")
    .option("--staged", "review only the staged files, as they are in the index")
    .addOption(new Option("--untracked", "also review new files that git does not track yet").conflicts("staged"))
    .addOption(
      new Option("--lens <names>", "review only through these lenses")
        .argParser((names, earlier: string[] = []) => [...earlier, ...names.split(",").map((name) => name.trim())])
        .conflicts("post"),
    )
    .addOption(new Option("--afresh", "forget this branch's earlier reviews and dismissals").conflicts("post"))
    .option("-q, --quiet", "show no progress")
    .addOption(formats("markdown", "json", "sarif"))
    .addOption(new Option("--fail-on <verdict>", "exit with 1 at or above this verdict").choices(["minor", "blocking"]))
    .option("--post", "also post the review on the pull request")
    .option("--fix", "apply the confirmed suggestions, and proven fixes with their tests, to the working tree")
    .addOption(
      new Option("--dry-run", "show files, calls and estimated cost without calling a model").conflicts([
        "post",
        "fix",
      ]),
    )
    .addHelpText("after", EXIT_CODES)
    .action(lazily(() => import("./review.js")));

  program
    .command("dismiss")
    .description("drop a finding of this branch's last review, until its code changes")
    .argument("<finding>", "its number")
    .argument("[reason...]")
    .option("--repo <dir>", "the repository (default: the current folder)")
    .option("--base <ref>", "the review against this base (default: the branch's latest)")
    .option("--head <ref>", "the branch (default: the current one)")
    .action(lazily(() => import("./dismiss.js")));

  ranged("audit")
    .description("have the auditor rule on the findings in a SARIF file or a Crosscheck JSON report")
    .argument("<file>")
    .addOption(
      new Option("--prove-all", "as --prove, and write a test even for a claim that the judge refutes").implies({
        prove: true,
      }),
    )
    .addOption(formats("markdown", "json"))
    .action(lazily(() => import("./audit.js")));

  program
    .command("serve")
    .description("run the GitHub App, or offer to register one")
    .action(lazily(() => import("./serve.js")));

  program
    .command("worker")
    .description("work on the shared queue, without receiving webhooks")
    .action(lazily(() => import("./worker.js")));

  program
    .command("init")
    .description("choose the panel and the auditor, and write the settings")
    .option("--models <list>", "the panel, without being asked")
    .option("--auditor <list>", "the auditors, without being asked")
    .option("--force", "replace the models that the settings file already names")
    .action(lazily(() => import("./init.js")));

  program
    .command("doctor")
    .description("check git, the settings, the policy, the App and each model")
    .option("--repo <dir>", "the repository whose policy to check (default: the current folder)")
    .action(lazily(() => import("./doctor.js")));

  program
    .command("stats")
    .description("show which models and lenses earn their cost, from the server's stored runs")
    .option("--days <number>", "count only the last so many days")
    .option("--repo <owner/name>", "count only this repository")
    .addOption(formats("json"))
    .action(lazily(() => import("./stats.js")));

  program
    .command("eval")
    .description("measure the configured models on labelled pull requests")
    .argument("<cases>", "JSON Lines of pull requests")
    .option("--comments <file>", "JSON Lines of labelled comments, joined on `pr`")
    .option("--auditor-only", "score the auditor on the labelled comments, and review nothing")
    .option("--repos <dir>", "a folder that already holds the cases' repositories")
    .option("--only <list>", "only these cases")
    .option("--record <dir>", "keep the models' replies here, and resume from them")
    .addOption(new Option("--replay <dir>", "use only the replies kept here, and call no model").conflicts("record"))
    .addOption(page())
    .addOption(yes())
    .addOption(formats("json"))
    .action(lazily(() => import("./eval.js")));

  program
    .command("backtest")
    .description("see which of this repository's fixed bugs the panel would have caught, beside one plain review")
    .option("--repo <dir>", "the repository, which may be bare (default: the current folder)")
    .option("--since <date>", "only changes that landed since this date")
    .option("--limit <number>", "at most so many changes (default: 20, and all with --list)")
    .addOption(
      new Option("--list", "print the cases as JSON Lines for `eval`, and call no model").conflicts(["html", "dryRun"]),
    )
    .addOption(new Option("--dry-run", "show the estimated cost, and call no model").conflicts("html"))
    .addOption(page())
    .addOption(yes())
    .addOption(formats("json"))
    .action(lazily(() => import("./backtest.js")));

  try {
    await program.parseAsync(args.slice(0, dashes), { from: "user" });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    if (io.signal.aborted) return EXIT.interrupted;
    io.stderr.write(`crosscheck: ${plainText(messageOf(error))}\n`);
    return error instanceof UsageError ? EXIT.usage : EXIT.incomplete;
  }
}
