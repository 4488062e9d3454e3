import type { Usage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Command, decide } from "../../machines/decide.ts";
import { type Decision, type DecisionContext, type Policy, Refusal } from "../../machines/decision.ts";
import { evolve } from "../../machines/evolve.ts";
import type { Restore } from "../../machines/recovery.ts";
import { type Snapshot, snapshotOf } from "../../machines/snapshot.ts";
import { EMPTY_STATE, type State } from "../../machines/state.ts";
import { FORMAT_VERSION, readEntry, type WeftEvent } from "../../reducers/entry.ts";
import type { Fact, LogEntry } from "../../reducers/fact.ts";
import { Ledger } from "../../reducers/ledger.ts";
import { NO_SPEND, type Spend } from "../../reducers/usage.ts";
import type { Clock } from "../os/clock.ts";
import { messageOf } from "../os/text.ts";
import { lastActiveAt, toLogEntry, usageNote } from "./facts.ts";
import { ENTRY_TYPE, USAGE_KIND } from "./names.ts";
import { Subscribers } from "./subscribers.ts";

export interface StoreOptions {
  /** The parts of Pi that hold the log. */
  reader: Pick<ExtensionContext["sessionManager"], "getLeafId" | "getEntry" | "getBranch" | "getEntries">;
  writer: Pick<ExtensionAPI, "appendEntry" | "appendUsage">;
  sessionId: string;
  clock: Clock;
  policy: Policy;
  /** Takes what a subscriber throws. */
  onError(error: unknown): void;
  /** Why this process must not write to the session, if that is known already. */
  halted?: string;
}

export interface Change {
  /** None if the cause is one of Pi's own entries, a restore or a halt. */
  events: readonly WeftEvent[];
  before: State;
  /** The state has been rebuilt from another branch. */
  restored?: { restore: Restore; damage?: string };
  /** The store has just become read-only for good. */
  halted?: true;
}

/** One paid response. */
export interface Charge {
  provider: string;
  model: string;
  usage: Usage;
}

/** The state of the current branch, and the single path by which it changes. */
export class Store {
  state: State = EMPTY_STATE;
  readonly ledger = new Ledger();
  readonly clock: Clock;
  readonly #options: StoreOptions;
  readonly #subscribers: Subscribers<Change>;
  #halted: string | undefined;
  #tooNew: string | undefined;
  /** The last entry that `state` includes. */
  #cursor: string | null = null;

  constructor(options: StoreOptions) {
    this.clock = options.clock;
    this.#options = options;
    this.#halted = options.halted;
    this.#subscribers = new Subscribers(options.onError);
  }

  /** Why this process must never write to the session again, if that is so. */
  get halted(): string | undefined {
    return this.#halted;
  }

  /** Why nothing may be written on this branch, if that is so. */
  get readOnly(): string | undefined {
    return this.#halted ?? this.#tooNew;
  }

