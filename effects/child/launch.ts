import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AssistantMessage, SimpleStreamOptions, ToolResultMessage } from "@earendil-works/pi-ai";
import type {
  AgentSession,
  AgentSessionEvent,
  BeforeProviderHeadersEvent,
  Extension,
  SessionManager,
  ToolCallEvent,
  ToolResultEvent,
} from "@earendil-works/pi-coding-agent";
import type { LaunchEvent, Outcome } from "../../machines/thread/decide-launch.ts";
import type { DesiredState } from "../../machines/wanted.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, nameList, oneLine } from "../../reducers/text.ts";
import { messageOf } from "../os/text.ts";
import { adaptRequests, afterEachResponse, beforeEachRequest, shutDown } from "../pi/child-session.ts";
import type { Clues } from "../providers/fault.ts";
import { gatherClues } from "../providers/fault.ts";
import { send } from "./channel.ts";
import { Fork } from "./fork.ts";
import { gitReadTool } from "./git-read.ts";
import { Meter } from "./meter.ts";
import type { Relayed } from "./models.ts";
import { modelAccess, RELAY_API } from "./models.ts";
import { outcomeOf } from "./outcome.ts";
import { Pacing } from "./pacing.ts";
import { stopBackgroundJobs } from "./process-groups.ts";
import { ProgressReporter } from "./progress.ts";
import { type Launch, reportFile, type SavedOutcome, savedOutcomeFile } from "./protocol.ts";
import { NOTE_PREFIX, ReportBuilder } from "./report-builder.ts";
import { createChildSession } from "./session.ts";
import { STEER_TYPE, Steering } from "./steering.ts";
import { ToolGate } from "./tool-gate.ts";
import { GO_ON, openTranscript, pinnedText, type SteerMark } from "./transcript.ts";
import { childUi } from "./ui.ts";
import { verdictTool } from "./verdict.ts";
import { ChildWorktree } from "./worktree.ts";

/** How long an extension may take to shut down, or a forced child to write its outcome. */
export const TIDY_UP_MS = 500;
const PRIVATE = { mode: 0o600 };
const NO_PROGRESS =
  "You are making no progress: no file has changed and no new call has succeeded. Once more, and you are stopped. Try something else, or report what stands in the way. To wait for something, use one command that waits.";
const EMPTY_REPLY = "Your reply was empty. Carry on with your task, or give your report if it is done.";
const WRAP_UP = "Your time is nearly up. Finish the step you are on, then report what is done and what is left.";
const NOTE_REQUEST = `Begin your next message with one line, "${NOTE_PREFIX} <where you are>", and keep working.`;

/** Puts what a summary may have lost right behind it. */
function withPinned(messages: AgentMessage[], manager: SessionManager): AgentMessage[] {
  const summary = messages.findIndex(({ role }) => role === "compactionSummary");
  const content = summary < 0 ? undefined : pinnedText(manager.getBranch());
  return content ? messages.toSpliced(summary + 1, 0, { role: "user", content, timestamp: 0 }) : messages;
}

/** One launch of one child, from its launch to its outcome. */
export class ChildLaunch {
  readonly gate: ToolGate;
  readonly #launch: Launch;
  readonly #progress: ProgressReporter;
  readonly #worktree: ChildWorktree | undefined;
  readonly #meter: Meter;
  readonly #steering = new Steering((event) => this.#tell(event));
  readonly #report = new ReportBuilder();
  readonly #pacing: Pacing;
  readonly #fork: Fork | undefined;
  #session: AgentSession | undefined;
  #hold: PromiseWithResolvers<void> | undefined;
  #last: AssistantMessage | undefined;
  /** Those of the latest request, which may be a summary's, and those of `#last`. */
  #gathered: Clues = {};
  #clues: Clues = {};
  #wrapUp: "no" | "due" | "said" = "no";
  #answered = 0;
  #emptyReplies = 0;
  #mustMoveOn = false;
  #hasMovedOn = false;
  /** How long to hold the next request back, and what ends that early. */
  #delay: { ms: number; end: AbortController } | undefined;
  #missingTools: string[] | undefined;

