import { isGoalEvent, isThreadEvent, type WeftEvent } from "../reducers/entry.ts";
import type { Fact } from "../reducers/fact.ts";
import { reduceGoal, startGoal } from "../reducers/goal.ts";
import { activatesGoal, type GoalEvent } from "../reducers/goal-events.ts";
import { chargeThread, reduceThread, spawnThread } from "../reducers/thread.ts";
import type { ThreadEvent } from "../reducers/thread-events.ts";
import { reduceWorktree, type Worktree } from "../reducers/worktree.ts";
import { type GoalPhase, type GoalStatus, goalMachine } from "./goal-machine.ts";
import {
  briefId,
  type Goal,
  isOpen,
  type Letter,
  questionId,
  RESTATEMENT_ID,
  reportId,
  type State,
  type Thread,
  type ThreadLetter,
  unreadBrief,
} from "./state.ts";
import { stepper } from "./stepper.ts";
import { type ThreadPhase, type ThreadStatus, threadMachine } from "./thread-machine.ts";

const stepGoal = stepper<GoalStatus | "none", GoalPhase>(goalMachine);
const stepThread = stepper<ThreadStatus, ThreadPhase>(threadMachine);

/** A private copy of a state. It is copied once per fold, not once per event, which keeps replay linear. */
interface Draft extends State {
  goal: Goal | undefined;
  threads: Map<string, Thread>;
  open: Map<string, Thread>;
  worktrees: Map<string, Worktree>;
  outbox: Map<string, Letter>;
}

function applyToGoal(draft: Draft, event: GoalEvent): boolean {
  if (event.type === "goal.spend_carried") return true;
  const { goal } = draft;
  const next = stepGoal(goal ?? { status: "none", phase: undefined }, event.type);
  const data = event.type === "goal.started" ? startGoal(event) : goal?.id === event.goalId && reduceGoal(goal, event);
  if (!next || !data) return false;
  draft.goal = next.status === "none" ? undefined : { ...data, status: next.status, phase: next.phase };
  const isNewWording = activatesGoal(event);
  const old = isNewWording || next.status !== "active" ? unreadBrief(draft) : undefined;
  if (old && (isNewWording || old.occasion !== "compacted")) draft.outbox.delete(old.id);
  if (isNewWording) {
    const id = briefId(data.id, data.revision);
    draft.outbox.set(id, { id, kind: "brief", occasion: event.type === "goal.started" ? "started" : "changed" });
  }
  return true;
}

function putThread(draft: Draft, thread: Thread): void {
  draft.threads.set(thread.id, thread);
  if (isOpen(thread)) draft.open.set(thread.id, thread);
  else draft.open.delete(thread.id);
}

function postLetters({ outbox }: Draft, before: Thread, thread: Thread, event: ThreadEvent): void {
  const id = reportId(thread);
  const post = (letter: ThreadLetter): unknown => outbox.set(letter.id, letter);
  if (event.type === "thread.noted") post({ id: `${id}:note`, kind: "note", thread, text: event.note });
  else if (event.type === "thread.stuck") post({ id: `${id}:stuck`, kind: "stuck", thread, text: event.activity });
  else if (event.type === "thread.asked" || event.type === "thread.parent_reminded") {
    post({ id: questionId(thread), kind: "question", thread, text: thread.question?.text ?? "" });
  } else if ("report" in event) {
    outbox.delete(`${id}:note`);
    outbox.delete(`${id}:stuck`);
    post({ id, kind: "report", thread: { ...thread, steers: before.steers }, text: event.report.text });
  }
  if (before.phase === "asking" && thread.phase !== "asking") outbox.delete(questionId(before));
}

function applyToThread(draft: Draft, event: ThreadEvent): boolean {
  const before = draft.threads.get(event.threadId);
  if (event.type === "thread.spawned") {
    if (!before) putThread(draft, { ...spawnThread(event), status: "queued", phase: undefined });
    return !before;
  }
  const next = before && stepThread(before, event.type);
  if (!next) return false;
  const thread = { ...reduceThread(before, event), ...next };
  putThread(draft, thread);
  postLetters(draft, before, thread, event);
  return true;
}

function applyEvent(draft: Draft, event: WeftEvent): boolean {
  if (isGoalEvent(event)) return applyToGoal(draft, event);
  if (isThreadEvent(event)) return applyToThread(draft, event);
  const worktree = reduceWorktree(draft.worktrees.get(event.worktreeId), event);
  if (worktree) draft.worktrees.set(event.worktreeId, worktree);
  return worktree !== undefined;
}

/** Folds facts into a new state. Events that are illegal where they stand change nothing, and are returned. */
export function evolve(state: State, facts: Iterable<Fact>): { state: State; illegal: WeftEvent[] } {
  const draft: Draft = {
    goal: state.goal,
    threads: new Map(state.threads),
    open: new Map(state.open),
    worktrees: new Map(state.worktrees),
    outbox: new Map(state.outbox),
  };
  const illegal: WeftEvent[] = [];
  for (const fact of facts) {
    if (fact.kind === "events") {
      for (const event of fact.events) if (!applyEvent(draft, event)) illegal.push(event);
    } else if (fact.kind === "delivered") {
      for (const id of fact.letterIds) draft.outbox.delete(id);
    } else if (fact.kind === "spent") {
      const thread = draft.threads.get(fact.threadId ?? "");
      if (thread) putThread(draft, chargeThread(thread, fact.usage));
    } else if (fact.kind === "compacted" && !unreadBrief(draft)) {
      const matters = draft.open.size > 0 || (draft.goal && draft.goal.status !== "complete");
      if (matters) draft.outbox.set(RESTATEMENT_ID, { id: RESTATEMENT_ID, kind: "brief", occasion: "compacted" });
    }
  }
  return { state: draft, illegal };
}
