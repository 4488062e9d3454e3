import type { WeftEvent } from "../../reducers/entry.ts";
import type { GoalEvent, PauseCause } from "../../reducers/goal/events.ts";
import { type Goal, openThreadsOf, type State } from "../state.ts";
import { stopThread } from "../thread/stop.ts";

export const stopThreadsOf = (state: State, goal: Goal, at: number): WeftEvent[] =>
  openThreadsOf(state, goal).flatMap((thread) => stopThread(thread, { by: "goal", reason: "The goal stopped." }, at));

/** For a goal that goes on, but no longer needs its claim judged. */
export function stopReviewer(state: State, goal: Goal, at: number): WeftEvent[] {
  const reviewer = state.open.get(goal.claim?.reviewerId ?? "");
  const stop = { by: "goal", reason: "The review was called off." } as const;
  return reviewer?.purpose === "review" ? stopThread(reviewer, stop, at) : [];
}

/** The turn in which a goal stops. */
export const lastTurn = ({ id: goalId }: Goal, at: number): GoalEvent & { type: "goal.turn_ended" } => ({
  type: "goal.turn_ended",
  at,
  goalId,
  progress: true,
});

export const completeGoal = (state: State, goal: Goal, evidence: string, at: number): WeftEvent[] => [
  lastTurn(goal, at),
  { type: "goal.completed", at, goalId: goal.id, evidence },
  ...stopThreadsOf(state, goal, at),
];

export function pauseGoal(state: State, goal: Goal, cause: PauseCause, reason: string, at: number): WeftEvent[] {
  return [{ type: "goal.paused", at, goalId: goal.id, cause, reason }, ...stopThreadsOf(state, goal, at)];
}
