import type { MergeEnd, WorktreeEvent } from "./events.ts";

export interface WorktreeData {
  readonly id: string;
  readonly path: string;
  /** The session that may write to it. A fork makes its own. */
  readonly sessionId: string;
  /** What the checkout already has. A merge applies the difference from here. */
  readonly base: string;
  /** The work as it stood when the last attempt ended. */
  readonly head?: string;
  /** Whether the recorded work differs from the base. */
  readonly hasChanges: boolean;
  /** The last launch in it that this branch knows of. If the folder has seen another since, it is another branch's. */
  readonly visit?: string;
  /** Files that were handed back to the child with conflict markers. */
  readonly marked: readonly string[];
  /** The latest merge: the thread that it was asked for, and how it ended. */
  readonly merge?: { readonly threadId: string; readonly end?: MergeEnd };
}

export function createWorktree(event: WorktreeEvent & { type: "worktree.created" }): WorktreeData {
  const { worktreeId: id, path, sessionId, base } = event;
  return { id, path, sessionId, base, hasChanges: false, marked: [] };
}

export function reduceWorktree(worktree: WorktreeData, event: WorktreeEvent): WorktreeData {
  const ended = (end: MergeEnd): WorktreeData => ({ ...worktree, merge: worktree.merge && { ...worktree.merge, end } });
  switch (event.type) {
    case "worktree.created":
      return { ...worktree, path: event.path, sessionId: event.sessionId, base: event.base };
    case "worktree.entered":
      return { ...worktree, visit: event.visit };
    case "worktree.changed":
      return { ...worktree, head: event.head, hasChanges: event.files.length > 0 };
    case "worktree.rebased":
      return { ...worktree, base: event.base, head: undefined, hasChanges: true, marked: event.files };
    case "worktree.merge_requested":
      return { ...worktree, merge: { threadId: event.threadId } };
    case "worktree.merge_started":
      return worktree;
    case "worktree.merge_refused":
    case "worktree.conflicted":
      return ended(event);
    case "worktree.merged":
      return { ...ended(event), base: event.base, head: event.base, hasChanges: false, marked: [] };
  }
}
