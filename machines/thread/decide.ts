import type { WeftEvent } from "../../reducers/entry.ts";
import { LIMITS } from "../../reducers/limits.ts";
import type { Purpose, ThreadSpec } from "../../reducers/thread/events.ts";
import { type Decision, type DecisionContext, Refusal } from "../decision.ts";
import { questionSlot } from "../outbox.ts";
import { activeGoal, isOpen, openThreads, type State, type Thread } from "../state.ts";
import { threadChart } from "./chart.ts";
import { followParent } from "./rate-limits.ts";
import { awaitedStep, resumeThread, runnable } from "./resume.ts";
import { type Stop, stopThread } from "./stop.ts";

export interface NewThread {
  threadId: string;
  task: string;
  spec: ThreadSpec;
  /** Must be free. */
  name?: string;
  /** Gets a number if it is taken. */
  label: string;
  after?: string;
  remarks: string[];
}

/** What the model and the user can do to threads. */
export type ThreadCommand =
  | { type: "spawn"; batch: string; threads: NewThread[] }
  | { type: "steer"; threadId: string; steerId: string; message: string }
  | ({ type: "interrupt"; threadIds: readonly string[] } & Stop)
  | { type: "resume"; threadIds: string[]; batch: string; task?: string; model?: string }
  | { type: "close"; threadIds: string[] }
  /** The model has stopped or waits. It is reminded once of each question that it has read; then the child decides. */
  | { type: "repeatQuestions" }
  | { type: "followParent"; model: string };

const DECIDE_YOURSELF = "No answer is coming. Decide for yourself, and say in your report what you assumed.";

function checkLength(what: string, text: string): Refusal | undefined {
  if (text.length <= LIMITS.taskChars) return undefined;
  return new Refusal(
    "too_large",
    `The ${what} has ${text.length} characters; the limit is ${LIMITS.taskChars}. Put it in a file and name the file.`,
  );
}

function checkRoom(state: State, more: number, { policy }: DecisionContext): Refusal | undefined {
  if (activeGoal(state)?.phase === "wrappingUp") return new Refusal("limit_spent", "The goal's limit is spent.");
  const open = openThreads(state);
  const queued = open.filter((thread) => thread.status === "queued").length;
  const freeSlots = Math.max(0, policy.maxConcurrency - (open.length - queued));
  if (queued + more <= policy.maxQueued + freeSlots) return undefined;
  return new Refusal(
    "queue_full",
    `${queued} threads are queued and threads.maxQueued is ${policy.maxQueued}. Wait for some to finish.`,
  );
}

/** Gives each thread a free name. */
export function spawnThreads(
  state: State,
  threads: readonly NewThread[],
  batch: string,
  purpose: Purpose,
  at: number,
): Decision {
  const goalId = activeGoal(state)?.id;
  const taken = new Set(["all", ...[...state.threads.values()].map((thread) => thread.name.toLowerCase())]);
  for (const { name } of threads) {
    if (name === undefined) continue;
    if (taken.has(name.toLowerCase())) {
      return new Refusal("name_taken", `The name "${name}" is taken. Choose another, or resume that thread.`);
    }
    taken.add(name.toLowerCase());
  }
  return threads.map(({ label, name, ...thread }) => {
    let free = name ?? label;
    for (let number = 2; !name && taken.has(free.toLowerCase()); number++) free = `${label}-${number}`;
    taken.add(free.toLowerCase());
    return { type: "thread.spawned", at, ...thread, name: free, purpose, batch, goalId };
  });
}

function spawn(
  state: State,
  { batch, threads }: ThreadCommand & { type: "spawn" },
  context: DecisionContext,
): Decision {
  const tooLong = threads
    .map(({ task, spec }) => checkLength("task", task) ?? checkLength("system_prompt", spec.prompt))
    .find(Boolean);
  return (
    checkRoom(state, threads.length, context) ?? tooLong ?? spawnThreads(state, threads, batch, "task", context.now)
  );
}

