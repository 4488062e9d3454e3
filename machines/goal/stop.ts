import type { WeftEvent } from "../../reducers/entry.ts";
import type { PauseCause } from "../../reducers/goal/events.ts";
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

export function pauseGoal(state: State, goal: Goal, cause: PauseCause, reason: string, at: number): WeftEvent[] {
  return [{ type: "goal.paused", at, goalId: goal.id, cause, reason }, ...stopThreadsOf(state, goal, at)];
}
