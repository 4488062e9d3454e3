import type { WeftEvent } from "../reducers/entry.ts";
import type { Spend } from "../reducers/usage.ts";
import type { DecisionContext } from "./decision.ts";
import { pauseGoal } from "./goal/stop.ts";
import { activeGoal, openMerges, openThreads, type State, type Thread } from "./state.ts";
import { emptyReport, stopThread } from "./thread/stop.ts";

/** `reload` found the processes of the instance before it. `moved` is a rewind within the session. */
export type Restore = "reload" | "opened" | "moved";

/** What happens to a session as a whole. */
export type SessionCommand =
  /** The session or the branch is being left: the goal, every thread and every waiting merge stop, in one step. */
  | { type: "stopAll"; reason: string; force: boolean }
  /** Brings a replayed state in line with what is really running. The time since `lastActiveAt` is nobody's. */
  | { type: "recover"; restore: Restore; lastActiveAt: number }
  /** What each goal had spent in a fork's source, beyond the entries that were copied. */
  | { type: "carrySpend"; spend: ReadonlyMap<string, Spend> };

const DAMAGED = "Part of this goal's log is unreadable, and was skipped.";

const PAUSE_REASONS = {
  opened: "The session was reopened.",
  moved: "The session moved to another point in its tree.",
};

const ORPHAN_CAUSES = {
  crash: "Its Pi ended while it ran.",
  branch: "It was running at this point of the session, and went on elsewhere.",
};

const refuseMerge = (worktreeId: string, reason: string, at: number): WeftEvent => ({
  type: "worktree.merge_refused",
  at,
  worktreeId,
  code: "interrupted",
  reason,
});

function stopAll(state: State, reason: string, force: boolean, at: number): WeftEvent[] {
  const goal = activeGoal(state);
  const stop = (thread: Thread): WeftEvent[] =>
    stopThread(thread, { by: goal && thread.goalId === goal.id ? "goal" : "session", reason, force }, at);
  const waiting = openMerges(state).filter(({ worktree }) => worktree.tags.includes("waiting"));
  return [
    ...(goal ? [{ type: "goal.paused", at, goalId: goal.id, cause: "restore", reason } as const] : []),
    ...openThreads(state).flatMap(stop),
    ...waiting.map(({ worktree }) => refuseMerge(worktree.id, `Nothing was changed. ${reason}`, at)),
  ];
}

function recover(state: State, restore: Exclude<Restore, "reload">, at: number, sessionId: string): WeftEvent[] {
  const goal = activeGoal(state);
  const reason = goal?.damaged ? DAMAGED : PAUSE_REASONS[restore];
  const orphan = (thread: Thread): WeftEvent => {
    // What a child did after a rewind's point, or for a fork's source, belongs to that other branch.
    const by = restore === "opened" && (thread.sessionId ?? sessionId) === sessionId ? "crash" : "branch";
    return { type: "thread.orphaned", at, threadId: thread.id, by, report: emptyReport(ORPHAN_CAUSES[by]) };
  };
  return [
    ...(goal ? [{ type: "goal.paused", at, goalId: goal.id, cause: "restore", reason } as const] : []),
    ...openThreads(state).map(orphan),
    ...openMerges(state).map(({ worktree }) => refuseMerge(worktree.id, `${PAUSE_REASONS[restore]} Merge again.`, at)),
  ];
}

export function decideSession(state: State, command: SessionCommand, { now, sessionId }: DecisionContext): WeftEvent[] {
  switch (command.type) {
    case "stopAll":
      return stopAll(state, command.reason, command.force, now);
    case "recover": {
      if (command.restore !== "reload") return recover(state, command.restore, command.lastActiveAt, sessionId);
      const goal = activeGoal(state);
      return goal?.damaged ? pauseGoal(state, goal, "restore", DAMAGED, now) : [];
    }
    case "carrySpend":
      return [...command.spend].map(([goalId, spend]) => ({
        type: "goal.spend_carried",
        at: now,
        goalId,
        sessionId,
        spend,
      }));
  }
}
