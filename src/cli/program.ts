import { Command, CommanderError, Option } from "commander";
import { packageVersion } from "../assets.js";
import { messageOf, UsageError } from "../errors.js";
import { plainText } from "../render/literal.js";
import { EXIT, type Io } from "./io.js";

const EXIT_CODES = `
Exit codes, the first that applies:
  2  bad usage, settings or policy
  1  the verdict is at or above --fail-on
  3  the review is not complete (the report is still printed)
  0  otherwise`;

/** Runs one command and returns its exit code. Commands load lazily, so that none pays for another's imports. */
export async function runCli(args: readonly string[], io: Io): Promise<number> {
  let exitCode: number = EXIT.ok;
  const program = new Command("crosscheck")
    .description("Pull request reviews by a panel of models, checked against the repository and audited.")
    .version(packageVersion())
    .option("--config <file>", "the settings file (default: settings.yml in your config folder)")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => io.stdout.write(text), writeErr: (text) => io.stderr.write(text) })
    .exitOverride();
  const action = <Options>(
    command: Command,
    load: () => Promise<{ run(options: Options, io: Io): Promise<number> }>,
  ): void => {
    command.action(async () => {
      const operands = command.registeredArguments.map((argument, index) => [argument.name(), command.args[index]]);
      exitCode = await (await load()).run({ ...command.optsWithGlobals(), ...Object.fromEntries(operands) }, io);
    });
  };

  action(
    program
      .command("review")
      .description("review the current branch and uncommitted work, a range, or a pull request")
      .argument("[url]", "a pull request's URL, read with GITHUB_TOKEN")
      .option("--repo <dir>", "the repository, which may be bare (default: the current folder)")
      .option("--base <ref>", "compare with this, and read policy from it (default: the default branch)")
      .option("--head <ref>", "review this commit (default: the current branch with uncommitted work)")
      .addOption(
        new Option("--format <format>", "what to print")
          .choices(["terminal", "markdown", "json", "sarif"])
          .default("terminal"),
      )
      .addOption(
        new Option("--fail-on <verdict>", "exit with 1 at or above this verdict").choices(["minor", "blocking"]),
      )
      .addOption(new Option("--post", "also post the review on the pull request").conflicts("dryRun"))
      .option("--dry-run", "show files, calls and estimated cost without calling a model")
      .addHelpText("after", EXIT_CODES),
    () => import("./review.js"),
  );
  action(
    program.command("serve").description("run the GitHub App, or offer to register one"),
    () => import("./serve.js"),
  );

  try {
    await program.parseAsync(args, { from: "user" });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    if (io.signal.aborted) return EXIT.interrupted;
    io.stderr.write(`crosscheck: ${plainText(messageOf(error))}\n`);
    return error instanceof UsageError ? EXIT.usage : EXIT.incomplete;
  }
}
