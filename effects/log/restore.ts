import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { CRASHED, recover } from "../../machines/recovery.ts";
import type { Thread } from "../../machines/state.ts";
import type { WeftEvent } from "../../reducers/entry.ts";
import { Ledger } from "../../reducers/ledger.ts";
import type { Report } from "../../reducers/thread-events.ts";
import { SPEND_KEYS } from "../../reducers/usage.ts";
import type { Remains } from "../host/protocol.ts";
import { toLogEntry } from "./facts.ts";
import type { Store } from "./store.ts";

export interface Reopening {
  /** `reload` found the processes of the instance before it. `moved` is a rewind within the session. */
  kind: "reload" | "opened" | "moved";
  sessionId: string;
  branch: readonly SessionEntry[];
  /** What a thread's host left on disk. */
  remainsOf(thread: Thread): Remains | undefined;
}

const PAUSE_REASONS = {
  opened: "The session was reopened.",
  moved: "The session moved to another point in its tree.",
};

/** Entries that opening a session may add; they are no sign that the branch was working. */
const PASSIVE = new Set<SessionEntry["type"]>([
  "model_change",
  "thinking_level_change",
  "session_info",
  "label",
  "branch_summary",
]);

/** The report in a thread's remains, unless the child had read a message that this branch never sent. */
const reportIn = (remains: Remains | undefined, thread: Thread): Report | undefined =>
  remains?.steerIds.every((id) => thread.steerIds.includes(id)) ? remains.report : undefined;

/** Books what a child did after its parent had gone. `orphan` is the thread as the crash left it. */
export function settleOrphan(store: Store, orphan: Thread, remains: Remains): void {
  const unlogged = remains.charges.slice(Math.max(0, orphan.attemptTurns - remains.turnsBefore));
  for (const charge of unlogged) store.charge(orphan.id, orphan.goalId, charge);
  const report = reportIn(remains, orphan);
  const now = store.state.threads.get(orphan.id);
  if (!report || now?.status !== "orphaned" || now.attempt !== orphan.attempt) return;
  store.dispatch({
    type: "record",
    events: [{ type: "thread.completed", at: store.circumstances().now, threadId: orphan.id, report }],
  });
}

/**
 * Replays the branch and appends the recovery events. Returns a description of any damage,
 * and the orphans of this crash whose hosts may still be finishing.
 */
export function restore(
  store: Store,
  { kind, sessionId, branch, remainsOf }: Reopening,
): { damage?: string; unsettled: Thread[] } {
  const damage = store.replay();
  const last = branch.findLast((entry) => !PASSIVE.has(entry.type));
  const at = kind === "reload" ? store.circumstances().now : Date.parse(last?.timestamp ?? "") || 0;
  // What a child did after a rewind's point, or for a fork's source, belongs to that other branch.
  const hasCrashed = (thread: Thread): boolean => kind === "opened" && (thread.sessionId ?? sessionId) === sessionId;
  const orphans = [...store.state.threads.values()]
    .filter(
      (thread) =>
        (thread.status === "active" || thread.report?.cause === CRASHED) &&
        thread.startedAt !== undefined &&
        hasCrashed(thread),
    )
    .map((thread) => ({ thread, remains: remainsOf(thread) }));
  const events = recover(store.state, {
    at,
    pauseReason: damage ?? (kind === "reload" ? undefined : PAUSE_REASONS[kind]),
    isLive: () => kind === "reload",
    hasCrashed,
    finishedReport: (thread) => reportIn(orphans.find((orphan) => orphan.thread === thread)?.remains, thread),
  });
  store.dispatch({ type: "record", events });
  for (const { thread, remains } of orphans) if (remains) settleOrphan(store, thread, remains);
  return {
    damage,
    unsettled: orphans.flatMap(({ thread, remains }) => (!remains && thread.status === "active" ? [thread] : [])),
  };
}

/** A fork copies one path. This adds what its goals had spent in the source beyond that path. */
export function carrySpend(store: Store, sessionId: string, source: readonly SessionEntry[]): void {
  const sourceLedger = new Ledger();
  for (const entry of source) sourceLedger.add(toLogEntry(entry));
  const at = store.circumstances().now;
  const events = store.ledger.goalIds.map((goalId): WeftEvent => {
    const spend = { ...sourceLedger.spendOf(goalId) };
    for (const key of SPEND_KEYS) spend[key] = Math.max(0, spend[key] - store.ledger.spendOf(goalId)[key]);
    return { type: "goal.spend_carried", at, goalId, sessionId, spend };
  });
  store.dispatch({ type: "record", events });
}
