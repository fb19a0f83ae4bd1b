import { posix } from "node:path";
import { readGoEvents, readJestJson, readNodeJunit, readPytestJunit, type TestReport } from "./reports.js";
import type { Recipe, TextFile } from "./sandbox.js";

/** Where a runner is told to write its report. */
export const REPORT_FILE = "/tmp/crosscheck-report";

export interface Invocation {
  /** As a reader would type it. */
  shown: string;
  /** With the request for a report. */
  line: string;
  /** Absent where only the exit code tells. */
  read?(report: string, testPath: string): TestReport;
}

interface Runner {
  /** Its name in a command, whatever launches it. */
  name: RegExp;
  /** They come right after the name where `flagsFirst` is set, and otherwise after the file. */
  flags: string;
  flagsFirst?: boolean;
  read: Invocation["read"];
}

const word = (pattern: string): RegExp => new RegExp(`(?<=^|[\\s/])(?:${pattern})(?=\\s)`);
const GO = word("go\\s+test");

const RUNNERS: readonly Runner[] = [
  {
    name: word("vitest(\\.m?js|@\\S+)?"),
    flags: `--reporter=default --reporter=json --outputFile.json=${REPORT_FILE}`,
    read: readJestJson,
  },
  {
    name: word("jest(\\.js|@\\S+)?"),
    flags: `--runTestsByPath --json --outputFile=${REPORT_FILE}`,
    read: readJestJson,
  },
  { name: word("py\\.?test"), flags: `--junitxml=${REPORT_FILE} --tb=short`, read: readPytestJunit },
  { name: GO, flags: `-json >${REPORT_FILE}`, flagsFirst: true, read: readGoEvents },
  {
    name: word("(node|tsx)\\s([^;&|]*\\s)?--test"),
    flags: `--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination=${REPORT_FILE}`,
    flagsFirst: true,
    read: readNodeJunit,
  },
];

function quote(text: string): string {
  return /^[\w./@+,:=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function invocationOf({ test: template, build, dir = "" }: Recipe, test: TextFile): Invocation {
  // A recipe's own quotes would undo ours.
  const command = template.replace(/(["'])((?:\.\/)?\{file\})\1/g, "$2");
  const runner = RUNNERS.find(({ name }) => name.test(command));
  const file = posix.relative(`/${dir}`, `/${test.path}`);
  // A name must not be read as an option, or by pytest as a file of options.
  const target = runner?.name === GO ? goTarget(file, test.content) : quote(/^[-@]/.test(file) ? `./${file}` : file);
  const fill = (text: string, argument: string): string => text.replaceAll("{file}", () => argument);
  const shown = [dir && `cd ${quote(dir)}`, build, fill(command, target)].filter(Boolean).join(" && ");
  if (!runner) return { shown, line: fill(command, target) };
  const line = runner.flagsFirst
    ? fill(command.replace(runner.name, `$& ${runner.flags}`), target)
    : fill(command, `${target} ${runner.flags}`);
  return { shown, line, read: runner.read };
}

/** Go compiles a whole package, so the new file's tests are picked by name. */
function goTarget(file: string, content: string): string {
  const names = [...content.matchAll(/^func\s+((?:Test|Example)[\p{L}\p{N}_]*)\s*\(/gmu)].map(([, name]) => name);
  const folder = posix.dirname(file);
  return `${quote(folder === "." ? folder : `./${folder}`)} -run ${quote(`^(${names.join("|")})$`)}`;
}
