import { defineConfig } from "vitest/config";

// The timeouts only end a test that hangs: no test depends on speed.
const patience = { testTimeout: 120_000, hookTimeout: 120_000, expect: { poll: { timeout: 60_000, interval: 50 } } };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...patience, name: "quick", include: ["test/**/*.test.ts"], exclude: ["test/system/**"] } },
      { test: { ...patience, name: "system", include: ["test/system/**/*.test.ts"] } },
    ],
  },
});
