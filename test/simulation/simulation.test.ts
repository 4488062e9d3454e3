import * as fc from "fast-check";
import { expect, test } from "vitest";
import { recordMachine } from "../../machines/checkpoint/chart.ts";
import { goalMachine } from "../../machines/goal/chart.ts";
import { parentMachine } from "../../machines/parent/chart.ts";
import { threadMachine } from "../../machines/thread/chart.ts";
import { worktreeMachine } from "../../machines/worktree/chart.ts";
import { histories, restedIn } from "./histories.ts";

const leavesOf = (node) =>
  Object.keys(node.states).length > 0 ? Object.values(node.states).flatMap(leavesOf) : node.id;

/** A cleared goal leaves the state, and the others last no longer than a tick. */
const PASSING = [
  "goal.cleared",
  "parent.run.deferring",
  "parent.run.idle.overdue",
  "parent.run.interrupted",
  "parent.run.aborting",
];

test("3,000 seeded histories keep every invariant, and rest in every state", { timeout: 240_000 }, async () => {
  await fc.assert(histories, { seed: 2027, numRuns: 3000 });
  const states = [goalMachine, threadMachine, worktreeMachine, recordMachine, parentMachine].flatMap(({ root }) =>
    leavesOf(root),
  );
  expect(states.filter((state) => !restedIn.has(state) && !PASSING.includes(state))).toEqual([]);
});
