import { setup } from "xstate";
import type { GoalEventType } from "../../reducers/goal/events.ts";
import { Stepper } from "../step.ts";

const reactivate = { "goal.resumed": "#goal.active.working", "goal.edited": "#goal.active.working" } as const;

/**
 * Which goal events are legal when. `goal.started` creates the goal, in the initial state.
 * It has no guards: policy lives in `decide`, so it can change and old logs cannot.
 */
export const goalMachine = setup({
  types: {
    events: {} as { type: GoalEventType },
    tags: {} as "checking" | "reviewing" | "waitRequested" | "timed" | "restoring",
  },
}).createMachine({
  id: "goal",
  initial: "active",
  // A trial that is being taken back as the goal stops still gets its result.
  on: { "goal.attribution_lost": {}, "goal.measured": {}, "goal.trial_ended": {} },
  states: {
    active: {
      initial: "working",
      on: {
        ...reactivate,
        "goal.options_changed": {},
        "goal.suspended": {},
        "goal.recovered": {},
        "goal.paused": "paused",
        "goal.cleared": "cleared",
      },
      states: {
        working: {
          on: {
            "goal.turn_ended": {},
            "goal.blocker_claimed": {},
            "goal.noted": {},
            "goal.limit_neared": {},
            "goal.slept": "waiting.onThreads",
            "goal.wait_requested": "waiting.requested",
            "goal.spaced_out": "waiting.timed",
            "goal.backed_off": "backingOff",
            "goal.verification_started": "verifying",
            "goal.trial_started": "measuring",
            "goal.restore_started": "measuring.restoring",
            "goal.limit_reached": "wrappingUp",
            "goal.blocked": "#goal.blocked",
            "goal.completed": "#goal.complete",
          },
        },
        waiting: {
          initial: "onThreads",
          on: { "goal.woke": "working", "goal.limit_neared": {}, "goal.limit_reached": "wrappingUp" },
          states: {
            onThreads: {},
            // The wait begins when the turn has ended. Until then the response's other calls may still run.
            requested: { tags: "waitRequested", on: { "goal.noted": {}, "goal.turn_ended": "timed" } },
            timed: { tags: "timed", on: { "goal.spaced_out": {} } },
          },
        },
        backingOff: { on: { "goal.woke": "working", "goal.restore_started": "measuring.restoring" } },
        measuring: {
          initial: "trial",
          on: { "goal.woke": "working" },
          states: {
            trial: { on: { "goal.limit_reached": "#goal.active.wrappingUp" } },
            restoring: { tags: "restoring" },
          },
        },
        verifying: {
          initial: "checking",
          on: {
            "goal.turn_ended": {},
            "goal.verification_started": ".checking",
            "goal.verification_failed": "working",
            "goal.limit_reached": "wrappingUp",
            "goal.completed": "#goal.complete",
          },
          states: {
            checking: { tags: "checking", on: { "goal.check_passed": {}, "goal.review_started": "reviewing" } },
            reviewing: { tags: "reviewing" },
          },
        },
        wrappingUp: {
          on: {
            "goal.restore_started": "measuring.restoring",
            "goal.turn_ended": {},
            "goal.noted": {},
            "goal.completed": "#goal.complete",
          },
        },
      },
    },
    paused: { on: { ...reactivate, "goal.cleared": "cleared" } },
    blocked: { on: { ...reactivate, "goal.cleared": "cleared" } },
    complete: { on: { "goal.edited": "active", "goal.cleared": "cleared" } },
    cleared: { type: "final" },
  },
});

export const goalChart = new Stepper(goalMachine);
