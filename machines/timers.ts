import { LIMITS } from "../reducers/limits.ts";
import { formatDuration } from "../reducers/text.ts";
import type { Command } from "./decide.ts";
import type { DecisionContext } from "./decision.ts";
import type { Goal, Thread } from "./state.ts";
import { updateLaunch } from "./thread/decide-launch.ts";

/** A command that falls due. Timers are never stored, so a reload cannot lose one. */
export interface Timer {
  name: string;
  at: number;
  command: Command;
}

export function threadTimer(thread: Thread, retryAt: number | undefined): Timer | undefined {
  const { workingSince, spec } = thread;
  if (retryAt !== undefined) return { name: "retry", at: retryAt, command: updateLaunch(thread, { kind: "retryDue" }) };
  if (thread.stop || workingSince === undefined) return undefined;
  const zero = workingSince - thread.workedMs + thread.heldMs;
  if (!thread.warned) {
    const at = zero + spec.deadlineMs * LIMITS.wrapUpShare;
    return { name: "wrap-up", at, command: updateLaunch(thread, { kind: "wrapUpDue" }) };
  }
  const reason = `Its deadline of ${formatDuration(spec.deadlineMs)} passed.`;
  const command: Command = { type: "interrupt", threadIds: [thread.id], by: "limit", reason };
  return { name: "deadline", at: zero + spec.deadlineMs, command };
}

export function goalTimers(goal: Goal, { now, policy, spend }: DecisionContext): Timer[] {
  const timers: Timer[] =
    goal.retryAt === undefined ? [] : [{ name: "retry", at: goal.retryAt, command: { type: "wakeGoal" } }];
  const { timeMs } = goal.options.limits;
  if (timeMs === undefined) return timers;
  const at = now + timeMs - spend.timeMs;
  if (goal.phase !== "wrappingUp") return [...timers, { name: "time limit", at, command: { type: "checkLimits" } }];
  // The wrap-up waits for the parent's running tool, which may never return.
  const reason = `${goal.reason} The turn did not end by itself, and was aborted.`;
  return [{ name: "overrun", at: at + policy.stopGraceMs, command: { type: "pauseGoal", cause: "overrun", reason } }];
}
