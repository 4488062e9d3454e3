import type { State, Thread } from "../../machines/state.ts";
import { openThreads } from "../../machines/state.ts";
import { type Schedule, schedule, type WaitReason } from "../../machines/thread/schedule.ts";
import { clipStart } from "../../reducers/text.ts";
import type { Progress } from "../child/protocol.ts";
import type { Store } from "../log/store.ts";
import type { CheckoutLocks } from "./checkout-locks.ts";

/** The progress of finished threads is a convenience; the transcript has it all. */
const KEPT_PROGRESS = 300;
const KEPT_OUTPUT_CHARS = 4000;

/** What threads and the goal's check are doing right now. It lives in memory and is never logged. */
export class ThreadMonitor {
  /** The latest progress of each thread. */
  readonly progress = new Map<string, Progress>();
  /** The end of what the goal's own command has printed so far. */
  commandOutput = "";
  onProgress: () => void = () => {};
  readonly #store: Store;
  readonly #locks: Pick<CheckoutLocks, "holderFor">;
  readonly #schedules = new WeakMap<State, Schedule>();

  constructor(store: Store, locks: Pick<CheckoutLocks, "holderFor">) {
    this.#store = store;
    this.#locks = locks;
  }

  note(threadId: string, progress: Progress): void {
    this.progress.delete(threadId);
    this.progress.set(threadId, progress);
    const [oldest = ""] = this.progress.keys();
    if (this.progress.size > KEPT_PROGRESS && !this.#store.state.open.has(oldest)) this.progress.delete(oldest);
    this.onProgress();
  }

  /** Follows a command of the goal's from its start. Returns what takes its output. */
  followCommand(): (text: string) => void {
    this.commandOutput = "";
    return (text) => {
      this.commandOutput = clipStart(this.commandOutput + text, KEPT_OUTPUT_CHARS);
      this.onProgress();
    };
  }

  /** Why a queued thread has not started. */
  waitReason(thread: Thread): WaitReason | { kind: "lock"; holder: string } {
    const { state } = this.#store;
    const plan = this.#schedules.get(state) ?? schedule(state, this.#store.context().policy.maxConcurrency);
    this.#schedules.set(state, plan);
    const holder = this.lockHolder(thread.id);
    return plan.waiting.get(thread.id) ?? (holder ? { kind: "lock", holder } : { kind: "slot" });
  }

  /** The other process that has the checkout which this thread or worktree waits for. */
  lockHolder(owner: string): string | undefined {
    return this.#locks.holderFor(owner);
  }

  /** The running writer that has changed this file. */
  writerOf(path: string): Thread | undefined {
    return openThreads(this.#store.state).find(
      ({ id, status }) => status === "active" && this.progress.get(id)?.files.includes(path),
    );
  }
}
