import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { recover } from "../../machines/recovery.ts";
import type { Thread } from "../../machines/state.ts";
import type { WeftEvent } from "../../reducers/entry.ts";
import { Ledger } from "../../reducers/ledger.ts";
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

/** Replays the branch and appends the recovery events. Returns a description of any damage. */
export function restore(store: Store, { kind, sessionId, branch, remainsOf }: Reopening): string | undefined {
  const damage = store.replay();
  const last = branch.findLast((entry) => !PASSIVE.has(entry.type));
  const at = kind === "reload" ? store.circumstances().now : Date.parse(last?.timestamp ?? "") || 0;
  // What a child did after a rewind's point, or for a fork's source, belongs to that other branch.
  const own = (thread: Thread): Remains | undefined =>
    kind === "opened" && thread.sessionId === sessionId && thread.startedAt !== undefined
      ? remainsOf(thread)
      : undefined;
  const unlogged = [...store.state.open.values()].flatMap((thread) => {
    const remains = own(thread);
    const charges = remains?.charges.slice(Math.max(0, thread.attemptTurns - remains.turnsBefore)) ?? [];
    return charges.map((charge) => ({ thread, charge }));
  });
  const events = recover(store.state, {
    at,
    pauseReason: damage ?? (kind === "reload" ? undefined : PAUSE_REASONS[kind]),
    isLive: () => kind === "reload",
    finishedReport(thread) {
      const remains = own(thread);
      return remains?.steerIds.every((id) => thread.steerIds.includes(id)) ? remains.report : undefined;
    },
  });
  store.dispatch({ type: "record", events });
  for (const { thread, charge } of unlogged) store.charge(thread.id, thread.goalId, charge);
  return damage;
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
