import type { ImageContent } from "@earendil-works/pi-ai";
import { type Actor, createActor, type SnapshotFrom, type TagsFrom } from "xstate";
import type { Fault } from "../../machines/decision.ts";
import { isFromThread, unreadObjective } from "../../machines/outbox.ts";
import { type ParentEvent, parentMachine } from "../../machines/parent/chart.ts";
import { canGather, type Due, mayWake, readyMessages, wakes, whatIsDue } from "../../machines/parent/due.ts";
import { TurnProgress } from "../../machines/parent/progress.ts";
import type { CallSummary, Pace } from "../../machines/repetition.ts";
import type { State } from "../../machines/state.ts";
import { activeGoal, type OutboxMessage } from "../../machines/state.ts";
import { limitedThreads } from "../../machines/thread/rate-limits.ts";
import { questionBlocksQueue } from "../../machines/thread/schedule.ts";
import { activatesGoal, type PauseCause, stopsGoal } from "../../reducers/goal/events.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { formatLines, oneLine } from "../../reducers/text.ts";
import type { Change, Store } from "../log/store.ts";
import { until } from "../log/until.ts";
import { unlessAborted } from "../os/batches.ts";
import { compose, type Outgoing } from "./messages.ts";
import type { Wording } from "./report-text.ts";

/** What the loop can ask of Pi. */
export interface Agent {
  /** Print and JSON modes: nobody will come to answer a question. */
  readonly headless: boolean;
  isIdle(): boolean;
  model(): string | undefined;
  /** Starts a run with this message. */
  wake(message: Outgoing): void;
  abort(): void;
}

/** The calls of one response, once they have run. */
interface ToolRound {
  calls: readonly CallSummary[];
  toolMs: number;
  /** Pi makes no request behind them. */
  endsRun: boolean;
}

export interface LoopOptions {
  store: Store;
  agent: Agent;
  wording: Wording;
  gatherMs: number;
  /** Resolves when the checkpoints that are due have been logged. */
  recorded(): Promise<unknown>;
  hasUnrecordedWork(): Promise<boolean>;
  /** Keeps what a listener throws from XState, which would rethrow it from a timer and end Pi. */
  guard<Args extends unknown[]>(callback: (...args: Args) => unknown): (...args: Args) => void;
}

/**
 * Runs `parentMachine`: tells it what Pi and the store do, and carries out what it emits.
 * Nothing is parked in Pi's queues. What to say is worked out from the state at the moment of saying it.
 */
export class ParentLoop {
  readonly #store: Store;
  readonly #agent: Agent;
  readonly #wording: Wording;
  readonly #actor: Actor<typeof parentMachine>;
  readonly #guard: LoopOptions["guard"];
  readonly #recorded: LoopOptions["recorded"];
  readonly #hasUnrecordedWork: LoopOptions["hasUnrecordedWork"];
  /** The ids of outbox messages that are in a message or tool result which Pi has not stored yet. */
  readonly #inFlight = new Set<string>();
  #progress = new TurnProgress();
  /** Counts the turns that have ended before their last checkpoint, which is no progress of the next. */
  #unrecordedTurns = 0;
  #userInput = new AbortController();
  /** They go with the objective. Pi's entry of that message is their only record. */
  #images: readonly ImageContent[] = [];

  constructor({ store, agent, wording, gatherMs, recorded, hasUnrecordedWork, guard }: LoopOptions) {
    this.#store = store;
    this.#agent = agent;
    this.#wording = wording;
    this.#guard = guard;
    this.#recorded = recorded;
    this.#hasUnrecordedWork = hasUnrecordedWork;
    this.#actor = createActor(parentMachine, { input: { gatherMs }, clock: store.clock });
    this.#actor.on(
      "*",
      guard((effect) => {
        switch (effect.type) {
          case "look":
            return this.send(this.#outlook());
          case "wake":
            return agent.wake(this.say(effect.due));
          case "abortRun":
            return agent.abort();
          case "stopForUser":
            return this.#stopForUser(effect.threadIds);
          case "startOverdue":
            return agent.isIdle() && this.#failStart();
        }
      }),
    );
    store.subscribe(
      (change) => this.#follow(change),
      () => this.#actor.stop(),
    );
  }

