import { expect, test } from "vitest";
import { SPEC } from "../support/given.ts";
import { SimWorld } from "./sim-world.ts";
import { respond } from "./steps.ts";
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

test("after a reload, a goal at a limit still probes for the thread that it holds back", async () => {
  const world = new SimWorld(queueMicrotask);
  world.store.dispatch({ type: "startGoal", goalId: "g", objective: "o", options: { limits: {} } });
  await world.settle();
  await respond(world, () => ({ error: "429 rate limit" }));
  await world.settle();
  const thread = { threadId: "a", task: "a", label: "t", remarks: [], spec: SPEC };
  world.store.dispatch({ type: "spawn", batch: "b", threads: [thread] });
  world.reload();
  await world.clock.advance(10_000);
  expect(world.io.alive).toEqual([]);
  await respond(world, () => ({}));
  await world.settle();
  expect(world.io.alive).toHaveLength(1);
});
