// Brings what released versions stored up to the current format, as it is read. The files are never rewritten.
// Format 1 kept some facts only in sentences, so this is the one place that compares any.
import type { StopCause } from "./thread/events.ts";

type Stored = { type: string } & Record<string, unknown>;

const STOP_SENTENCES: ReadonlyArray<[RegExp, StopCause]> = [
  [/^The (goal stopped|review was called off)\.$/, "goal"],
  [/^The user (killed it|interrupted it|aborted the turn)\.$/, "user"],
  [/^The parent (killed|interrupted) it\.$/, "parent"],
  [/^(Pi quit|The user left (the session|this branch))\.$/, "session"],
  [/^Not run: /, "chain"],
];

const stopCauseIn = (sentence: unknown): StopCause =>
  STOP_SENTENCES.find(([pattern]) => pattern.test(String(sentence)))?.[1] ?? "limit";

const causeOf = ({ report }: Stored): unknown => Object(report).cause;

const FROM_FORMAT_1: Partial<Record<string, (event: Stored) => object>> = {
  "thread.spawned": ({ batch, goalId }) => ({ purpose: batch === `review:${goalId}` ? "review" : "task" }),
  "thread.stop_requested": ({ reason }) => ({ by: stopCauseIn(reason) }),
  "thread.stopped": (event) => ({ by: stopCauseIn(causeOf(event)) }),
  "thread.orphaned": (event) => ({ by: causeOf(event) === "Its Pi ended while it ran." ? "crash" : "branch" }),
  "thread.resumed": ({ task }) =>
    String(task).startsWith("Carry on with your task from where you") ? {} : { followUp: task },
  "worktree.merged": ({ files }) => ({ fileCount: Object(files).length }),
};

export function upcastEvent(event: Stored, version: number): Stored {
  const added = version === 1 ? FROM_FORMAT_1[event.type]?.(event) : undefined;
  return added ? { ...event, ...added } : event;
}

/** The `details` of a message that Weft sent to the model, whose text is in `blocks`. */
export function upcastDetails(details: Record<string, unknown>, blocks: readonly string[]): Record<string, unknown> {
  if (details.weftDelivered === undefined || details.weftFormat !== undefined) return details;
  const says = (words: string): boolean => blocks.some((block) => block.includes(words));
  const topic = says("A limit is spent") ? "wrapUp" : says("<objective>") ? "objective" : undefined;
  return { ...details, summaries: details.letters, topic };
}
