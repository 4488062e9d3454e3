import type { Range } from "../../effects/files/history.ts";
import { changeOf } from "../../effects/files/history.ts";
import type { Goal, State, Thread } from "../../machines/state.ts";
import { activeGoal, hasUnmergedWork, isFinished, isOpen } from "../../machines/state.ts";
import { awaitsAnswer } from "../../machines/thread/resume.ts";
import { diffCommand, UNCHANGED, undo } from "../commands/files.ts";
import { goalCommand } from "../commands/goal.ts";
import type { Reply } from "../commands/handler.ts";
import { done } from "../commands/handler.ts";
import type { Answer } from "../tools/thread-actions.ts";
import { perform } from "../tools/thread-actions.ts";
import type { ThreadRequest } from "../tools/thread-schema.ts";
import { plainLine } from "../views/lines.ts";
import type { Row } from "../views/panel/list.ts";
import { lookOf } from "../views/thread-card.ts";
import type { LiveParts } from "./live-parts.ts";

// What the panel's keys do. Each goes the way of the command that does the same.

type Outcome = { ok: boolean; message: string } | undefined;

/** How an action talks to the user. */
export interface PanelUser {
  askText(label: string, draft?: string): Promise<string | undefined>;
  askYes(label: string): Promise<boolean>;
  tell(outcome: { ok: boolean; message: string }): void;
  /** With a `question`, yields whether the user said yes to it. */
  showDiff(title: string, range: Range, question?: string): Promise<boolean>;
}

const takesMessage = (thread: Thread): boolean => (isOpen(thread) && !thread.stop) || awaitsAnswer(thread, "user");

/** The keys that do something to a row, each with its word. */
export function hintsFor(row: Row, state: State): string[] {
  const undo = state.checkpoints.length > 1 && !activeGoal(state) && "u undo";
  const hints = (...all: Array<string | false>): string[] => all.filter((hint) => hint !== false);
  if (row.kind === "checkpoint") return hints(row.checkpoint.number > 0 && "d diff", undo && "u undo to here");
  if (row.kind === "goal") {
    const { status } = row.goal;
    return hints(
      status === "active" ? "k pause" : status !== "complete" && "r resume",
      state.checkpoints.length > 1 && "d diff",
      undo,
    );
  }
  const { thread } = row;
  return hints(
    takesMessage(thread) && (thread.question ? "s answer" : "s steer"),
    !isOpen(thread) && hasUnmergedWork(state, thread) && "m merge",
    thread.spec.access === "write" && "d diff",
    isOpen(thread) ? (thread.stop ? "k kill" : "k stop") : "r resume",
    isFinished(thread) && "c close",
  );
}

export class PanelActions {
  readonly #parts: LiveParts;
  readonly #user: PanelUser;
  /** Messages that were refused, by thread, kept for the next try. */
  readonly #unsent = new Map<string, string>();

  constructor(parts: LiveParts, user: PanelUser) {
    this.#parts = parts;
    this.#user = user;
  }

  /** Yields what to tell the user. */
  async run(key: string, row: Row): Promise<Outcome> {
    const { store, recorder } = this.#parts.runtime;
    if (key === "u") return this.#undo(row.kind === "checkpoint" ? String(row.checkpoint.number) : undefined);
    if (row.kind === "thread") return this.#onThread(key, row.thread);
    if (row.kind === "goal") return this.#onGoal(key, row.goal);
    const range = changeOf(recorder.scanner.store, store.state.checkpoints, row.checkpoint);
    return key === "d" ? this.#show(`Checkpoint ${row.checkpoint.number}`, range) : undefined;
  }

