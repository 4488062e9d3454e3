import { type Static, type TProperties, Type } from "typebox";
import type { EventOf } from "../event-schema.ts";

export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type ThinkingLevel = (typeof THINKING_LEVELS)[number];

const Texts = Type.Array(Type.String());

/** What a thread is, resolved once when it is spawned. */
export const ThreadSpec = Type.Object({
  role: Type.Optional(Type.String()),
  prompt: Type.String(),
  tools: Texts,
  access: Type.Enum(["read", "write"]),
  cwd: Type.String(),
  /** The Git root above `cwd`, or `cwd` itself. One writer works in it at a time. */
  checkout: Type.String(),
  /** Whether that is the session's own checkout, which it follows to a new place. Absent in format 1. */
  isOwnCheckout: Type.Optional(Type.Boolean()),
  /** `provider/id`. */
  model: Type.String(),
  /** Whether that was simply the parent's. */
  inheritsModel: Type.Optional(Type.Boolean()),
  thinking: Type.Enum(THINKING_LEVELS),
  fallbackModels: Texts,
  deadlineMs: Type.Number(),
  maxTurns: Type.Optional(Type.Number()),
  skills: Type.Optional(Texts),
  worktreeId: Type.Optional(Type.String()),
  /** The parent's entry up to which the child inherits the conversation. */
  forkedAt: Type.Optional(Type.String()),
});
export type ThreadSpec = Static<typeof ThreadSpec>;

export const Report = Type.Object({
  /** The first page of the child's words. */
  text: Type.String(),
  /** The length of the whole report. */
  chars: Type.Number(),
  files: Texts,
  /** What Weft adds about its worktree. */
  notes: Type.Optional(Texts),
  /** A reviewer's, if it gave one by its tool. */
  approved: Type.Optional(Type.Boolean()),
  /** Why the attempt ended early. */
  cause: Type.Optional(Type.String()),
});
export type Report = Static<typeof Report>;

/** Who or what stopped a thread. `session` is a quit or a move to another branch; `limit` a deadline, budget or loop. */
const StopCause = Type.Enum(["user", "parent", "goal", "session", "chain", "limit"]);
export type StopCause = Static<typeof StopCause>;

/** A `review` judges a goal's claim. Its report becomes the verdict, and is not delivered as a report. */
const Purpose = Type.Enum(["task", "review"]);
export type Purpose = Static<typeof Purpose>;

const fields = <Properties extends TProperties>(properties: Properties) =>
  Type.Object({ at: Type.Number(), threadId: Type.String(), ...properties });

/** Threads of one `batch` wake the parent together. */
const attempt = { task: Type.String(), batch: Type.String(), goalId: Type.Optional(Type.String()) };

/** The fields of each thread event, by type. */
export const THREAD_EVENTS = {
  "thread.spawned": fields({
    ...attempt,
    name: Type.String(),
    purpose: Purpose,
    spec: ThreadSpec,
    /** The step before this one in a chain. */
    after: Type.Optional(Type.String()),
    /** What the call asked for and did not get. */
    remarks: Texts,
  }),
  "thread.started": fields({ sessionId: Type.String(), transcript: Type.String() }),
  "thread.steered": fields({ steerId: Type.String(), message: Type.String() }),
  "thread.steer_read": fields({ steerId: Type.String() }),
  "thread.asked": fields({ question: Type.String() }),
  "thread.parent_reminded": fields({}),
  "thread.noted": fields({ note: Type.String() }),
  "thread.warned": fields({}),
  "thread.backed_off": fields({
    until: Type.Number(),
    cause: Type.String(),
    rateLimited: Type.Boolean(),
    /** Failures in a row, this one included. */
    failures: Type.Number(),
    /** The kind of failure. */
    fault: Type.Optional(Type.String()),
    /** What a stop during the wait would report. */
    partial: Report,
  }),
  /** Another thread's rate limit holds this one back too. */
  "thread.held": fields({ until: Type.Number() }),
  /** Pi was stopped or the machine was asleep for this long. */
  "thread.suspended": fields({ ms: Type.Number() }),
  "thread.retried": fields({}),
  "thread.parent_switched": fields({ model: Type.String() }),
  "thread.fell_back": fields({ model: Type.String(), cause: Type.String() }),
  "thread.rehosted": fields({ cause: Type.String() }),
  "thread.stop_requested": fields({ by: StopCause, reason: Type.String(), force: Type.Boolean() }),
  "thread.stuck": fields({ activity: Type.String() }),
  "thread.completed": fields({ report: Report }),
  "thread.failed": fields({ report: Report }),
  "thread.stopped": fields({ by: StopCause, report: Report }),
  /** By a `branch` if it was running at this point of the session, and went on elsewhere. */
  "thread.orphaned": fields({ by: Type.Enum(["crash", "branch"]), report: Report }),
  /** What its host did after a crash has been booked. */
  "thread.crash_settled": fields({}),
  "thread.resumed": fields({
    ...attempt,
    /** What is new in `task`, which may repeat an unheard one or only ask it to go on. */
    followUp: Type.Optional(Type.String()),
    model: Type.Optional(Type.String()),
  }),
  /** The user or the parent has stopped a thread that would have come back with its goal. */
  "thread.stop_confirmed": fields({ by: StopCause }),
  /** It was resumed by name while its goal was paused, and the goal is active again. */
  "thread.rejoined": fields({ goalId: Type.String() }),
  /** The session's checkout has been renamed, or this is a fork in another clone. */
  "thread.moved": fields({ cwd: Type.String(), checkout: Type.String() }),
  "thread.closed": fields({}),
};

export type ThreadEventType = keyof typeof THREAD_EVENTS;
export type ThreadEvent = EventOf<typeof THREAD_EVENTS>;