  constructor(launch: Launch) {
    this.#launch = launch;
    this.#progress = new ProgressReporter(launch);
    this.#meter = new Meter(launch);
    this.#pacing = new Pacing(launch);
    this.#fork = launch.inherited && new Fork(launch);
    this.#worktree = launch.worktree && new ChildWorktree(launch.worktree);
    this.gate = new ToolGate(launch, this.#progress, this.#worktree);
    this.gate.stopped.addEventListener("abort", () => {
      this.#hold?.resolve();
      this.#delay?.end.abort();
      void this.#session?.abort();
    });
    this.update(launch.desired);
  }

  update({ stop, hold, moveOn = false, wrapUp, steers }: DesiredState): void {
    if (stop) this.gate.stop("It was stopped.");
    else this.#steering.receive(steers);
    if (stop || wrapUp || steers.length > 0) this.#delay?.end.abort();
    if (steers.length > 0) this.#pacing.progressed();
    if (wrapUp && this.#wrapUp === "no") this.#wrapUp = "due";
    this.#mustMoveOn = moveOn;
    if (!hold || moveOn) this.#hold?.resolve();
    this.#hold = hold && !moveOn ? (this.#hold ?? Promise.withResolvers()) : undefined;
  }

  /** The parent is gone. A reply or a tool in flight may finish; a wait for the parent never would. */
  leave(): void {
    this.gate.close("Its parent ended.");
    if (this.#hold || this.#delay || this.#steering.isAsking || this.#launch.relay) this.gate.stop("");
  }

  /** Runs the child until it settles, and leaves the outcome on disk too. Never throws. */
  async run(): Promise<Outcome> {
    const crash = await this.#work().then(() => undefined, messageOf);
    await Promise.all([this.#progress.finish(), this.#worktree?.finish()]);
    const notes = await this.#endJobs();
    const missing = this.#missingTools?.length
      ? `These tools did not load in the child: ${this.#missingTools.join(", ")}.`
      : undefined;
    const outcome = outcomeOf(this.#launch, {
      builder: this.#report,
      progress: this.#progress,
      last: this.#last,
      clues: this.#clues,
      responses: this.#answered,
      stoppedBecause: this.gate.closedBecause,
      hasMovedOn: this.#hasMovedOn,
      crash: missing ?? crash,
      notes,
    });
    const { transcript, used } = this.#launch;
    const saved: SavedOutcome = {
      report: outcome.kind === "completed" ? outcome.report : undefined,
      steerIds: [...this.#steering.read],
      turnsBefore: used.turns,
      charges: this.#meter.charges,
    };
    try {
      if (outcome.report.text.length < outcome.report.chars)
        writeFileSync(reportFile(transcript), this.#report.report, PRIVATE);
      writeFileSync(savedOutcomeFile(transcript), JSON.stringify(saved), PRIVATE);
    } catch {
      // The parent still gets the outcome; only recovery after a crash needs these files.
    }
    // After the outcome, so that siblings which wait for the cache first hear of a limit that this one has met.
    setImmediate(() => this.#fork?.responseBegan());
    return outcome;
  }

  /** Ends the session and, for a writer, which has the host to itself, its background jobs. Returns what to tell the parent. */
  async #endJobs(): Promise<string[] | undefined> {
    const session = this.#session;
    if (session) await Promise.race([shutDown(session).catch(() => {}), sleep(TIDY_UP_MS)]);
    const jobs = this.#launch.writingTools.length > 0 ? await stopBackgroundJobs() : [];
    if (jobs.length === 0) return undefined;
    const list = nameList(
      jobs.map((job) => `\`${oneLine(job, 120)}\``),
      jobs.length,
      10,
    );
    try {
      session?.sessionManager.appendCustomMessageEntry(
        STEER_TYPE,
        `[Automatic] Your background jobs were ended: ${list}`,
        true,
      );
    } catch {
      // The disk is full. The parent still hears of it.
    }
    return [`Its background jobs were ended with it, so they no longer run: ${list}`];
  }

  async #work(): Promise<void> {
    const launch = this.#launch;
    const { manager, soFar, readSteerIds } = openTranscript(launch);
    const hasTask = soFar.some((entry) => entry.type === "message" && entry.message.role === "user");
    for (const entry of soFar) {
      if (entry.type === "custom_message" && (entry.details as SteerMark | undefined)?.asksForNote)
        this.#report.expectsNotes = true;
      if (entry.type === "message" && entry.message.role === "assistant") this.#report.add(entry.message);
    }
    // An earlier launch's outcome would be taken for this one's.
    if (soFar.length > 0) rmSync(savedOutcomeFile(launch.transcript), { force: true });
    await this.#worktree?.setUp(this.#progress, launch.piSettings, this.gate.stopped, (text) =>
      this.#steering.remind(text),
    );
    this.#progress.begin();
    // Extensions take the process's folder for the project.
    if (launch.extensions.length > 0) process.chdir(launch.cwd);
    const handlers: Extension["handlers"] = new Map();
    handlers.set("tool_call", [(event) => this.gate.beforeCall(event as ToolCallEvent)]);
    handlers.set("tool_result", [(event) => this.gate.afterCall(event as ToolResultEvent)]);
    handlers.set("before_provider_headers", [
      (event) =>
        this.gate.guards.addHeaders((event as BeforeProviderHeadersEvent).headers, session.model?.api === RELAY_API),
    ]);
    const session = await createChildSession(launch, await modelAccess(launch), manager, handlers, [
      gitReadTool,
      this.#steering.askParentTool(),
      verdictTool((approved, reasons) => this.#report.conclude(approved, reasons)),
    ]);
    this.#session = session;
    session.subscribe((event) => this.#observe(event));
    adaptRequests(session, (options) => this.#withClues(this.gate.guards.adapt(this.#fork?.adapt(options) ?? options)));
    afterEachResponse(session, (message, results) => this.#afterTurn(message, results));
    beforeEachRequest(session, async (messages) => {
      const shaped = (await this.#fork?.beforeRequest(messages, this.gate.stopped)) ?? messages;
      await this.#beforeRequest(session);
      return withPinned(shaped, manager);
    });
    const silent = session.extensionRunner.getUIContext();
    await session.bindExtensions({
      mode: launch.hasUI ? "rpc" : "print",
      uiContext: launch.hasUI ? childUi(silent, launch.threadId, this.gate.stopped) : undefined,
    });
    // An extension may hold its tools back until they are asked for.
    if (launch.extensions.length > 0) session.setActiveToolsByName(launch.tools);
    await this.#worktree?.checkShell(session, launch.cwd, this.gate.stopped);
    this.#steering.open(session, readSteerIds);
    if (!this.gate.closedBecause) await session.prompt(hasTask ? GO_ON : launch.task, { expandPromptTemplates: false });
  }

  async #beforeRequest(session: AgentSession): Promise<void> {
    if (!this.#last) chmodSync(this.#launch.transcript, PRIVATE.mode);
    if (this.#delay) await sleep(this.#delay.ms, undefined, this.#delay.end).catch(() => {});
    this.#delay = undefined;
    if (this.#last) await this.gate.guards.beforeRequest();
    await this.#hold?.promise;
    this.#hasMovedOn ||= this.#mustMoveOn && !this.gate.closedBecause;
    if (this.#hasMovedOn) this.gate.stop("Its model is at its limit.");
    this.#missingTools ??= this.#launch.tools.filter((tool) => !session.getActiveToolNames().includes(tool));
    if (this.#missingTools.length > 0) throw new Error("A tool is missing.");
    const cause = this.gate.closedBecause ?? this.#meter.spentLimit;
    if (cause) this.gate.stop(cause);
  }

  #withClues(options: SimpleStreamOptions): SimpleStreamOptions & Relayed {
    const clues: Clues = {};
    this.#gathered = clues;
    return { ...gatherClues(options, clues), onClues: (relayed) => Object.assign(clues, relayed) };
  }

  #observe(event: AgentSessionEvent): void {
    const { provider, id: model } = this.#launch.model;
    if (event.type === "message_update") this.#fork?.responseBegan();
    if (event.type === "compaction_end" && event.reason === "overflow") this.#clues.compaction = event.errorMessage;
    if (event.type === "message_update" && event.message.role === "assistant")
      this.#progress.spoke(event.message, true);
    else if (event.type === "tool_execution_update") this.#progress.callPrinted(event.toolCallId, event.partialResult);
    else if (event.type === "tool_execution_end") this.gate.callEnded(event.toolCallId, event.isError);
    else if (event.type === "compaction_end" && event.result?.usage)
      this.#meter.charge({ provider, model, usage: event.result.usage });
    else if (event.type === "message_end") {
      const { message } = event;
      if (message.role === "assistant") this.#afterResponse(message);
      if (message.role === "custom" || message.role === "toolResult") this.#steering.markRead(message.details);
      if (message.role === "toolResult" && message.usage) this.#meter.charge({ provider, model, usage: message.usage });
    }
  }

  #afterResponse(message: AssistantMessage): void {
    const { provider, model, usage, stopReason } = message;
    const answered = stopReason !== "error" && stopReason !== "aborted";
    if (answered || usage.totalTokens > 0) this.#meter.charge({ provider, model, usage });
    if (answered) this.#answered++;
    if (answered) this.#fork?.responseBegan();
    this.#last = message;
    this.#clues = { ...this.#gathered };
    this.#pacing.replied();
    this.#progress.spoke(message, false);
    const note = this.#report.add(message);
    const isEmpty =
      stopReason === "stop" && !this.#report.final && !message.content.some(({ type }) => type === "toolCall");
    // An empty first reply loses no work.
    const owesReport = isEmpty && this.#answered > 1 && note === undefined && this.#report.approved === undefined;
    // Counted over the whole launch, so that a call between two empty replies cannot keep it going.
    if (owesReport && ++this.#emptyReplies <= LIMITS.malformedRetries) this.#steering.remind(EMPTY_REPLY);
    if (note === undefined) return;
    this.#tell({ kind: "noted", note: clip(note, LIMITS.noteChars) });
    if (stopReason === "stop" && !this.#report.final) this.#steering.remind("Noted. Carry on with your task.");
  }

  async #afterTurn(message: AssistantMessage, results: readonly ToolResultMessage[]): Promise<void> {
    if (results.length === 0 || this.#report.approved !== undefined) return;
    const { responsesLeft, delayMs } = await this.#pacing.afterCalls(message, results);
    if (delayMs > 0 && this.#wrapUp === "no") this.#delay = { ms: delayMs, end: new AbortController() };
    if (responsesLeft <= 0) this.gate.stop(`It kept repeating calls that got it nowhere: ${this.#progress.trace}`);
    else if (responsesLeft === 1) this.#steering.remind(NO_PROGRESS);
    else if (this.#wrapUp === "due" || this.#meter.isLastTurn) {
      this.#wrapUp = "said";
      this.#steering.remind(WRAP_UP);
    } else if (this.#meter.takeNoteTurn()) {
      this.#report.expectsNotes = true;
      this.#steering.remind(NOTE_REQUEST, { asksForNote: true });
    }
  }

  #tell(event: LaunchEvent): void {
    send({ type: "event", launchId: this.#launch.launchId, event });
  }
}
