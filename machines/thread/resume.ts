import type { WeftEvent } from "../../reducers/entry.ts";
import { type Goal, isOpen, type State, type Thread } from "../state.ts";

const CONTINUE_TASK = "Carry on with your task from where you stopped. Check what is already done first.";

export function resumeThread(
  thread: Thread,
  { task, ...rest }: { batch: string; goalId?: string; task?: string; model?: string },
  at: number,
): WeftEvent {
  // An attempt that got no reply may never have been shown its prompt.
  const unheard = thread.attemptTurns === 0 && thread.status !== "done" ? thread.prompt : undefined;
  const prompt = [unheard, task].filter(Boolean).join("\n\n") || CONTINUE_TASK;
  return { type: "thread.resumed", at, threadId: thread.id, task: prompt, isNewTask: !!task, ...rest };
}

/** The step before this one in a chain, for as long as this one has yet to be handed its report. */
export const awaitedStep = (state: State, thread: Thread): Thread | undefined =>
  thread.turns === 0 ? state.threads.get(thread.after ?? "") : undefined;

/** Those of `threads` that could run if resumed together. A chain step needs the one before it done or under way. */
export function runnable(state: State, threads: readonly Thread[]): Thread[] {
  const ids = new Set(threads.map(({ id }) => id));
  const canRun = (thread: Thread): boolean => {
    const previous = awaitedStep(state, thread);
    return !previous || previous.status === "done" || isOpen(previous) || (ids.has(previous.id) && canRun(previous));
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
  );
