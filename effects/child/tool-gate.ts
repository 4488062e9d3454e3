import { randomUUID } from "node:crypto";
import type { ToolCallEvent, ToolCallEventResult, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import type { GuardedResult } from "../guards/tool-guards.ts";
import { guardCall, runHooks } from "../hooks/hook.ts";
import { watchForJobs } from "../os/owned.ts";
import { isInside, toolPath } from "../os/paths.ts";
import { ASK_PARENT, VERDICT } from "../roles/tool-names.ts";
import { requestFromParent, send } from "./channel.ts";
import { filesNamedBy } from "./named-files.ts";
import { ParentGuards } from "./parent-guards.ts";
import type { ProgressReporter } from "./progress.ts";
import type { Launch } from "./protocol.ts";
import { ReadTracker } from "./read-tracker.ts";
import type { ChildWorktree } from "./worktree.ts";

/** They only speak to the parent, and a child must always be able to. */
const UNGUARDED = [ASK_PARENT, VERDICT];

interface Admitted {
  call: ToolCallEvent;
  /** What is left to do when its result is in. */
  afterwards: Array<(() => unknown) | undefined>;
  leftJob(): boolean;
}

/** Sees every tool call of one child: it has the guards and hooks judge it, keeps the user's files safe, and makes a stop safe. */
export class ToolGate {
  readonly guards: ParentGuards;
  readonly #launch: Launch;
  readonly #progress: ProgressReporter;
  readonly #worktree: ChildWorktree | undefined;
  readonly #reads = new ReadTracker();
  readonly #admitted = new Map<string, Admitted>();
  readonly #stopped = new AbortController();
  #closedBecause: string | undefined;
  #stopping = false;

  constructor(launch: Launch, progress: ProgressReporter, worktree: ChildWorktree | undefined) {
    this.#launch = launch;
    this.#progress = progress;
    this.#worktree = worktree;
    this.guards = new ParentGuards(launch, this.stopped);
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
    if (![...this.#admitted.values()].some(({ call }) => this.#writes(call.toolName))) this.#stopped.abort();
  }

  async beforeCall(call: ToolCallEvent): Promise<ToolCallEventResult | undefined> {
    const { toolName, toolCallId, input } = call;
    const refusal = (await this.#judge(call)) ?? (await this.#judgeAsReads(call));
    if (refusal && !this.#closedBecause) return refusal;
    const path = this.#fileOf(call);
    const isWriting = this.#writes(toolName) && !this.#closedBecause;
    if (isWriting || path) await this.#worktree?.readyFor(path);
    const afterwards = isWriting ? await this.#beforeWriting(call, path) : [];
    if (this.#closedBecause) return { block: true, terminate: true, reason: "Not run: this thread was stopped." };
    const reason = this.#refuseWrite(toolName, path);
    if (reason) return { block: true, reason };
    // Before the read, so that a change made during it counts as unseen.
    if (toolName === "read" && path) this.#reads.see(path);
    this.#admitted.set(toolCallId, { call, afterwards, leftJob: watchForJobs(Object(input)) });
    this.#progress.callStarted(toolCallId, toolName, { ...input });
    return undefined;
  }

  async afterCall(result: ToolResultEvent): Promise<GuardedResult | undefined> {
    const { toolName, toolCallId, input, isError } = result;
    const { cwd, threadId } = this.#launch;
    const hooks = this.#launch.hooks && { ...this.#launch.hooks, cwd };
    const path = this.#fileOf(result);
    if (path && !isError && this.#writes(toolName)) this.#worktree?.noteWritten(path);
    const failures = await runHooks(hooks, "tool_result", toolName, { input, isError }, this.stopped, (work) =>
      this.#inSpan(work),
    );
    for (const text of failures) send({ type: "notice", threadId, text, level: "warning" });
    for (const step of this.#admitted.get(toolCallId)?.afterwards ?? []) await step?.();
    return this.guards.screen(result);
  }

  callEnded(id: string, failed: boolean): void {
    const { call, leftJob } = this.#admitted.get(id) ?? {};
    if (call) this.#progress.callEnded(id, call.toolName, { ...call.input }, failed);
    this.#admitted.delete(id);
    this.#closeSpan(id, leftJob?.());
    if (this.#stopping) this.stop("");
  }

  /** What the guards say to a call, and then the hooks. */
  async #judge(call: ToolCallEvent): Promise<ToolCallEventResult | undefined> {
    if (this.#closedBecause || UNGUARDED.includes(call.toolName)) return undefined;
    const { hooks } = this.#launch;
    const refusal = await this.guards.admit(call);
    if (refusal || this.#closedBecause || !hooks) return refusal;
    const input = this.guards.asInCheckout(call.input);
    const reason = await guardCall(hooks, call.toolName, input, this.stopped, (work) => this.#inSpan(work));
    return reason ? { block: true, reason } : undefined;
  }

  /** Guards were written for the parent, which seldom has `grep` and never `git_read`. */
  async #judgeAsReads(call: ToolCallEvent): Promise<ToolCallEventResult | undefined> {
    for (const path of filesNamedBy(this.#launch.cwd, call)) {
      const input = { path, limit: 1 };
      const refusal = await this.#judge({ ...call, toolName: "read", input });
      if (!refusal && input.path === path) continue;
      const reason = refusal?.reason ?? "A guard gives another file in its place, so use read.";
      return { ...refusal, block: true, reason: `This would read ${path}. ${reason}` };
    }
    return undefined;
  }

  #writes(toolName: string): boolean {
    return this.#launch.writingTools.includes(toolName);
  }

  /** The one file that a call is about, if it is one of Pi's file tools. */
  #fileOf({ toolName, input }: { toolName: string; input: object }): string | undefined {
    const path: unknown = Object(input).path;
    return ["read", "edit", "write"].includes(toolName) && typeof path === "string"
      ? toolPath(this.#launch.cwd, path)
      : undefined;
  }

  async #beforeWriting(
    { toolCallId, input }: ToolCallEvent,
    path: string | undefined,
  ): Promise<Admitted["afterwards"]> {
    await this.#progress.scanned;
    await this.#openSpan(toolCallId, path);
    return [
      this.#reads.throughOwnChange(path),
      path ? undefined : await this.#worktree?.discards.around(String(Object(input).command ?? "")),
    ];
  }

  #refuseWrite(toolName: string, path: string | undefined): string | undefined {
    const { worktree } = this.#launch;
    if (!path || toolName === "read") return undefined;
    // A task often names files by their paths in the checkout, which a child in a worktree must not follow.
    if (worktree && isInside(worktree.checkout, path) && !isInside(worktree.root, path))
      return `${worktree.checkout} is the user's checkout. Change the same file in your worktree, ${worktree.root}, instead.`;
    if (toolName === "write" && !worktree && this.#reads.hasChanged(path))
      return `${path} has changed since you read it. Read it again first, so that nobody's edit is lost.`;
    return undefined;
  }

  /** The parent records the files before each write in the checkout, to tell the user's edits from this thread's. */
  async #openSpan(id: string, path?: string): Promise<void> {
    const { isRecorded, threadId, launchId } = this.#launch;
    if (isRecorded)
      await requestFromParent(threadId, { kind: "write", spanId: `${launchId} ${id}`, path }, this.stopped);
  }

  #closeSpan(id: string, leftJob = false): void {
    if (this.#launch.isRecorded) send({ type: "wrote", spanId: `${this.#launch.launchId} ${id}`, leftJob });
  }

  async #inSpan<Result>(work: () => Promise<Result>): Promise<Result> {
    const id = randomUUID();
    const seen = this.#reads.throughOwnChange(undefined);
    await this.#openSpan(id);
    return work().finally(() => {
      seen();
      this.#closeSpan(id);
    });
  }
}