function steer(thread: Thread, { steerId, message }: ThreadCommand & { type: "steer" }, at: number): Decision {
  if (!threadChart.can(thread, "thread.steered") || thread.stop) {
    const how = thread.status === "closed" ? "Spawn a new thread." : "Send it with resume, as the task.";
    return new Refusal(
      "not_running",
      `${thread.name} is ${thread.phase ?? thread.status}: the message is unread. ${how}`,
    );
  }
  if (thread.steers.length >= LIMITS.pendingSteers) {
    return new Refusal("too_many_steers", `${thread.name} has ${LIMITS.pendingSteers} unread messages. Wait for it.`);
  }
  return checkLength("message", message) ?? [{ type: "thread.steered", at, threadId: thread.id, steerId, message }];
}

function resume(
  state: State,
  threads: readonly Thread[],
  { batch, task, model }: ThreadCommand & { type: "resume" },
  context: DecisionContext,
): Decision {
  const unfit = threads.find(
    (thread) => !threadChart.can(thread, "thread.resumed") || (thread.status === "closed" && !thread.spec.worktreeId),
  );
  if (unfit && isOpen(unfit))
    return new Refusal("running", `${unfit.name} is ${unfit.status}. Steer it, or wait for it.`);
  if (unfit) return new Refusal("closed", `${unfit.name} is closed. Spawn a new thread.`);
  const canRun = runnable(state, threads);
  const step = threads.find((thread) => !canRun.includes(thread));
  const previous = step && awaitedStep(state, step);
  if (previous) {
    const wayOut = previous.status === "closed" ? "Spawn a new thread." : `Resume ${previous.name} first.`;
    return new Refusal(
      "in_chain",
      `${step.name} cannot run: the step before it, ${previous.name}, is ${previous.status}. ${wayOut}`,
    );
  }
  const goalId = activeGoal(state)?.id;
  return (
    checkLength("task", task ?? "") ??
    checkRoom(state, threads.length, context) ??
    threads.map((thread) => resumeThread(thread, { batch, task, model, goalId }, context.now))
  );
}

/** Whether the next step of its chain has yet to be handed its report. */
export const isAwaited = (state: State, thread: Thread): boolean =>
  openThreads(state).some((other) => awaitedStep(state, other) === thread);

function close(state: State, threads: readonly Thread[], at: number): Decision {
  const running = threads.find(isOpen);
  if (running) return new Refusal("running", `${running.name} is ${running.status}. Interrupt it first.`);
  if (threads.some((thread) => isAwaited(state, thread)))
    return new Refusal("in_chain", "The next step of its chain still needs its report.");
  return threads.flatMap((thread) => threadChart.ifLegal(thread, { type: "thread.closed", at, threadId: thread.id }));
}

function repeatQuestion(state: State, thread: Thread, at: number): WeftEvent[] {
  const { id: threadId, question } = thread;
  if (!question || !threadChart.can(thread, "thread.parent_reminded") || state.outbox.has(questionSlot(thread)))
    return [];
  if (!question.reminded) return [{ type: "thread.parent_reminded", at, threadId }];
  const steerId = `${questionSlot(thread)}:${question.number}`;
  return [{ type: "thread.steered", at, threadId, steerId, message: DECIDE_YOURSELF }];
}

export function decideThread(state: State, command: ThreadCommand, context: DecisionContext): Decision {
  const at = context.now;
  const named = (ids: readonly string[]): Thread[] => [...new Set(ids)].flatMap((id) => state.threads.get(id) ?? []);
  switch (command.type) {
    case "spawn":
      return spawn(state, command, context);
    case "steer": {
      const thread = state.threads.get(command.threadId);
      return thread ? steer(thread, command, at) : new Refusal("unknown_thread", "There is no such thread.");
    }
    case "interrupt":
      return named(command.threadIds).flatMap((thread) => stopThread(thread, command, at));
    case "resume":
      return resume(state, named(command.threadIds), command, context);
    case "close":
      return close(state, named(command.threadIds), at);
    case "followParent":
      return followParent(state, command.model, at);
    case "repeatQuestions":
      return openThreads(state).flatMap((thread) => repeatQuestion(state, thread, at));
  }
}
