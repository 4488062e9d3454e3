import { isCheckoutTaken, isOpen, openMerges, openThreads, type State, type Thread, type Worktree } from "../state.ts";
import { hasWayOut, heldBy, limitedThreads } from "./rate-limits.ts";
import { awaitedStep } from "./resume.ts";
import type { Stop } from "./stop.ts";

/** Why a queued thread has not started. */
export type WaitReason =
  { kind: "chain" | "writer" | "merge"; thread: Thread } | { kind: "slot" | "undo" | "coolDown" };

export interface Schedule {
  start: Thread[];
  /** Writers that start once they have their checkout's lock. They keep no slot, since another Pi may hold it long. */
  startWithLock: Thread[];
  /** Chain steps that will not run, because the step before did not finish. */
  cancel: Array<{ thread: Thread; stop: Stop }>;
  waiting: Map<string, WaitReason>;
}

/** What a writer needs for itself: its worktree, or else its checkout. */
const workplace = ({ spec }: Thread): string | undefined =>
  spec.access === "write" ? (spec.worktreeId ?? spec.checkout) : undefined;

/** A worktree is one session's own and needs no lock. */
export const needsLock = ({ spec }: Thread): boolean => spec.access === "write" && !spec.worktreeId;

/** The thread that is at work in a checkout itself. */
export const writerIn = (state: State, checkout: string): Thread | undefined =>
  openThreads(state).find((thread) => thread.status === "active" && workplace(thread) === checkout);

/** The merges whose turn it is: one for each checkout, and none while a writer works there. */
export function mergesInTurn(state: State): Array<{ worktree: Worktree; thread: Thread }> {
  const byCheckout = Map.groupBy(openMerges(state), ({ thread }) => thread.spec.checkout);
  return [...byCheckout].flatMap(
    ([checkout, merges]) =>
      merges.find(({ worktree }) => worktree.tags.includes("applying")) ??
      (writerIn(state, checkout) || state.goal?.phase === "measuring" ? [] : merges.slice(0, 1)),
  );
}

/** Says what may start now, and what each other queued thread waits for. */
export function schedule(state: State, maxConcurrency: number): Schedule {
  const result: Schedule = { start: [], startWithLock: [], cancel: [], waiting: new Map() };
  const { active: running = [], queued = [] } = Object.groupBy(openThreads(state), ({ status }) => status);
  if (queued.length === 0) return result;
  const limited = limitedThreads(state);
  const merges = openMerges(state).map(({ thread }) => thread);
  const writers = new Map(running.map((thread) => [workplace(thread), thread]));

  function waitReason(thread: Thread): WaitReason | undefined {
    const place = workplace(thread);
    const writer = place && writers.get(place);
    if (writer) return { kind: "writer", thread: writer };
    const used = thread.spec.worktreeId ?? place;
    const merged = used && merges.find(({ spec }) => spec.worktreeId === used || spec.checkout === used);
    if (merged) return { kind: "merge", thread: merged };
    if (needsLock(thread) && isCheckoutTaken(state)) return { kind: "undo" };
    const holder = heldBy(state, limited, thread);
    if (holder && !hasWayOut(state, holder, thread)) return { kind: "coolDown" };
    return running.length + result.start.length >= maxConcurrency ? { kind: "slot" } : undefined;
  }

  for (const thread of queued) {
    const previous = awaitedStep(state, thread);
    if (previous && !isOpen(previous) && previous.status !== "done") {
      const reason = `Not run: the step before it, ${previous.name}, is ${previous.status}.`;
      result.cancel.push({ thread, stop: { by: previous.stoppedBy === "goal" ? "goal" : "chain", reason } });
      continue;
    }
    const reason: WaitReason | undefined =
      previous && isOpen(previous) ? { kind: "chain", thread: previous } : waitReason(thread);
    if (reason) result.waiting.set(thread.id, reason);
    else {
      result[needsLock(thread) ? "startWithLock" : "start"].push(thread);
      writers.set(workplace(thread), thread);
    }
  }
  return result;
}

/** Whether queued threads cannot start until somebody answers a question. */
export function questionBlocksQueue(state: State): boolean {
  const { active = [], queued = [] } = Object.groupBy(openThreads(state), ({ status }) => status);
  const asking = active.filter(({ phase }) => phase === "asking");
  const blocks = (asker: Thread): boolean =>
    queued.some((thread) => workplace(thread) && workplace(thread) === workplace(asker));
  return queued.length > 0 && (asking.length === active.length || asking.some(blocks));
}
