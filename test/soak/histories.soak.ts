import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";

/** In a process of its own, so that two cores share the work. */
const play = (firstSeed) =>
  promisify(execFile)(process.execPath, [join(import.meta.dirname, "play-histories.ts"), firstSeed, firstSeed + 49]);

test("a million seeded histories keep every invariant", async () => {
  const halves = await Promise.all([play(1), play(51)]);
  expect(halves.map(({ stdout }) => Number(stdout))).toEqual([500_000, 500_000]);
});
