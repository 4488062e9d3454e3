// Who may make a request while a model is at its limit. One probes for all: the goal if it has met the limit itself,
// and else one thread. The others go on when that one has had an answer.

import type { WeftEvent } from "../../reducers/entry.ts";
import { LIMITS } from "../../reducers/limits.ts";
import type { State, Thread } from "../state.ts";
import { activeGoal, openThreads, providerOf } from "../state.ts";
import { threadChart } from "./chart.ts";

const sameModel = (a: Thread, b: Thread): boolean => a.spec.model === b.spec.model;

export const limitedThreads = (state: State): Thread[] =>
  openThreads(state).filter(({ backOff, isProbing }) => backOff?.rateLimited || isProbing);

const isGoalsLimit = (state: State, thread: Thread): boolean =>
  activeGoal(state)?.outage?.limitedModel === thread.spec.model;

/** A short limit is often the whole account's. A long one is one model's, as far as anybody knows. */
export const sharesLimit = (limited: Thread, waitMs: number, thread: Thread): boolean =>
  sameModel(limited, thread) || (waitMs <= LIMITS.shortBackOffMs && providerOf(limited) === providerOf(thread));

/** What keeps a thread from making a request. `limited` is `limitedThreads`. */
export function heldBy(state: State, limited: readonly Thread[], thread: Thread): Thread | "goal" | undefined {
  if (isGoalsLimit(state, thread)) return "goal";
  if (thread.isProbing) return undefined;
  return limited.find((other) =>
    other.backOff ? sharesLimit(other, other.backOff.until - other.backOff.since, thread) : sameModel(other, thread),
  );
}

/** When a thread that backs off may try again, unless it is another's turn. */
export function nextTry(state: State, limited: readonly Thread[], thread: Thread): number | undefined {
  if (!thread.backOff?.rateLimited) return thread.backOff?.until;
  const sharers = limited.filter((other) => sameModel(other, thread));
  const isItsTurn =
    sharers[0] === thread && !sharers.some(({ isProbing }) => isProbing) && !isGoalsLimit(state, thread);
  return isItsTurn ? Math.max(...sharers.map(({ backOff }) => backOff?.until ?? 0)) : undefined;
}

/** Makes up for the wait in the deadlines of the working threads that `fit`. */
export const holdThreads = (state: State, fits: (thread: Thread) => boolean, until: number, at: number): WeftEvent[] =>
  openThreads(state)
    .filter(fits)
    .flatMap(({ id: threadId, ...position }) =>
      threadChart.ifLegal(position, { type: "thread.held", at, threadId, until } as const),
    );

/** The parent has changed to `model`. A thread that had its model from the parent follows as soon as its own fails it. */
export function followParent(state: State, model: string, at: number): WeftEvent[] {
  const limited = limitedThreads(state);
  return openThreads(state).flatMap((thread): WeftEvent[] => {
    const { id: threadId, spec, backOff } = thread;
    if (!spec.inheritsModel || (thread.parentModel ?? spec.model) === model) return [];
    const switched: WeftEvent = { type: "thread.parent_switched", at, threadId, model };
    const isStuck = backOff || (thread.status === "queued" && heldBy(state, limited, thread));
    if (!isStuck || model === spec.model) return [switched];
    const retried: WeftEvent[] = backOff ? [{ type: "thread.retried", at, threadId }] : [];
    return [switched, ...retried, { type: "thread.fell_back", at, threadId, model, cause: "The user switched to it." }];
  });
}

/** Whether a thread that `holder` holds back should rather go to another model: the parent's new one, or after a long wait its fallback. */
export function hasWayOut(state: State, holder: Thread | "goal", { spec, parentModel = spec.model }: Thread): boolean {
  const waitMs = (holder === "goal" ? state.goal?.outage : holder.outage)?.waitMs ?? 0;
  return parentModel !== spec.model || (spec.fallbackModels.length > 0 && waitMs > LIMITS.shortBackOffMs);
}
