import { type Actor, createActor } from "xstate";
import { type Alarm, alarms } from "../../machines/alarms.ts";
import { type RunNews, runId } from "../../machines/decide-run.ts";
import { emptyReport, stopEvents } from "../../machines/decide-thread.ts";
import { coolingDown, type Hindrance, schedule } from "../../machines/scheduler.ts";
import { openThreads, type Thread } from "../../machines/state.ts";
import type { WeftEvent } from "../../reducers/entry.ts";
import type { Clock } from "../clock.ts";
import type { Orders } from "../host/protocol.ts";
import type { Store } from "../log/store.ts";
import { messageOf } from "../session.ts";
import { alarmActor, type Run, reconcile, runActor, started } from "./actors.ts";

/** The world in which threads run: real hosts, or the simulator's. */
export interface Workshop {
  readonly sessionId: string;
  newTranscript(thread: Thread): string;
  /** Takes a writer's checkout for it, or names who has it. */
  claim(thread: Thread): string | undefined;
  /** Gives up the checkouts of all threads but these. */
  keepClaims(threads: readonly Thread[]): void;
  /** Starts the thread's current leg, or picks it up after a reload. `hear` is never called before this returns. */
  launch(thread: Thread, orders: () => Orders, hear: (news: RunNews) => void): Run;
  activityOf(thread: Thread): string;
  /** Reports a bug that must not end Pi. */
  complain(error: unknown): void;
}

const LOCK_POLL_MS = 200;

/** Keeps processes and timers in step with the state. It decides nothing, and holds no queue of its own. */
export class Supervisor {
  /** Why each queued thread has not started. */
  waiting: ReadonlyMap<string, Hindrance> = new Map();
  readonly #store: Store;
  readonly #workshop: Workshop;
  readonly #clock: Clock;
  readonly #runs = new Map<string, Actor<typeof runActor>>();
  readonly #alarms = new Map<string, Actor<typeof alarmActor>>();
  readonly #unsubscribe: () => void;
  #rung = 0;

  constructor(store: Store, workshop: Workshop, clock: Clock) {
    this.#store = store;
    this.#workshop = workshop;
    this.#clock = clock;
    this.#unsubscribe = store.subscribe(() => this.#reconcile());
  }

  /** Stops all actors, which releases their runs. */
  close(): void {
    this.#unsubscribe();
    for (const actor of [...this.#runs.values(), ...this.#alarms.values()]) actor.stop();
  }

  #reconcile(): void {
    // What has ended lets go of its host and its checkout first, so that the next in line can have them.
    this.#matchRuns();
    if (!this.#store.readOnly) this.#startWhatMay();
    this.#setAlarms();
  }

  #matchRuns(): void {
    const { state, readOnly } = this.#store;
    const active = readOnly ? [] : openThreads(state).filter((thread) => thread.status === "active");
    const legs = new Map(active.flatMap((thread) => (thread.backOff ? [] : [[runId(thread), thread] as const])));
    reconcile(this.#runs, legs, (thread, id) => this.#launch(thread, id));
    const anyCoolDown = legs.size < active.length;
    for (const [id, thread] of legs) {
      const orders = this.#orders(thread, anyCoolDown);
      this.#runs.get(id)?.send({ type: "orders", orders, force: thread.stop?.force ?? false });
    }
    this.#workshop.keepClaims(active);
  }

  #startWhatMay(): void {
    const { now: at, policy } = this.#store.circumstances();
    const plan = schedule(this.#store.state, policy.maxConcurrency, (thread) => this.#workshop.claim(thread));
    const { sessionId } = this.#workshop;
    const events: WeftEvent[] = [
      ...plan.cancel.flatMap(({ thread, reason }) => stopEvents(thread, reason, false, at)),
      ...plan.start.map((thread): WeftEvent => {
        const transcript = this.#workshop.newTranscript(thread);
        return { type: "thread.started", at, threadId: thread.id, sessionId, transcript };
      }),
    ];
    this.waiting = plan.waiting;
    if (events.length > 0) this.#store.dispatch({ type: "record", events });
  }

  #orders(thread: Thread, mayHold = true): Orders {
    const hold = mayHold && coolingDown(this.#store.state, thread) !== undefined;
    return { stop: thread.stop !== undefined, hold, wrapUp: thread.warned, steers: thread.steers };
  }

  #launch(thread: Thread, id: string): Actor<typeof runActor> {
    const orders = (): Orders => this.#orders(this.#store.state.threads.get(thread.id) ?? thread);
    const hear = (news: RunNews): void =>
      void this.#store.dispatch({ type: "hear", threadId: thread.id, runId: id, news });
    const fail = (error: unknown): void =>
      hear({ kind: "ended", outcome: { kind: "failed", report: emptyReport(messageOf(error)) } });
    return started(createActor(runActor, { input: () => this.#workshop.launch(thread, orders, hear) }), fail);
  }

  #setAlarms(): void {
    const store = this.#store;
    const circumstances = store.circumstances();
    const due = store.readOnly ? [] : alarms(store.state, circumstances);
    // Another process gives no sign when it lets go of a checkout.
    if (!store.readOnly && [...this.waiting.values()].some(({ kind }) => kind === "lock")) {
      due.push({
        key: `lock ${this.#rung}`,
        at: circumstances.now + LOCK_POLL_MS,
        command: { type: "record", events: [] },
      });
    }
    reconcile(this.#alarms, new Map(due.map((alarm) => [alarm.key, alarm])), (alarm) => {
      const actor = createActor(alarmActor, { input: { delayMs: alarm.at - circumstances.now }, clock: this.#clock });
      return started(
        actor,
        (error) => this.#workshop.complain(error),
        () => this.#ring(alarm),
      );
    });
  }

  #ring({ key, at, command }: Alarm): void {
    this.#alarms.delete(key);
    this.#rung++;
    const thread = command.type === "hear" ? this.#store.state.threads.get(command.threadId) : undefined;
    // A timer can fire early. It is then set again for the rest.
    if (this.#clock.now() >= at) {
      const isStuck = thread && command.type === "hear" && command.news.kind === "stuck";
      this.#store.dispatch(
        isStuck ? { ...command, news: { kind: "stuck", activity: this.#workshop.activityOf(thread) } } : command,
      );
    }
    this.#store.publish([]);
  }
}
