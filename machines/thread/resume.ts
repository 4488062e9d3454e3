import type { WeftEvent } from "../../reducers/entry.ts";
import { activeGoal, type Goal, isFinished, isOpen, openThreads, type State, type Thread } from "../state.ts";

const CONTINUE_TASK = "Carry on with your task from where you stopped. Check what is already done first.";

export function resumeThread(
  thread: Thread,
  { task, ...rest }: { batch: string; goalId?: string; task?: string; model?: string },
  at: number,
): WeftEvent {
  // An attempt that got no reply may never have been shown its prompt.
  const unheard = thread.attemptTurns === 0 && thread.status !== "done" ? thread.prompt : undefined;
  const prompt = [unheard, task].filter(Boolean).join("\n\n") || CONTINUE_TASK;
  return { type: "thread.resumed", at, threadId: thread.id, task: prompt, followUp: task || undefined, ...rest };
}

/** The step before this one in a chain, for as long as this one has yet to be handed its report. */
export const awaitedStep = (state: State, thread: Thread): Thread | undefined =>
  thread.turns === 0 ? state.threads.get(thread.after ?? "") : undefined;

/** Those of `threads` that could run if resumed together. A chain step needs the one before it done or under way. */
export function runnable(state: State, threads: readonly Thread[], goal = activeGoal(state)): Thread[] {
  const isUnderWay = (thread: Thread): boolean =>
    isOpen(thread) && (!thread.stop || (thread.goalId === goal?.id && returnsWithGoal(thread)));
  const ids = new Set(threads.map(({ id }) => id));
  const canRun = (thread: Thread): boolean => {
    const previous = awaitedStep(state, thread);
    return (
      !previous || previous.status === "done" || isUnderWay(previous) || (ids.has(previous.id) && canRun(previous))
    );
  };
  return threads.filter(canRun);
}

/** Whether its goal, when resumed, takes it along: only the goal's own stop or a crash has cut it short. */
export const returnsWithGoal = (thread: Thread): boolean =>
  thread.purpose === "task" && (thread.stoppedBy ? thread.stoppedBy === "goal" : thread.status === "orphaned");

export const interruptedThreads = (state: State, goal: Goal): Thread[] =>
  runnable(
    state,
    [...state.threads.values()].filter(
      (thread) =>
        thread.goalId === goal.id &&
        (thread.status === "stopped" || thread.status === "orphaned") &&
        returnsWithGoal(thread),
    ),
    goal,
  );

/** A goal that becomes active takes back those of its threads that were resumed without it. */
export const rejoinThreads = (state: State, { id: goalId }: Goal, at: number): WeftEvent[] =>
  openThreads(state)
    .filter((thread) => !thread.goalId && thread.formerGoalId === goalId && !thread.stop)
    .map(({ id: threadId }) => ({ type: "thread.rejoined", at, threadId, goalId }));

/** A question outlives its process, and the answer brings the thread back. The model's does not undo the user's stop. */
export const awaitsAnswer = (thread: Thread, from: "user" | "parent"): boolean =>
  isFinished(thread) && !!thread.question && (from === "user" || thread.stoppedBy !== "user");
