import { expect, test } from "vitest";
import { playUsageLimit } from "./stories.ts";

test.each([
  [true, true],
  [true, false],
  [false, true],
  [false, false],
])("a goal with threads passes a limit of five hours (stated: %s, parent awake: %s)", async (isStated, isAwake) => {
  const { goal, refused, threads } = await playUsageLimit({ isStated, isAwake });
  expect([goal.status, threads.map(({ status }) => status)]).toEqual(["complete", ["done", "done", "done"]]);
  const gaps = refused.slice(1).map((time, index) => time - refused[index]);
  // One probe at a time shows as gaps that only grow, up to a quarter of an hour.
  if (isStated) expect(refused).toEqual([]);
  else expect([gaps, gaps[0] > 0, gaps.at(-1)]).toEqual([gaps.toSorted((a, b) => a - b), true, 900_000]);
});
