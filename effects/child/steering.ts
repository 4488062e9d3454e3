import { type AgentSession, defineTool, type ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import type { LaunchEvent } from "../../machines/thread/decide-launch.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip } from "../../reducers/text.ts";
import type { Steer } from "../../reducers/thread/reduce.ts";
import { steerVerbatim } from "../pi/child-session.ts";
import type { SteerMark } from "./transcript.ts";

export const STEER_TYPE = "weft-steer";

const fromParent = (steers: readonly Steer[]): string =>
  steers.map(({ message }) => `[Message from the parent]\n${message}`).join("\n\n");

/** Messages between one child and its parent: steering in, questions out. */
export class Steering {
  /** Messages that are in the child's transcript. */
  readonly read = new Set<string>();
  readonly #tell: (event: LaunchEvent) => void;
  readonly #posted = new Set<string>();
  /** What was to be said before there was a session. */
  readonly #early: Array<[string, SteerMark]> = [];
  #unposted: readonly Steer[] = [];
  #session: AgentSession | undefined;
  #answer: ((steers: readonly Steer[]) => void) | undefined;

  constructor(tell: (event: LaunchEvent) => void) {
    this.#tell = tell;
  }

  get isAsking(): boolean {
    return this.#answer !== undefined;
  }

  open(session: AgentSession, readBefore: readonly string[]): void {
    this.#session = session;
    for (const id of readBefore) this.read.add(id);
    for (const [content, details] of this.#early.splice(0)) this.#post(content, details);
    this.receive(this.#unposted);
  }

  /** Takes all of the parent's unread messages, of which some may have come before. */
  receive(steers: readonly Steer[]): void {
    this.#unposted = steers;
    if (!this.#session) return;
    const fresh = steers.filter(({ id }) => !this.#posted.has(id));
    for (const { id } of fresh) this.#posted.add(id);
    this.markRead({ steerIds: fresh.map(({ id }) => id).filter((id) => this.read.has(id)) });
    const unread = fresh.filter(({ id }) => !this.read.has(id));
    if (unread.length === 0) return;
    if (this.#answer) this.#answer(unread);
    else this.#post(fromParent(unread), { steerIds: unread.map(({ id }) => id) });
  }

  /** Says something on Weft's own behalf before the child's next request. */
  remind(text: string, mark: SteerMark = {}): void {
    this.#post(`[Automatic] ${text}`, mark);
  }

  markRead(details: unknown): void {
    for (const steerId of (details as SteerMark | undefined)?.steerIds ?? []) {
      this.read.add(steerId);
      this.#tell({ kind: "steerRead", steerId });
    }
  }

  askParentTool(): ToolDefinition {
    return defineTool({
      name: "ask_parent",
      label: "ask parent",
      description: "Ask the parent when you cannot go on without a decision. Waits for the answer.",
      parameters: Type.Object({ question: Type.String() }),
      executionMode: "sequential",
      execute: async (_id, { question }, signal) => {
        const steers = await this.#ask(question, signal);
        const text =
          fromParent(steers) || "Not asked: a message from the parent follows. Ask again if it does not settle this.";
        return { content: [{ type: "text", text }], details: { steerIds: steers.map(({ id }) => id) } };
      },
    });
  }

  async #ask(question: string, signal: AbortSignal | undefined): Promise<readonly Steer[]> {
    if ([...this.#posted].some((id) => !this.read.has(id))) return [];
    const { promise, resolve, reject } = Promise.withResolvers<readonly Steer[]>();
    const stop = (): void => reject(new Error("Stopped before an answer came."));
    signal?.addEventListener("abort", stop);
    this.#answer = resolve;
    this.#tell({ kind: "asked", question: clip(question, LIMITS.evidenceChars) });
    return promise.finally(() => {
      this.#answer = undefined;
      signal?.removeEventListener("abort", stop);
    });
  }

  #post(content: string, details: SteerMark): void {
    if (this.#session) steerVerbatim(this.#session, STEER_TYPE, content, details);
    else this.#early.push([content, details]);
  }
}
