import type { GoalData } from "../../reducers/goal/reduce.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { formatDuration, plural } from "../../reducers/text.ts";
import { patienceLeft } from "../patience.ts";
import { awaitsThreads, type Goal, type State } from "../state.ts";

const idleTurnsLeft = (state: State, goal: Goal, { idleTurns }: GoalData): number =>
  (awaitsThreads(state, goal) ? LIMITS.stallTurnsWithThreads : LIMITS.stallTurns) - idleTurns;

/** Whether one more turn without progress would be a stall. */
export const isAboutToStall = (state: State, goal: Goal): boolean =>
  idleTurnsLeft(state, goal, goal) <= 1 || goal.patience?.turns === LIMITS.patientTurns - 1;

/** `counts` is the goal with its latest turn counted. */
export const idleStall = (state: State, goal: Goal, counts: GoalData): string | undefined =>
  idleTurnsLeft(state, goal, counts) > 0 ? undefined : `Stalled: ${counts.idleTurns} turns in a row made no progress.`;

export const patientStall = ({ patience }: GoalData, now: number): string | undefined =>
  patience && patienceLeft(patience, now) <= 0
    ? `Stalled: it has only waited for ${plural(patience.turns, "turn")} and ${formatDuration(now - patience.since)}.`
    : undefined;
