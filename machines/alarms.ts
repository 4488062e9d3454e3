import { LIMITS } from "../reducers/limits.ts";
import { formatDuration } from "../reducers/text.ts";
import type { Command } from "./decide.ts";
import { type RunCommand, runId } from "./decide-run.ts";
import type { Circumstances } from "./decision.ts";
import { activeGoal, type State, type Thread } from "./state.ts";

/** A command that falls due. The key changes whenever the time does. */
export interface Alarm {
  key: string;
  at: number;
  command: Command;
}

function threadAlarm(thread: Thread, stopGraceMs: number): Omit<Alarm, "key"> | undefined {
  const hear = (news: RunCommand["news"]): Command => ({
    type: "hear",
    threadId: thread.id,
    runId: runId(thread),
    news,
  });
  if (thread.backOff) return { at: thread.backOff.until, command: hear({ kind: "retryDue" }) };
  if (thread.stop) {
    return thread.stop.stuck
      ? undefined
      : { at: thread.stop.at + stopGraceMs, command: hear({ kind: "stuck", activity: "" }) };
  }
  if (thread.workingSince === undefined) return undefined;
  const { deadlineMs } = thread.spec;
  const zero = thread.workingSince - thread.workedMs + thread.heldMs;
  if (!thread.warned) return { at: zero + deadlineMs * LIMITS.wrapUpShare, command: hear({ kind: "wrapUpDue" }) };
  const reason = `Its deadline of ${formatDuration(deadlineMs)} passed.`;
  return { at: zero + deadlineMs, command: { type: "interrupt", threadIds: [thread.id], reason, force: false } };
}

/** Every timer that the state calls for. Timers are never stored, so a reload cannot lose one. */
export function alarms(state: State, { now, policy, spend }: Circumstances): Alarm[] {
  const result: Alarm[] = [];
  for (const thread of state.open.values()) {
    const alarm = threadAlarm(thread, policy.stopGraceMs);
    if (alarm) result.push({ ...alarm, key: `${runId(thread)} ${thread.phase} ${thread.warned} ${alarm.at}` });
  }
  const goal = activeGoal(state);
  if (goal?.retryAt !== undefined) {
    result.push({ key: `retry ${goal.retryAt}`, at: goal.retryAt, command: { type: "wakeGoal" } });
  }
  const timeLimitMs = goal?.options.limits.timeMs;
  if (timeLimitMs === undefined) return result;
  const at = now + timeLimitMs - spend.timeMs;
  if (goal?.phase !== "wrappingUp") return [...result, { key: `time ${at}`, at, command: { type: "checkLimits" } }];
  // The wrap-up waits for the parent's running tool, which may never return.
  const reason = `${goal.reason} The turn did not end by itself, and was aborted.`;
  return [
    ...result,
    { key: `overrun ${at}`, at: at + policy.stopGraceMs, command: { type: "pauseGoal", cause: "overrun", reason } },
  ];
}
