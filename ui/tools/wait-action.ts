import { until } from "../../effects/log/until.ts";
import { messagesText } from "../../effects/parent/report-text.ts";
import { isFromThread } from "../../machines/outbox.ts";
import { needsAttention, openThreads, type Thread, type ThreadMessage, worthWaiting } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { threadLine } from "../views/thread-text.ts";
import type { ActionContext, Result } from "./action-context.ts";

/** Takes unread messages for a result. They are marked at once, so that a sibling call cannot take them too. */
export function takeMessages(
  { loop, caller }: Pick<ActionContext, "loop" | "caller">,
  wanted: (message: ThreadMessage) => boolean,
): ThreadMessage[] {
  const messages = loop.unread().filter(isFromThread).filter(wanted);
  if (caller.byModel) loop.markInFlight(messages);
  return messages;
}

/** Blocks until the threads have ended or something else matters more, and returns their unread reports. */
export async function waitFor(
  context: ActionContext,
  threads: readonly Thread[],
  defaultMs: number = LIMITS.waitMs,
): Promise<Result> {
  const { store, loop, request, caller, wording } = context;
  const { userInput } = loop;
  const ids = new Set(threads.map(({ id }) => id));
  const stillOpen = (): Thread[] => openThreads(store.state).filter(({ id }) => ids.has(id));
  caller.showThreads?.([...ids]);
  if (caller.byModel && request.action === "wait") store.dispatch({ type: "repeatQuestions" });
  const ending = await until(store, (state) => !worthWaiting(state, stillOpen()) || needsAttention(state), {
    signals: [caller.signal, userInput],
    timeoutMs: request.timeoutMs ?? defaultMs,
  });
  // After Escape the reports stay in the outbox, and ride along when the user next speaks.
  const messages = caller.signal?.aborted
    ? []
    : takeMessages(context, ({ kind, thread }) => kind !== "report" || ids.has(thread.id));
  const told = new Set(
    messages.flatMap(({ kind, thread }) => (kind === "report" || kind === "question" ? [thread.id] : [])),
  );
  const rest = [...ids].flatMap((id) => (told.has(id) ? [] : (store.state.threads.get(id) ?? [])));
  const why = userInput.aborted
    ? "The user spoke."
    : ending === "timedOut"
      ? "The wait ended; it stopped nothing."
      : "";
  const outlook =
    stillOpen().length > 0
      ? `${why} Reports will arrive by themselves.`.trim()
      : rest.length > 0 && "Already reported; collect reads a report again.";
  const parts = [
    messagesText(store.state, messages, wording),
    rest.map((thread) => threadLine(context, thread)).join("\n"),
    outlook,
  ];
  return {
    text: parts.filter(Boolean).join("\n\n") || "No thread is running, and no report is unread.",
    threads,
    messages,
    looked: true,
  };
}
