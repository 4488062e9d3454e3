import { type TProperties, Type } from "typebox";
import type { EventOf } from "./event-family.ts";

const fields = <Properties extends TProperties>(properties: Properties) =>
  Type.Object({ at: Type.Number(), worktreeId: Type.String(), ...properties });

const Files = Type.Array(Type.String());

/** The fields of each worktree event, by type. `base` and `head` are Git commits. */
export const WORKTREE_EVENTS = {
  "worktree.created": fields({ path: Type.String(), sessionId: Type.String(), base: Type.String() }),
  "worktree.entered": fields({ visit: Type.String() }),
  "worktree.changed": fields({ head: Type.String(), files: Files }),
  "worktree.conflicted": fields({ files: Files }),
  "worktree.rebased": fields({ base: Type.String(), files: Files }),
  "worktree.merged": fields({ base: Type.String(), files: Files }),
};

export type WorktreeEvent = EventOf<typeof WORKTREE_EVENTS>;

export interface Worktree {
  readonly path: string;
  /** The session that may write to it. A fork makes its own. */
  readonly sessionId: string;
  /** What the checkout already has. A merge applies the difference from here. */
  readonly base: string;
  /** The work as it stood when the last attempt ended. */
  readonly head?: string;
  /** The last run in it that this branch knows of. If the folder has seen another since, it is another branch's. */
  readonly visit?: string;
  /** `inUse` lasts until a run's changes are recorded, which a crash can prevent. */
  readonly status: "inUse" | "unchanged" | "unmerged" | "conflicted" | "merged";
  /** Files that were handed back to the child with conflict markers. */
  readonly marked: readonly string[];
}

export function reduceWorktree(worktree: Worktree | undefined, event: WorktreeEvent): Worktree | undefined {
  if (event.type === "worktree.created") {
    const { path, sessionId, base } = event;
    return { status: "unchanged", marked: [], ...worktree, path, sessionId, base };
  }
  if (!worktree) return undefined;
  switch (event.type) {
    case "worktree.entered":
      return { ...worktree, visit: event.visit, status: "inUse" };
    case "worktree.changed":
      return { ...worktree, head: event.head, status: event.files.length > 0 ? "unmerged" : "unchanged" };
    case "worktree.conflicted":
      return { ...worktree, status: "conflicted" };
    case "worktree.rebased":
      return { ...worktree, base: event.base, head: undefined, status: "unmerged", marked: event.files };
    case "worktree.merged":
      return { ...worktree, base: event.base, head: event.base, status: "merged", marked: [] };
  }
}
