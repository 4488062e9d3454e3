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
import type { Outcome, RunNews } from "../../machines/decide-run.ts";
import { RepetitionWatch } from "../../machines/repetition.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip } from "../../reducers/text.ts";
import { summarizeCalls } from "../calls.ts";
import { messageOf } from "../session.ts";
import { send } from "./channel.ts";
import { ChildGate } from "./child-gate.ts";
import { ChildMail } from "./child-mail.ts";
import { ChildMeter } from "./child-meter.ts";
import { ChildProgress } from "./child-progress.ts";
import { createChildSession } from "./child-session.ts";
import { childUi } from "./child-ui.ts";
import { ChildWords, NOTE_PREFIX } from "./child-words.ts";
import { gitReadTool } from "./git-read.ts";
import { judge } from "./judge.ts";
import { type Launch, type Orders, type Remains, remainsFile, reportFile } from "./protocol.ts";
import { openTranscript } from "./transcript.ts";
import { setUpWorktree } from "./worktree-setup.ts";

const PRIVATE = { mode: 0o600 };
const GO_ON = "[Automatic] You were cut off. Carry on with your task.";
const WRAP_UP = "Your time is nearly up. Finish the step you are on, then report what is done and what is left.";
const NOTE_REQUEST = `Begin your next message with one line, "${NOTE_PREFIX} <where you are>", and keep working.`;

/** One leg of one child, from its launch to its outcome. */
export class ChildRun {
  readonly gate: ChildGate;
  readonly #launch: Launch;
  readonly #progress: ChildProgress;
  readonly #meter: ChildMeter;
  readonly #mail = new ChildMail((news) => this.#tell(news));
  readonly #words = new ChildWords();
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
    this.#progress = new ChildProgress(launch);
    this.#meter = new ChildMeter(launch);
    this.gate = new ChildGate(launch, this.#progress);
    this.gate.stopped.addEventListener("abort", () => {
      this.#hold?.resolve();
      void this.#session?.abort();
    });
    this.order(launch.orders);
  }

  order({ stop, hold, wrapUp, steers }: Orders): void {
    if (stop) this.gate.stop("It was stopped.");
    else this.#mail.receive(steers);
    if (wrapUp && this.#wrapUp === "no") this.#wrapUp = "due";
    if (!hold) this.#hold?.resolve();
    this.#hold = hold ? (this.#hold ?? Promise.withResolvers()) : undefined;
  }

  /** The parent is gone. A reply or a tool in flight may finish; a wait for the parent never would. */
  leave(): void {
    this.gate.close("Its parent ended.");
    if (this.#hold || this.#mail.isAsking || this.#launch.relay) this.gate.stop("");
  }

  /** Runs the child until it settles, and leaves the outcome on disk too. Never throws. */
  async run(): Promise<Outcome> {
    const crash = await this.#work().then(() => undefined, messageOf);
    await this.#progress.finish();
    const missing = this.#missingTools?.length
      ? `These tools did not load in the child: ${this.#missingTools.join(", ")}.`
      : undefined;
    const outcome = judge(this.#launch, {
      words: this.#words,
      progress: this.#progress,
      last: this.#last,
      headers: this.#headers,
      responses: this.#answered,
      stoppedBecause: this.gate.closedBecause,
      crash: missing ?? crash,
    });
    const { transcript, used } = this.#launch;
    const remains: Remains = {
      report: outcome.kind === "completed" ? outcome.report : undefined,
      steerIds: [...this.#mail.read],
      turnsBefore: used.turns,
      charges: this.#meter.charges,
    };
    try {
      if (outcome.report.text.length < outcome.report.chars)
        writeFileSync(reportFile(transcript), this.#words.report, PRIVATE);
      writeFileSync(remainsFile(transcript), JSON.stringify(remains), PRIVATE);
    } catch {
      // The parent still gets the outcome; only recovery after a crash needs these files.
    }
    return outcome;
  }

  /** `dispose` alone would not tell the child's extensions to stop their timers and servers. */
  async dispose(): Promise<void> {
    await this.#session?.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
    this.#session?.dispose();
  }

  async #work(): Promise<void> {
    const launch = this.#launch;
    const { manager, soFar, readSteerIds } = openTranscript(launch);
    const hasTask = soFar.some((entry) => entry.type === "message" && entry.message.role === "user");
    for (const entry of soFar) {
      if (entry.type === "custom_message" && String(entry.content).includes(NOTE_REQUEST))
        this.#words.expectsNotes = true;
      if (entry.type === "message" && entry.message.role === "assistant") this.#words.add(entry.message);
    }
    // An earlier leg's remains would be taken for this one's.
    if (soFar.length > 0) rmSync(remainsFile(launch.transcript), { force: true });
    await setUpWorktree(launch, this.#progress, this.gate.stopped);
    this.#progress.begin();
    // Extensions take the process's folder for the project.
    if (launch.extensions.length > 0) process.chdir(launch.cwd);
    const handlers: Extension["handlers"] = new Map();
    handlers.set("tool_call", [(event) => this.gate.beforeCall(event as ToolCallEvent)]);
    handlers.set("tool_result", [(event) => this.gate.afterCall(event as ToolResultEvent)]);
    handlers.set("after_provider_response", [
      async (event) => void this.#noteHeaders(event as AfterProviderResponseEvent),
    ]);
    const session = await createChildSession(launch, manager, handlers, [gitReadTool, this.#mail.askParentTool()]);
    this.#session = session;
    session.subscribe((event) => this.#observe(event));
    const transform = session.agent.transformContext;
    session.agent.transformContext = async (messages, signal) => {
      await this.#beforeRequest(session);
      return transform ? transform(messages, signal) : messages;
    };
    const silent = session.extensionRunner.getUIContext();
    await session.bindExtensions({
      mode: launch.hasUI ? "rpc" : "print",
      uiContext: launch.hasUI ? childUi(silent, launch.threadId, this.gate.stopped) : undefined,
    });
    // An extension may hold its tools back until they are asked for.
    if (launch.extensions.length > 0) session.setActiveToolsByName(launch.tools);
    this.#mail.open(session, readSteerIds);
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
      if (message.role === "custom" || message.role === "toolResult") this.#mail.markRead(message.details);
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
    const note = this.#words.add(message);
    if (note === undefined) return;
    this.#tell({ kind: "noted", note: clip(note, LIMITS.noteChars) });
    if (stopReason === "stop" && !this.#words.final) this.#mail.remind("Noted. Carry on with your task.");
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
      this.#mail.remind(WRAP_UP);
    } else if (this.#meter.takeNoteTurn()) {
      this.#words.expectsNotes = true;
      this.#mail.remind(NOTE_REQUEST);
    }
  }

  #tell(news: RunNews): void {
    send({ type: "news", runId: this.#launch.runId, news });
  }
}
