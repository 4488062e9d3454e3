import type { CheckpointEvent } from "../reducers/checkpoint/events.ts";
import type { Checkpoint } from "../reducers/checkpoint/reduce.ts";
import { reduceRecord } from "../reducers/checkpoint/reduce.ts";
import { isGoalEvent, isThreadEvent, isWorktreeEvent, type WeftEvent } from "../reducers/entry.ts";
import type { Fact } from "../reducers/fact.ts";
import type { GoalEvent } from "../reducers/goal/events.ts";
import { hearUser, reduceGoal, startGoal } from "../reducers/goal/reduce.ts";
import { rebased } from "../reducers/goal/score.ts";
import type { ThreadEvent } from "../reducers/thread/events.ts";
import { chargeThread, reduceThread, spawnThread } from "../reducers/thread/reduce.ts";
import type { WorktreeEvent } from "../reducers/worktree/events.ts";
import { createWorktree, mergesAfterUndo, reduceWorktree } from "../reducers/worktree/reduce.ts";
import { recordChart } from "./checkpoint/chart.ts";
import { goalChart } from "./goal/chart.ts";
import {
  nextRestatement,
  post,
  postForGoal,
  postForThread,
  postForUndo,
  removeDelivered,
  unreadObjective,
} from "./outbox.ts";
import type { FileRecord } from "./state.ts";
import { type Goal, isOpen, type OutboxMessage, type State, type Thread, type Worktree } from "./state.ts";
import { stageOf } from "./step.ts";
import { threadChart } from "./thread/chart.ts";
import { limitedThreads } from "./thread/rate-limits.ts";
import { worktreeChart } from "./worktree/chart.ts";

/** A private copy of a state. It is copied once per fold, not once per event, which keeps replay linear. */
interface Draft extends State {
  goal: Goal | undefined;
  threads: Map<string, Thread>;
  open: Map<string, Thread>;
  crashed: Map<string, Thread>;
  worktrees: Map<string, Worktree>;
  checkpoints: Checkpoint[];
  record: FileRecord;
  outbox: Map<string, OutboxMessage>;
  compactions: number;
}

function applyToGoal(draft: Draft, event: GoalEvent): boolean {
  if (event.type === "goal.spend_carried") return true;
  const before = draft.goal?.id === event.goalId ? draft.goal : undefined;
  // A start is legal whatever came before, so that damage to one goal's entries cannot reach the next goal.
  const position = event.type === "goal.started" ? goalChart.initial : before && goalChart.step(before, event.type);
  const data = event.type === "goal.started" ? startGoal(event) : before && reduceGoal(before, event);
  if (!position || !data) {
    if (before) markDamaged(draft);
    // The start of a later goal is unreadable. That goal has replaced this one all the same.
    else if (draft.goal) {
      postForGoal(draft.outbox, undefined, event);
      Object.assign(draft, { goal: undefined, checkpoints: [], record: recordChart.initial });
    }
    return false;
  }
  const { status, phase } = stageOf(position);
  draft.goal = status === "cleared" ? undefined : { ...data, ...position, status, phase };
  if (event.type === "goal.started") Object.assign(draft, { checkpoints: [], record: recordChart.initial });
  if (event.type === "goal.recovered" && event.byAnswer) liftLimit(draft, before?.outage?.limitedModel);
  postForGoal(draft.outbox, draft.goal, event);
  return true;
}

function markDamaged(draft: Draft): void {
  draft.goal &&= { ...draft.goal, damaged: true };
}

function putThread(draft: Draft, thread: Thread): void {
  draft.threads.set(thread.id, thread);
  if (isOpen(thread)) draft.open.set(thread.id, thread);
  else draft.open.delete(thread.id);
  if (thread.crash) draft.crashed.set(thread.id, thread);
  else draft.crashed.delete(thread.id);
}

/** A request to this model has had an answer, so those that waited for that go on. */
function liftLimit(draft: Draft, model: string | undefined): void {
  for (const thread of limitedThreads(draft).filter(({ spec }) => spec.model === model))
    putThread(draft, {
      ...thread,
      isProbing: undefined,
      backOff: thread.backOff && { ...thread.backOff, rateLimited: false, until: 0 },
    });
}

function applyToThread(draft: Draft, event: ThreadEvent): boolean {
  const before = draft.threads.get(event.threadId);
  if (event.type === "thread.spawned") {
    if (before) return false;
    putThread(draft, { ...spawnThread(event), ...threadChart.initial, ...stageOf(threadChart.initial) });
    if (event.purpose === "review" && draft.goal?.claim)
      draft.goal = { ...draft.goal, claim: { ...draft.goal.claim, reviewerId: event.threadId } };
    return true;
  }
  const position = before && threadChart.step(before, event.type);
  if (!position) return false;
  const thread = { ...reduceThread(before, event), ...position, ...stageOf(position) };
  putThread(draft, thread);
  postForThread(draft.outbox, before, thread, event);
  return true;
}

