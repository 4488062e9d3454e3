import * as fc from "fast-check";
import { test } from "vitest";
import { histories } from "./histories.ts";

test("3,000 seeded histories keep every invariant", { timeout: 180_000 }, async () => {
  await fc.assert(histories, { seed: 2027, numRuns: 3000 });
});
