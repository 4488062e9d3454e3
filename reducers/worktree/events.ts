import { type TProperties, Type } from "typebox";
import type { EventOf } from "../event-schema.ts";

const fields = <Properties extends TProperties>(properties: Properties) =>
  Type.Object({ at: Type.Number(), worktreeId: Type.String(), ...properties });

/** At most `LIMITS.listedFiles`. */
const Files = Type.Array(Type.String());

/** The fields of each worktree event, by type. `base` and `head` are Git commits. */
export const WORKTREE_EVENTS = {
  "worktree.created": fields({ path: Type.String(), sessionId: Type.String(), base: Type.String() }),
  "worktree.entered": fields({ visit: Type.String() }),
  "worktree.changed": fields({ head: Type.String(), files: Files }),
  "worktree.rebased": fields({ base: Type.String(), files: Files }),
  "worktree.merge_requested": fields({ threadId: Type.String() }),
  "worktree.merge_started": fields({}),
  "worktree.merge_refused": fields({ code: Type.String(), reason: Type.String() }),
  "worktree.conflicted": fields({ files: Files }),
  "worktree.merged": fields({ base: Type.String(), files: Files, fileCount: Type.Number() }),
};

export type WorktreeEventType = keyof typeof WORKTREE_EVENTS;
export type WorktreeEvent = EventOf<typeof WORKTREE_EVENTS>;

/** The events that end a merge. */
export type MergeEnd = WorktreeEvent & { type: "worktree.merged" | "worktree.conflicted" | "worktree.merge_refused" };
