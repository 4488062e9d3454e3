import { setup } from "xstate";
import type { CheckpointEventType } from "../../reducers/checkpoint/events.ts";
import { Stepper } from "../step.ts";

/** Which checkpoint events are legal when. */
export const recordMachine = setup({
  types: { events: {} as { type: CheckpointEventType }, tags: {} as "undoing" },
}).createMachine({
  id: "record",
  initial: "recording",
  on: { "checkpoint.taken": {}, "checkpoint.checked": {}, "checkpoint.missed": {} },
  states: {
    recording: { on: { "checkpoint.undo_started": "undoing" } },
    undoing: { tags: "undoing", on: { "checkpoint.undone": "recording", "checkpoint.undo_refused": "recording" } },
  },
});

export const recordChart = new Stepper(recordMachine);
