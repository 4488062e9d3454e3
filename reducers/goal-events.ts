import { type Static, type TProperties, Type } from "typebox";
import type { EventOf } from "./event-family.ts";
import { Spend } from "./usage.ts";

export const GoalOptions = Type.Object({
  verify: Type.Optional(Type.String()),
  review: Type.Optional(Type.Boolean()),
  /** The Git commit that a review compares the work with. */
  reviewBase: Type.Optional(Type.String()),
  limits: Type.Partial(Spend),
});
export type GoalOptions = Static<typeof GoalOptions>;

const PauseCause = Type.Enum(["user", "model", "stall", "limit", "overrun", "error", "restore"]);
export type PauseCause = Static<typeof PauseCause>;

const fields = <Properties extends TProperties>(properties: Properties) =>
  Type.Object({ at: Type.Number(), goalId: Type.String(), ...properties });

/** The fields of each goal event, by type. `at` is in milliseconds since 1970. */
export const GOAL_EVENTS = {
  "goal.started": fields({ objective: Type.String(), options: GoalOptions }),
  "goal.edited": fields({ objective: Type.String() }),
  "goal.turn_ended": fields({ progress: Type.Boolean() }),
  "goal.slept": fields({}),
  "goal.backed_off": fields({
    until: Type.Number(),
    cause: Type.String(),
    /** Failures since the provider last answered, this one included. */
    failures: Type.Number(),
  }),
  "goal.woke": fields({}),
  "goal.blocker_claimed": fields({ evidence: Type.String() }),
  "goal.verification_started": fields({ evidence: Type.String() }),
  "goal.verification_failed": fields({ by: Type.Enum(["check", "review"]), summary: Type.String() }),
  "goal.limit_reached": fields({ reason: Type.String() }),
  "goal.paused": fields({ cause: PauseCause, reason: Type.String() }),
  "goal.resumed": fields({ options: GoalOptions }),
  "goal.blocked": fields({ evidence: Type.String() }),
  "goal.completed": fields({ evidence: Type.String() }),
  "goal.cleared": fields({}),
  /** What a fork's source had spent beyond the entries that were copied. */
  "goal.spend_carried": fields({ sessionId: Type.String(), spend: Spend }),
};

export type GoalEventType = keyof typeof GOAL_EVENTS;
export type GoalEvent = EventOf<typeof GOAL_EVENTS>;

/** Whether the event sets a goal to work. */
export const activatesGoal = ({ type }: { type: string }): boolean =>
  type === "goal.started" || type === "goal.resumed" || type === "goal.edited";
