import * as fc from "fast-check";
import { expect, test } from "vitest";
import { clip, clipStart, formatCost, formatDuration, formatTokens } from "../../reducers/text.ts";

test("a cut never splits a character or exceeds its bound", async () => {
  const property = fc.property(fc.string({ unit: "grapheme" }), fc.integer({ min: 2, max: 12 }), (text, max) =>
    [clip(text, max), clipStart(text, max)].every((cut) => cut.isWellFormed() && cut.length <= max),
  );
  await fc.assert(property, { seed: 1 });
});

test("figures read as people say them", () => {
  expect([0, 0.000031, 0.0099, 12.345].map(formatCost)).toEqual(["$0.00", "$0.000031", "$0.0099", "$12.35"]);
  expect([999, 1500, 79_400, 999_700].map(formatTokens)).toEqual(["999", "1.5k", "79k", "1m"]);
  expect([400, 61_000, 3_600_000, 5_400_000].map(formatDuration)).toEqual(["0s", "1m 1s", "1h", "1h 30m"]);
});
