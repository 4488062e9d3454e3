import type { WeftEvent } from "../reducers/entry.ts";
import { LIMITS } from "../reducers/limits.ts";
import type { Report, ThreadSpec } from "../reducers/thread-events.ts";
import { type Circumstances, type Decision, Refusal } from "./decision.ts";
import { activeGoal, isOpen, openThreads, reviewBatch, type State, type Thread } from "./state.ts";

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
  | { type: "interrupt"; threadIds: string[]; reason: string; force: boolean }
  | { type: "resume"; threadIds: string[]; batch: string; task?: string; model?: string }
  | { type: "close"; threadIds: string[] };

const CONTINUE_TASK = "Carry on with your task from where you stopped. Check what is already done first.";

export const emptyReport = (cause: string): Report => ({ text: "", chars: 0, files: [], cause });

/** A thread with no process stops at once; one with a process is asked to. */
export function stopEvents(thread: Thread, reason: string, force: boolean, at: number): WeftEvent[] {
  const threadId = thread.id;
  if (thread.status === "queued" || thread.phase === "backingOff") {
    return [{ type: "thread.stopped", at, threadId, report: { ...emptyReport(reason), ...thread.backOff?.partial } }];
  }
  const needless = !isOpen(thread) || (thread.stop && (thread.stop.force || !force));
  return needless ? [] : [{ type: "thread.stop_requested", at, threadId, reason, force }];
}

export function resumeEvent(
  thread: Thread,
  { task, ...rest }: { batch: string; goalId?: string; task?: string; model?: string },
  at: number,
): WeftEvent {
  // An attempt that got no reply may never have been shown its task.
  const unheard = thread.attemptTurns === 0 && thread.status !== "done" ? thread.task : undefined;
  const next = [unheard, task].filter(Boolean).join("\n\n") || CONTINUE_TASK;
  return { type: "thread.resumed", at, threadId: thread.id, task: next, ...rest };
}

function checkLength(what: string, text: string): Refusal | undefined {
  if (text.length <= LIMITS.taskChars) return undefined;
  return new Refusal(
    "too_large",
    `The ${what} has ${text.length} characters; the limit is ${LIMITS.taskChars}. Put it in a file and name the file.`,
  );
}

function checkRoom(state: State, more: number, { policy }: Circumstances): Refusal | undefined {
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

function spawn(state: State, { batch, threads }: ThreadCommand & { type: "spawn" }, at: number): Decision {
  const goalId = activeGoal(state)?.id;
  const taken = new Set(["all", ...[...state.threads.values()].map((thread) => thread.name.toLowerCase())]);
  for (const { name, task, spec } of threads) {
    const tooLong = checkLength("task", task) ?? checkLength("system_prompt", spec.prompt);
    // A review's task is made of parts that are bounded already.
    if (tooLong && batch !== reviewBatch(goalId)) return tooLong;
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
    return { type: "thread.spawned", at, ...thread, name: free, batch, goalId };
  });
}

function steer(thread: Thread, { steerId, message }: ThreadCommand & { type: "steer" }, at: number): Decision {
  if (!isOpen(thread) || thread.phase === "stopping") {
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

/** Whether the next step of its chain has yet to be handed its report. */
export const isAwaited = (state: State, thread: Thread): boolean =>
  openThreads(state).some(({ after, turns }) => after === thread.id && turns === 0);

export function decideThread(state: State, command: ThreadCommand, circumstances: Circumstances): Decision {
  const at = circumstances.now;
  if (command.type === "spawn")
    return checkRoom(state, command.threads.length, circumstances) ?? spawn(state, command, at);
  const ids = command.type === "steer" ? [command.threadId] : command.threadIds;
  const threads = ids.flatMap((id) => state.threads.get(id) ?? []);
  const running = threads.find(isOpen);
  switch (command.type) {
    case "steer":
      return threads[0] ? steer(threads[0], command, at) : new Refusal("unknown_thread", "There is no such thread.");
    case "interrupt":
      return threads.flatMap((thread) => stopEvents(thread, command.reason, command.force, at));
    case "resume": {
      const { batch, task, model } = command;
      const closed = threads.find((thread) => thread.status === "closed");
      if (closed) return new Refusal("closed", `${closed.name} is closed. Spawn a new thread.`);
      if (running) return new Refusal("running", `${running.name} is ${running.status}. Steer it, or wait for it.`);
      return (
        checkLength("task", task ?? "") ??
        checkRoom(state, threads.length, circumstances) ??
        threads.map((thread) => resumeEvent(thread, { batch, task, model, goalId: activeGoal(state)?.id }, at))
      );
    }
    case "close":
      if (running) return new Refusal("running", `${running.name} is ${running.status}. Interrupt it first.`);
      if (threads.some((thread) => isAwaited(state, thread)))
        return new Refusal("in_chain", "The next step of its chain still needs its report.");
      return threads.flatMap(({ id, status }) =>
        status === "closed" ? [] : [{ type: "thread.closed", at, threadId: id }],
      );
  }
}
