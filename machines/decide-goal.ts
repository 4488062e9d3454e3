import type { WeftEvent } from "../reducers/entry.ts";
import type { GoalOptions, PauseCause } from "../reducers/goal-events.ts";
import { LIMITS } from "../reducers/limits.ts";
import { spentLimit } from "./budget.ts";
import { resumeEvent, stopEvents } from "./decide-thread.ts";
import { type Circumstances, type Decision, Refusal } from "./decision.ts";
import { activeGoal, type Goal, isReview, openThreads, openThreadsOf, type State, type Thread } from "./state.ts";

/** What the user can do to a goal. */
export type GoalCommand =
  | { type: "startGoal"; goalId: string; objective: string; options: GoalOptions; replace: boolean }
  | { type: "editGoal"; objective: string }
  | { type: "pauseGoal"; cause: PauseCause; reason: string }
  /** `options` holds only what changes. `threadIds` are the interrupted threads that can come back, as `batch`. */
  | { type: "resumeGoal"; options: GoalOptions; batch: string; threadIds: string[] }
  | { type: "clearGoal" }
  /** The session or the branch is being left: the goal and every thread stop, in one step. */
  | { type: "stopAll"; reason: string; force: boolean };

export const NO_GOAL = new Refusal("no_goal", "There is no goal. Start one with /goal <objective>.");

/** Marks the threads that a resume brings back. */
export const GOAL_STOP_REASON = "The goal stopped.";

export const stopThreadsOf = (state: State, goal: Goal, at: number): WeftEvent[] =>
  openThreadsOf(state, goal).flatMap((thread) => stopEvents(thread, GOAL_STOP_REASON, false, at));

export function pauseEvents(state: State, goal: Goal, cause: PauseCause, reason: string, at: number): WeftEvent[] {
  return [{ type: "goal.paused", at, goalId: goal.id, cause, reason }, ...stopThreadsOf(state, goal, at)];
}

const clearEvents = (state: State, goal: Goal, at: number): WeftEvent[] => [
  { type: "goal.cleared", at, goalId: goal.id },
  ...stopThreadsOf(state, goal, at),
];

function checkObjective(objective: string): Refusal | undefined {
  if (objective.trim() === "")
    return new Refusal("empty_objective", "The objective is empty. Say what should be done.");
  if (objective.length <= LIMITS.objectiveChars) return undefined;
  return new Refusal(
    "too_large",
    `The objective has ${objective.length} characters; the limit is ${LIMITS.objectiveChars}. Put the details in a file and name it.`,
  );
}

/** The goal's threads that its own stop, or a crash, cut short. A review is not among them: completion starts a new one. */
export const interruptedThreads = (state: State, goal: Goal): Thread[] =>
  [...state.threads.values()].filter(
    (thread) =>
      thread.goalId === goal.id &&
      !isReview(thread) &&
      (thread.status === "orphaned" || (thread.status === "stopped" && thread.report?.cause === GOAL_STOP_REASON)),
  );

function stopAll(state: State, reason: string, force: boolean, at: number): WeftEvent[] {
  const goal = activeGoal(state);
  const stops = openThreads(state).flatMap((thread) =>
    stopEvents(thread, goal && thread.goalId === goal.id ? GOAL_STOP_REASON : reason, force, at),
  );
  return goal ? [{ type: "goal.paused", at, goalId: goal.id, cause: "restore", reason }, ...stops] : stops;
}

export function decideGoal(state: State, command: GoalCommand, { now: at, spend }: Circumstances): Decision {
  const { goal } = state;
  if (command.type === "stopAll") return stopAll(state, command.reason, command.force, at);
  if (command.type === "startGoal") {
    const { goalId, objective, options } = command;
    const unfinished = goal && goal.status !== "complete";
    const refusal = checkObjective(objective);
    if (refusal) return refusal;
    if (unfinished && !command.replace) {
      return new Refusal("goal_exists", `A goal is ${goal.status}. Use --replace, or /goal clear first.`);
    }
    return [
      ...(unfinished ? clearEvents(state, goal, at) : []),
      { type: "goal.started", at, goalId, objective, options },
    ];
  }
  if (!goal) return NO_GOAL;
  const goalId = goal.id;
  switch (command.type) {
    case "clearGoal":
      return clearEvents(state, goal, at);
    case "pauseGoal":
      if (activeGoal(state)) return pauseEvents(state, goal, command.cause, command.reason, at);
      return goal.status === "paused" ? [] : new Refusal("not_active", `The goal is ${goal.status} already.`);
    case "editGoal": {
      const spent = spentLimit(goal.options.limits, spend);
      if (spent) return new Refusal("limit_spent", spent);
      return checkObjective(command.objective) ?? [{ type: "goal.edited", at, goalId, objective: command.objective }];
    }
    case "resumeGoal": {
      if (goal.status === "complete") {
        return new Refusal("complete", "The goal is complete. Start another, or reopen it with /goal edit.");
      }
      const limits = { ...goal.options.limits, ...command.options.limits };
      const spent = spentLimit(limits, spend);
      if (spent) return new Refusal("limit_spent", spent);
      return [
        { type: "goal.resumed", at, goalId, options: { ...goal.options, ...command.options, limits } },
        ...interruptedThreads(state, goal)
          .filter(({ id }) => command.threadIds.includes(id))
          .map((thread) => resumeEvent(thread, { batch: command.batch, goalId }, at)),
      ];
    }
  }
}
