import { existsSync } from "node:fs";
import path from "node:path";

/** The first of these programs that is on the PATH, or in one of the other folders. */
export function findProgram(names: string[], otherFolders: string[] = []) {
  return [...(process.env.PATH ?? "").split(path.delimiter), ...otherFolders]
    .flatMap((folder) => names.map((name) => path.join(folder, name)))
    .find((file) => existsSync(file));
}

const answers = new Map<string, boolean>();

/** Whether the tests that need a program besides Node and git are to run. If they are not, it says why. */
export function runsWith(program: string, isInstalled: () => unknown) {
  if (!answers.has(program)) {
    const reason = process.env.TEST_ALL ? !isInstalled() && "it is missing or does not work" : "TEST_ALL=1 runs them";
    if (reason) process.stderr.write(`Skipping the tests that need ${program}: ${reason}.\n`);
    answers.set(program, !reason);
  }
  return answers.get(program) === true;
}
