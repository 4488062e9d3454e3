import { setTimeout as sleep } from "node:timers/promises";
import { contentText } from "@earendil-works/pi-ai";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { nameList } from "../../reducers/text.ts";
import { gitPath, isListed } from "../files/paths.ts";
import { unlessAborted } from "../os/batches.ts";
import { FILE_TIME_LAG_MS, MAX_DELAY_MS } from "../os/clock.ts";
import { isInside } from "../os/paths.ts";
import type { ShellSettings } from "../os/shell.ts";
import { runShell } from "../os/shell.ts";
import { messageOf } from "../os/text.ts";
import { makeCopies } from "../worktrees/copies.ts";
import { addNotes, notesFile, readNotes } from "../worktrees/label.ts";
import { DiscardWatch } from "./discard-watch.ts";
import type { ProgressReporter } from "./progress.ts";
import type { Launch } from "./protocol.ts";

/** A child's side of its worktree: getting it ready to test, and noting what the parent cannot see in the files. */
export class ChildWorktree {
  readonly discards: DiscardWatch;
  readonly #root: string;
  readonly #plan: NonNullable<Launch["worktree"]>;
  readonly #stopCopying = new AbortController();
  #copying: Promise<void> = Promise.resolve();

  constructor(plan: NonNullable<Launch["worktree"]>) {
    this.#root = plan.root;
    this.#plan = plan;
    this.discards = new DiscardWatch(plan.root, plan.uncommitted);
  }

  /** Starts the copies, and returns once `threads.worktreeSetup` has run. It throws if that fails. */
  async setUp(
    progress: ProgressReporter,
    settings: ShellSettings,
    signal: AbortSignal,
    tell: (text: string) => void,
  ): Promise<void> {
    const { root, checkout, copies, setup: command } = this.#plan;
    if (copies.length > 0) {
      this.#copying = makeCopies(checkout, root, copies, AbortSignal.any([signal, this.#stopCopying.signal])).then(
        () => {
          addNotes(root, { copiedAt: Date.now() + 1 });
          return sleep(FILE_TIME_LAG_MS);
        },
        (error: unknown) => {
          if (signal.aborted || this.#stopCopying.signal.aborted) return;
          const notCopied = `These were not copied into the worktree, since ${messageOf(error)}: ${nameList(copies)}.`;
          addNotes(root, { notCopied });
          tell(notCopied);
        },
      );
    }
    const { setUp } = readNotes(root);
    if (!command || setUp?.until) return;
    await this.#copying;
    const since = setUp?.since ?? Date.now();
    addNotes(root, { setUp: { since } });
    await sleep(FILE_TIME_LAG_MS);
    progress.callStarted("setup", "worktreeSetup", { command });
    const { failure, output } = await runShell(command, { cwd: root, timeoutMs: MAX_DELAY_MS, signal, settings });
    progress.callEnded("setup", "worktreeSetup", undefined, false);
    if (failure) throw new Error(`threads.worktreeSetup ${failure}. ${output.slice(-1500)}`);
    addNotes(root, { setUp: { since, until: Date.now() + 1 } });
    await sleep(FILE_TIME_LAG_MS);
  }

  /** An extension may have put the shell elsewhere, as Pi's `ssh` example does, where the child would change the project itself. */
  async checkShell(session: AgentSession, cwd: string, signal: AbortSignal): Promise<void> {
    const isReplaced = session
      .getAllTools()
      .some(({ name, sourceInfo }) => name === "bash" && sourceInfo.source !== "builtin");
    const shell = isReplaced ? session.agent.state.tools.find(({ name }) => name === "bash") : undefined;
    const command = `test -e ${gitPath(cwd, notesFile(this.#root))} || echo elsewhere`;
    const answer = await unlessAborted(
      Promise.resolve(shell?.execute("worktree", { command }, signal).catch(() => undefined)),
      signal,
    );
    if (answer && /^elsewhere$/m.test(contentText(answer.content)))
      throw new Error(
        "An extension runs the shell outside this worktree, so it would isolate nothing. Spawn the thread without isolation.",
      );
  }

  /** Waits for the copies, unless the call is about one file that is not among them. */
  async readyFor(path: string | undefined): Promise<void> {
    const name = path && gitPath(this.#root, path);
    const copies = new Set(this.#plan.copies);
    if (name === undefined || isListed(copies, name) || copies.has(`${name}/`)) await this.#copying;
  }

  noteWritten(path: string): void {
    const { wrote = [] } = readNotes(this.#root);
    const name = gitPath(this.#root, path);
    if (isInside(this.#root, path) && !/(^|\/)\.git\//.test(name) && !wrote.includes(name))
      addNotes(this.#root, { wrote: [...wrote, name] });
  }

  /** The parent takes the copies away next, so none may still be under way. */
  async finish(): Promise<void> {
    this.#stopCopying.abort();
    await this.#copying;
  }
}
