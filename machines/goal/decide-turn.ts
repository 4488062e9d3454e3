import type { WeftEvent } from "../../reducers/entry.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip } from "../../reducers/text.ts";
import { addSpend } from "../../reducers/usage.ts";
import type { Decision, DecisionContext, Fault } from "../decision.ts";
import { activeGoal, awaitsThreads, type Goal, type State } from "../state.ts";
import { spentLimit } from "./budget.ts";
import { goalChart } from "./chart.ts";
import { failVerification, NOT_ACTIVE } from "./decide-claim.ts";
import { pauseGoal, stopThreadsOf } from "./stop.ts";

/** What happens to an active goal as the model works. */
export type TurnCommand =
  | { type: "endTurn"; progress: boolean }
  /** `recovered` says that the provider has answered since its last failure. */
  | { type: "failTurn"; fault: Fault; recovered: boolean }
  | { type: "sleepGoal" }
  | { type: "wakeGoal" }
  | { type: "checkLimits" };

const WENT_ON = "The model went on working before its claim was verified. It must claim completion again.";

function limitEvents(state: State, goal: Goal, { now: at, spend }: DecisionContext): WeftEvent[] {
  const reason = goal.phase === "wrappingUp" ? undefined : spentLimit(goal.options.limits, spend);
  if (!reason) return [];
  // A provider that is down cannot be asked for a wrap-up.
  if (!goalChart.can(goal, "goal.limit_reached")) return pauseGoal(state, goal, "limit", reason, at);
  return [{ type: "goal.limit_reached", at, goalId: goal.id, reason }, ...stopThreadsOf(state, goal, at)];
}

function endTurn(state: State, goal: Goal, progress: boolean, context: DecisionContext): WeftEvent[] {
  const at = context.now;
  const ended: WeftEvent = { type: "goal.turn_ended", at, goalId: goal.id, progress };
  const limit = limitEvents(state, goal, { ...context, spend: addSpend(context.spend, { turns: 1 }) });
  // A blocker gets its three turns even if they make no progress, but a new one each turn does not hold off the stall.
  const blockerStands = goal.blocker?.claimedThisTurn && goal.idleTurns < LIMITS.stallTurns + goal.blocker.turns - 1;
  const patience = awaitsThreads(state, goal) ? LIMITS.stallTurnsWithThreads : LIMITS.stallTurns;
  const stalled = !progress && goal.idleTurns + 1 >= patience && !blockerStands;
  if (limit.length > 0 || !stalled) return [ended, ...limit];
  const reason = `Stalled: ${goal.idleTurns + 1} turns in a row made no progress.`;
  return [ended, ...pauseGoal(state, goal, "stall", reason, at)];
}

function failTurn(
  state: State,
  goal: Goal,
  { fault, recovered }: TurnCommand & { type: "failTurn" },
  at: number,
): WeftEvent[] {
  const cause = clip(fault.message, LIMITS.causeChars);
  if (fault.kind !== "rateLimit" && fault.kind !== "transient") return pauseGoal(state, goal, "error", cause, at);
  const outage = recovered ? undefined : goal.outage;
  const failures = (outage?.failures ?? 0) + 1;
  const doubled = LIMITS.goalBackOffFirstMs * 2 ** (failures - 1);
  const until = at + (fault.retryAfterMs ?? Math.min(doubled, LIMITS.goalBackOffMaxMs));
  if (until - (outage?.since ?? at) <= LIMITS.goalBackOffTotalMs) {
    return [{ type: "goal.backed_off", at, goalId: goal.id, until, cause, failures }];
  }
  return pauseGoal(state, goal, "error", `The provider stays unavailable for more than 12 hours: ${cause}`, at);
}

export function decideTurn(state: State, command: TurnCommand, context: DecisionContext): Decision {
  const goal = activeGoal(state);
  if (!goal) return NOT_ACTIVE;
  const { now: at } = context;
  const { id: goalId, phase } = goal;
  switch (command.type) {
    case "endTurn":
    case "failTurn":
      if (phase === "wrappingUp") return pauseGoal(state, goal, "limit", goal.reason ?? "", at);
      if (phase !== "working") return [];
      return command.type === "endTurn"
        ? endTurn(state, goal, command.progress, context)
        : failTurn(state, goal, command, at);
    case "sleepGoal":
      return goalChart.ifLegal(goal, { type: "goal.slept", at, goalId });
    case "wakeGoal":
      // The files may change under the check or the reviewer.
      if (phase === "verifying") return failVerification(state, goal, WENT_ON, WENT_ON, at);
      return goalChart.ifLegal(goal, { type: "goal.woke", at, goalId });
    case "checkLimits":
      return limitEvents(state, goal, context);
  }
}
