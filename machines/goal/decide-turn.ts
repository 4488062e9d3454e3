import type { WeftEvent } from "../../reducers/entry.ts";
import type { GoalEvent } from "../../reducers/goal/events.ts";
import { reduceGoal } from "../../reducers/goal/reduce.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip } from "../../reducers/text.ts";
import { addSpend } from "../../reducers/usage.ts";
import { retryTime } from "../back-off.ts";
import type { Decision, DecisionContext, Fault } from "../decision.ts";
import { spacingMs } from "../patience.ts";
import { activeGoal, awaitsThreads, type Goal, type State } from "../state.ts";
import { holdThreads } from "../thread/rate-limits.ts";
import { limitEvents, nearLimits } from "./budget.ts";
import { goalChart } from "./chart.ts";
import { NOT_ACTIVE } from "./decide-claim.ts";
import { failVerification } from "./decide-verification.ts";
import { idleStall, patientStall } from "./stall.ts";
import { lastTurn, pauseGoal } from "./stop.ts";
import { endGoal, hasUnjudgedChanges, isQuiet } from "./trials.ts";

/** What happens to an active goal as the model works. */
export type TurnCommand =
  /** A `patient` turn has spent its time in tools. `idea` is the last that the model said. */
  | {
      type: "endTurn";
      progress: boolean;
      patient?: boolean;
      answersUser?: boolean;
      idea?: string;
      hasUnrecordedWork?: boolean;
    }
  | { type: "failTurn"; fault: Fault; model?: string }
  /** The provider has answered, or the user has chosen another model. */
  | { type: "recoverGoal"; byAnswer: boolean }
  | { type: "sleepGoal" }
  | { type: "wakeGoal" }
  /** The wait's time is up, or its command has succeeded or cannot. `details` says which, for the model. */
  | { type: "endWait"; details?: string }
  | { type: "checkLimits" };

const WENT_ON = "The model went on working before its claim was verified. It must claim completion again.";

function checkLimits(state: State, goal: Goal, context: DecisionContext): WeftEvent[] {
  const reached = limitEvents(state, goal, context);
  // The turn that a limit cuts off counts too.
  return reached.length > 0
    ? [...goalChart.ifLegal(goal, lastTurn(goal, context.now)), ...reached]
    : nearLimits(goal, context.spend, context.now);
}

function endTurn(
  state: State,
  goal: Goal,
  { progress, patient, answersUser, idea, hasUnrecordedWork }: TurnCommand & { type: "endTurn" },
  context: DecisionContext,
): WeftEvent[] {
  const { now: at } = context;
  const { id: goalId, wait, blocker } = goal;
  const waitsLong = wait && wait.until - wait.since >= LIMITS.patientMs;
  const patience = progress ? undefined : patient ? "spent" : waitsLong ? "pending" : undefined;
  const ended: GoalEvent = { type: "goal.turn_ended", at, goalId, progress, patience };
  const spend = addSpend(context.spend, { turns: 1 });
  // A trial costs no request, so even the turn that spends a limit gets its own.
  if (!answersUser && !wait && isQuiet(state) && (hasUnrecordedWork || hasUnjudgedChanges(state, goal)))
    return [ended, ...nearLimits(goal, spend, at), { type: "goal.trial_started", at, goalId, idea }];
  const limit = limitEvents(state, goal, { ...context, spend });
  if (limit.length > 0) return [ended, ...limit];

  const counts = reduceGoal(goal, ended);
  // A blocker gets its three turns even if they make no progress, but starting it anew does not hold off the stall.
  const blockerStands = blocker?.claimedThisTurn && goal.idleTurns < LIMITS.stallTurns + blocker.turns - 1;
  const stall = patientStall(counts, at) ?? (blockerStands ? undefined : idleStall(state, goal, counts));
  if (stall) return [ended, ...pauseGoal(state, goal, "stall", stall, at)];

  const until = at + (patience ? spacingMs((counts.patience?.turns ?? 0) + Number(patience === "pending")) : 0);
  const isSpaced = until > Math.max(at, wait?.until ?? 0) && (wait || !awaitsThreads(state, goal));
  return [
    ended,
    ...nearLimits(goal, spend, at),
    ...(isSpaced ? [{ type: "goal.spaced_out", at, goalId, until } as const] : []),
  ];
}

const woke = ({ id: goalId, wait }: Goal, at: number, details?: string): GoalEvent => ({
  type: "goal.woke",
  at,
  goalId,
  patient: wait?.isPending && at - wait.since >= LIMITS.patientMs,
  details,
});

function endWait(state: State, goal: Goal, details: string | undefined, at: number): WeftEvent[] {
  const event = woke(goal, at, details);
  const stall = goal.wait?.isPending && idleStall(state, goal, reduceGoal(goal, event));
  return [event, ...(stall ? pauseGoal(state, goal, "stall", stall, at) : [])];
}

function failTurn(
  state: State,
  goal: Goal,
  { fault, model }: TurnCommand & { type: "failTurn" },
  at: number,
): WeftEvent[] {
  const cause = clip(fault.message, LIMITS.causeChars);
  const { failures: before = 0, since = at, kinds = {} } = goal.outage ?? {};
  const failures = before + 1;
  const until = retryTime(
    fault,
    { failures, tries: (kinds[fault.kind] ?? 0) + 1, since, firstMs: LIMITS.backOffFirstMs },
    at,
  );
  const passes = fault.kind === "rateLimit" || fault.kind === "transient";
  if (until === undefined)
    return pauseGoal(
      state,
      goal,
      "error",
      passes ? `The provider stays unavailable for too long: ${cause}` : cause,
      at,
    );
  const limitedModel = fault.kind === "rateLimit" ? model : undefined;
  return [
    { type: "goal.backed_off", at, goalId: goal.id, until, cause, failures, fault: fault.kind, limitedModel },
    ...holdThreads(state, ({ spec }) => spec.model === limitedModel, until, at),
  ];
}

export function decideTurn(state: State, command: TurnCommand, context: DecisionContext): Decision {
  const goal = activeGoal(state);
  if (!goal) return NOT_ACTIVE;
  const { now: at } = context;
  const { id: goalId, phase } = goal;
  switch (command.type) {
    case "endTurn":
    case "failTurn":
      if (phase === "wrappingUp") return endGoal(state, goal, "paused", goal.reason ?? "", at);
      if (command.type === "failTurn") return phase === "working" ? failTurn(state, goal, command, at) : [];
      return phase === "working" || goal.tags.includes("waitRequested") ? endTurn(state, goal, command, context) : [];
    case "recoverGoal": {
      const wake = phase === "backingOff" ? [woke(goal, at)] : [];
      return goal.outage ? [{ type: "goal.recovered", at, goalId, byAnswer: command.byAnswer }, ...wake] : [];
    }
    case "sleepGoal":
      return goalChart.ifLegal(goal, { type: "goal.slept", at, goalId });
    case "wakeGoal":
      // The files may change under the check or the reviewer.
      if (phase === "verifying") return failVerification(state, goal, { summary: WENT_ON }, at);
      return goal.tags.includes("restoring") ? [] : goalChart.ifLegal(goal, woke(goal, at));
    case "endWait":
      return goal.tags.includes("timed") ? endWait(state, goal, command.details, at) : [];
    case "checkLimits":
      return checkLimits(state, goal, context);
  }
}
