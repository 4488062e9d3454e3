import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 60_000,
    // Most tests wait on a real Pi, so more workers than cores still pays.
    maxWorkers: 3,
    // Node runs the TypeScript itself, and the simulator three times as fast.
    experimental: { viteModuleRunner: false },
    expect: { poll: { timeout: 20_000, interval: 20 } },
  },
});