function applyToWorktree({ worktrees, checkpoints }: Draft, event: WorktreeEvent): boolean {
  const before = worktrees.get(event.worktreeId);
  if (!before && event.type === "worktree.created") {
    worktrees.set(event.worktreeId, { ...createWorktree(event), ...worktreeChart.initial });
    return true;
  }
  const position = before && worktreeChart.step(before, event.type);
  // Merges take their turns in the order of this map.
  if (position && event.type === "worktree.merge_requested") worktrees.delete(before.id);
  if (position)
    worktrees.set(before.id, { ...reduceWorktree(before, event, checkpoints.at(-1)?.at ?? 0), ...position });
  return position !== undefined;
}

function markUndoneMerges({ worktrees, checkpoints, record }: Draft): void {
  const target = checkpoints.find(({ number }) => number === record.undo?.number);
  for (const worktree of worktrees.values())
    if (target && worktree.merges.length > 0)
      worktrees.set(worktree.id, { ...worktree, merges: mergesAfterUndo(worktree, checkpoints, target) });
}

function applyToRecord(draft: Draft, event: CheckpointEvent): boolean {
  const position = recordChart.step(draft.record, event.type);
  if (!position) return false;
  draft.record = { ...reduceRecord(draft.record, draft.checkpoints, event), ...position };
  if (event.type === "checkpoint.taken" && event.files > 0 && draft.goal?.blocker)
    draft.goal = { ...draft.goal, blocker: undefined };
  if (event.type === "checkpoint.undone") {
    postForUndo(draft.outbox, event);
    markUndoneMerges(draft);
  }
  draft.goal &&= followFiles(draft.goal, draft, event);
  return true;
}

/** What a goal knows of its files holds only as long as they are the same. */
function followFiles(goal: Goal, { checkpoints, record }: State, event: CheckpointEvent): Goal {
  const { score } = goal;
  if (
    event.type === "checkpoint.taken" &&
    event.number === 0 &&
    score &&
    (score.baseline.tree ?? event.tree) !== event.tree
  )
    return { ...goal, score: rebased(score, 0) };
  if (event.type !== "checkpoint.undone") return goal;
  const verified = goal.undoneFrom ?? checkpoints.findLastIndex(({ tree }) => tree === record.undo?.from);
  const isUndone = goal.status === "complete" && checkpoints[verified]?.tree !== record.undo?.to;
  return {
    ...goal,
    undoneFrom: isUndone ? verified : undefined,
    ...(score && { score: rebased(score, checkpoints.length - 1) }),
  };
}

function applyEvent(draft: Draft, event: WeftEvent): boolean {
  if (isGoalEvent(event)) return applyToGoal(draft, event);
  if (isThreadEvent(event)) return applyToThread(draft, event);
  return isWorktreeEvent(event) ? applyToWorktree(draft, event) : applyToRecord(draft, event);
}

function applyCompaction(draft: Draft): void {
  const unread = unreadObjective(draft);
  const matters = draft.open.size > 0 || (draft.goal && draft.goal.status !== "complete");
  if (matters && (!unread || unread.occasion === "compacted")) post(draft.outbox, nextRestatement(draft));
  draft.compactions++;
}

/** Folds facts into a new state. Events that are illegal where they stand are skipped, and returned. */
export function evolve(state: State, facts: Iterable<Fact>): { state: State; illegal: WeftEvent[] } {
  const draft: Draft = {
    ...state,
    threads: new Map(state.threads),
    open: new Map(state.open),
    crashed: new Map(state.crashed),
    worktrees: new Map(state.worktrees),
    checkpoints: [...state.checkpoints],
    outbox: new Map(state.outbox),
  };
  const illegal: WeftEvent[] = [];
  for (const fact of facts) {
    switch (fact.kind) {
      case "events":
        for (const event of fact.events) if (!applyEvent(draft, event)) illegal.push(event);
        break;
      case "delivered":
        for (const id of fact.ids) removeDelivered(draft.outbox, id, fact.bySlot);
        break;
      case "spent": {
        const thread = draft.threads.get(fact.threadId ?? "");
        if (thread) putThread(draft, chargeThread(thread, fact.usage, fact.outputTokens));
        if (thread?.isProbing) liftLimit(draft, thread.spec.model);
        break;
      }
      case "said":
        draft.goal &&= hearUser(draft.goal, fact.text);
        break;
      case "compacted":
        applyCompaction(draft);
        break;
      case "unreadable":
        markDamaged(draft);
        break;
      default:
        fact satisfies never;
    }
  }
  return { state: draft, illegal };
}
