import type { Checkpoint, RecordData } from "../reducers/checkpoint/reduce.ts";
import type { GoalData } from "../reducers/goal/reduce.ts";
import type { ThreadData } from "../reducers/thread/reduce.ts";
import type { WorktreeData } from "../reducers/worktree/reduce.ts";
import { recordChart, type recordMachine } from "./checkpoint/chart.ts";
import type { goalMachine } from "./goal/chart.ts";
import type { Position, Stage } from "./step.ts";
import type { threadMachine } from "./thread/chart.ts";
import type { worktreeMachine } from "./worktree/chart.ts";

/** A cleared goal leaves the state. */
export type Goal = GoalData &
  Position<typeof goalMachine> &
  Stage<typeof goalMachine> & { readonly status: Exclude<Stage<typeof goalMachine>["status"], "cleared"> };
export type Thread = ThreadData & Position<typeof threadMachine> & Stage<typeof threadMachine>;
export type Worktree = WorktreeData & Position<typeof worktreeMachine>;

export type FileRecord = RecordData & Position<typeof recordMachine>;

/** The objective and the open threads. */
export interface ObjectiveMessage {
  readonly id: string;
  readonly kind: "objective";
  readonly occasion: "started" | "changed" | "compacted";
}

/** Why a claim of completion was refused. */
export interface VerdictMessage {
  readonly id: string;
  readonly kind: "verdict";
  readonly text: string;
}

/** News of the goal itself: its wait is over, its options have changed, a limit is near, or a trial has its result. */
export interface NoticeMessage {
  readonly id: string;
  readonly kind: "notice";
  readonly about: "wait" | "options" | "limit" | "trial";
  readonly text: string;
}

/** The user has taken changes back. */
export interface UndoMessage {
  readonly id: string;
  readonly kind: "undo";
  readonly text: string;
}

export interface ThreadMessage {
  readonly id: string;
  readonly kind: "report" | "question" | "stuck" | "note";
  /** The thread as it was at that moment, since it may be resumed before this is read. */
  readonly thread: Thread;
  readonly text: string;
}

/** Something that the parent's model has yet to be told. It leaves the outbox when an entry carries its id. */
export type OutboxMessage = ObjectiveMessage | VerdictMessage | NoticeMessage | UndoMessage | ThreadMessage;

/** What one branch of the session knows. */
export interface State {
  readonly goal: Goal | undefined;
  readonly threads: ReadonlyMap<string, Thread>;
  /** The queued and active threads, oldest first, so that hot paths do not scan the finished ones. */
  readonly open: ReadonlyMap<string, Thread>;
  /** Likewise, the threads with a crash to settle. */
  readonly crashed: ReadonlyMap<string, Thread>;
  readonly worktrees: ReadonlyMap<string, Worktree>;
  /** Those of the latest goal, and of what has happened since. */
  readonly checkpoints: readonly Checkpoint[];
  readonly record: FileRecord;
  /** By slot; see `outbox.ts`. */
  readonly outbox: ReadonlyMap<string, OutboxMessage>;
  readonly compactions: number;
}

export const EMPTY_STATE: State = {
  goal: undefined,
  threads: new Map(),
  open: new Map(),
  crashed: new Map(),
  worktrees: new Map(),
  checkpoints: [],
  record: recordChart.initial,
  outbox: new Map(),
  compactions: 0,
};

export const isOpen = (thread: Thread): boolean => thread.tags.includes("open");
export const isFinished = (thread: Thread): boolean => thread.tags.includes("finished");

export const activeGoal = ({ goal }: State): Goal | undefined => (goal?.status === "active" ? goal : undefined);

export const openThreads = (state: State): Thread[] => [...state.open.values()];

export const openThreadsOf = (state: State, goal: Goal): Thread[] =>
  openThreads(state).filter((thread) => thread.goalId === goal.id);

/** Whether one of these threads can be expected to end by itself. A hung one cannot, nor can those queued behind it. */
export function worthWaiting(state: State, threads: readonly Thread[] = openThreads(state)): boolean {
  const anyStuck = openThreads(state).some((thread) => thread.stop?.stuck);
  return threads.some((thread) => (thread.status === "queued" ? !anyStuck : !thread.stop?.stuck));
}

/** A goal waits for its own threads only. */
export const awaitsThreads = (state: State, goal: Goal): boolean => worthWaiting(state, openThreadsOf(state, goal));

/** A question or a hung command ends every blocking call: whoever blocks is the one who must act on it. */
export const needsAttention = (state: State): boolean =>
  openThreads(state).some((thread) => thread.phase === "asking") ||
  [...state.outbox.values()].some(({ kind }) => kind === "stuck");

export const worktreeOf = (state: State, thread: Thread): Worktree | undefined =>
  state.worktrees.get(thread.spec.worktreeId ?? "");

export const providerOf = (thread: Thread): string => thread.spec.model.split("/", 1)[0] ?? "";

/** Whether it may hold changes that the checkout lacks. */
export const isUnmerged = ({ hasChanges, tags }: Worktree): boolean =>
  hasChanges || tags.includes("inUse") || tags.includes("conflicted");

export function hasUnmergedWork(state: State, thread: Thread): boolean {
  const worktree = worktreeOf(state, thread);
  return worktree !== undefined && isUnmerged(worktree);
}

/** What has become of an isolated thread's work, in a word. */
export const mergeStateOf = (state: State, thread: Thread): "merged" | "unmerged" | undefined =>
  hasUnmergedWork(state, thread)
    ? "unmerged"
    : worktreeOf(state, thread)?.tags.includes("merged")
      ? "merged"
      : undefined;

/** For each worktree with unmerged work, the last thread that was spawned for it. */
export const unmergedThreads = (state: State): Thread[] => [
  ...new Map(
    [...state.threads.values()].flatMap((thread) =>
      hasUnmergedWork(state, thread) ? [[thread.spec.worktreeId, thread] as const] : [],
    ),
  ).values(),
];

/** Whether nothing else may begin to write in the checkout. */
export const isCheckoutTaken = (state: State): boolean => isUndoing(state) || state.goal?.phase === "measuring";

export const isUndoing = ({ record }: State): boolean => record.tags.includes("undoing");

export const isMerging = ({ tags }: Worktree): boolean => tags.includes("waiting") || tags.includes("applying");

/** The merges that have been asked for and have not ended, each with the thread that it was asked for. */
export const openMerges = (state: State): Array<{ worktree: Worktree; thread: Thread }> =>
  [...state.worktrees.values()].filter(isMerging).flatMap((worktree) => {
    const thread = state.threads.get(worktree.merge?.threadId ?? "");
    return thread ? [{ worktree, thread }] : [];
  });
