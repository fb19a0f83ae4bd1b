import { readFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import type { Mutation } from "./mutations.js";

export const ROOT = path.resolve(import.meta.dirname, "../../..");
const MEMORY_GIT = JSON.stringify(path.join(import.meta.dirname, "memory-git.ts"));

/** What `histories.test.ts` mocks: the declarations that give way to their stand-ins. */
const STAND_INS: Record<string, string[]> = {
  "src/repo/mirror/mirror.ts": ["Mirror"],
  "src/repo/diff.ts": ["listChangedFiles", "readEdits"],
};

/** Builds the search as one file, with the repository in memory and perhaps one rule broken. No source file changes. */
export async function bundle(outfile: string, mutation?: Mutation) {
  function load(file: string) {
    const name = path.relative(ROOT, file).replaceAll("\\", "/");
    let text = readFileSync(file, "utf8").replaceAll("import.meta.url", JSON.stringify(pathToFileURL(file)));
    for (const each of STAND_INS[name] ?? []) {
      text = text.replace(new RegExp(`export (class|async function) ${each}\\b`), `$1 unused${each}`);
      text += `\nexport { ${each} } from ${MEMORY_GIT};`;
    }
    return mutation?.file === name ? text.replace(mutation.from, () => mutation.to) : text;
  }
  await build({
    entryPoints: [path.join(import.meta.dirname, "search.ts")],
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    plugins: [
      {
        name: "stand-ins",
        setup: ({ onLoad }) => onLoad({ filter: /\.ts$/ }, (file) => ({ contents: load(file.path), loader: "ts" })),
      },
    ],
  });
}