  async #show(title: string, range: Range | undefined, note?: string): Promise<Outcome> {
    if (!range || range.from === range.to) return done("No file has changed.");
    await this.#user.showDiff(title, range);
    return note ? done(note) : undefined;
  }

  async #onGoal(key: string, { status }: Goal): Promise<Outcome> {
    const command = (verb: string): Promise<Reply> => goalCommand(this.#parts, verb, { images: [] });
    if (key === "r" && status !== "active") return command("resume");
    if (key === "k" && status === "active")
      return (await this.#user.askYes("Pause the goal?")) ? command("pause") : undefined;
    if (key !== "d") return undefined;
    const reply = await diffCommand(this.#parts, "");
    return reply.diff ? this.#show(reply.diff.title, reply.diff.range, reply.diff.note) : reply;
  }

  #undo(number: string | undefined): Promise<Outcome> {
    return undo(this.#parts, number, async (plan) => {
      const range = { store: this.#parts.runtime.recorder.scanner.store, from: plan.from, to: plan.to };
      const agreed = await this.#user.showDiff("What the undo changes", range, `Go back to checkpoint ${plan.number}?`);
      return agreed ? undefined : UNCHANGED;
    });
  }

  async #onThread(key: string, thread: Thread): Promise<Outcome> {
    const { session, runtime } = this.#parts;
    const user = this.#user;
    const name = plainLine(thread.name, 40);
    const act = (request: ThreadRequest): Promise<Answer> =>
      perform(session, runtime, { ...request, threadId: thread.id }, { byModel: false });
    const send = async (label: string, request: (text: string) => ThreadRequest | undefined): Promise<Outcome> => {
      const text = await user.askText(label, this.#unsent.get(thread.id));
      const wanted = text === undefined ? undefined : request(text);
      const answer = wanted && (await act(wanted));
      this.#unsent.set(thread.id, answer?.ok === false ? (text ?? "") : "");
      const why = answer?.code === "not_running" ? `${name} no longer runs. Press r to resume it.` : answer?.message;
      return answer && !answer.ok ? { ok: false, message: `${why} Your text is kept.` } : answer;
    };
    switch (key) {
      case "s":
      case "r": {
        if (takesMessage(thread) && key === "s")
          return send(`${thread.question ? "Answer" : "Steer"} ${name}: `, (message) =>
            message ? { action: "steer", message } : undefined,
          );
        if (isOpen(thread) && key === "r") return undefined;
        // It may have ended a moment ago. What is typed next must not be taken for keys.
        const label =
          key === "s"
            ? `${name} is ${lookOf(thread).word}. Resume it with: `
            : `Resume ${name} (task, or just Enter): `;
        return send(label, (task) => (task || key === "r" ? { action: "resume", task: task || undefined } : undefined));
      }
      case "c":
        return hasUnmergedWork(runtime.store.state, thread) &&
          !isOpen(thread) &&
          !(await user.askYes(`${name}'s work is not merged. Close it?`))
          ? undefined
          : act({ action: "close" });
      case "k": {
        const force = thread.stop !== undefined;
        const question = force ? `Kill ${name} now, whatever it is writing?` : `Stop ${name} safely?`;
        if (!isOpen(thread) || !(await user.askYes(question))) return undefined;
        const answer = await act({ action: "interrupt", force });
        return answer.ok ? undefined : answer;
      }
      case "d": {
        const answer = await act({ action: "diff" });
        return answer.ok ? this.#show(`Changes of ${name}`, answer.range) : answer;
      }
      case "m": {
        if (isOpen(thread) || !thread.spec.worktreeId) return act({ action: "merge" });
        const { range, ...answer } = await act({ action: "diff" });
        if (!range || range.from === range.to) return answer;
        const now = (): Thread | undefined => runtime.store.state.threads.get(thread.id);
        if (!(await user.showDiff(`Changes of ${name}`, range, `Merge ${name}?`))) return UNCHANGED;
        if (now()?.attempt !== thread.attempt)
          return { ok: false, message: `${name} has gone on since. Press m to see its new work.` };
        user.tell(done("Merging…"));
        return act({ action: "merge" });
      }
      default:
        return undefined;
    }
  }
}
