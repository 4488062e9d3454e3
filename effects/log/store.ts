import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Command, decide } from "../../machines/decide.ts";
import { type Circumstances, type Decision, type Policy, Refusal } from "../../machines/decision.ts";
import { evolve } from "../../machines/evolve.ts";
import { EMPTY_STATE, type State } from "../../machines/state.ts";
import { FORMAT_VERSION, readEntry, type WeftEvent } from "../../reducers/entry.ts";
import type { Fact, LogEntry } from "../../reducers/fact.ts";
import { Ledger } from "../../reducers/ledger.ts";
import { NO_SPEND, type Spend } from "../../reducers/usage.ts";
import type { Clock } from "../clock.ts";
import type { Charge } from "../host/protocol.ts";
import { messageOf } from "../session.ts";
import { toLogEntry, usageNote } from "./facts.ts";
import { ENTRY_TYPE, USAGE_KIND } from "./names.ts";

/** The part of Pi that holds the log. */
export interface Journal {
  reader: Pick<ExtensionContext["sessionManager"], "getLeafId" | "getEntry" | "getBranch" | "getEntries">;
  writer: Pick<ExtensionAPI, "appendEntry" | "appendUsage">;
}

/** Called after each change, with the events that made it, if any. It may dispatch. */
type Subscriber = (events: readonly WeftEvent[]) => void;

/** The state of the current branch, and the single path by which it changes. */
export class Store {
  state: State = EMPTY_STATE;
  readonly ledger = new Ledger();
  /** Why this process must never write to the session again, if that is so. */
  halted: string | undefined;
  #tooNew: string | undefined;
  readonly #journal: Journal;
  readonly #clock: Clock;
  readonly #policy: Policy;
  readonly #subscribers = new Set<Subscriber>();
  readonly #unpublished: Array<readonly WeftEvent[]> = [];
  #publishing = false;
  /** The last entry that `state` includes. */
  #cursor: string | null = null;

  constructor(journal: Journal, clock: Clock, policy: Policy) {
    this.#journal = journal;
    this.#clock = clock;
    this.#policy = policy;
  }

  /** Why nothing may be written, if that is so. */
  get readOnly(): string | undefined {
    return this.halted ?? this.#tooNew;
  }

  /** Rebuilds the state from the branch. It publishes nothing, so it can cause nothing. Returns any damage found. */
  replay(): string | undefined {
    const { reader } = this.#journal;
    const read = new Map<string, LogEntry>();
    for (const entry of reader.getEntries()) if (!this.ledger.has(entry.id)) read.set(entry.id, this.#enter(entry));
    const branch = reader.getBranch();
    const facts = branch.flatMap((entry) => (read.get(entry.id) ?? toLogEntry(entry)).facts);
    const { state, illegal } = evolve(EMPTY_STATE, facts);
    this.state = state;
    this.#cursor = reader.getLeafId();
    const newer = facts.find((fact) => fact.kind === "newer");
    this.#tooNew =
      newer &&
      `A newer Weft (log format ${newer.version}) wrote this session, so Weft is read-only here. Update it to go on.`;
    if (branch[0]?.parentId) return "The session file is damaged: the history before a broken line is missing.";
    const unreadable = facts.some((fact) => fact.kind === "unreadable") || illegal.length > 0;
    return unreadable ? "Part of Weft's log in this session is unreadable, and was skipped." : undefined;
  }

  /** Takes in what Pi has appended since the last look: responses, receipts, compactions. */
  sync(): void {
    const { reader } = this.#journal;
    const fresh: SessionEntry[] = [];
    for (let id = reader.getLeafId(); id !== this.#cursor; ) {
      const entry = id === null ? undefined : reader.getEntry(id);
      if (!entry) {
        this.replay();
        return;
      }
      fresh.push(entry);
      id = entry.parentId;
    }
    this.#cursor = reader.getLeafId();
    const facts = fresh.reverse().flatMap((entry) => this.#enter(entry).facts);
    if (facts.some(changesState)) this.state = evolve(this.state, facts).state;
  }

  /** What the current goal has spent, up to this moment. */
  spend(now: number = this.#clock.now()): Spend {
    const { goal } = this.state;
    return goal ? this.ledger.spendOf(goal.id, { leafId: this.#cursor, now }) : NO_SPEND;
  }

  circumstances(): Circumstances {
    const now = this.#clock.now();
    return { now, policy: this.#policy, spend: this.spend(now) };
  }

  /** What `dispatch` would answer, without doing it. */
  consider(command: Command): Decision {
    if (this.readOnly) return new Refusal("read_only", this.readOnly);
    this.sync();
    return decide(this.state, command, this.circumstances());
  }

  /** Decide, validate, append one entry, publish. */
  dispatch(command: Command): Decision {
    const decision = this.consider(command);
    if (decision instanceof Refusal || decision.length === 0) return decision;
    // Pi keeps `data` by reference, and the state must be what a replay of the file would give.
    const data: unknown = JSON.parse(JSON.stringify({ v: FORMAT_VERSION, events: decision }));
    const fact = readEntry(data);
    const next = evolve(this.state, [fact]);
    if (fact.kind !== "events" || next.illegal.length > 0) {
      throw new Error(`"${command.type}" led to an invalid event: ${decision.map(({ type }) => type).join(", ")}`);
    }
    const refusal = this.#write(() => this.#journal.writer.appendEntry(ENTRY_TYPE, data));
    if (refusal) return refusal;
    const parentId = this.#cursor;
    this.#cursor = this.#journal.reader.getLeafId();
    if (this.#cursor) this.ledger.add({ id: this.#cursor, parentId, facts: [fact] });
    this.state = next.state;
    this.publish(fact.events);
    return fact.events;
  }

  /** Adds one response of a thread to Pi's totals, and so to the thread's and the goal's. */
  charge(threadId: string, goalId: string | undefined, charge: Charge): void {
    const record = { kind: USAGE_KIND, ...charge, note: usageNote(threadId, goalId) };
    if (this.readOnly || this.#write(() => this.#journal.writer.appendUsage(record))) return;
    this.dispatch({ type: "checkLimits" });
    this.publish([]);
  }

  subscribe(subscriber: Subscriber): () => void {
    this.#subscribers.add(subscriber);
    return () => this.#subscribers.delete(subscriber);
  }

  /** Tells the subscribers. A change made by one of them is queued, so that all see changes in order. */
  publish(events: readonly WeftEvent[]): void {
    this.#unpublished.push(events);
    if (this.#publishing) return;
    this.#publishing = true;
    try {
      for (let next = this.#unpublished.shift(); next; next = this.#unpublished.shift()) {
        for (const subscriber of this.#subscribers) subscriber(next);
      }
    } finally {
      this.#publishing = false;
    }
  }

  #enter(entry: SessionEntry): LogEntry {
    const logEntry = toLogEntry(entry);
    if (!this.ledger.has(entry.id)) this.ledger.add(logEntry);
    return logEntry;
  }

  /** After a failed write nothing more is appended: the next line would fuse with the partial one and cut the history. */
  #write(append: () => void): Refusal | undefined {
    try {
      append();
      return undefined;
    } catch (error) {
      this.halted = `Weft could not write to the session file (${messageOf(error)}), and has stopped its work. Fix the cause, then restart Pi on this session.`;
      this.publish([]);
      return new Refusal("read_only", this.halted);
    }
  }
}

const changesState = (fact: Fact): boolean => fact.kind !== "spent" || fact.threadId !== undefined;
