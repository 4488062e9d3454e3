import type { WeftEvent } from "../reducers/entry.ts";
import { blockerTurns } from "../reducers/goal.ts";
import { LIMITS } from "../reducers/limits.ts";
import { clip } from "../reducers/text.ts";
import { addSpend } from "../reducers/usage.ts";
import { spentLimit } from "./budget.ts";
import { pauseEvents, stopThreadsOf } from "./decide-goal.ts";
import { type Circumstances, type Decision, type Fault, Refusal } from "./decision.ts";
import { activeGoal, type Goal, hasUnmergedWork, openThreadsOf, type State, worthWaiting } from "./state.ts";

/** What happens to an active goal as the model works. */
export type TurnCommand =
  | { type: "endTurn"; progress: boolean }
  /** `recovered` says that the provider has answered since its last failure. */
  | { type: "failTurn"; fault: Fault; recovered: boolean }
  | { type: "sleepGoal" }
  | { type: "wakeGoal" }
  | { type: "checkLimits" }
  | { type: "claim"; status: "complete" | "blocked" | "paused"; evidence: string }
  | { type: "endVerification"; evidence: string; failure?: { by: "check" | "review"; summary: string } };

function limitEvents(state: State, goal: Goal, { now: at, spend }: Circumstances): WeftEvent[] {
  const reason = goal.phase === "wrappingUp" ? undefined : spentLimit(goal.options.limits, spend);
  if (!reason) return [];
  // A provider that is down cannot be asked for a wrap-up.
  if (goal.phase === "backingOff") return pauseEvents(state, goal, "limit", reason, at);
  return [{ type: "goal.limit_reached", at, goalId: goal.id, reason }, ...stopThreadsOf(state, goal, at)];
}

function endTurn(state: State, goal: Goal, progress: boolean, circumstances: Circumstances): WeftEvent[] {
  const at = circumstances.now;
  const ended: WeftEvent = { type: "goal.turn_ended", at, goalId: goal.id, progress };
  const limit = limitEvents(state, goal, { ...circumstances, spend: addSpend(circumstances.spend, { turns: 1 }) });
  // A blocker gets its three turns even if they make no progress, but a new one each turn does not hold off the stall.
  const blockerStands = goal.blocker?.claimedThisTurn && goal.idleTurns < LIMITS.stallTurns + goal.blocker.turns - 1;
  const patience = worthWaiting(state) ? LIMITS.stallTurnsWithThreads : LIMITS.stallTurns;
  const stalled = !progress && goal.idleTurns + 1 >= patience && !blockerStands;
  if (limit.length > 0 || !stalled) return [ended, ...limit];
  const reason = `Stalled: ${goal.idleTurns + 1} turns in a row made no progress.`;
  return [ended, ...pauseEvents(state, goal, "stall", reason, at)];
}

function failTurn(
  state: State,
  goal: Goal,
  { fault, recovered }: TurnCommand & { type: "failTurn" },
  at: number,
): WeftEvent[] {
  const cause = clip(fault.message, LIMITS.causeChars);
  if (fault.kind !== "rateLimit" && fault.kind !== "transient") return pauseEvents(state, goal, "error", cause, at);
  const outage = recovered ? undefined : goal.outage;
  const failures = (outage?.failures ?? 0) + 1;
  const doubled = LIMITS.goalBackOffFirstMs * 2 ** (failures - 1);
  const until = at + (fault.retryAfterMs ?? Math.min(doubled, LIMITS.goalBackOffMaxMs));
  if (until - (outage?.since ?? at) <= LIMITS.goalBackOffTotalMs) {
    return [{ type: "goal.backed_off", at, goalId: goal.id, until, cause, failures }];
  }
  return pauseEvents(state, goal, "error", `The provider stays unavailable for more than 12 hours: ${cause}`, at);
}

