import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    root: import.meta.dirname,
    include: ["*.soak.ts"],
    testTimeout: 2 * 60 * 60_000,
    maxWorkers: 2,
    experimental: { viteModuleRunner: false },
    expect: { poll: { timeout: 60_000, interval: 20 } },
  },
});
