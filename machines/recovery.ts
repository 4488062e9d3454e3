import type { WeftEvent } from "../reducers/entry.ts";
import type { Report } from "../reducers/thread-events.ts";
import { emptyReport } from "./decide-thread.ts";
import { activeGoal, openThreads, type State, type Thread } from "./state.ts";

export interface Restore {
  /** When the branch last did something. The time since then is nobody's working time. */
  at: number;
  /** Why an active goal pauses. Without it the goal goes on, as after a reload. */
  pauseReason?: string;
  /** Whether a process of this Pi still runs the thread, or will. */
  isLive(thread: Thread): boolean;
  /** Whether this very branch was running it when its Pi ended. */
  hasCrashed(thread: Thread): boolean;
  /** The report that a child finished after its parent had gone. */
  finishedReport(thread: Thread): Report | undefined;
}

/** The causes of an orphan. Only after a crash is the rest of what its child did still this branch's. */
export const CRASHED = "Its Pi ended while it ran.";
const LEFT_BEHIND = "It was running at this point of the session, and went on elsewhere.";

/** The events that bring a replayed state in line with what is really running. */
export function recover(state: State, { at, pauseReason, isLive, hasCrashed, finishedReport }: Restore): WeftEvent[] {
  const events: WeftEvent[] = [];
  const goal = activeGoal(state);
  if (goal && pauseReason)
    events.push({ type: "goal.paused", at, goalId: goal.id, cause: "restore", reason: pauseReason });
  for (const thread of openThreads(state)) {
    if (isLive(thread)) continue;
    const report = thread.status === "active" ? finishedReport(thread) : undefined;
    const type = report ? "thread.completed" : "thread.orphaned";
    events.push({
      type,
      at,
      threadId: thread.id,
      report: report ?? emptyReport(hasCrashed(thread) ? CRASHED : LEFT_BEHIND),
    });
  }
  return events;
}