function looseEnds(state: State, goal: Goal): Refusal | undefined {
  const own = [...state.threads.values()].filter((thread) => thread.goalId === goal.id);
  const unread = [...state.outbox.values()].flatMap((letter) => (letter.kind === "report" ? [letter.thread] : []));
  const unmerged = own.filter((thread) => thread.status !== "closed" && hasUnmergedWork(state, thread));
  const checks = [
    ["threads_running", openThreadsOf(state, goal), "are still running", "Wait for them or interrupt them"],
    ["reports_unread", unread.filter(({ goalId }) => goalId === goal.id), "have unread reports", "Collect them"],
    ["worktrees_unmerged", unmerged, "hold unmerged work", "Merge or close them"],
  ] as const;
  const found = checks.find(([, threads]) => threads.length > 0);
  if (!found) return undefined;
  const [code, threads, problem, remedy] = found;
  const names = threads.map((thread) => thread.name).join(", ");
  return new Refusal(code, `Not complete. These threads ${problem}: ${names}. ${remedy}, then call goal_update again.`);
}

function claim(state: State, goal: Goal, command: TurnCommand & { type: "claim" }, at: number): Decision {
  const goalId = goal.id;
  const evidence = clip(command.evidence.trim(), LIMITS.evidenceChars);
  const lastTurn: WeftEvent = { type: "goal.turn_ended", at, goalId, progress: true };
  const mustVerify = goal.options.verify !== undefined || goal.options.review === true;
  if (evidence === "")
    return new Refusal("no_evidence", "Give evidence: what you did and checked, or what blocks you.");
  if (goal.phase !== "working" && (goal.phase !== "wrappingUp" || command.status !== "complete" || mustVerify)) {
    return new Refusal("not_working", `The goal cannot be updated now. ${goal.reason ?? ""}`.trim());
  }
  if (command.status === "paused") return [lastTurn, ...pauseEvents(state, goal, "model", evidence, at)];
  if (command.status === "blocked") {
    if (blockerTurns(goal, evidence) < LIMITS.blockerTurns)
      return [{ type: "goal.blocker_claimed", at, goalId, evidence }];
    return [lastTurn, { type: "goal.blocked", at, goalId, evidence }, ...stopThreadsOf(state, goal, at)];
  }
  const accepted: WeftEvent[] = mustVerify
    ? [{ type: "goal.verification_started", at, goalId, evidence }]
    : [lastTurn, { type: "goal.completed", at, goalId, evidence }];
  return looseEnds(state, goal) ?? accepted;
}

export function decideTurn(state: State, command: TurnCommand, circumstances: Circumstances): Decision {
  const goal = activeGoal(state);
  if (!goal) return new Refusal("not_active", "No goal is active. Only the user can start or resume one.");
  const { now: at } = circumstances;
  const { id: goalId, phase } = goal;
  switch (command.type) {
    case "endTurn":
      if (phase === "working") return endTurn(state, goal, command.progress, circumstances);
      return phase === "wrappingUp" ? pauseEvents(state, goal, "limit", goal.reason ?? "", at) : [];
    case "failTurn":
      if (phase === "working") return failTurn(state, goal, command, at);
      return phase === "wrappingUp" ? pauseEvents(state, goal, "limit", goal.reason ?? "", at) : [];
    case "sleepGoal":
      return phase === "working" ? [{ type: "goal.slept", at, goalId }] : [];
    case "wakeGoal":
      return phase === "waiting" || phase === "backingOff" ? [{ type: "goal.woke", at, goalId }] : [];
    case "checkLimits":
      return limitEvents(state, goal, circumstances);
    case "claim":
      return claim(state, goal, command, at);
    case "endVerification":
      if (phase !== "verifying") return new Refusal("interrupted", `Verification was cut short. ${goal.reason ?? ""}`);
      if (command.failure) return [{ type: "goal.verification_failed", at, goalId, ...command.failure }];
      return [
        { type: "goal.turn_ended", at, goalId, progress: true },
        { type: "goal.completed", at, goalId, evidence: clip(command.evidence.trim(), LIMITS.evidenceChars) },
        ...stopThreadsOf(state, goal, at),
      ];
  }
}
