import type { WeftEvent } from "../../reducers/entry.ts";
import type { GoalEvent } from "../../reducers/goal/events.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { bestOf } from "../../reducers/goal/score.ts";
import { formatScore } from "../../reducers/goal/score-text.ts";
import { Refusal } from "../decision.ts";
import type { Goal, State, Thread } from "../state.ts";
import { openMerges, openThreads } from "../state.ts";
import { needsLock } from "../thread/schedule.ts";
import { stopThreadsOf } from "./stop.ts";
// When a goal with a score is due for a trial, and how it ends.

export const scoreCommandOf = ({ minimize, maximize }: GoalOptions): string | undefined => minimize ?? maximize;

/** 1 if higher is better, else -1. */
export const signOf = ({ maximize }: GoalOptions): number => (maximize === undefined ? -1 : 1);

export const meetsTarget = (options: GoalOptions, value: number): boolean =>
  options.target !== undefined && signOf(options) * (value - options.target) >= 0;

/** Whether the files differ from what was last kept or taken back. */
export function hasUnjudgedChanges({ checkpoints }: State, { score }: Goal): boolean {
  return !!score && (score.isStale || checkpoints[score.settled]?.tree !== checkpoints.at(-1)?.tree);
}

const writes = ({ spec }: Thread): boolean => spec.access === "write";

/** Writers would change the files under a trial, or take its processor. */
export const isQuiet = (state: State): boolean => !openThreads(state).some(writes) && openMerges(state).length === 0;

/** What must end before the best can be put back. */
export function obstaclesToRestore(state: State): { writers: Thread[]; hasMerge: boolean } {
  return {
    writers: openThreads(state).filter((thread) => thread.status === "active" && needsLock(thread)),
    hasMerge: openMerges(state).some(({ worktree }) => worktree.tags.includes("applying")),
  };
}

/** Ends a goal at a limit or a blocker. One with a score first puts its best back. */
export function endGoal(
  state: State,
  goal: Goal,
  status: "paused" | "blocked",
  reason: string,
  at: number,
): WeftEvent[] {
  const stops = stopThreadsOf(state, goal, at);
  const event: GoalEvent = goal.score
    ? { type: "goal.restore_started", at, goalId: goal.id, status, reason }
    : endingOf(goal, status, reason, at);
  return [event, ...stops];
}

export const endingOf = ({ id: goalId }: Goal, status: "paused" | "blocked", reason: string, at: number): GoalEvent =>
  status === "paused"
    ? { type: "goal.paused", at, goalId, cause: "limit", reason }
    : { type: "goal.blocked", at, goalId, evidence: reason };

/** What is wrong with the options that concern a score. `before` are those of the goal that they change. */
export function checkScoreOptions(options: GoalOptions, before?: GoalOptions): Refusal | undefined {
  const bad = (message: string): Refusal => new Refusal("bad_option", message);
  if (before && (options.minimize !== before.minimize || options.maximize !== before.maximize))
    return bad("A goal's score cannot be changed, since its trials were judged by it. Start another goal.");
  if (options.minimize !== undefined && options.maximize !== undefined)
    return bad("Give --minimize or --maximize, not both. A second number can be a condition in --verify.");
  if (scoreCommandOf(options) === undefined && (options.target !== undefined || options.allow))
    return bad(`${options.allow ? "--allow" : "--target"} needs --minimize or --maximize.`);
  return undefined;
}

/** Why the model may not end a goal with a score now. */
export function refuseScoredClaim(state: State, goal: Goal, hasUnrecordedWork = false): Refusal | undefined {
  const { score, options } = goal;
  if (!score) return undefined;
  if (hasUnrecordedWork || hasUnjudgedChanges(state, goal))
    return new Refusal(
      "unmeasured",
      "Not complete. The files have changed since the last trial. End your turn, and they are measured.",
    );
  if (options.target === undefined || meetsTarget(options, bestOf(score))) return undefined;
  const gap = `The best is ${formatScore(score, bestOf(score))}, and the target is ${formatScore(score, options.target)}.`;
  return new Refusal("target_unmet", `Not complete. ${gap} Try another change or, if there is none, report blocked.`);
}
