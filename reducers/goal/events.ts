import { type Static, type TProperties, Type } from "typebox";
import type { EventOf } from "../event-schema.ts";
import { SPEND_KEYS, Spend } from "../usage.ts";
import { GoalOptions } from "./options.ts";
import { Baseline, Measurement, TrialResult } from "./score-schema.ts";

const PauseCause = Type.Enum(["user", "model", "stall", "limit", "overrun", "error", "restore"]);
export type PauseCause = Static<typeof PauseCause>;

/** A change to one of the files that make up the goal's check. */
const CheckEdit = Type.Object({
  path: Type.String(),
  change: Type.Enum(["added", "changed", "deleted"]),
  /** It may be the user's. */
  unsure: Type.Optional(Type.Boolean()),
});
export type CheckEdit = Static<typeof CheckEdit>;

const OptionalText = Type.Optional(Type.String());

const fields = <Properties extends TProperties>(properties: Properties) =>
  Type.Object({ at: Type.Number(), goalId: Type.String(), ...properties });

/** The fields of each goal event, by type. `at` is in milliseconds since 1970. */
export const GOAL_EVENTS = {
  /** `title` is the objective as it was typed, if a skill, a template or a file has been put in. */
  "goal.started": fields({
    objective: Type.String(),
    title: OptionalText,
    options: GoalOptions,
    baseline: Type.Optional(Baseline),
  }),
  "goal.edited": fields({ objective: Type.String(), title: OptionalText, options: Type.Optional(GoalOptions) }),
  "goal.turn_ended": fields({
    progress: Type.Boolean(),
    /** A turn without progress has `spent` its time in tools, or is `pending` until the length of its wait is known. */
    patience: Type.Optional(Type.Enum(["spent", "pending"])),
  }),
  "goal.noted": fields({ notes: Type.String() }),
  "goal.wait_requested": fields({ until: Type.Number(), command: OptionalText, reason: Type.String() }),
  /** Weft holds the next turn back, after many that only passed time. */
  "goal.spaced_out": fields({ until: Type.Number() }),
  "goal.slept": fields({}),
  "goal.backed_off": fields({
    until: Type.Number(),
    cause: Type.String(),
    /** Failures since the provider last answered, this one included. */
    failures: Type.Number(),
    /** The kind of failure. */
    fault: OptionalText,
    /** The model that is at its limit, if that is the cause. */
    limitedModel: OptionalText,
  }),
  /** The provider has answered again, or the user has chosen another model. */
  "goal.recovered": fields({ byAnswer: Type.Boolean() }),
  "goal.woke": fields({
    /** Whether a `pending` turn has turned out to be patience. */
    patient: Type.Optional(Type.Boolean()),
    /** How the wait that the model asked for has ended, unless somebody spoke. */
    details: OptionalText,
  }),
  /** Pi was stopped or the machine was asleep for this long. */
  "goal.suspended": fields({ ms: Type.Number() }),
  /** From here on, what looks like the user's edit may be the model's: it has left a job running, or written in chat. */
  "goal.attribution_lost": fields({}),
  "goal.blocker_claimed": fields({ evidence: Type.String() }),
  /** `files` is equal for equal files. */
  "goal.verification_started": fields({ evidence: Type.String(), files: OptionalText }),
  "goal.check_passed": fields({
    output: Type.String(),
    /** Absent if the files were not recorded. */
    edits: Type.Optional(Type.Array(CheckEdit)),
    editCount: Type.Number(),
  }),
  "goal.review_started": fields({}),
  "goal.verification_failed": fields({
    by: Type.Enum(["check", "review", "protect"]),
    summary: Type.String(),
    /** What the model is told. */
    details: OptionalText,
    /** The files that a reviewer has rejected. */
    files: OptionalText,
    noVerdict: Type.Optional(Type.Boolean()),
  }),
  /** `idea` is the last that the model said. */
  "goal.trial_started": fields({ idea: OptionalText }),
  /** The best has been measured again, after the user's edits. */
  "goal.measured": fields(Measurement.properties),
  "goal.trial_ended": fields({ ...TrialResult.properties, output: OptionalText, log: OptionalText }),
  /** The goal is about to end with this status, and first puts its best back. */
  "goal.restore_started": fields({ status: Type.Enum(["paused", "blocked"]), reason: Type.String() }),
  /** Takes the place of `goal.resumed` while the goal is active, so that whatever runs goes on. */
  "goal.options_changed": fields({ options: GoalOptions }),
  "goal.limit_neared": fields({ limit: Type.Enum(SPEND_KEYS), amount: Type.Number(), details: Type.String() }),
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
