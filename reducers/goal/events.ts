import { type Static, type TProperties, Type } from "typebox";
import type { EventOf } from "../event-schema.ts";
import { Spend } from "../usage.ts";
import { GoalOptions } from "./options.ts";

const PauseCause = Type.Enum(["user", "model", "stall", "limit", "overrun", "error", "restore"]);
export type PauseCause = Static<typeof PauseCause>;

const fields = <Properties extends TProperties>(properties: Properties) =>
  Type.Object({ at: Type.Number(), goalId: Type.String(), ...properties });

/** The fields of each goal event, by type. `at` is in milliseconds since 1970. */
export const GOAL_EVENTS = {
  "goal.started": fields({ objective: Type.String(), options: GoalOptions }),
  "goal.edited": fields({ objective: Type.String(), options: Type.Optional(GoalOptions) }),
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
  "goal.review_started": fields({}),
  "goal.verification_failed": fields({
    by: Type.Enum(["check", "review"]),
    summary: Type.String(),
    /** What the model is told. */
    details: Type.Optional(Type.String()),
  }),
  /** Takes the place of `goal.resumed` while a claim is verified, which goes on. */
  "goal.options_changed": fields({ options: GoalOptions }),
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

/** Whether the event ends a goal's work, for now or for good. */
export const stopsGoal = ({ type }: { type: string }): boolean =>
  type === "goal.paused" || type === "goal.blocked" || type === "goal.completed" || type === "goal.cleared";
