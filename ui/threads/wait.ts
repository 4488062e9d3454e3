import { MAX_DELAY_MS } from "../../effects/clock.ts";
import { lettersText } from "../../effects/parent/report-text.ts";
import type { Runtime } from "../../effects/runtime.ts";
import { openThreads, type State, type Thread, type ThreadLetter, worthWaiting } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import type { Result, Scene } from "./answer.ts";
import { threadLine } from "./describe.ts";

/** A question or a hung command ends every blocking call: whoever blocks is the one who must act on it. */
export const needsAttention = (state: State): boolean =>
  openThreads(state).some((thread) => thread.phase === "asking") ||
  [...state.outbox.values()].some(({ kind }) => kind === "stuck");

export function unreadLetters({ store, conductor }: Runtime): ThreadLetter[] {
  return [...store.state.outbox.values()]
    .filter((letter) => letter.kind !== "brief")
    .filter((letter) => conductor.isUnread(letter));
}

/** Takes unread letters for a result. They are marked at once, so that a sibling call cannot take them too. */
export function takeLetters(
  { runtime, caller }: Pick<Scene, "runtime" | "caller">,
  wanted: (letter: ThreadLetter) => boolean,
): ThreadLetter[] {
  const letters = unreadLetters(runtime).filter(wanted);
  if (caller.byModel) runtime.conductor.hand(letters);
  return letters;
}

/** Blocks until the threads have ended or something else matters more, and returns their unread reports. */
export async function waitFor(
  { runtime, request, caller }: Scene,
  threads: readonly Thread[],
  defaultMs: number = LIMITS.waitMs,
): Promise<Result> {
  const { store, conductor, userInput } = runtime;
  const ids = new Set(threads.map(({ id }) => id));
  const stillOpen = (): Thread[] => openThreads(store.state).filter(({ id }) => ids.has(id));
  const timeout = AbortSignal.timeout(Math.min(request.timeoutMs ?? defaultMs, MAX_DELAY_MS));
  caller.showThreads?.([...ids]);
  if (caller.byModel && request.action === "wait") conductor.chaseQuestions();
  const isOver = (): boolean =>
    stillOpen().length === 0 || !worthWaiting(store.state) || needsAttention(store.state) || !!store.readOnly;
  const since = Date.now();
  await runtime.until(isOver, caller.signal, userInput, timeout);
  // After Escape the reports stay in the outbox, and ride along when the user next speaks.
  const letters = caller.signal?.aborted
    ? []
    : takeLetters({ runtime, caller }, ({ kind, thread }) => kind !== "report" || ids.has(thread.id));
  const told = new Set(letters.flatMap(({ kind, thread }) => (kind === "report" ? [thread.id] : [])));
  const rest = [...ids].flatMap((id) => (told.has(id) ? [] : (store.state.threads.get(id) ?? [])));
  const why = userInput.aborted ? "The user spoke." : timeout.aborted ? "The wait ended; it stopped nothing." : "";
  const outlook =
    stillOpen().length > 0
      ? `${why} Reports will arrive by themselves.`.trim()
      : rest.length > 0 && "Already reported; collect reads a report again.";
  const parts = [
    lettersText(store.state, letters, runtime.wording),
    rest.map((thread) => threadLine(runtime, thread)).join("\n"),
    outlook,
  ];
  return {
    text: parts.filter(Boolean).join("\n\n") || "No thread is running, and no report is unread.",
    threads,
    letters,
    looked: true,
    patient: Date.now() - since >= LIMITS.patientWaitMs,
  };
}
