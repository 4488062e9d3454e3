import type { GoalData } from "../reducers/goal.ts";
import type { ThreadData } from "../reducers/thread.ts";
import type { Worktree } from "../reducers/worktree.ts";
import type { GoalPhase, GoalStatus } from "./goal-machine.ts";
import type { Position } from "./stepper.ts";
import type { ThreadPhase, ThreadStatus } from "./thread-machine.ts";

export type Goal = GoalData & Position<GoalStatus, GoalPhase>;
export type Thread = ThreadData & Position<ThreadStatus, ThreadPhase>;

/** Something that the parent's model has yet to be told. It leaves the outbox when an entry carries its id. */
export type Letter =
  /** The objective and the open threads. */
  | { readonly id: string; readonly kind: "brief"; readonly occasion: "started" | "changed" | "compacted" }
  /** `thread` is the thread as it was at that moment, since it may be resumed before this is read. */
  | {
      readonly id: string;
      readonly kind: "report" | "question" | "stuck" | "note";
      readonly thread: Thread;
      readonly text: string;
    };

export type Brief = Extract<Letter, { kind: "brief" }>;
export type ThreadLetter = Exclude<Letter, Brief>;

/** What one branch of the session knows. */
export interface State {
  readonly goal: Goal | undefined;
  readonly threads: ReadonlyMap<string, Thread>;
  /** The queued and active threads, oldest first, so that hot paths do not scan the finished ones. */
  readonly open: ReadonlyMap<string, Thread>;
  readonly worktrees: ReadonlyMap<string, Worktree>;
  readonly outbox: ReadonlyMap<string, Letter>;
}

export const EMPTY_STATE: State = {
  goal: undefined,
  threads: new Map(),
  open: new Map(),
  worktrees: new Map(),
  outbox: new Map(),
};

/** The brief that follows a compaction. */
export const RESTATEMENT_ID = "restatement";

/** Each wording of a goal has its own brief, so that a message with an older one is no receipt for it. */
export const briefId = (goalId: string, revision = 0): string => `goal:${goalId}:${revision}`;

export const unreadBrief = (state: State): Brief | undefined =>
  [...state.outbox.values()].find((letter) => letter.kind === "brief");

export const reportId = (thread: Thread): string => `${thread.id}:${thread.attempt}`;
export const questionId = (thread: Thread): string => `${reportId(thread)}:question`;

export const isOpen = (thread: Thread): boolean => thread.status === "queued" || thread.status === "active";

/** It has ended and is not closed, so it can be collected or resumed. */
export const isFinished = (thread: Thread): boolean => !isOpen(thread) && thread.status !== "closed";

export const activeGoal = ({ goal }: State): Goal | undefined => (goal?.status === "active" ? goal : undefined);

export const openThreads = (state: State): Thread[] => [...state.open.values()];

export const openThreadsOf = (state: State, goal: Goal): Thread[] =>
  openThreads(state).filter((thread) => thread.goalId === goal.id);

/** Whether an open thread can be expected to end by itself. A hung one cannot, nor can those queued behind it. */
export function worthWaiting(state: State): boolean {
  const open = openThreads(state);
  const anyStuck = open.some((thread) => thread.stop?.stuck);
  return open.some((thread) => (thread.status === "queued" ? !anyStuck : !thread.stop?.stuck));
}

export const worktreeOf = (state: State, thread: Thread): Worktree | undefined =>
  state.worktrees.get(thread.spec.worktreeId ?? "");

export const providerOf = (thread: Thread): string => thread.spec.model.split("/", 1)[0] ?? "";

/** Whether its worktree may hold changes that the checkout lacks. */
export function hasUnmergedWork(state: State, thread: Thread): boolean {
  const status = worktreeOf(state, thread)?.status;
  return status === "inUse" || status === "unmerged" || status === "conflicted";
}

export const reviewBatch = (goalId: string | undefined): string => `review:${goalId}`;
export const isReview = (thread: Thread): boolean => thread.batch === reviewBatch(thread.goalId);