  /** Replays the branch and logs the recovery. Subscribers hear of it only then, so replay cannot start anything. */
  restore(restore: Restore): void {
    const before = this.state;
    const branch = this.#options.reader.getBranch();
    const damage = this.#replay(branch);
    const decision = this.#decide({ type: "recover", restore, lastActiveAt: lastActiveAt(branch) });
    const events = this.#commit(decision);
    this.#subscribers.publish({
      events: events instanceof Refusal ? [] : events,
      before,
      restored: { restore, damage },
    });
  }

  /** Takes in what Pi has appended since the last look: responses, receipts, compactions. */
  sync(): void {
    if (this.#subscribers.closed) return;
    const { reader } = this.#options;
    const fresh: SessionEntry[] = [];
    for (let id = reader.getLeafId(); id !== this.#cursor; ) {
      const entry = id === null || this.ledger.has(id) ? undefined : reader.getEntry(id);
      // Pi has moved the leaf, and has yet to say so.
      if (!entry) {
        this.restore("moved");
        return;
      }
      fresh.push(entry);
      id = entry.parentId;
    }
    this.#cursor = reader.getLeafId();
    const facts = fresh.reverse().flatMap((entry) => this.#enter(entry).facts);
    if (!facts.some(changesState)) return;
    const before = this.state;
    this.state = evolve(before, facts).state;
    this.#subscribers.publish({ events: [], before });
  }

  /** What the current goal has spent, up to this moment. */
  spend(now: number = this.clock.now()): Spend {
    const { goal } = this.state;
    return goal ? this.ledger.spendOf(goal.id, { leafId: this.#cursor, now }) : NO_SPEND;
  }

  context(): DecisionContext {
    const now = this.clock.now();
    return { now, policy: this.#options.policy, sessionId: this.#options.sessionId, spend: this.spend(now) };
  }

  snapshot(): Snapshot {
    this.sync();
    return snapshotOf(this.state, this.spend(), this.readOnly);
  }

  /** What `dispatch` would answer, without doing it. */
  consider(command: Command): Decision {
    this.sync();
    return this.#decide(command);
  }

  /** Decide, validate, append one entry, publish. */
  dispatch(command: Command): Decision {
    const decision = this.consider(command);
    const before = this.state;
    const events = this.#commit(decision);
    if (!(events instanceof Refusal) && events.length > 0) this.#subscribers.publish({ events, before });
    return events;
  }

  /** Adds one response of a thread to Pi's totals, and so to the thread's and the goal's. */
  charge(threadId: string, goalId: string | undefined, charge: Charge): void {
    const record = { kind: USAGE_KIND, ...charge, note: usageNote(threadId, goalId) };
    if (this.readOnly || this.#write(() => this.#options.writer.appendUsage(record))) return;
    this.dispatch({ type: "checkLimits" });
  }

  /** `subscriber` may dispatch. `onClose` is called instead of it when the session ends. */
  subscribe(subscriber: (change: Change) => void, onClose?: () => void): () => void {
    return this.#subscribers.add(subscriber, onClose);
  }

  close(): void {
    this.#halted = "The session has ended.";
    this.#subscribers.close();
  }

  #decide(command: Command): Decision {
    return this.readOnly ? new Refusal("read_only", this.readOnly) : decide(this.state, command, this.context());
  }

  #commit(decision: Decision): Decision {
    if (decision instanceof Refusal || decision.length === 0) return decision;
    // Pi keeps `data` by reference, and the state must be what a replay of the file would give.
    const data: unknown = JSON.parse(JSON.stringify({ v: FORMAT_VERSION, events: decision }));
    const fact = readEntry(data);
    const next = evolve(this.state, [fact]);
    if (fact.kind !== "events" || next.illegal.length > 0)
      throw new Error(`An invalid event was decided: ${decision.map(({ type }) => type).join(", ")}`);
    const refusal = this.#write(() => this.#options.writer.appendEntry(ENTRY_TYPE, data));
    if (refusal) return refusal;
    const parentId = this.#cursor;
    this.#cursor = this.#options.reader.getLeafId();
    if (this.#cursor) this.ledger.add({ id: this.#cursor, parentId, facts: [fact] });
    this.state = next.state;
    return fact.events;
  }

  /** Returns any damage found. */
  #replay(branch: readonly SessionEntry[]): string | undefined {
    const { reader } = this.#options;
    const read = new Map<string, LogEntry>();
    for (const entry of reader.getEntries()) if (!this.ledger.has(entry.id)) read.set(entry.id, this.#enter(entry));
    const facts = branch.flatMap((entry) => (read.get(entry.id) ?? toLogEntry(entry)).facts);
    const { state, illegal } = evolve(EMPTY_STATE, facts);
    this.state = state;
    this.#cursor = reader.getLeafId();
    const [newer] = facts.flatMap((fact) => (fact.kind === "events" && fact.newer) || []);
    this.#tooNew =
      newer && `A newer Weft wrote this session (${newer}), so Weft is read-only here. Update it to go on.`;
    if (branch[0]?.parentId) return "The session file is damaged: the history before a broken line is missing.";
    const unreadable = facts.some((fact) => fact.kind === "unreadable") || illegal.length > 0;
    return unreadable ? "Part of Weft's log in this session is unreadable, and was skipped." : undefined;
  }

  #enter(entry: SessionEntry): LogEntry {
    const logEntry = toLogEntry(entry);
    this.ledger.add(logEntry);
    return logEntry;
  }

  /** After a failed write nothing more is appended: the next line would fuse with the partial one and cut the history. */
  #write(append: () => void): Refusal | undefined {
    try {
      append();
      return undefined;
    } catch (error) {
      this.#halted = `Weft could not write to the session file (${messageOf(error)}), and has stopped its work. Fix the cause, then restart Pi on this session.`;
      this.#subscribers.publish({ events: [], before: this.state, halted: true });
      return new Refusal("read_only", this.#halted);
    }
  }
}

const changesState = (fact: Fact): boolean => fact.kind !== "spent" || fact.threadId !== undefined;
