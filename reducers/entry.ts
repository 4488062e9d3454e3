import type { TSchema } from "typebox";
import { Compile, type Validator } from "typebox/compile";
import { GOAL_EVENTS, type GoalEvent } from "./goal-events.ts";
import { THREAD_EVENTS, type ThreadEvent } from "./thread-events.ts";
import { WORKTREE_EVENTS, type WorktreeEvent } from "./worktree.ts";

export type WeftEvent = GoalEvent | ThreadEvent | WorktreeEvent;

/** The data of one Pi custom entry: all events of one transition, so that a crash cannot tear it. */
export interface EntryData {
  v: number;
  events: WeftEvent[];
}

/** Raise this when stored events change meaning, and upcast the older versions in `readEntry`. */
export const FORMAT_VERSION = 1;

export const EVENT_SCHEMAS: ReadonlyMap<string, TSchema> = new Map(
  Object.entries({ ...GOAL_EVENTS, ...THREAD_EVENTS, ...WORKTREE_EVENTS }),
);

// Compiled at first use: most sessions hold a handful of the types.
const validators = new Map<string, Validator>();

const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

export function isEvent(value: unknown): value is WeftEvent {
  if (!isRecord(value) || typeof value.type !== "string") return false;
  const schema = EVENT_SCHEMAS.get(value.type);
  if (!schema) return false;
  const validator = validators.get(value.type) ?? Compile(schema);
  validators.set(value.type, validator);
  return validator.Check(value);
}

export type ReadEntry =
  { kind: "events"; events: WeftEvent[] } | { kind: "newer"; version: number } | { kind: "unreadable" };

/** Reads stored data. Unknown fields are tolerated; anything else that is wrong voids the whole entry. */
export function readEntry(data: unknown): ReadEntry {
  if (!isRecord(data) || typeof data.v !== "number") return { kind: "unreadable" };
  if (data.v > FORMAT_VERSION) return { kind: "newer", version: data.v };
  const { events } = data;
  const readable = data.v === FORMAT_VERSION && Array.isArray(events) && events.every(isEvent);
  return readable ? { kind: "events", events } : { kind: "unreadable" };
}

export const isGoalEvent = (event: WeftEvent): event is GoalEvent => event.type.startsWith("goal.");
export const isThreadEvent = (event: WeftEvent): event is ThreadEvent => event.type.startsWith("thread.");
