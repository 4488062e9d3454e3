import type { WeftEvent } from "../../reducers/entry.ts";
import type { PauseCause } from "../../reducers/goal/events.ts";
import { changeOptions, type GoalOptions, namesOptions } from "../../reducers/goal/options.ts";
import { bestOf } from "../../reducers/goal/score.ts";
import type { Baseline } from "../../reducers/goal/score-schema.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { UNDO_RUNNING } from "../checkpoint/decide.ts";
import { type Decision, type DecisionContext, Refusal } from "../decision.ts";
import type { Goal, State } from "../state.ts";
import { isUndoing } from "../state.ts";
import { interruptedThreads, rejoinThreads, resumeThread, runnable } from "../thread/resume.ts";
import { spentLimit } from "./budget.ts";
import { goalChart } from "./chart.ts";
import { verify } from "./decide-verification.ts";
import { lastTurn, pauseGoal, stopReviewer, stopThreadsOf } from "./stop.ts";
import { checkScoreOptions, endGoal, isQuiet, meetsTarget } from "./trials.ts";

/** What the user can do to a goal. The `options` of an edit or a resume hold only what changes. */
export type GoalCommand =
  | {
      type: "startGoal";
      goalId: string;
      objective: string;
      title?: string;
      options: GoalOptions;
      baseline?: Baseline;
      replace: boolean;
    }
  | { type: "editGoal"; objective: string; title?: string; options: GoalOptions }
  | { type: "pauseGoal"; cause: PauseCause; reason: string }
  /** `threadIds` are the interrupted threads that can come back, as `batch`. */
  | { type: "resumeGoal"; options: GoalOptions; batch: string; threadIds: string[] }
  | { type: "clearGoal" }
  | { type: "loseAttribution" };

export const NO_GOAL = new Refusal("no_goal", "There is no goal. Start one with /goal <objective>.");

const clear = (state: State, goal: Goal, at: number): WeftEvent[] => [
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

function start(state: State, command: GoalCommand & { type: "startGoal" }, at: number): Decision {
  const { goalId, objective, title, options, baseline } = command;
  const unfinished = state.goal?.status === "complete" ? undefined : state.goal;
  const refusal = checkObjective(objective) ?? checkScoreOptions(options);
  if (refusal) return refusal;
  if (unfinished && !command.replace)
    return new Refusal("goal_exists", `A goal is ${unfinished.status}. Use --replace, or /goal clear first.`);
  return [
    ...(unfinished ? clear(state, unfinished, at) : []),
    { type: "goal.started", at, goalId, objective, title, options, baseline },
  ];
}

/** Changes the options of an active goal. Only other terms make what has been verified so far worthless. */
function changeInPlace(state: State, goal: Goal, options: GoalOptions, at: number): WeftEvent[] {
  const termsOf = ({ verify, protect, review }: GoalOptions): string =>
    JSON.stringify([verify, protect, goal.tags.includes("reviewing") && review !== goal.options.review]);
  const claim = goal.phase === "verifying" && termsOf(options) !== termsOf(goal.options) ? goal.claim : undefined;
  return [
    { type: "goal.options_changed", at, goalId: goal.id, options },
    ...(claim ? verify(state, { ...goal, options }, claim, at) : []),
  ];
}

/** Whether the goal is under way, and stays as it is if only its options change. */
const goesOn = ({ status, phase, tags }: Goal): boolean =>
  status === "active" && phase !== "wrappingUp" && !tags.includes("restoring");

function resume(
  state: State,
  goal: Goal,
  command: GoalCommand & { type: "resumeGoal" },
  { now: at, spend }: DecisionContext,
): Decision {
  const goalId = goal.id;
  const options = changeOptions(goal.options, command.options);
  if (!goalChart.can(goal, "goal.resumed")) {
    const wayOut = spentLimit(goal.options.limits, spend, "edit") ?? "Start another, or reopen it with /goal edit.";
    return new Refusal("complete", `The goal is complete. ${wayOut}`);
  }
  const spent = spentLimit(options.limits, spend);
  // A crash in the last turn has kept it from putting its best back.
  if (spent && goal.status !== "active" && goal.score?.open)
    return [{ type: "goal.resumed", at, goalId, options }, ...endGoal(state, goal, "paused", spent, at)];
  if (spent) return new Refusal("limit_spent", spent);
  if (goesOn(goal) && (namesOptions(command.options) || goal.phase === "verifying" || goal.phase === "measuring"))
    return changeInPlace(state, goal, options, at);
  const isDue = goal.score && (goal.score.open || meetsTarget(options, bestOf(goal.score)));
  const threads = interruptedThreads(state, goal).filter(({ id }) => command.threadIds.includes(id));
  return [
    { type: "goal.resumed", at, goalId, options },
    ...rejoinThreads(state, goal, at),
    ...runnable(state, threads, goal).map((thread) => resumeThread(thread, { batch: command.batch, goalId }, at)),
    // A trial that was cut short is judged before the model can build on it, and a target that is met needs no model.
    ...(isDue && threads.length === 0 && isQuiet(state)
      ? [{ type: "goal.trial_started", at, goalId, ...goal.score?.open } as const]
      : []),
  ];
}

export function decideGoal(state: State, command: GoalCommand, context: DecisionContext): Decision {
  const { goal } = state;
  const { now: at, spend } = context;
  if (isUndoing(state)) return UNDO_RUNNING;
  if (command.type === "startGoal") return start(state, command, at);
  if (!goal) return NO_GOAL;
  const misfit = "options" in command && checkScoreOptions(changeOptions(goal.options, command.options), goal.options);
  if (misfit) return misfit;
  switch (command.type) {
    case "loseAttribution":
      return goal.isAttributionLost || goal.status === "complete"
        ? []
        : [{ type: "goal.attribution_lost", at, goalId: goal.id }];
    case "clearGoal":
      return clear(state, goal, at);
    case "pauseGoal":
      if (goalChart.can(goal, "goal.paused")) {
        const cutOff =
          command.cause === "stall" ? goalChart.ifLegal(goal, { ...lastTurn(goal, at), progress: false }) : [];
        return [...cutOff, ...pauseGoal(state, goal, command.cause, command.reason, at)];
      }
      return goal.status === "paused" ? [] : new Refusal("not_active", `The goal is ${goal.status} already.`);
    case "editGoal": {
      const { objective, title } = command;
      const options = changeOptions(goal.options, command.options);
      const spent = spentLimit(options.limits, spend, "edit");
      if (spent) return new Refusal("limit_spent", spent);
      if (goesOn(goal) && objective === goal.objective && namesOptions(command.options))
        return changeInPlace(state, goal, options, at);
      const edited: WeftEvent = { type: "goal.edited", at, goalId: goal.id, objective, title, options };
      return checkObjective(objective) ?? [edited, ...rejoinThreads(state, goal, at), ...stopReviewer(state, goal, at)];
    }
    case "resumeGoal":
      return resume(state, goal, command, context);
  }
}
