import { runId } from "../../machines/decide-run.ts";
import type { Fault } from "../../machines/decision.ts";
import { ripeLetters, wakes } from "../../machines/outbox.ts";
import { type CallSummary, RepetitionWatch } from "../../machines/repetition.ts";
import { questionBlocksQueue } from "../../machines/scheduler.ts";
import {
  activeGoal,
  isReview,
  type Letter,
  openThreads,
  questionId,
  unreadBrief,
  worthWaiting,
} from "../../machines/state.ts";
import type { WeftEvent } from "../../reducers/entry.ts";
import { activatesGoal } from "../../reducers/goal-events.ts";
import type { Store } from "../log/store.ts";
import { compose, type Instruction, type Outgoing } from "./compose.ts";
import type { Wording } from "./report-text.ts";

/** The parent's agent loop. */
export interface Parent {
  /** Print and JSON modes: nobody will come to answer a question. */
  readonly headless: boolean;
  isIdle(): boolean;
  /** Starts a run with this message. */
  wake(message: Outgoing): void;
  abort(): void;
}

/** What is due to be said to the model. */
export interface Due {
  letters: Letter[];
  instruction?: Instruction;
}

/** What the conductor remembers of one run of the parent. */
class ParentRun {
  readonly threadIds = new Set<string>();
  /** Weft has asked Pi to start it. */
  isAskedFor = false;
  /** The stop has been dealt with already, so the abort that follows is not taken for a new one. */
  isStopping = false;
  userSpoke = false;
  gotReply = false;
  /** After a goal ends or hits a limit, the model gets one more response, without tools. */
  lastWord: "no" | "next" | "now" | "said" = "no";
}

/**
 * Steers the parent's runs: continues goals and hands over letters at turn boundaries.
 * Nothing is parked in Pi's queues. What to say is worked out from the state at the moment of saying it.
 */
export class Conductor {
  running = false;
  /** Nothing wakes the model until the user speaks. */
  held = false;
  readonly #store: Store;
  readonly #parent: Parent;
  readonly #wording: Wording;
  /** Letters in a message or tool result that Pi has not stored yet. */
  readonly #handed = new Set<string>();
  #run = new ParentRun();
  #watch = new RepetitionWatch();
  #progress = false;
  #wrapUpSent = false;
  /** The model was cut off, so it has not chosen to wait for its threads. */
  #owesTurn = false;
  #goalWasActive: boolean;

