import {
  isToolCallEventType,
  type ToolCallEvent,
  type ToolCallEventResult,
  type ToolResultEvent,
} from "@earendil-works/pi-coding-agent";
import { runHooks } from "../hooks/hook.ts";
import { isInside, toolPath } from "../os/paths.ts";
import { send } from "./channel.ts";
import type { ProgressReporter } from "./progress.ts";
import type { Launch } from "./protocol.ts";

/** Sees every tool call of one child: it runs the hooks, and makes a stop safe. */
export class ToolGate {
  readonly #launch: Launch;
  readonly #progress: ProgressReporter;
  readonly #admitted = new Map<string, ToolCallEvent>();
  readonly #stopped = new AbortController();
  #closedBecause: string | undefined;
  #stopping = false;

  constructor(launch: Launch, progress: ProgressReporter) {
    this.#launch = launch;
    this.#progress = progress;
  }

  /** Aborts once a stop has been asked for and no writing tool is left running. */
  get stopped(): AbortSignal {
    return this.#stopped.signal;
  }

  get closedBecause(): string | undefined {
    return this.#closedBecause;
  }

  /** No further tool starts. A request in flight may still finish. */
  close(cause: string): void {
    this.#closedBecause ??= cause;
  }

  stop(cause: string): void {
    this.close(cause);
    this.#stopping = true;
    const writing = [...this.#admitted.values()].some(({ toolName }) => this.#launch.writingTools.includes(toolName));
    if (!writing) this.#stopped.abort();
  }

  async beforeCall(call: ToolCallEvent): Promise<ToolCallEventResult | undefined> {
    const { toolName, input } = call;
    const hooks = this.#closedBecause ? undefined : this.#launch.hooks;
    const [failure] = await runHooks(hooks, "tool_call", toolName, input, this.stopped);
    if (this.#launch.writingTools.includes(toolName)) await this.#progress.scanned;
    if (this.#closedBecause) return { block: true, terminate: true, reason: "Not run: this thread was stopped." };
    const reason = failure ?? this.#leavesWorktree(call);
    if (reason) return { block: true, reason };
    this.#admitted.set(call.toolCallId, call);
    this.#progress.callStarted(call.toolCallId, toolName, { ...input });
    return undefined;
  }

  async afterCall({ toolName, input, isError }: ToolResultEvent): Promise<void> {
    const failures = await runHooks(this.#launch.hooks, "tool_result", toolName, { input, isError }, this.stopped);
    for (const text of failures) send({ type: "notice", threadId: this.#launch.threadId, text, level: "warning" });
  }

  /** A task often names files by their paths in the checkout, which a child in a worktree must not follow. */
  #leavesWorktree(call: ToolCallEvent): string | undefined {
    const { offLimits, cwd } = this.#launch;
    if (!offLimits || !(isToolCallEventType("edit", call) || isToolCallEventType("write", call))) return undefined;
    const path = toolPath(cwd, call.input.path);
    if (!isInside(offLimits, path) || isInside(cwd, path)) return undefined;
    return `${offLimits} is the user's checkout. Change the same file in your worktree, ${cwd}, instead.`;
  }

  callEnded(id: string, failed: boolean): void {
    const call = this.#admitted.get(id);
    if (call) this.#progress.callEnded(id, call.toolName, { ...call.input }, failed);
    this.#admitted.delete(id);
    if (this.#stopping) this.stop("");
  }
}
