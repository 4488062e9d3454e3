import { activeGoal, type Letter, openThreads, type State, worthWaiting } from "./state.ts";

/** The letters that may be handed over now. A report waits until its whole batch has settled. */
export function ripeLetters(state: State): Letter[] {
  if (state.outbox.size === 0) return [];
  const openBatches = new Set(worthWaiting(state) ? openThreads(state).map((thread) => thread.batch) : []);
  return [...state.outbox.values()].filter(
    (letter) => letter.kind !== "report" || !openBatches.has(letter.thread.batch),
  );
}

/** Whether a letter is worth a request of its own. The others ride along with the next one. */
export function wakes(state: State, letter: Letter): boolean {
  const goal = activeGoal(state);
  if (letter.kind === "brief") return goal !== undefined && letter.occasion !== "compacted";
  // What a stopped goal leaves behind must not start spending again.
  const { goalId } = letter.thread;
  return letter.kind !== "note" && (goalId === undefined || goalId === goal?.id);
}

/** Whether a thread outside any goal is yet to report, and so to wake the parent. */
export const expectsLetters = (state: State): boolean =>
  worthWaiting(state) && openThreads(state).some(({ goalId }) => !goalId);
