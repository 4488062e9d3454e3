import { setup } from "xstate";
import type { ThreadEventType } from "../reducers/thread-events.ts";

export type ThreadStatus = "queued" | "active" | "done" | "failed" | "stopped" | "orphaned" | "closed";
export type ThreadPhase = "working" | "asking" | "backingOff" | "stopping";

const finished = { on: { "thread.resumed": "queued", "thread.closed": "closed" } } as const;

/** Which thread events are legal when. `thread.spawned` creates the thread, in the initial state. */
export const threadMachine = setup({ types: { events: {} as { type: ThreadEventType } } }).createMachine({
  id: "thread",
  initial: "queued",
  states: {
    queued: {
      on: {
        "thread.steered": {},
        "thread.started": "active",
        "thread.stopped": "stopped",
        "thread.orphaned": "orphaned",
      },
    },
    active: {
      initial: "working",
      on: {
        "thread.steered": {},
        "thread.steer_read": {},
        "thread.noted": {},
        "thread.completed": "done",
        "thread.failed": "failed",
        "thread.stopped": "stopped",
        "thread.orphaned": "orphaned",
      },
      states: {
        working: {
          on: {
            "thread.warned": {},
            "thread.held": {},
            "thread.fell_back": {},
            "thread.rehosted": {},
            "thread.asked": "asking",
            "thread.backed_off": "backingOff",
            "thread.stop_requested": "stopping",
          },
        },
        asking: {
          on: {
            "thread.parent_reminded": {},
            "thread.steered": "working",
            "thread.rehosted": "working",
            "thread.stop_requested": "stopping",
          },
        },
        backingOff: { on: { "thread.retried": "working" } },
        stopping: { on: { "thread.stop_requested": {}, "thread.stuck": {} } },
      },
    },
    done: finished,
    failed: finished,
    stopped: finished,
    // Its host may still have been finishing when the session was reopened.
    orphaned: { on: { ...finished.on, "thread.completed": "done" } },
    closed: { type: "final" },
  },
});
