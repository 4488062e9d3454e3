import type { CheckpointEvent, UndoEnd } from "./events.ts";

export type Checkpoint = Omit<CheckpointEvent & { type: "checkpoint.taken" }, "type" | "store"> & {
  /** The result of the latest check on these files. */
  readonly passed?: boolean;
};

/** What is known about the record of the files, besides the checkpoints themselves. A new goal begins it afresh. */
export interface RecordData {
  /** Absent until checkpoint 0. */
  readonly store?: string;
  /** Why the latest checkpoint is missing, if it is. */
  readonly missed?: string;
  /** Whether any has been missed, so that the record may have gaps. */
  readonly hasGaps?: boolean;
  readonly undo?: { readonly number: number; readonly from: string; readonly to: string; readonly end?: UndoEnd };
}

/** `checkpoints` is changed in place, since copying it for each event would make replay quadratic. */
export function reduceRecord(record: RecordData, checkpoints: Checkpoint[], event: CheckpointEvent): RecordData {
  switch (event.type) {
    case "checkpoint.taken": {
      const { type: _type, store = record.store, ...checkpoint } = event;
      checkpoints.push(checkpoint);
      return { ...record, store, missed: undefined };
    }
    case "checkpoint.checked": {
      const index = checkpoints.findLastIndex(({ number }) => number === event.number);
      const checked = checkpoints[index];
      if (checked) checkpoints[index] = { ...checked, passed: event.passed };
      return record;
    }
    case "checkpoint.missed":
      return { ...record, missed: event.reason, hasGaps: true };
    case "checkpoint.undo_started":
      return { ...record, undo: { number: event.number, from: event.from, to: event.to } };
    case "checkpoint.undone":
    case "checkpoint.undo_refused":
      return { ...record, undo: record.undo && { ...record.undo, end: event } };
  }
}