  /** Until now, events only wait in line. */
  start(): void {
    this.#actor.start();
  }

  get snapshot(): SnapshotFrom<typeof parentMachine> {
    return this.#actor.getSnapshot();
  }

  is(tag: TagsFrom<typeof parentMachine>): boolean {
    return this.snapshot.hasTag(tag);
  }

  send(event: ParentEvent): void {
    if (this.snapshot.status === "active") this.#actor.send(event);
  }

  /** Calls `listener` after each event, until the returned function is called. */
  subscribe(listener: () => void): () => void {
    const subscription = this.#actor.subscribe(this.#guard(listener));
    return () => subscription.unsubscribe();
  }

  /** Aborts when the user next speaks or presses Escape, which ends blocking waits. */
  get userInput(): AbortSignal {
    return this.#userInput.signal;
  }

  /** Whether this turn answers the user. */
  get isAnswering(): boolean {
    return this.snapshot.context.isAnswering;
  }

  /** Equal for as long as the goal makes no progress. */
  get progressCount(): number {
    return this.#progress.count;
  }

  /** Sets the images of the objective that is about to be logged. */
  attach(images: readonly ImageContent[]): void {
    this.#images = images;
  }

  /** The outbox, without what is on its way to the model already. */
  unread(): OutboxMessage[] {
    return [...this.#store.state.outbox.values()].filter(({ id }) => !this.#inFlight.has(id));
  }

  /** Notes messages that are on their way to the model, so that nothing else takes them too. */
  markInFlight(messages: readonly OutboxMessage[]): void {
    for (const { id } of messages) this.#inFlight.add(id);
    this.#progress.observeMessages(messages.filter(isFromThread));
  }

  /** Whatever Pi has not stored by now goes back to the outbox. */
  syncReceipts(): void {
    this.#inFlight.clear();
    this.#store.sync();
    if (activeGoal(this.#store.state) && !unreadObjective(this.#store.state)) this.#images = [];
  }

  userSpoke(): void {
    this.#progress.userSpoke();
    this.send({ type: "userSpoke" });
    this.#endWaits();
  }

  /** The Escape key, in any phase. */
  escape(): void {
    this.#pause("user", "Paused with Escape.");
    this.send({ type: "escape" });
    this.#endWaits();
  }

  /** The session is being left. A model that went on would see its threads stop, and resume them. */
  halt(): void {
    this.send({ type: "hold" });
    this.send({ type: "abort" });
  }

  /** A run is about to start, for whatever reason. Returns what should ride along. */
  beforeRun(): Outgoing | undefined {
    // If an abort was still waiting for its cause, no compaction is coming.
    this.send({ type: "userAborted" });
    this.send({ type: "preparing" });
    if (this.is("stopping")) return undefined;
    this.#store.dispatch({ type: "wakeGoal" });
    return this.#ridingAlong();
  }

  /** Pi's loop has begun. Another extension may have continued a run in which the goal had gone to sleep. */
  runStarted(): void {
    this.send({ type: "started" });
    if (!this.is("stopping")) this.#store.dispatch({ type: "wakeGoal" });
  }

  /** Somebody has spoken between the model's wish to wait and the end of its turn. */
  beforeRequest(): void {
    if (this.#store.state.goal?.tags.includes("waitRequested")) this.#store.dispatch({ type: "wakeGoal" });
  }

  /** A response has come, and its tools have run. */
  afterReply(): void {
    this.syncReceipts();
    if (this.is("lastReply")) this.#store.dispatch({ type: "endTurn", progress: true });
    this.send({ type: "replied" });
  }

  /** The response had calls. Returns what to add to the request that follows, and holds that back if it is too soon. */
  async afterTools({ calls, toolMs, endsRun }: ToolRound, signal?: AbortSignal): Promise<Outgoing | undefined> {
    const store = this.#store;
    const wasLastReply = this.is("lastReply");
    this.afterReply();
    if (wasLastReply) return endsRun ? undefined : void this.send({ type: "abort" });

    this.send({ type: "toolsRan" });
    if (!activeGoal(store.state)) return endsRun || this.is("stopping") ? undefined : this.#ridingAlong();
    this.#progress.observeCalls(calls, toolMs, store.clock.now());
    if (endsRun) return undefined;

    const pace = (): Pace => this.#progress.pace(store.clock.now());
    if (pace().responsesLeft <= 1 || pace().delayMs > 0) await unlessAborted(this.#recorded(), signal);
    const { responsesLeft, delayMs } = pace();
    if (responsesLeft <= 0) {
      this.#pause("stall", "Stalled: one turn went on and on with calls that failed, repeated or only waited.");
      this.send({ type: "abort" });
    } else if (delayMs > 0) {
      const hasNews = (state: State): boolean =>
        state.goal?.phase !== "working" || readyMessages(state, this.#inFlight).some((one) => wakes(state, one));
      await until(store, hasNews, { signals: [signal, this.userInput], timeoutMs: delayMs });
    }
    store.dispatch({ type: "checkLimits" });
    if (this.is("stopping") || signal?.aborted) return undefined;
    return this.#ridingAlong(responsesLeft === 1 ? "stopSpinning" : undefined);
  }

  /** The model has stopped, or its provider has failed for good. */
  async endTurn(fault: Fault | undefined, model?: string, lastWords = ""): Promise<void> {
    const store = this.#store;
    const goal = fault ? undefined : activeGoal(store.state);
    if (goal && (goal.score || this.#progress.dependsOnFiles)) await this.#recorded();
    const hasUnrecordedWork = goal?.score && (await this.#hasUnrecordedWork());
    const idea = oneLine(lastWords, LIMITS.ideaChars) || undefined;
    this.syncReceipts();
    const objective = unreadObjective(store.state);
    // A turn in which the model has not seen the goal's wording, or its limit, is not the goal's.
    const counts = !(objective && wakes(store.state, objective)) && !this.#owesWrapUp();
    const judgement = fault ? undefined : this.#progress.endTurn();
    if (fault) store.dispatch({ type: "failTurn", fault, model });
    else if (counts && judgement)
      store.dispatch({ type: "endTurn", ...judgement, answersUser: this.isAnswering, idea, hasUnrecordedWork });
    this.send({ type: "turnEnded" });
    if (fault) return;
    this.#unrecordedTurns++;
    void this.#recorded().then(() => this.#unrecordedTurns--);
  }

  /** What is worth a new turn, now that the model has stopped. If nothing is, an active goal goes to sleep. */
  due(): Due | undefined {
    const store = this.#store;
    if (store.readOnly || !mayWake(store.state, this.is("held"))) return undefined;
    // A compaction has cut the run off between the model's wish to wait and the end of its turn.
    if (store.state.goal?.tags.includes("waitRequested"))
      store.dispatch({ type: "endTurn", ...this.#progress.endTurn() });
    if (activeGoal(store.state) || this.#agent.headless || questionBlocksQueue(store.state))
      store.dispatch({ type: "repeatQuestions" });
    const due = whatIsDue(store.state, this.#inFlight, this.snapshot.context.wasCutOff);
    if (!due) store.dispatch({ type: "sleepGoal" });
    return due && this.#sleepsThroughLimit() ? undefined : due;
  }

  /** A thread has been told when the goal's own model is back. The user's word to go on is obeyed all the same. */
  #sleepsThroughLimit(): boolean {
    const store = this.#store;
    const model = this.#agent.model();
    const goal = activeGoal(store.state);
    const { until = 0, cause = "" } =
      limitedThreads(store.state).find(({ spec }) => spec.model === model)?.backOff ?? {};
    const retryAfterMs = until - store.clock.now();
    if (!goal || goal.phase === "wrappingUp" || retryAfterMs <= LIMITS.shortBackOffMs || unreadObjective(store.state))
      return false;
    store.dispatch({ type: "wakeGoal" });
    store.dispatch({ type: "failTurn", fault: { kind: "rateLimit", message: cause, retryAfterMs }, model });
    return true;
  }

  /** Turns what is due into the message that is about to be sent. */
  say({ messages, instruction }: Due): Outgoing {
    this.#store.dispatch({ type: "wakeGoal" });
    this.markInFlight(messages);
    if (instruction === "wrapUp") this.send({ type: "wrapUpSent" });
    const images = messages.some(({ kind }) => kind === "objective") ? this.#images : [];
    return { ...compose(this.#store.state, messages, this.#wording, instruction), images };
  }

  #outlook(): ParentEvent {
    this.#store.sync();
    const { state } = this.#store;
    // A run that is starting has not announced itself yet, and a goal must not be put to sleep under it.
    if (!this.#agent.isIdle()) return { type: activeGoal(state) || state.outbox.size > 0 ? "piBusy" : "nothingDue" };
    this.syncReceipts();
    const due = this.due();
    if (!due) return { type: "nothingDue" };
    // A goal opens with a message of its own; the others join it as the run starts.
    const opening = due.messages.filter((message) => message.kind === "objective" && message.occasion === "started");
    if (opening.length > 0) return { type: "turnDue", due: { ...due, messages: opening } };
    return { type: canGather(this.#store.state, due) ? "reportsDue" : "turnDue", due };
  }

  #owesWrapUp(): boolean {
    return activeGoal(this.#store.state)?.phase === "wrappingUp" && !this.snapshot.matches({ reply: "wrapUp" });
  }

  /** What to add to a request that will be made anyway. */
  #ridingAlong(warning?: "stopSpinning"): Outgoing | undefined {
    if (this.#store.readOnly) return undefined;
    const messages = readyMessages(this.#store.state, this.#inFlight);
    const instruction = this.#owesWrapUp() ? "wrapUp" : warning;
    return messages.length > 0 || instruction ? this.say({ messages, instruction }) : undefined;
  }

  #pause(cause: PauseCause, reason: string): void {
    if (activeGoal(this.#store.state)) this.#store.dispatch({ type: "pauseGoal", cause, reason });
  }

  #stopForUser(threadIds: readonly string[]): void {
    this.#pause("user", "The turn was aborted.");
    // The goal's own threads are stopping already, and come back with it.
    const others = threadIds.filter((id) => this.#store.state.threads.get(id)?.stoppedBy === undefined);
    this.#store.dispatch({ type: "interrupt", threadIds: others, by: "user", reason: "The user aborted the turn." });
  }

  #failStart(): void {
    this.send({ type: "startFailed" });
    this.#pause("error", "Pi did not start the next turn. Check the model and its login.");
  }

  #endWaits(): void {
    this.#userInput.abort();
    this.#userInput = new AbortController();
  }

  #follow({ events, before, restored, halted }: Change): void {
    if (restored?.restore === "moved") this.send({ type: "hold" });
    if (halted && activeGoal(before)) this.send({ type: "abort" });
    for (const event of events) {
      const isCutOff =
        event.type === "goal.cleared" ||
        (event.type === "goal.paused" && (event.cause === "user" || event.cause === "overrun"));
      if (event.type === "goal.backed_off") this.send({ type: "backedOff" });
      else if (isCutOff && activeGoal(before)) this.halt();
      else if (stopsGoal(event) && activeGoal(before)) {
        this.send({ type: "goalEnded" });
        // The report of some other thread would set the model to work again, with no goal to limit it.
        if (event.type !== "goal.completed") this.send({ type: "hold" });
      } else if (event.type === "checkpoint.taken") {
        const isNewState = event.by === "goal" && !before.checkpoints.some(({ tree }) => tree === event.tree);
        if (isNewState && this.#unrecordedTurns === 0)
          this.#progress.observeFiles(`${event.files} ${formatLines(event)}`);
      } else if (event.type === "goal.trial_ended") this.#progress.trialEnded();
      else if (activatesGoal(event)) {
        this.#progress = new TurnProgress();
        this.send({ type: "goalActivated" });
      }
    }
    this.send({ type: "changed" });
  }
}
