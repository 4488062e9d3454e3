import { setup } from "xstate";
import type { GoalEventType } from "../../reducers/goal/events.ts";
import { Stepper } from "../step.ts";

const reactivate = { "goal.resumed": "#goal.active.working", "goal.edited": "#goal.active.working" } as const;

/**
 * Which goal events are legal when. `goal.started` creates the goal, in the initial state.
 * It has no guards: policy lives in `decide`, so it can change and old logs cannot.
 */
export const goalMachine = setup({
  types: { events: {} as { type: GoalEventType }, tags: {} as "checking" | "reviewing" },
}).createMachine({
  id: "goal",
  initial: "active",
  states: {
    active: {
      initial: "working",
      on: { ...reactivate, "goal.paused": "paused", "goal.cleared": "cleared" },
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
          initial: "checking",
          on: {
            "goal.turn_ended": {},
            "goal.options_changed": {},
            "goal.verification_started": ".checking",
            "goal.verification_failed": "working",
            "goal.limit_reached": "wrappingUp",
            "goal.completed": "#goal.complete",
          },
          states: {
            checking: { tags: "checking", on: { "goal.review_started": "reviewing" } },
            reviewing: { tags: "reviewing" },
          },
        },
        wrappingUp: { on: { "goal.turn_ended": {}, "goal.completed": "#goal.complete" } },
      },
    },
    paused: { on: { ...reactivate, "goal.cleared": "cleared" } },
    blocked: { on: { ...reactivate, "goal.cleared": "cleared" } },
    complete: { on: { "goal.edited": "active", "goal.cleared": "cleared" } },
    cleared: { type: "final" },
  },
});

export const goalChart = new Stepper(goalMachine);
