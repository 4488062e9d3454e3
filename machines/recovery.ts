import type { WeftEvent } from "../reducers/entry.ts";
import type { Spend } from "../reducers/usage.ts";
import { recordChart } from "./checkpoint/chart.ts";
import type { DecisionContext } from "./decision.ts";
import { pauseGoal } from "./goal/stop.ts";
import { activeGoal, openMerges, openThreads, type State, type Thread } from "./state.ts";
import { threadChart } from "./thread/chart.ts";
import { emptyReport, stopThread } from "./thread/stop.ts";

/** `reload` found the processes of the instance before it. `moved` is a rewind within the session. */
export type Restore = "reload" | "opened" | "moved";

/** What happens to a session as a whole. */
export type SessionCommand =
  /** The session or the branch is being left: the goal, every thread and every waiting merge stop, in one step. */
  | { type: "stopAll"; reason: string; force: boolean }
  /** Brings a replayed state in line with what is really running. The time since `lastActiveAt` is nobody's. */
  | { type: "recover"; restore: Restore; lastActiveAt: number }
  /** Pi was stopped or the machine was asleep for this long, which uses up no deadline. */
  | { type: "discountSleep"; ms: number }
  /** The session's checkout is somewhere else than when these threads were spawned. */
  | { type: "moveThreads"; moves: ReadonlyArray<{ threadId: string; cwd: string; checkout: string }> }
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

const refuseWaitingMerges = (state: State, reason: string, at: number): WeftEvent[] =>
  openMerges(state).flatMap(({ worktree: { id, tags } }) =>
    tags.includes("waiting") ? [refuseMerge(id, `Nothing was changed. ${reason}`, at)] : [],
  );

function stopAll(state: State, reason: string, force: boolean, at: number): WeftEvent[] {
  const goal = activeGoal(state);
  const stop = (thread: Thread): WeftEvent[] =>
    stopThread(thread, { by: goal && thread.goalId === goal.id ? "goal" : "session", reason, force }, at);
  return [
    ...(goal ? [{ type: "goal.paused", at, goalId: goal.id, cause: "restore", reason } as const] : []),
    ...openThreads(state).flatMap(stop),
    ...refuseWaitingMerges(state, reason, at),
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
    ...recordChart.ifLegal(state.record, {
      type: "checkpoint.undo_refused",
      at,
      reason: PAUSE_REASONS[restore],
    } as const),
  ];
}

export function decideSession(state: State, command: SessionCommand, { now, sessionId }: DecisionContext): WeftEvent[] {
  switch (command.type) {
    case "stopAll":
      return stopAll(state, command.reason, command.force, now);
    case "recover": {
      if (command.restore !== "reload") return recover(state, command.restore, command.lastActiveAt, sessionId);
      const goal = activeGoal(state);
      return [
        ...(goal?.damaged ? pauseGoal(state, goal, "restore", DAMAGED, now) : []),
        // Whoever asked is gone, and could neither call it off nor hear of its end.
        ...refuseWaitingMerges(state, "Pi reloaded while the merge waited. Merge again.", now),
      ];
    }
    case "discountSleep": {
      const goal = activeGoal(state);
      const slept = { at: now, ms: command.ms };
      return [
        ...(goal ? [{ type: "goal.suspended", goalId: goal.id, ...slept } as const] : []),
        ...openThreads(state).flatMap((thread) =>
          threadChart.ifLegal(thread, { type: "thread.suspended", threadId: thread.id, ...slept } as const),
        ),
      ];
    }
    case "moveThreads":
      return command.moves.flatMap((move) =>
        state.threads.has(move.threadId) ? [{ type: "thread.moved", at: now, ...move }] : [],
      );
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
