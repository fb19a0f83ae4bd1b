import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { TestProject } from "vitest/node";

/** A file of the bundle, which starts several times faster than the source. Importing this has it built first. */
export const built = (file: string) => fileURLToPath(new URL(`../../dist/${file}`, import.meta.url));

/** Vitest's global setup. */
export function setup(project: TestProject) {
  const buildFor = (testFiles: string[]) => {
    if (!testFiles.some((file) => readFileSync(file, "utf8").includes("support/build.js"))) return;
    execFileSync(process.execPath, ["--import", "tsx", "scripts/build.ts"], { stdio: "inherit" });
  };
  buildFor(project.vitest.state.getPaths());
  project.onTestsRerun((specifications) => buildFor(specifications.map(({ moduleId }) => moduleId)));
}
