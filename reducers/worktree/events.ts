import { type Static, type TProperties, Type } from "typebox";
import type { EventOf } from "../event-schema.ts";

const fields = <Properties extends TProperties>(properties: Properties) =>
  Type.Object({ at: Type.Number(), worktreeId: Type.String(), ...properties });

/** At most `LIMITS.listedFiles`. */
const Files = Type.Array(Type.String());

/** Where a worktree's HEAD is. It has `diverged` if that does not descend from the commit that it began on. */
const Position = Type.Object({
  commit: Type.Optional(Type.String()),
  branch: Type.Optional(Type.String()),
  diverged: Type.Optional(Type.Boolean()),
});
export type Position = Static<typeof Position>;

/**
 * The fields of each worktree event, by type. `base` and `head` are Git trees in the worktree's `store`.
 * Without a store, as in format 1, they are commits in the user's repository.
 */
export const WORKTREE_EVENTS = {
  "worktree.created": fields({
    path: Type.String(),
    sessionId: Type.String(),
    base: Type.String(),
    store: Type.Optional(Type.String()),
    /** The user's commit that it begins on. */
    commit: Type.Optional(Type.String()),
    visit: Type.Optional(Type.String()),
  }),
  "worktree.entered": fields({ visit: Type.String() }),
  "worktree.changed": fields({
    head: Type.String(),
    files: Files,
    base: Type.Optional(Type.String()),
    position: Type.Optional(Position),
  }),
  "worktree.rebased": fields({ base: Type.String(), head: Type.Optional(Type.String()), files: Files }),
  "worktree.merge_requested": fields({ threadId: Type.String(), branch: Type.Optional(Type.String()) }),
  "worktree.merge_started": fields({}),
  "worktree.merge_refused": fields({ code: Type.String(), reason: Type.String() }),
  "worktree.conflicted": fields({ files: Files }),
  "worktree.merged": fields({
    base: Type.String(),
    files: Files,
    fileCount: Type.Number(),
    added: Type.Optional(Type.Number()),
    removed: Type.Optional(Type.Number()),
    /** The checkout has unrecorded files of these names. */
    leftAlone: Type.Optional(Files),
    /** New ignored paths, and links into the checkout. */
    leftOut: Type.Optional(Files),
  }),
  /** The `mixed` files carry uncommitted changes of the user's along. */
  "worktree.branched": fields({
    branch: Type.String(),
    commit: Type.String(),
    mixed: Type.Optional(Type.Array(Type.String())),
  }),
  "worktree.removed": fields({}),
};

export type WorktreeEventType = keyof typeof WORKTREE_EVENTS;
export type WorktreeEvent = EventOf<typeof WORKTREE_EVENTS>;

/** The events that end a merge. */
export type MergeEnd = WorktreeEvent & {
  type: "worktree.merged" | "worktree.branched" | "worktree.conflicted" | "worktree.merge_refused";
};
