import { activeGoal, awaitsThreads, type OutboxMessage, openThreads, type State, worthWaiting } from "../state.ts";

/** What is to be said to the parent's model. */
export interface Due {
  messages: OutboxMessage[];
  instruction?: "continue" | "wrapUp" | "stopSpinning";
}

/** The messages that may be sent now. A report waits until its whole batch has settled. */
export function readyMessages(state: State, inFlight: ReadonlySet<string>): OutboxMessage[] {
  if (state.outbox.size === 0) return [];
  const openBatches = new Set(worthWaiting(state) ? openThreads(state).map((thread) => thread.batch) : []);
  return [...state.outbox.values()].filter(
    (message) => !inFlight.has(message.id) && (message.kind !== "report" || !openBatches.has(message.thread.batch)),
  );
}

/** Whether a message is worth a request of its own. The others ride along with the next one. */
export function wakes(state: State, message: OutboxMessage): boolean {
  const goal = activeGoal(state);
  if (message.kind === "objective") return goal !== undefined && message.occasion !== "compacted";
  if (message.kind === "verdict" || message.kind === "undo") return message.kind === "verdict";
  if (message.kind === "notice") return message.about === "wait" || message.about === "trial";
  // What a stopped goal leaves behind must not start spending again.
  const { goalId } = message.thread;
  return message.kind !== "note" && (goalId === undefined || goalId === goal?.id);
}

/** Whether a thread outside any goal is yet to report, and so to wake the parent. */
export const expectsReports = (state: State): boolean =>
  worthWaiting(state) && openThreads(state).some(({ goalId }) => !goalId);

/** Whether the model may be given a turn at all. */
export function mayWake(state: State, isHeld: boolean): boolean {
  const goal = activeGoal(state);
  return goal ? !["backingOff", "verifying", "measuring"].includes(goal.phase ?? "") : !isHeld;
}

/** What is worth a new turn, now that the model has stopped. If it `wasCutOff` or its provider has failed, it has not chosen to wait. */
export function whatIsDue(state: State, inFlight: ReadonlySet<string>, wasCutOff: boolean): Due | undefined {
  const goal = activeGoal(state);
  const messages = readyMessages(state, inFlight);
  if (goal?.phase === "wrappingUp") return { messages, instruction: "wrapUp" };
  const goesOn = goal && !goal.wait && (wasCutOff || goal.outage || !awaitsThreads(state, goal));
  return goesOn || messages.some((message) => wakes(state, message))
    ? { messages, instruction: "continue" }
    : undefined;
}

/** Reports alone wait a moment for others, as long as threads still run. */
export const canGather = (state: State, { messages, instruction }: Due): boolean =>
  state.open.size > 0 &&
  instruction !== "wrapUp" &&
  messages.length > 0 &&
  messages.every(({ kind }) => kind === "report" || kind === "note" || kind === "undo");
