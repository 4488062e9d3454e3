import type { Goal, State, Thread } from "../../machines/state.ts";
import { unmergedThreads } from "../../machines/state.ts";
import type { PauseCause } from "../../reducers/goal/events.ts";
import { GOAL_LIMITS } from "../../reducers/goal/options.ts";
import { SPEND_KEYS, type Spend } from "../../reducers/usage.ts";

const AFTER_PAUSE: Partial<Record<PauseCause, string>> = {
  overrun: "See to the cause, then /goal resume.",
  error: "Fix the error, then /goal resume.",
  stall: "Say what to try next, or sharpen the objective with /goal edit. Then /goal resume.",
};

export function nextForGoal(state: State, goal: Goal, spend: Spend, hasUnwatchedWork = false): string {
  switch (goal.status) {
    case "active":
      return "Nothing: the goal is at work. /goal pause stops it.";
    case "paused": {
      const { limits } = goal.options;
      const raised = SPEND_KEYS.flatMap((key) => {
        const { flag, format } = GOAL_LIMITS[key];
        const isSpent = spend[key] >= (limits[key] ?? Number.POSITIVE_INFINITY);
        return isSpent ? [`--${flag} ${format(2 * spend[key]).replace(/[$ ]/g, "")}`] : [];
      });
      if (raised.length > 0) return `Raise the limit to go on, as in /goal resume ${raised.join(" ")}`;
      return (
        AFTER_PAUSE[goal.pauseCause ?? "user"] ?? "/goal resume goes on, together with the goal's interrupted threads."
      );
    }
    case "blocked":
      return goal.score
        ? "The files hold the best. Look with /weft diff, or give a new idea and /goal resume."
        : "Remove the blocker, then /goal resume.";
    case "complete":
      if (goal.undoneFrom !== undefined)
        return `These files are not the ones that the goal completed on. /weft undo ${goal.undoneFrom} brings those back.`;
      if (unmergedThreads(state).length > 0)
        return "The goal is complete, but its unmerged work is not in the checkout.";
      return hasUnwatchedWork || (goal.lastCheck?.passed && !goal.lastCheck.edits)
        ? "Look over the files yourself: not all changes were watched."
        : "Look over the changes with /weft diff; the goal needs nothing more.";
  }
}

/** What the user can do now. */
export function nextSteps(state: State, spend: Spend, hasUnwatchedWork = false): string[] {
  const { goal } = state;
  const each = (applies: (thread: Thread) => boolean, step: (name: string) => string): string[] =>
    [...state.threads.values()]
      .filter((thread) => thread.status !== "closed" && applies(thread))
      .slice(-10)
      .map(({ name }) => step(name));
  const comesBackWithGoal = (thread: Thread): boolean => thread.goalId !== undefined && thread.goalId === goal?.id;
  return [
    ...(goal ? [nextForGoal(state, goal, spend, hasUnwatchedWork)] : []),
    ...each(
      ({ question }) => question !== undefined,
      (name) => `Answer ${name}: /subagents steer ${name} <answer>`,
    ),
    ...each(
      (thread) => thread.report?.cause !== undefined && !comesBackWithGoal(thread),
      (name) => `Let ${name} go on: /subagents resume ${name}`,
    ),
  ];
}

/** Half-done work is named, and not offered for a merge. */
export const unmergedLines = (state: State): string[] =>
  unmergedThreads(state).map(({ name, status, stoppedBy }) => {
    const isWhole = status === "done" || (status === "closed" && !stoppedBy);
    return isWhole
      ? `${name}: see /subagents diff ${name}, then /subagents merge ${name}`
      : `${name} has not finished (${status}): /subagents diff ${name} shows how far it got`;
  });
