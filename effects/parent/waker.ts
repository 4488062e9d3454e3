import { activeGoal } from "../../machines/state.ts";
import type { Clock } from "../clock.ts";
import type { Store } from "../log/store.ts";
import type { Conductor, Parent } from "./conductor.ts";

/** How often to look again while Pi is busy with something that ends without an event. */
const BUSY_POLL_MS = 50;
/** Pi reports no failure to start a run, so one that has not started by then has failed. */
const START_TIMEOUT_MS = 10_000;

/** Starts a run when the parent is idle and something is due. */
export class Waker {
  readonly #store: Store;
  readonly #conductor: Conductor;
  readonly #parent: Parent;
  readonly #clock: Clock;
  readonly #batchMs: number;
  readonly #unsubscribe: () => void;
  #timer: unknown;
  #gatheringUntil: number | undefined;
  #sentAt: number | undefined;
  /** Set while the session is about to be left, when a new run would hold it up. */
  suspended = false;

  constructor(store: Store, conductor: Conductor, parent: Parent, clock: Clock, reportBatchMs: number) {
    this.#store = store;
    this.#conductor = conductor;
    this.#parent = parent;
    this.#clock = clock;
    this.#batchMs = reportBatchMs;
    this.#unsubscribe = store.subscribe(() => this.#check());
  }

  /** Whether a wake-up is waiting for its moment, or has been sent and not yet begun. */
  get isPending(): boolean {
    return this.#timer !== undefined;
  }

  runStarted(): void {
    this.#sentAt = undefined;
    this.#conductor.runStarted();
    this.#check();
  }

  close(): void {
    this.#unsubscribe();
    this.#clock.clearTimeout(this.#timer);
  }

  #check(): void {
    this.#clock.clearTimeout(this.#timer);
    this.#timer = undefined;
    const delayMs = this.#conductor.running || this.suspended ? undefined : this.#wakeOrDelay();
    if (delayMs === undefined) this.#gatheringUntil = undefined;
    else this.#timer = this.#clock.setTimeout(() => this.#store.publish([]), delayMs);
  }

  /** Wakes the parent if it is time. Returns when to look again, if ever. */
  #wakeOrDelay(): number | undefined {
    const now = this.#clock.now();
    if (this.#sentAt !== undefined) {
      const left = this.#sentAt + START_TIMEOUT_MS - now;
      if (left > 0 || !this.#parent.isIdle()) return Math.max(left, BUSY_POLL_MS);
      this.#sentAt = undefined;
      this.#conductor.held = true;
      if (activeGoal(this.#store.state)) {
        this.#store.dispatch({
          type: "pauseGoal",
          cause: "error",
          reason: "Pi did not start the next turn. Check the model and its login.",
        });
      }
      this.#conductor.settle("ended");
      return undefined;
    }
    this.#store.sync();
    const { state } = this.#store;
    // A run that is starting has not announced itself yet, and a goal must not be put to sleep under it.
    if (!this.#parent.isIdle()) return activeGoal(state) || state.outbox.size > 0 ? BUSY_POLL_MS : undefined;
    const due = this.#conductor.due();
    if (!due) return undefined;
    const urgent = due.instruction === "wrapUp" || due.letters.some(({ kind }) => kind !== "report" && kind !== "note");
    if (!urgent && state.open.size > 0) {
      this.#gatheringUntil ??= now + this.#batchMs;
      if (now < this.#gatheringUntil) return this.#gatheringUntil - now;
    }
    this.#gatheringUntil = undefined;
    this.#sentAt = now;
    const brief = due.letters.filter((letter) => letter.kind === "brief" && letter.occasion === "started");
    // A goal opens with a message of its own; the other letters join it as the run starts.
    this.#conductor.wake(brief.length > 0 ? { ...due, letters: brief } : due);
    return START_TIMEOUT_MS;
  }
}
