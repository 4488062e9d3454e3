import { setup } from "xstate";
import type { GoalEventType } from "../reducers/goal-events.ts";

export type GoalStatus = "active" | "paused" | "blocked" | "complete";
export type GoalPhase = "working" | "waiting" | "backingOff" | "verifying" | "wrappingUp";

const reactivate = { "goal.resumed": "#goal.active.working", "goal.edited": "#goal.active.working" } as const;

/** Which goal events are legal when. It has no guards: policy lives in `decide`, so it can change and old logs cannot. */
export const goalMachine = setup({ types: { events: {} as { type: GoalEventType } } }).createMachine({
  id: "goal",
  initial: "none",
  states: {
    none: { on: { "goal.started": "active" } },
    active: {
      initial: "working",
      on: { ...reactivate, "goal.paused": "paused", "goal.cleared": "none" },
      states: {
        working: {
          on: {
            "goal.turn_ended": {},
            "goal.blocker_claimed": {},
            "goal.slept": "waiting",
            "goal.backed_off": "backingOff",
            "goal.verification_started": "verifying",
            "goal.limit_reached": "wrappingUp",
            "goal.blocked": "#goal.blocked",
            "goal.completed": "#goal.complete",
          },
        },
        waiting: { on: { "goal.woke": "working", "goal.limit_reached": "wrappingUp" } },
        backingOff: { on: { "goal.woke": "working" } },
        verifying: {
          on: {
            "goal.turn_ended": {},
            "goal.verification_failed": "working",
            "goal.limit_reached": "wrappingUp",
            "goal.completed": "#goal.complete",
          },
        },
        wrappingUp: { on: { "goal.turn_ended": {}, "goal.completed": "#goal.complete" } },
      },
    },
    paused: { on: { ...reactivate, "goal.cleared": "none" } },
    blocked: { on: { ...reactivate, "goal.cleared": "none" } },
    complete: { on: { "goal.edited": "active", "goal.started": "active", "goal.cleared": "none" } },
  },
});
