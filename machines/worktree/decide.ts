import type { EventBody } from "../../reducers/event-schema.ts";
import type { WorktreeEvent } from "../../reducers/worktree/events.ts";
import { UNDO_RUNNING } from "../checkpoint/decide.ts";
import { type Decision, type DecisionContext, Refusal } from "../decision.ts";
import { isMerging, isUndoing, openThreads, type State, worktreeOf } from "../state.ts";
import { mergesInTurn } from "../thread/schedule.ts";
import { worktreeChart } from "./chart.ts";

/** What a launch or a merge has done to a worktree. */
export type WorktreeChange = EventBody<
  Exclude<WorktreeEvent, { type: "worktree.merge_requested" | "worktree.merge_started" }>,
  "worktreeId"
>;

export type WorktreeCommand =
  | { type: "updateWorktree"; worktreeId: string; changes: readonly WorktreeChange[] }
  | { type: "requestMerge"; threadId: string; branch?: string }
  /** Whoever asked has stopped waiting. A merge that has begun is finished all the same. */
  | { type: "cancelMerge"; worktreeId: string; reason: string }
  /** The checkout's lock has been taken for it. */
  | { type: "startMerge"; worktreeId: string };

function requestMerge(
  state: State,
  { threadId, branch }: WorktreeCommand & { type: "requestMerge" },
  at: number,
): Decision {
  const thread = state.threads.get(threadId);
  if (!thread) return new Refusal("unknown_thread", "There is no such thread.");
  const { worktreeId } = thread.spec;
  const busy = worktreeId && openThreads(state).find(({ spec }) => spec.worktreeId === worktreeId);
  if (busy)
    return new Refusal("running", `${busy.name} still has work to do in that worktree. Wait for it, or interrupt it.`);
  const worktree = worktreeOf(state, thread);
  if (!worktree) return new Refusal("no_worktree", `${thread.name} has no worktree, so there is nothing to merge.`);
  if (isUndoing(state)) return UNDO_RUNNING;
  if (isMerging(worktree) && worktree.merge?.branch !== branch)
    return new Refusal("busy", `Another merge of ${thread.name} is under way. Try again when it has ended.`);
  // A second request joins the first.
  return worktreeChart.ifLegal(worktree, {
    type: "worktree.merge_requested",
    at,
    worktreeId: worktree.id,
    threadId,
    branch,
  });
}

export function decideWorktree(state: State, command: WorktreeCommand, { now: at }: DecisionContext): Decision {
  if (command.type === "requestMerge") return requestMerge(state, command, at);
  const { worktreeId } = command;
  const worktree = state.worktrees.get(worktreeId);
  switch (command.type) {
    case "updateWorktree": {
      const events = command.changes.map((change) => ({ ...change, at, worktreeId }));
      if (worktree) return events.flatMap((event) => worktreeChart.ifLegal(worktree, event));
      return events[0]?.type === "worktree.created" ? events : [];
    }
    case "cancelMerge":
      return worktree?.tags.includes("waiting")
        ? [{ type: "worktree.merge_refused", at, worktreeId, code: "checkout_busy", reason: command.reason }]
        : [];
    case "startMerge":
      return worktree && mergesInTurn(state).some((merge) => merge.worktree === worktree)
        ? worktreeChart.ifLegal(worktree, { type: "worktree.merge_started", at, worktreeId })
        : [];
  }
}