  constructor(store: Store, parent: Parent, wording: Wording) {
    this.#store = store;
    this.#parent = parent;
    this.#wording = wording;
    this.#goalWasActive = activeGoal(store.state) !== undefined;
    store.subscribe((events) => this.#notice(events));
  }

  /** Whether the current response is the last, so that its tool calls must not run. */
  get isLastWord(): boolean {
    return this.#run.lastWord === "now";
  }

  /** Whether the goal has ended in this run, so that at most one request is left. */
  get isClosing(): boolean {
    return this.#run.lastWord !== "no";
  }

  isUnread(letter: Letter): boolean {
    return !this.#handed.has(letter.id);
  }

  /** Notes letters that are on their way to the model, so that nothing else takes them too. */
  hand(letters: readonly Letter[]): void {
    for (const { id } of letters) this.#handed.add(id);
    // A reviewer's objection is the answer to a claim, not work done.
    const reports = letters.flatMap((letter) =>
      letter.kind === "report" && !isReview(letter.thread) ? [letter.thread] : [],
    );
    if (this.#watch.hear(reports.map(({ task, status, report }) => `${status} ${task} ${report?.text}`)))
      this.#progress = true;
  }

  /** Whatever Pi has not stored by now goes back to the outbox. */
  takeStock(): void {
    this.#handed.clear();
    this.#store.sync();
  }

  /** Threads that a tool call of this run has started. Escape stops these and no others. */
  adopt(threadIds: readonly string[]): void {
    for (const id of threadIds) this.#run.threadIds.add(id);
  }

  userSpoke(): void {
    this.#progress = true;
    this.#run.userSpoke = true;
    if (!this.#wrapUpSent) this.#run.lastWord = "no";
  }

  /** The Escape key, in any phase. */
  escape(): void {
    if (activeGoal(this.#store.state)) this.#pause("user", "Paused with Escape.");
    if (this.running) this.#stopForUser();
  }

  /** The session is being left. A model that went on would see its threads stop, and resume them. */
  halt(): void {
    this.held = true;
    this.#abort();
  }

  /** A run is about to start, for whatever reason. Returns what should ride along. */
  beforeRun(): Outgoing | undefined {
    if (this.#run.isStopping && !this.running) return undefined;
    this.held = false;
    this.#owesTurn = false;
    this.#store.dispatch({ type: "wakeGoal" });
    return this.#midRun();
  }

  /** Starts a run from idle. */
  wake(due: Due): void {
    this.#run.isAskedFor = true;
    this.#parent.wake(this.say(due));
  }

  /** Pi's loop has begun. If the goal was stopped while Pi was getting ready, it ends before its first request. */
  runStarted(): void {
    const wasCalledOff = !this.running && this.#run.isStopping;
    this.running = true;
    if (wasCalledOff) this.#parent.abort();
    // Another extension may have continued a run in which the goal had gone to sleep.
    else this.#store.dispatch({ type: "wakeGoal" });
  }

  /** A response has come. If it was the last word, whatever Pi goes on with, such as a queued message, is ordinary chat. */
  afterReply(): void {
    this.takeStock();
    this.#run.gotReply = true;
    if (!this.isLastWord) return;
    this.#store.dispatch({ type: "endTurn", progress: true });
    this.#run.lastWord = "said";
  }

  /** A response's tools have run. `ends` says that each of them asked to end the run. */
  afterTools(calls: readonly CallSummary[], ends: boolean): Outgoing | undefined {
    const wasLastWord = this.isLastWord;
    this.afterReply();
    if (wasLastWord && !ends) this.#abort();
    if (wasLastWord) return undefined;
    if (this.#run.lastWord === "next") this.#run.lastWord = "now";
    if (activeGoal(this.#store.state)) {
      if (this.#watch.observe(calls)) this.#progress = true;
      if (this.#watch.isEndless) {
        this.#pause("stall", "Stalled: one turn went on and on with calls that failed or gave the same results.");
        this.#abort();
      }
      this.#store.dispatch({ type: "checkLimits" });
    }
    return this.#run.isStopping ? undefined : this.#midRun();
  }

  /** The model has stopped, or its provider has failed for good. */
  endTurn(fault: Fault | undefined): void {
    this.takeStock();
    const { state } = this.#store;
    const brief = unreadBrief(state);
    const unbriefed = brief && wakes(state, brief);
    if (fault) this.#store.dispatch({ type: "failTurn", fault, recovered: this.#run.gotReply });
    else if (!unbriefed && !this.#owesWrapUp) this.#store.dispatch({ type: "endTurn", progress: this.#progress });
    if (!fault) {
      this.#progress = false;
      this.#watch.breakStreak();
    }
    this.#run.userSpoke = false;
    this.#run.lastWord = "no";
  }

  /** The run is over. `displaced` is an abort that only made way for a compaction, which is no stop. */
  settle(how: "ended" | "aborted" | "displaced"): void {
    this.takeStock();
    if (how === "aborted" && !this.#run.isStopping) this.#stopForUser();
    this.#run = new ParentRun();
    this.#owesTurn ||= how === "displaced";
    this.running = false;
    this.#store.publish([]);
  }

  /** What is worth a new turn, now that the model has stopped. If nothing is, an active goal goes to sleep. */
  due(): Due | undefined {
    const store = this.#store;
    const goal = activeGoal(store.state);
    if (store.readOnly || (this.held && !goal) || goal?.phase === "backingOff") return undefined;
    if (goal?.phase === "wrappingUp") return { letters: this.#ripe(), instruction: "wrapUp" };
    if (goal || this.#parent.headless || questionBlocksQueue(store.state)) this.chaseQuestions();
    const letters = this.#ripe();
    const isNews = letters.some((letter) => wakes(store.state, letter));
    if (isNews || (goal && (this.#owesTurn || !worthWaiting(store.state)))) return { letters, instruction: "continue" };
    if (goal) store.dispatch({ type: "sleepGoal" });
    return undefined;
  }

  /** Turns what is due into the message that is about to be sent. */
  say({ letters, instruction }: Due): Outgoing {
    this.#store.dispatch({ type: "wakeGoal" });
    this.hand(letters);
    if (instruction === "wrapUp") {
      this.#wrapUpSent = true;
      this.#run.lastWord = "now";
    }
    return compose(this.#store.state, letters, this.#wording, instruction);
  }

  /** Reminds the model once of each question that it has read and not answered; then lets the child decide. */
  chaseQuestions(): void {
    const { state } = this.#store;
    for (const thread of openThreads(state)) {
      if (thread.phase !== "asking" || state.outbox.has(questionId(thread))) continue;
      this.#store.dispatch({ type: "hear", threadId: thread.id, runId: runId(thread), news: { kind: "ignored" } });
    }
  }

  get #owesWrapUp(): boolean {
    return activeGoal(this.#store.state)?.phase === "wrappingUp" && !this.#wrapUpSent;
  }

  #ripe(): Letter[] {
    return ripeLetters(this.#store.state).filter((letter) => this.isUnread(letter));
  }

  /** What to add to a request that will be made anyway. */
  #midRun(): Outgoing | undefined {
    if (this.#store.readOnly) return undefined;
    const letters = this.#ripe();
    if (letters.length === 0 && !this.#owesWrapUp) return undefined;
    return this.say({ letters, instruction: this.#owesWrapUp ? "wrapUp" : undefined });
  }

  #pause(cause: "user" | "stall", reason: string): void {
    this.#store.dispatch({ type: "pauseGoal", cause, reason });
  }

  #stopForUser(): void {
    this.#run.isStopping = true;
    this.held = true;
    if (activeGoal(this.#store.state)) this.#pause("user", "The turn was aborted.");
    const threadIds = [...this.#run.threadIds];
    this.#store.dispatch({ type: "interrupt", threadIds, reason: "The user aborted the turn.", force: false });
  }

  #abort(): void {
    if (this.#run.isStopping || !(this.running || this.#run.isAskedFor)) return;
    this.#run.isStopping = true;
    if (this.running) this.#parent.abort();
  }

  #notice(events: readonly WeftEvent[]): void {
    if (this.#store.readOnly && this.#goalWasActive) {
      this.#goalWasActive = false;
      this.#abort();
    }
    for (const event of events) {
      if (event.type === "goal.backed_off") this.#owesTurn = true;
      else if (activatesGoal(event)) {
        this.#goalWasActive = true;
        this.#watch = new RepetitionWatch();
        this.#wrapUpSent = false;
        this.#run.lastWord = "no";
        this.held = false;
      } else if (
        event.type === "goal.cleared" ||
        (event.type === "goal.paused" && (event.cause === "user" || event.cause === "overrun"))
      ) {
        if (this.#goalWasActive) this.#abort();
        this.held ||= this.#goalWasActive;
        this.#goalWasActive = false;
      } else if (event.type === "goal.paused" || event.type === "goal.blocked" || event.type === "goal.completed") {
        this.#goalWasActive = false;
        this.#wrapUpSent = false;
        if (this.running && !this.#run.userSpoke && !this.isLastWord) this.#run.lastWord = "next";
      }
    }
  }
}
