import { setImmediate as breathe } from "node:timers/promises";
import * as fc from "fast-check";
import { test } from "vitest";
import { histories } from "../simulation/histories.ts";

test("a million seeded histories keep every invariant", async () => {
  for (let seed = 1; seed <= 100; seed++) {
    await fc.assert(histories, { seed, numRuns: 10_000 });
    await breathe();
  }
});
