import type { Checkpoint } from "../checkpoint/reduce.ts";
import type { MergeEnd, Position, WorktreeEvent } from "./events.ts";

/** A merge that gave the checkout the difference between two trees. */
interface PastMerge {
  readonly from: string;
  readonly to: string;
  /** The time of the first checkpoint that holds it. */
  readonly recordedAt: number;
  readonly isUndone?: boolean;
}

export interface WorktreeData {
  readonly id: string;
  readonly path: string;
  /** The session that may write to it. A fork makes its own. */
  readonly sessionId: string;
  readonly store?: string;
  /** The user's commit that the work began on. */
  readonly commit?: string;
  /** What the checkout already has. A merge applies the difference from here. */
  readonly base: string;
  /** The work as it stood when the last attempt ended. */
  readonly head?: string;
  readonly position?: Position;
  /** The base before its merge, so that the work can still be shown. */
  readonly mergedFrom?: string;
  readonly merges: readonly PastMerge[];
  /** Whether the recorded work differs from the base. */
  readonly hasChanges: boolean;
  /** The last launch in it that this branch knows of. If the folder has seen another since, it is another branch's. */
  readonly visit?: string;
  /** Files that were handed back to the child in conflict, and the tree in which it got them. */
  readonly marked: readonly string[];
  readonly markedIn?: string;
  /** The latest merge: the thread that it was asked for, and how it ended. */
  readonly merge?: { readonly threadId: string; readonly branch?: string; readonly end?: MergeEnd };
}

export function createWorktree(event: WorktreeEvent & { type: "worktree.created" }): WorktreeData {
  const { worktreeId: id, path, sessionId, base, store, commit, visit } = event;
  return { id, path, sessionId, base, store, commit, visit, hasChanges: false, marked: [], merges: [] };
}

/** Its merges after the files have gone back to `target`, one of `checkpoints`. */
export function mergesAfterUndo(
  { merges }: WorktreeData,
  checkpoints: readonly Checkpoint[],
  target: Checkpoint,
): PastMerge[] {
  const [start = target] = checkpoints;
  const previousUndo = checkpoints.findLast(({ at, by }) => by === "undo" && at <= target.at) ?? start;
  return merges.map((merge) => ({
    ...merge,
    // One that was undone stays so, unless the files are from before that undo.
    isUndone: merge.recordedAt > target.at || (merge.isUndone && merge.recordedAt <= previousUndo.at),
  }));
}

/** `recordedAt` is the time of the latest checkpoint. */
export function reduceWorktree(worktree: WorktreeData, event: WorktreeEvent, recordedAt: number): WorktreeData {
  const ended = (end: MergeEnd): WorktreeData => ({ ...worktree, merge: worktree.merge && { ...worktree.merge, end } });
  switch (event.type) {
    case "worktree.created": {
      const { path, sessionId, base, store, commit, visit = worktree.visit } = event;
      // Format 1 recorded a commit, which means nothing in a store.
      const head = store === worktree.store ? worktree.head : undefined;
      return { ...worktree, head, path, sessionId, base, store, commit, visit };
    }
    case "worktree.entered":
      return { ...worktree, visit: event.visit };
    case "worktree.changed": {
      const { base = worktree.base, head, position, files } = event;
      return { ...worktree, base, head, position, hasChanges: files.length > 0 || position?.diverged === true };
    }
    case "worktree.rebased": {
      const { base, head, files } = event;
      return {
        ...worktree,
        base,
        head,
        hasChanges: head !== base,
        marked: files,
        markedIn: head,
        mergedFrom: undefined,
        // The work of the others is in `head` again.
        merges: worktree.merges.filter(({ isUndone }) => !isUndone),
      };
    }
    case "worktree.merge_requested":
      return { ...worktree, merge: { threadId: event.threadId, branch: event.branch } };
    case "worktree.merge_started":
    case "worktree.removed":
      return worktree;
    case "worktree.merge_refused":
    case "worktree.conflicted":
      return ended(event);
    case "worktree.branched":
      return { ...ended(event), hasChanges: false };
    case "worktree.merged": {
      const mergedFrom = worktree.store && (worktree.mergedFrom ?? worktree.base);
      const merges = [
        ...worktree.merges.map((merge) => (merge.isUndone ? { ...merge, recordedAt, isUndone: false } : merge)),
        ...(worktree.store && worktree.base !== event.base
          ? [{ from: worktree.base, to: event.base, recordedAt }]
          : []),
      ];
      return { ...ended(event), base: event.base, head: event.base, mergedFrom, merges, hasChanges: false, marked: [] };
    }
  }
}
