import type { TSchema } from "typebox";
import { Compile, type Validator } from "typebox/compile";
import type { CheckpointEvent } from "./checkpoint/events.ts";
import { CHECKPOINT_EVENTS } from "./checkpoint/events.ts";
import { GOAL_EVENTS, type GoalEvent } from "./goal/events.ts";
import { THREAD_EVENTS, type ThreadEvent } from "./thread/events.ts";
import { upcastEvent } from "./upcast.ts";
import { WORKTREE_EVENTS, type WorktreeEvent } from "./worktree/events.ts";

export type WeftEvent = GoalEvent | ThreadEvent | WorktreeEvent | CheckpointEvent;

/** Raise this when stored events change meaning, and bring the older versions up to it in `upcast.ts`. */
export const FORMAT_VERSION = 2;

export const EVENT_SCHEMAS: ReadonlyMap<string, TSchema> = new Map(
  Object.entries({ ...GOAL_EVENTS, ...THREAD_EVENTS, ...WORKTREE_EVENTS, ...CHECKPOINT_EVENTS }),
);

// Compiled at first use: most sessions hold a handful of the types.
const validators = new Map<string, Validator>();

const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

const hasType = (value: unknown): value is { type: string } => isRecord(value) && typeof value.type === "string";

function isEvent(value: { type: string }): value is WeftEvent {
  const schema = EVENT_SCHEMAS.get(value.type);
  if (!schema) return false;
  const validator = validators.get(value.type) ?? Compile(schema);
  validators.set(value.type, validator);
  return validator.Check(value);
}

export type ReadEntry =
  /** `newer` names what only a later Weft could have written. The events are then those that this one knows. */
  { kind: "events"; events: WeftEvent[]; newer?: string } | { kind: "unreadable" };

/**
 * Reads the data of one Pi custom entry, `{v, events}`: all events of one transition, so that a crash cannot tear it.
 * Unknown fields are tolerated; a known event that is wrong voids the whole entry.
 */
export function readEntry(data: unknown): ReadEntry {
  if (!isRecord(data) || typeof data.v !== "number" || data.v < 1) return { kind: "unreadable" };
  const { v: version, events: stored } = data;
  if (version > FORMAT_VERSION) return { kind: "events", events: [], newer: `log format ${version}` };
  if (!Array.isArray(stored) || !stored.every(hasType)) return { kind: "unreadable" };
  const events = stored.flatMap((event) => (EVENT_SCHEMAS.has(event.type) ? upcastEvent(event, version) : []));
  if (!events.every(isEvent)) return { kind: "unreadable" };
  const unknown = stored.find(({ type }) => !EVENT_SCHEMAS.has(type));
  return { kind: "events", events, newer: unknown && `the event ${JSON.stringify(unknown.type.slice(0, 60))}` };
}

export const isGoalEvent = (event: WeftEvent): event is GoalEvent => event.type.startsWith("goal.");
export const isThreadEvent = (event: WeftEvent): event is ThreadEvent => event.type.startsWith("thread.");
export const isWorktreeEvent = (event: WeftEvent): event is WorktreeEvent => event.type.startsWith("worktree.");
