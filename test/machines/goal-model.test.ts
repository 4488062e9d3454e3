import { expect, test } from "vitest";
import { transition } from "xstate";
import { decide } from "../../machines/decide.ts";
import { Refusal } from "../../machines/decision.ts";
import { evolve } from "../../machines/evolve.ts";
import { goalMachine } from "../../machines/goal/chart.ts";
import { claimIdOf } from "../../machines/goal/decide-verification.ts";
import { EMPTY_STATE } from "../../machines/state.ts";
import { BASELINE, context } from "../support/given.ts";
import { transitionsOf } from "./statecharts.ts";

const start = (options) => ({
  type: "startGoal",
  goalId: "g",
  objective: "o",
  replace: true,
  options: { limits: { tokens: 10 }, ...options },
});

const COMMANDS = [
  start({}),
  start({ verify: "check", review: true }),
  { ...start({ minimize: "score" }), baseline: BASELINE },
  { type: "endTrial", goalId: "g", best: { runs: [1], isExact: true, checkpoint: 0 } },
  { type: "endTrial", goalId: "g", trial: { outcome: "lost", runs: [1], checkpoint: 0, settled: 0 } },
  { type: "editGoal", objective: "p", options: { limits: {} } },
  { type: "pauseGoal", cause: "user", reason: "r" },
  { type: "resumeGoal", options: { limits: {} }, batch: "b", threadIds: [] },
  { type: "clearGoal" },
  ...[true, false].map((progress) => ({ type: "endTurn", progress })),
  { type: "endTurn", progress: false, patient: true },
  { type: "claim", status: "waiting", evidence: "e", seconds: 1 },
  ...["transient", "unavailable"].map((kind) => ({ type: "failTurn", fault: { kind, message: "m" } })),
  ...["sleepGoal", "wakeGoal", "endWait", "checkLimits"].map((type) => ({ type })),
  ...["complete", "working", "waiting", "blocked", "paused"].map((status) => ({
    type: "claim",
    status,
    evidence: "e",
  })),
  { type: "resumeGoal", options: { limits: {}, verify: "other" }, batch: "b", threadIds: [] },
  ...[undefined, "failed"].map((failure) => ({ type: "endCheck", failure, output: "" })),
  { type: "loseAttribution" },
  { type: "recoverGoal", byAnswer: true },
  { type: "discountSleep", ms: 1 },
  { type: "endReview", report: "VERDICT: APPROVE" },
];

const snapshotOf = ({ goal }) => goalMachine.resolveState({ value: goal?.value ?? "cleared", context: {} });

test("commands walk every transition of the goal machine, and never leave it", () => {
  const walked = new Set();
  const reached = new Map([["", EMPTY_STATE]]);
  for (const from of reached.values()) {
    for (const [command, tokens] of COMMANDS.flatMap((one) => [
      [one, 0],
      [one, 9],
      [one, 10],
    ])) {
      const decision = decide(
        { ...from, checkpoints: [{ tree: "best" }, { tree: tokens === 9 ? "best" : "trial" }] },
        { ...command, start: from.goal?.score?.starts, claimId: from.goal && claimIdOf(from.goal) },
        context({ spend: { tokens } }),
      );
      let state = from;
      for (const event of decision instanceof Refusal ? [] : decision) {
        const before = snapshotOf(state);
        const next = evolve(state, [{ kind: "events", events: [event] }]);
        expect(next.illegal).toEqual([]);
        state = next.state;
        if (event.type === "goal.started" || !event.goalId) continue;
        expect(snapshotOf(state).value).toEqual(transition(goalMachine, before, event)[0].value);
        walked.add(`${goalMachine.getTransitionData(before, event)[0].source.id} ${event.type}`);
      }
      const { value, idleTurns, patience, blocker, options } = state.goal ?? {};
      const key = JSON.stringify([value, Math.min(idleTurns, 3), blocker, options, patience?.turns]);
      if (!reached.has(key) && !(patience && (idleTurns || blocker || patience.turns > 5))) reached.set(key, state);
    }
  }
  expect([...walked].sort()).toEqual(
    transitionsOf(goalMachine.root)
      .map(({ from, event }) => `${from.id} ${event}`)
      .sort(),
  );
});
