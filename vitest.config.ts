import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    setupFiles: ["test/support/setup.ts"],
    // Many tests start processes of their own, so CI leaves them room.
    maxWorkers: process.env.CI ? "50%" : "100%",
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
