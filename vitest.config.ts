import { availableParallelism } from "node:os";
import path from "node:path";
import { defineConfig } from "vitest/config";

const inRoot = (name: string) => path.join(import.meta.dirname, name).replaceAll("\\", "/");

/** What tests read or run without importing it, so that `test:changed` cannot tell which of them it affects. */
const UNIMPORTED = [
  "{prompts,lenses,demo,scripts}/**",
  "docs/{action.md,configuration.md,examples/**}",
  "src/**/main.ts",
  "test/**/*.sql",
  "test/support/{setup,scratch,build}.ts",
  "{app.yml,action.yml,crosscheck.schema.json,package.json,package-lock.json,vitest.config.ts}",
];

// Tests start thousands of git processes, and a fork takes longer the more memory its parent holds. These keep it low.
const execArgv = ["--heap-growing-percent=30", "--liftoff-only"];
const env = {
  MALLOC_ARENA_MAX: "1",
  MALLOC_MMAP_THRESHOLD_: "131072",
  MALLOC_TRIM_THRESHOLD_: "1048576",
  GLIBC_TUNABLES: "glibc.malloc.hugetlb=1",
};

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/scratch.ts", "test/support/build.ts"],
    setupFiles: "test/support/setup.ts",
    forceRerunTriggers: UNIMPORTED.map(inRoot),
    // Loading and warming up the product takes longer than most files' tests.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    // One more than the cores, since a worker also waits: for a retry, a time limit or a server to start.
    maxWorkers: availableParallelism() + 1,
    execArgv,
    env,
    // Only to end a hang. A busy machine can take a minute over the longest tests.
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
