import { defineConfig } from "vitest/config";

/** These mock a module, so each needs a process of its own. The others share theirs, and its idle Pi. */
const MOCKING = ["test/effects/guards.test.ts", "test/files/interruptions.test.ts"];

export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: "shared", include: ["test/**/*.test.ts"], exclude: MOCKING, isolate: false } },
      { extends: true, test: { name: "mocking", include: MOCKING } },
    ],
    testTimeout: 60_000,
    unstubEnvs: true,
    // Most tests wait on a real Pi, so more workers than cores still pays.
    maxWorkers: 3,
    // Node runs the TypeScript itself, and the simulator three times as fast.
    experimental: { viteModuleRunner: false },
    expect: { poll: { timeout: 20_000, interval: 20 } },
  },
});
