import type { WeftEvent } from "../../reducers/entry.ts";
import type { Report, StopCause } from "../../reducers/thread/events.ts";
import { overrules } from "../../reducers/thread/reduce.ts";
import type { Thread } from "../state.ts";
import { threadChart } from "./chart.ts";
import { returnsWithGoal } from "./resume.ts";

export interface Stop {
  by: StopCause;
  reason: string;
  force?: boolean;
}

export const emptyReport = (cause: string): Report => ({ text: "", chars: 0, files: [], cause });

/** A thread with a process is asked to stop; one without stops at once; one that its goal would bring back stays stopped. */
export function stopThread(thread: Thread, { by, reason, force = false }: Stop, at: number): WeftEvent[] {
  const threadId = thread.id;
  if (threadChart.can(thread, "thread.stop_requested")) {
    const changesSomething = overrules(by, thread.stoppedBy) || (force && !thread.stop?.force);
    return changesSomething ? [{ type: "thread.stop_requested", at, threadId, by, reason, force }] : [];
  }
  if (threadChart.can(thread, "thread.stop_confirmed")) {
    const changesSomething = !!thread.goalId && returnsWithGoal(thread) && overrules(by, "goal");
    return changesSomething ? [{ type: "thread.stop_confirmed", at, threadId, by }] : [];
  }
  const report = { ...emptyReport(reason), ...thread.backOff?.partial };
  return threadChart.ifLegal(thread, { type: "thread.stopped", at, threadId, by, report });
}
