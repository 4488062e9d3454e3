import { chmodSync, rmSync, writeFileSync } from "node:fs";
import type { AssistantMessage, ToolResultMessage } from "@earendil-works/pi-ai";
import type {
  AfterProviderResponseEvent,
  AgentSession,
  AgentSessionEvent,
  Extension,
  ToolCallEvent,
  ToolResultEvent,
} from "@earendil-works/pi-coding-agent";
import { RepetitionWatch } from "../../machines/repetition.ts";
import type { LaunchEvent, Outcome } from "../../machines/thread/decide-launch.ts";
import type { DesiredState } from "../../machines/wanted.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip } from "../../reducers/text.ts";
import { summarizeCalls } from "../log/calls.ts";
import { messageOf } from "../os/text.ts";
import { beforeEachRequest, shutDown } from "../pi/child-session.ts";
import { send } from "./channel.ts";
import { gitReadTool } from "./git-read.ts";
import { Meter } from "./meter.ts";
import { outcomeOf } from "./outcome.ts";
import { ProgressReporter } from "./progress.ts";
import { type Launch, reportFile, type SavedOutcome, savedOutcomeFile } from "./protocol.ts";
import { NOTE_PREFIX, ReportBuilder } from "./report-builder.ts";
import { createChildSession } from "./session.ts";
import { Steering } from "./steering.ts";
import { ToolGate } from "./tool-gate.ts";
import { openTranscript, type SteerMark } from "./transcript.ts";
import { childUi } from "./ui.ts";
import { ChildWorktree } from "./worktree.ts";

const PRIVATE = { mode: 0o600 };
const GO_ON = "[Automatic] You were cut off. Carry on with your task.";
const WRAP_UP = "Your time is nearly up. Finish the step you are on, then report what is done and what is left.";
const NOTE_REQUEST = `Begin your next message with one line, "${NOTE_PREFIX} <where you are>", and keep working.`;

/** One launch of one child, from its launch to its outcome. */
export class ChildLaunch {
  readonly gate: ToolGate;
  readonly #launch: Launch;
  readonly #progress: ProgressReporter;
  readonly #worktree: ChildWorktree | undefined;
  readonly #meter: Meter;
  readonly #steering = new Steering((event) => this.#tell(event));
  readonly #report = new ReportBuilder();
  readonly #watch = new RepetitionWatch();
  #session: AgentSession | undefined;
  #hold: PromiseWithResolvers<void> | undefined;
  #last: AssistantMessage | undefined;
  #headers: Record<string, string> = {};
  #wrapUp: "no" | "due" | "said" = "no";
  #answered = 0;
  #missingTools: string[] | undefined;

