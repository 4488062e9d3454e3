import { setup } from "xstate";
import type { ThreadEventType } from "../../reducers/thread/events.ts";
import { Stepper } from "../step.ts";

const finished = { tags: "finished", on: { "thread.resumed": "queued", "thread.closed": "closed" } } as const;

/**
 * Which thread events are legal when. `thread.spawned` creates the thread, in the initial state.
 * An `open` thread is yet to report; a `launched` one needs a process; a `finished` one can be collected or resumed.
 */
export const threadMachine = setup({
  types: { events: {} as { type: ThreadEventType }, tags: {} as "open" | "launched" | "finished" },
}).createMachine({
  id: "thread",
  initial: "queued",
  on: { "thread.crash_settled": {}, "thread.moved": {} },
  states: {
    queued: {
      tags: "open",
      on: {
        "thread.steered": {},
        "thread.rejoined": {},
        "thread.parent_switched": {},
        "thread.fell_back": {},
        "thread.started": "active",
        "thread.stopped": "stopped",
        "thread.orphaned": "orphaned",
      },
    },
    active: {
      tags: "open",
      initial: "working",
      on: {
        "thread.steered": {},
        "thread.steer_read": {},
        "thread.rejoined": {},
        "thread.parent_switched": {},
        "thread.noted": {},
        "thread.completed": "done",
        "thread.failed": "failed",
        "thread.stopped": "stopped",
        "thread.orphaned": "orphaned",
      },
      states: {
        working: {
          tags: "launched",
          on: {
            "thread.warned": {},
            "thread.held": {},
            "thread.suspended": {},
            "thread.fell_back": {},
            "thread.rehosted": {},
            "thread.asked": "asking",
            "thread.backed_off": "backingOff",
            "thread.stop_requested": "stopping",
          },
        },
        asking: {
          tags: "launched",
          on: {
            "thread.parent_reminded": {},
            "thread.steered": "working",
            "thread.rehosted": "working",
            "thread.stop_requested": "stopping",
          },
        },
        backingOff: { on: { "thread.retried": "working" } },
        stopping: { tags: "launched", on: { "thread.stop_requested": {}, "thread.stuck": {} } },
      },
    },
    done: finished,
    failed: finished,
    stopped: { ...finished, on: { ...finished.on, "thread.stop_confirmed": {} } },
    // Its host may still have been finishing when the session was reopened.
    orphaned: { ...finished, on: { ...finished.on, "thread.stop_confirmed": {}, "thread.completed": "done" } },
    // Only a thread with a worktree is ever resumed from here, so that closing strands no work.
    closed: { on: { "thread.resumed": "queued" } },
  },
});

export const threadChart = new Stepper(threadMachine);
