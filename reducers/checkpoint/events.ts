import { type Static, type TProperties, Type } from "typebox";
import type { EventOf } from "../event-schema.ts";

const fields = <Properties extends TProperties>(properties: Properties) =>
  Type.Object({ at: Type.Number(), ...properties });

const Files = Type.Array(Type.String());

/** Whose change a checkpoint holds. `start` is the files as they were before the goal did anything. */
const Author = Type.Enum(["start", "goal", "user", "undo"]);
export type Author = Static<typeof Author>;

/** The fields of each checkpoint event, by type. `tree`, `from` and `to` are Git trees in Weft's store. */
export const CHECKPOINT_EVENTS = {
  "checkpoint.taken": fields({
    number: Type.Number(),
    tree: Type.String(),
    by: Author,
    /** The writer, or the thread that was merged. */
    threadId: Type.Optional(Type.String()),
    /** The user's commit and branch at that moment. */
    head: Type.Optional(Type.String()),
    branch: Type.Optional(Type.String()),
    files: Type.Number(),
    added: Type.Number(),
    removed: Type.Number(),
    /** The name of the store. Checkpoint 0 has it. */
    store: Type.Optional(Type.String()),
  }),
  "checkpoint.checked": fields({ number: Type.Number(), passed: Type.Boolean() }),
  /** Recording is off, or a checkpoint could not be taken. */
  "checkpoint.missed": fields({ reason: Type.String() }),
  "checkpoint.undo_started": fields({ number: Type.Number(), from: Type.String(), to: Type.String() }),
  "checkpoint.undone": fields({ files: Files, fileCount: Type.Number(), leftAlone: Files }),
  "checkpoint.undo_refused": fields({ reason: Type.String() }),
};

export type CheckpointEventType = keyof typeof CHECKPOINT_EVENTS;
export type CheckpointEvent = EventOf<typeof CHECKPOINT_EVENTS>;

/** The events that end an undo. */
export type UndoEnd = CheckpointEvent & { type: "checkpoint.undone" | "checkpoint.undo_refused" };
