import type { Refusal } from "../../machines/decision.ts";
import type { TrialEnd } from "../../machines/goal/decide-trial.ts";
import type { CheckResult } from "../../machines/goal/decide-verification.ts";
import type { Goal, Thread } from "../../machines/state.ts";
import type { NewThread } from "../../machines/thread/decide.ts";
import type { LateReport, LaunchEvent } from "../../machines/thread/decide-launch.ts";
import type { DesiredState } from "../../machines/wanted.ts";
import type { WorktreeChange } from "../../machines/worktree/decide.ts";
import type { UndoEnd } from "../../reducers/checkpoint/events.ts";
import type { EventBody } from "../../reducers/event-schema.ts";
import type { Charge } from "../log/store.ts";
import type { ShellResult } from "../os/shell.ts";

/** One launch of a thread, as its actor holds it. */
export interface LaunchHandle {
  update(desired: DesiredState): void;
  /** The state no longer wants it. */
  release(): void;
}

/** The I/O that actors do: real processes and files, or the simulator's. */
export interface Services {
  launcher: {
    newTranscript(thread: Thread): string;
    /** Starts the thread's current launch, or picks it up after a reload. `tell` is never called before this returns. */
    launch(thread: Thread, desired: DesiredState, tell: (event: LaunchEvent) => void): LaunchHandle;
    /** Stops the launches that a reload has handed over and no actor has picked up. */
    stopUnclaimed(): void;
    activityOf(thread: Thread): string;
  };
  locks: {
    /** Whether `owner` now has the checkout. */
    tryAcquire(owner: string, checkout: string, label: string): boolean;
    release(owner: string): void;
  };
  /** What a host has left beside a transcript. */
  savedOutcome(transcript: string): (LateReport & { turnsBefore: number; charges: Charge[] }) | undefined;
  wholeReport(thread: Thread): string;
  check(goal: Goal, signal: AbortSignal): Promise<CheckResult>;
  /** `answer` may still be called after an abort, if the files were changed. */
  trial(isRestore: boolean, signal: AbortSignal, answer: (end: TrialEnd) => void): void;
  /** Until the returned function is called. */
  announceGoal(hasScore: boolean): () => void;
  /** Puts the command of a wait before the model's guards. Returns it as they have left it. */
  admitPoll(command: string, signal: AbortSignal | undefined): Promise<string | Refusal>;
  poll(command: string, timeoutMs: number, signal: AbortSignal): Promise<ShellResult>;
  /** Until the returned function is called. */
  watchSleep(onWake: (ms: number) => void): () => void;
  /** It throws the cause if there can be no reviewer. */
  planReview(goal: Goal): Promise<NewThread>;
  merge(thread: Thread): Promise<WorktreeChange[]>;
  cleanUp(thread: Thread): Promise<WorktreeChange[]>;
  /** Takes checkpoints until the returned function is called. */
  record(): () => void;
  /** Resolves when the checkpoints that are due have been logged. `afresh` looks for the user's edits too. */
  recorded(afresh?: boolean): Promise<unknown>;
  /** Whether the goal has worked where no checkpoint shows it, such as in a nested repository. */
  hasUnrecordedWork(): Promise<boolean>;
  undo(from: string, to: string): Promise<EventBody<UndoEnd, never>>;
  /** Keeps a host ready until the returned function is called. */
  keepSpareHost(): () => void;
}
