import type { EventBody } from "../../reducers/event-schema.ts";
import type { WorktreeEvent } from "../../reducers/worktree/events.ts";
import { type Decision, type DecisionContext, Refusal } from "../decision.ts";
import { openThreads, type State, worktreeOf } from "../state.ts";
import { mergesInTurn } from "../thread/schedule.ts";
import { worktreeChart } from "./chart.ts";

/** What a launch or a merge has done to a worktree. */
export type WorktreeChange = EventBody<
  Exclude<WorktreeEvent, { type: "worktree.merge_requested" | "worktree.merge_started" }>,
  "worktreeId"
>;

export type WorktreeCommand =
  | { type: "updateWorktree"; worktreeId: string; change: WorktreeChange }
  | { type: "requestMerge"; threadId: string }
  /** Whoever asked has stopped waiting. A merge that has begun is finished all the same. */
  | { type: "cancelMerge"; worktreeId: string; reason: string }
  /** The checkout's lock has been taken for it. */
  | { type: "startMerge"; worktreeId: string };

function requestMerge(state: State, threadId: string, at: number): Decision {
  const thread = state.threads.get(threadId);
  if (!thread) return new Refusal("unknown_thread", "There is no such thread.");
  const { worktreeId } = thread.spec;
  const busy = worktreeId && openThreads(state).find(({ spec }) => spec.worktreeId === worktreeId);
  if (busy)
    return new Refusal("running", `${busy.name} still has work to do in that worktree. Wait for it, or interrupt it.`);
  const worktree = worktreeOf(state, thread);
  if (!worktree) return new Refusal("no_worktree", `${thread.name} has no worktree, so there is nothing to merge.`);
  // A second request joins the first.
  return worktreeChart.ifLegal(worktree, { type: "worktree.merge_requested", at, worktreeId: worktree.id, threadId });
}

export function decideWorktree(state: State, command: WorktreeCommand, { now: at }: DecisionContext): Decision {
  if (command.type === "requestMerge") return requestMerge(state, command.threadId, at);
  const { worktreeId } = command;
  const worktree = state.worktrees.get(worktreeId);
  switch (command.type) {
    case "updateWorktree": {
      const event = { ...command.change, at, worktreeId };
      if (worktree) return worktreeChart.ifLegal(worktree, event);
      return event.type === "worktree.created" ? [event] : [];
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