  constructor(launch: Launch) {
    this.#launch = launch;
    this.#progress = new ProgressReporter(launch);
    this.#meter = new Meter(launch);
    this.#worktree = launch.worktree && new ChildWorktree(launch.worktree);
    this.gate = new ToolGate(launch, this.#progress, this.#worktree);
    this.gate.stopped.addEventListener("abort", () => {
      this.#hold?.resolve();
      void this.#session?.abort();
    });
    this.update(launch.desired);
  }

  update({ stop, hold, wrapUp, steers }: DesiredState): void {
    if (stop) this.gate.stop("It was stopped.");
    else this.#steering.receive(steers);
    if (wrapUp && this.#wrapUp === "no") this.#wrapUp = "due";
    if (!hold) this.#hold?.resolve();
    this.#hold = hold ? (this.#hold ?? Promise.withResolvers()) : undefined;
  }

  /** The parent is gone. A reply or a tool in flight may finish; a wait for the parent never would. */
  leave(): void {
    this.gate.close("Its parent ended.");
    if (this.#hold || this.#steering.isAsking || this.#launch.relay) this.gate.stop("");
  }

  /** Runs the child until it settles, and leaves the outcome on disk too. Never throws. */
  async run(): Promise<Outcome> {
    const crash = await this.#work().then(() => undefined, messageOf);
    await Promise.all([this.#progress.finish(), this.#worktree?.finish()]);
    const missing = this.#missingTools?.length
      ? `These tools did not load in the child: ${this.#missingTools.join(", ")}.`
      : undefined;
    const outcome = outcomeOf(this.#launch, {
      builder: this.#report,
      progress: this.#progress,
      last: this.#last,
      headers: this.#headers,
      responses: this.#answered,
      stoppedBecause: this.gate.closedBecause,
      crash: missing ?? crash,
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
    return outcome;
  }

  async dispose(): Promise<void> {
    if (this.#session) await shutDown(this.#session);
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
    await this.#worktree?.setUp(this.#progress, launch.piSettings.shellPath, this.gate.stopped, (text) =>
      this.#steering.remind(text),
    );
    this.#progress.begin();
    // Extensions take the process's folder for the project.
    if (launch.extensions.length > 0) process.chdir(launch.cwd);
    const handlers: Extension["handlers"] = new Map();
    handlers.set("tool_call", [(event) => this.gate.beforeCall(event as ToolCallEvent)]);
    handlers.set("tool_result", [(event) => this.gate.afterCall(event as ToolResultEvent)]);
    handlers.set("after_provider_response", [
      async (event) => void this.#noteHeaders(event as AfterProviderResponseEvent),
    ]);
    const session = await createChildSession(launch, manager, handlers, [gitReadTool, this.#steering.askParentTool()]);
    this.#session = session;
    session.subscribe((event) => this.#observe(event));
    beforeEachRequest(session, () => this.#beforeRequest(session));
    const silent = session.extensionRunner.getUIContext();
    await session.bindExtensions({
      mode: launch.hasUI ? "rpc" : "print",
      uiContext: launch.hasUI ? childUi(silent, launch.threadId, this.gate.stopped) : undefined,
    });
    // An extension may hold its tools back until they are asked for.
    if (launch.extensions.length > 0) session.setActiveToolsByName(launch.tools);
    this.#steering.open(session, readSteerIds);
    if (!this.gate.closedBecause) await session.prompt(hasTask ? GO_ON : launch.task, { expandPromptTemplates: false });
  }

  async #beforeRequest(session: AgentSession): Promise<void> {
    if (!this.#last) chmodSync(this.#launch.transcript, PRIVATE.mode);
    await this.#hold?.promise;
    this.#missingTools ??= this.#launch.tools.filter((tool) => !session.getActiveToolNames().includes(tool));
    if (this.#missingTools.length > 0) throw new Error("A tool is missing.");
    const cause = this.gate.closedBecause ?? this.#meter.spentLimit;
    if (cause) this.gate.stop(cause);
  }

  #noteHeaders({ headers }: AfterProviderResponseEvent): void {
    this.#headers = headers;
  }

  #observe(event: AgentSessionEvent): void {
    const { provider, id: model } = this.#launch.model;
    if (event.type === "message_update" && event.message.role === "assistant")
      this.#progress.spoke(event.message, true);
    else if (event.type === "tool_execution_end") this.gate.callEnded(event.toolCallId, event.isError);
    else if (event.type === "compaction_end" && event.result?.usage)
      this.#meter.charge({ provider, model, usage: event.result.usage });
    else if (event.type === "turn_end" && event.message.role === "assistant")
      this.#afterTurn(event.message, event.toolResults);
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
    this.#last = message;
    this.#progress.spoke(message, false);
    const note = this.#report.add(message);
    if (note === undefined) return;
    this.#tell({ kind: "noted", note: clip(note, LIMITS.noteChars) });
    if (stopReason === "stop" && !this.#report.final) this.#steering.remind("Noted. Carry on with your task.");
  }

  #afterTurn(message: AssistantMessage, results: ToolResultMessage[]): void {
    if (results.length === 0) return;
    this.#watch.observe(summarizeCalls(message, results));
    const loop = this.#watch.isEndless
      ? `It kept repeating calls that got it nowhere: ${this.#progress.trace}`
      : undefined;
    if (loop) this.gate.stop(loop);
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
